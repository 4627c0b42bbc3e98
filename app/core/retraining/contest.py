"""Two versions' predictions for the new version's rows, and what they are evidence of."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from ..data.blocks import NO_LEVEL, Block
from ..data.features import Feature
from ..errors import quote
from ..families.family import Family
from ..linalg.vectors import Mean
from ..model import Model
from ..text import fold_text
from ..types import Floats, Ints, Mask
from .baseline import Trial, Version, optimism
from .errors import agreement, row_errors
from .features import Move, figure
from .records import (
    DEVIATIONS,
    MOST_PRICE_MOVE,
    NOISIER,
    Change,
    has_faded,
    is_above,
    target_has_moved,
)

_FEWEST_FAMILIAR = 20
_FAR = 5
_MOST_MOVE_OF_SOME = 0.5
_NEARER = 0.5


class Contest:
    def __init__(self, live: Version, new: Version, trial: Trial) -> None:
        self._live, self._new = live, new
        rows = as_rows_of(live.model, new.model, trial.rows)
        theirs = live.model.predictor.best_guesses(rows)
        kept = np.flatnonzero(np.isfinite(theirs + trial.fitted))
        self._rows, self._theirs, self._fitted = rows.take(kept), theirs[kept], trial.fitted[kept]
        self._own_rows = trial.rows.take(kept)
        self._held_out = None if trial.held_out is None else trial.held_out[kept]
        self._family, self.is_possible = live.model.target.family, len(kept) >= 10
        familiar = np.flatnonzero(_are_familiar(live.model, self._rows))
        self._has_familiar = len(familiar) >= max(_FEWEST_FAMILIAR, len(kept) / 10)
        self._familiar = familiar if self._has_familiar else np.arange(len(kept))
        self._level = 1.0
        if self.is_possible and live.model.target.mean and not live.model.target.labels:
            # A rise in all prices must not hide that the live version ranks them better.
            ratio = new.model.target.mean / live.model.target.mean
            is_near = abs(ratio - 1) < MOST_PRICE_MOVE
            if is_near and self._mean(ratio * self._theirs) < self._mean(self._theirs):
                self._level = ratio

    def _errors(self, predictions: Floats, family: Family | None = None) -> Floats:
        """At the live version's level of prices."""
        y = self._rows.y / self._level
        return row_errors(family or self._family, y, predictions / self._level)

    def _mean(self, predictions: Floats) -> Mean:
        return Mean.of(self._errors(predictions), self._rows.weights)

    def _their_errors(self, family: Family | None = None) -> Floats:
        return self._errors(self._level * self._theirs, family)

    def _own_errors(self, family: Family | None = None) -> Floats:
        if self._held_out is None:
            return self._errors(self._fitted, family) * optimism(self._new.model)
        return self._errors(self._held_out, family)

    def _exceeds_record(self, errors: Floats, *, fitted: bool = False) -> bool:
        """Whether these are well above the live version's errors on its own rows."""
        if (record := self._live.baseline.errors) is None:
            return False
        rows, weights = self._familiar, self._rows.weights
        now = Mean.of(errors[rows], None if weights is None else weights[rows])
        record = record.as_fitted() if fitted else record
        return is_above(now, record, NOISIER if self._has_familiar else 2, self._rounding)

    @property
    def _rounding(self) -> float:
        """An error too small to matter, as those of an exact fit are."""
        return 1e-6 * self._mean(np.full(len(self._rows), self._rows.y.mean())).value

    def _moves_from(self, others: Floats) -> Floats:
        """Of each price, as a share. Near 0 any move is a large share, so those count as dearer."""
        sizes = np.abs(others)
        floor = sizes.mean() * (0.25 if self._live.model.target.min >= 0 else 1)
        return np.asarray((self._fitted - others) / np.maximum(sizes, floor + 1e-300))

    def price_move(self) -> Iterator[str]:
        """Better options move prices too, so the rows themselves must have changed."""
        rows = self._familiar
        sizes = np.abs(self._moves_from(self._theirs))[rows]
        order, is_misled = np.argsort(sizes), self._exceeds_record(self._their_errors())
        if np.median(sizes) > MOST_PRICE_MOVE:
            part, place = "the typical prediction", order[len(order) // 2]
            has_changed = is_misled or target_has_moved(self._live, self._new, MOST_PRICE_MOVE / 2)
        else:
            part, place = "a twentieth of the predictions", order[-len(order) // 20]
            has_changed = self._has_familiar and is_misled and sizes[place] > _MOST_MOVE_OF_SOME
        if has_changed:
            was, now = (figure(each[rows[place]]) for each in (self._theirs, self._fitted))
            yield f"{part} would move by {sizes[place]:,.0%}, as from {was} to {now}"

    def targets_out_of_scale(self) -> Iterator[str]:
        """Such as the last day's prices in cents, which a trend would follow."""
        target, y = self._live.model.target, self._rows.y
        if target.labels or target.min < 0 or self._rows.offset is not None:
            return
        factors = np.maximum(y / target.max, target.min / y / 4)
        is_late = np.zeros(len(y), bool)
        for feature in self._live.model.design.numbers:
            if feature.name in self._live.baseline.clocks:
                is_late |= self._rows.numbers[:, feature.slot] > feature.max
        is_far = (factors > _FAR) & (y > 0)
        are_several = is_far.sum() >= 3 * max(len(y) / self._live.rows, 1)
        if are_several or (is_far & is_late & (factors > 2 * _FAR)).any():
            yield (
                f"{quote(target.name)} has values such as {figure(y[is_far][-1])}, and in the "
                f"live version's rows was {figure(target.min)} to {figure(target.max)}"
            )

    def noisier_rows(self) -> Iterator[str]:
        """Neither version can predict these rows as the live one did its own."""
        if not (record := self._live.baseline.errors):
            return
        # Errors of forecasts are too uneven to compare, where errors of the fit will do.
        fitted = self._has_familiar and (self._live.is_forward or self._new.is_forward)
        own = self._errors(self._fitted) if fitted else self._own_errors()
        if all(self._exceeds_record(each, fitted=fitted) for each in (own, self._their_errors())):
            error = Mean.of(own, self._rows.weights).value
            kind, was = ("", record.fitted) if fitted else ("held-out ", record.held_out)
            yield (
                f"its {kind}error is about {figure(error)}, and the live version's was "
                f"{figure(was)} on its own rows"
            )
        elif self._live.is_forward == self._new.is_forward and self._held_out is not None:
            rows = self._familiar if fitted else np.arange(len(own))
            block, ours = self._rows.take(rows), self._fitted if fitted else self._held_out
            now = max(agreement(block.y, p[rows], block.weights) for p in (ours, self._theirs))
            yield from has_faded(record, now, len(rows)) if fitted == self._live.is_forward else ()

    def worse_fit(self, change: Change) -> Iterator[str]:
        """Where a loss was chosen that measures errors otherwise, by both measures."""
        allowance, least = self._allowance(), 1 + change.margin(self._live, self._new)

        def is_worse(own: Floats, theirs: Floats, factor: float) -> bool:
            excess = Mean.of(own - factor * theirs, self._rows.weights)
            return excess.value > change.deviations * excess.error + self._rounding

        chosen = [] if change.left_out else [self._new.model.target.family]
        for family in (*chosen, self._family):
            own, theirs = self._own_errors(family), self._their_errors(family)
            if not is_worse(own, theirs * allowance, least):
                return
        # With the same options, or in time order, harder rows would also explain that.
        is_doubtful = change.is_none or self._live.is_forward or self._new.is_forward
        if (
            not is_doubtful
            or is_worse(self._errors(self._fitted), theirs, least)
            or (not change.is_none and is_worse(own, theirs * allowance, 2))
        ):
            yield change.explaining(self.scoreline)

    def _allowance(self) -> float:
        """The live version may have seen these rows. If it beats its own record here, it has."""
        record, error = self._live.baseline.errors, self._mean(self._level * self._theirs).value
        return min(max(record.held_out / error, 1), record.optimism) if record and error else 1.0

    @property
    def scoreline(self) -> str:
        own = Mean.of(self._own_errors(), self._rows.weights).value * self._level
        theirs = self._mean(self._level * self._theirs).value * self._allowance() * self._level
        return (
            f"on the new rows its held-out error is about {figure(own)}, against "
            f"{figure(theirs)} for the live version"
        )

    @property
    def typical_move(self) -> float:
        return float(np.median(self._moves_from(self._theirs)))

    def is_explained_by(self, move: Move) -> bool:
        """Whether the live version does clearly better once the feature's move is undone.

        If the rows were merely other ones, such as larger houses, it would do worse.
        """
        old, new, numbers = move.old, move.new, self._rows.numbers.copy()
        values, before = self._rows.numbers[:, old.slot], self._errors(self._theirs)
        ways = [old.mean + (values - new.mean) * (old.max - old.min) / (new.max - new.min or 1)]
        ways += [values * old.mean / new.mean] if old.mean * new.mean > 0 else []
        for undone in ways:
            numbers[:, old.slot] = undone
            rows = replace(self._rows, numbers=numbers)
            after = self._errors(self._live.model.predictor.best_guesses(rows))
            best = min(before, self._their_errors(), key=np.mean)
            gain = Mean.of(0.98 * best - after, self._rows.weights)
            if gain.value > DEVIATIONS * gain.error + self._rounding:
                return True
        return False

    def resembles(self, other: Model) -> bool:
        """Whether the new version's predictions are much nearer to these than to the live ones."""
        theirs = other.predictor.best_guesses(as_rows_of(other, self._new.model, self._own_rows))
        near, far = (np.median(np.abs(self._fitted - each)) for each in (theirs, self._theirs))
        return bool(near < _NEARER * far and far > 1e-9 * np.abs(self._fitted).mean())


def _are_familiar(model: Model, rows: Block) -> Mask:
    """Those of known levels and within the training range, where it should do as it always did."""
    low, high = model.design.bounds
    is_outside = ((rows.numbers < low) | (rows.numbers > high)).any(axis=1)
    return np.asarray((rows.codes != NO_LEVEL).all(axis=1) & ~is_outside)


def as_rows_of(model: Model, source: Model, rows: Block) -> Block:
    """The source's rows, in the codes of a model that has the same features."""
    codes = rows.codes.copy()
    for feature, own in zip(model.design.categories, source.design.categories, strict=True):
        codes[:, own.slot] = _recoded(feature, own, codes[:, own.slot])
    return replace(rows, codes=codes)


def _recoded(feature: Feature, own: Feature, codes: Ints) -> Ints:
    gap = len(feature.levels) if feature.has_gaps else NO_LEVEL
    if feature.levels == own.levels:
        return np.where(codes == len(own.levels), gap, codes)
    present, places = np.unique(codes, return_inverse=True)
    names = [own.levels[code] for code in present[present < len(own.levels)].tolist()]
    exact, shared = dict(zip(feature.levels, count())), set(own.levels)
    folded = {fold_text(name): code for name, code in exact.items() if name not in shared}
    unseen = len(feature.levels) - 1 if feature.pooled else NO_LEVEL
    found = [exact[n] if n in exact else folded.get(fold_text(n), unseen) for n in names]
    return np.array([*found, gap], np.intp)[places]
