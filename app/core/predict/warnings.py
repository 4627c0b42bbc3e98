"""The reasons to distrust a prediction, and the rows that each applies to."""

from dataclasses import replace

import numpy as np

from ..data.blocks import NO_EXPOSURE, UNPRICED, Locate, Rows
from ..errors import InvalidInputError, Notice, counted, quote
from ..options import PredictOptions
from ..types import Floats, Ints, Mask
from .parameters import Parameters

MISSING = ("is missing, which it never was in training", "Give a value")
_NO_LOGARITHM = "is not above 0, and the model takes its logarithm"


class Warnings:
    def __init__(self, parameters: Parameters) -> None:
        self._design, self._target = parameters.design, parameters.target
        self._relations = parameters.relations
        # The extra False is for NO_LEVEL, which has been warned of already.
        self._unseen = [
            (term, np.append(unseen, False))
            for term, span in self._design.level_spans
            if (unseen := parameters.means[span] == 0).any()
        ]
        self.has_unseen_levels = bool(self._unseen)

    def screen(
        self, rows: Rows, inside: Mask, options: PredictOptions, locate: Locate
    ) -> tuple[Rows, list[Notice]]:
        """Deal with the numbers that are missing, or outside the training range."""
        numbers, notices = rows.numbers, []
        for index in _columns_with_false(inside):
            feature, odd = self._design.numbers[index], np.flatnonzero(~inside[:, index])
            values, name = numbers[odd, index], feature.name
            if not np.isfinite(values).all():
                if (infinite := odd[np.isinf(values)]).size:
                    raise InvalidInputError(f"{locate(infinite[0], name)} is infinite.")
                gaps, odd = odd[np.isnan(values)], odd[~np.isnan(values)]
                if not feature.has_gaps:
                    notices.append(
                        carried_over(name, gaps)
                        if None in feature.carried
                        else unknown(options, locate, name, gaps, MISSING)
                    )
                    numbers = numbers.copy() if numbers is rows.numbers else numbers
                    numbers[gaps, index] = feature.mean
            if feature in self._design.logged and (wrong := odd[numbers[odd, index] <= 0]).size:
                raise InvalidInputError(
                    f"{locate(wrong[0], name)} {_NO_LOGARITHM}. Correct it, or set unknown to skip."
                )
            if odd.size:
                message = (
                    f"{quote(name)} is outside its training range, {feature.show(feature.min)} to "
                    f"{feature.show(feature.max)}, in {counted(odd.size, 'row')}. "
                    "No interval is assured there."
                )
                notices.append(Notice("extrapolation", message, name, odd))
        return replace(rows, numbers=numbers), notices

    def with_checked_offset(self, rows: Rows, locate: Locate) -> Rows:
        """A row with no exposure is for one unit."""
        assert rows.offset is not None
        if np.isfinite(rows.offset).all():
            return rows
        if (wrong := np.flatnonzero(np.isinf(rows.offset))).size:
            place = locate(wrong.item(0), str(self._target.exposure))
            raise InvalidInputError(f"{place} {NO_EXPOSURE}, or set unknown to skip.")
        return replace(rows, offset=np.nan_to_num(rows.offset))

    def unpriceable(
        self, rows: Rows, options: PredictOptions, locate: Locate
    ) -> tuple[Mask, list[Notice]]:
        """The rows with an unseen level or gap, an infinity, or a value that has no logarithm."""
        skipped = (rows.codes == UNPRICED).any(axis=1) | np.isinf(rows.numbers).any(axis=1)
        gaps, notices = np.isnan(rows.numbers), []
        for index in np.flatnonzero(gaps.any(axis=0)).tolist():
            feature = self._design.numbers[index]
            if not (feature.has_gaps or None in feature.carried):
                skipped |= gaps[:, index]
                odd = np.flatnonzero(gaps[:, index])
                notices.append(unknown(options, locate, feature.name, odd, MISSING))
        for feature in self._design.logged:
            if (odd := np.flatnonzero(rows.numbers[:, feature.slot] <= 0)).size:
                skipped[odd] = True
                notices.append(unknown(options, locate, feature.name, odd, (_NO_LOGARITHM, "")))
        if rows.offset is not None and (odd := np.flatnonzero(np.isinf(rows.offset))).size:
            skipped[odd], name = True, str(self._target.exposure)
            notices.append(unknown(options, locate, name, odd, ("is not an exposure", "")))
        return skipped, notices

    def implausible(self, predictions: Floats) -> list[Notice]:
        target = self._target
        sign, word = (-1, "negative") if target.min >= 0 else (1, "positive")
        rows = np.flatnonzero(sign * predictions > 1e-9 * (target.max - target.min))
        message = (
            f"The prediction is {word} in {counted(rows.size, 'row')}, "
            f"which {quote(target.name)} never was in training."
        )
        return [Notice("implausible", message, None, rows)] if rows.size else []

    def held_down(self, bent: Mask) -> list[Notice]:
        rows = np.flatnonzero(bent)
        message = (
            f"The prediction is far above any {quote(self._target.name)} in training in "
            f"{counted(rows.size, 'row')}, so its growth was held back. To follow the equation "
            "however far, train with named terms, or with extrapolate: polynomial."
        )
        return [Notice("extrapolation", message, None, rows)] if rows.size else []

    def unseen_levels(self, rows: Rows) -> list[Notice]:
        """A term can have a column that no training row fell in, as a month can."""
        notices = []
        for term, is_unseen in self._unseen:
            name, unseen = term.features[0].name, np.flatnonzero(is_unseen[term.codes(rows)])
            message = (
                f"{quote(name)} falls in a {term.noun} that training never saw in "
                f"{counted(unseen.size, 'row')}, so the average {term.noun} stood in."
            )
            notices += [Notice("unknown_value", message, name, unseen)] if unseen.size else []
        return notices

    def inconsistent(self, broken: Mask) -> list[Notice]:
        notices = []
        for index in np.flatnonzero(broken.any(axis=0)):
            column = self._design.column(self._relations[index].column)
            rows = np.flatnonzero(broken[:, index])
            message = (
                f"In training, {quote(column.name)} followed from other terms and was dropped. "
                f"It does not in {counted(rows.size, 'row')} here, and the model cannot see that."
            )
            notices.append(Notice("inconsistent_row", message, column.features[0], rows))
        return notices


def unknown(
    options: PredictOptions, locate: Locate, feature: str, rows: Ints, complaint: tuple[str, str]
) -> Notice:
    """Refuse values that the model has never met, unless the caller has a way with them.

    `complaint` is a finding and its remedy.
    """
    finding, remedy = complaint
    if options.unknown == "error":
        place = locate(int(rows[0]), feature)
        raise InvalidInputError(
            f"{place} {finding}. {remedy}, or set unknown to average or skip.", "unknown_value"
        )
    if options.unknown == "skip":
        message = f"{locate(int(rows[0]), feature)} {finding}. {unpriced_rows(len(rows))}"
        return Notice("unknown_value", message, feature, rows)
    message = (
        f"{quote(feature)} has a value or gap that training never saw in "
        f"{counted(len(rows), 'row')}, so the training average stood in. "
        "No interval is assured there."
    )
    return Notice("unknown_value", message, feature, rows)


def carried_over(feature: str, rows: Ints) -> Notice:
    message = (
        f"{quote(feature)} has a rare value or gap that only an earlier version was trained on in "
        f"{counted(len(rows), 'row')}. No interval is assured there."
    )
    return Notice("unknown_value", message, feature, rows)


def unpriced_rows(count: int) -> str:
    return f"In all, {counted(count, 'such row')} got no prediction."


def _columns_with_false(mask: Mask) -> list[int]:
    if mask.flags.f_contiguous:
        return np.flatnonzero(~mask.all(axis=0)).tolist()
    # Along short rows, `all` is many times slower.
    return np.flatnonzero(np.bincount(np.flatnonzero(~mask) % mask.shape[1])).tolist()
