"""The reasons to distrust a prediction, and the rows that each applies to."""

from dataclasses import dataclass

import numpy as np

from ..data.blocks import Floats, Ints, Locate, Mask, Rows
from ..errors import InvalidInputError, Notice, counted, quote
from ..model import Model
from ..options import PredictOptions
from ..terms.design import season_codes

_ROWS_NAMED = 10
MISSING = "is missing, which it never was in training. Give a value"


@dataclass(slots=True)
class Doubt:
    """A reason to distrust the predictions of some rows."""

    code: str
    message: str
    feature: str | None
    rows: Ints

    def notice(self) -> Notice:
        return Notice(
            self.code, self.message, self.feature, tuple(self.rows[:_ROWS_NAMED].tolist())
        )


class Doubts:
    def __init__(self, model: Model) -> None:
        self._model, self._design, self._target = model, model.design, model.target

    def screen(
        self, rows: Rows, inside: Mask, options: PredictOptions, locate: Locate
    ) -> tuple[Rows, list[Doubt]]:
        """Deal with the numbers that are missing, or outside the training range."""
        numbers, doubts = rows.numbers, []
        columns = np.flatnonzero(~inside) % inside.shape[1]
        for index in np.flatnonzero(np.bincount(columns)).tolist():
            feature, odd = self._design.numbers[index], np.flatnonzero(~inside[:, index])
            values, name = numbers[odd, index], feature.name
            if not np.isfinite(values).all():
                if (infinite := odd[np.isinf(values)]).size:
                    raise InvalidInputError(f"{locate(infinite[0], name)} is infinite.")
                gaps, odd = odd[np.isnan(values)], odd[~np.isnan(values)]
                if not feature.has_gaps:
                    doubts.append(unknown(options, locate, name, gaps, MISSING))
                    numbers = numbers.copy() if numbers is rows.numbers else numbers
                    numbers[gaps, index] = feature.mean
            if odd.size:
                message = (
                    f"{quote(name)} is outside its training range, {feature.show(feature.min)} to "
                    f"{feature.show(feature.max)}, in {counted(odd.size, 'row')}. "
                    "No interval is assured there."
                )
                doubts.append(Doubt("extrapolation", message, name, odd))
        return Rows(numbers, rows.codes), doubts

    def implausible(self, predictions: Floats) -> list[Doubt]:
        target = self._target
        sign, word = (-1, "negative") if target.min >= 0 else (1, "positive")
        rows = np.flatnonzero(sign * predictions > 1e-9 * (target.max - target.min))
        message = (
            f"The prediction is {word} in {counted(rows.size, 'row')}, "
            f"which {quote(target.name)} never was in training."
        )
        return [Doubt("implausible", message, None, rows)] if rows.size else []

    def held_down(self, bent: Mask) -> list[Doubt]:
        rows = np.flatnonzero(bent)
        message = (
            f"The prediction is far above any {quote(self._target.name)} in training in "
            f"{counted(rows.size, 'row')}, so its growth was held back. To follow the equation "
            "however far, train with extrapolate: polynomial."
        )
        return [Doubt("extrapolation", message, None, rows)] if rows.size else []

    def unseen_seasons(self, rows: Rows) -> list[Doubt]:
        design, doubts = self._design, []
        groups = design.groups[len(design.categories) :]
        for (date, season), group in zip(design.seasons, groups, strict=True):
            days = np.nan_to_num(rows.numbers[:, date], nan=design.means[date])
            unseen = np.flatnonzero(self._model.term_means[group][season_codes(days, season)] == 0)
            name = design.numbers[date].name
            message = (
                f"{quote(name)} falls in a {season} that training never saw in "
                f"{counted(unseen.size, 'row')}, so the average {season} stood in."
            )
            doubts += [Doubt("unknown_value", message, name, unseen)] if unseen.size else []
        return doubts

    def inconsistent(self, broken: Mask) -> list[Doubt]:
        doubts = []
        for index in np.flatnonzero(broken.any(axis=0)):
            term = self._design.catalogue[self._model.relations[index].term]
            rows = np.flatnonzero(broken[:, index])
            message = (
                f"In training, {quote(term.name)} followed from other terms and was dropped. "
                f"It does not in {counted(rows.size, 'row')} here, and the model cannot see that."
            )
            feature = self._design.features[term.features[0]].name
            doubts.append(Doubt("inconsistent_row", message, feature, rows))
        return doubts


def unknown(
    options: PredictOptions, locate: Locate, feature: str, rows: Ints, complaint: str
) -> Doubt:
    """Refuse values that the model has never met, unless the caller takes the average for them."""
    if options.unknown == "error":
        place = locate(int(rows[0]), feature)
        raise InvalidInputError(f"{place} {complaint}, or set unknown to average.", "unknown_value")
    message = (
        f"{quote(feature)} has a value or gap that training never saw in "
        f"{counted(len(rows), 'row')}, so the training average stood in. "
        "No interval is assured there."
    )
    return Doubt("unknown_value", message, feature, rows)
