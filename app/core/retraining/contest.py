"""Two versions' predictions for the new version's rows."""

from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np

from ..data.blocks import NO_LEVEL, Block
from ..data.features import Feature
from ..families.family import Family
from ..linalg.vectors import Mean
from ..model import Model
from ..text import fold_text
from ..types import Floats, Ints, Mask
from .baseline import Trial, Version, optimism
from .errors import row_errors
from .records import MOST_PRICE_MOVE, NOISIER, is_above

_FEWEST_ROWS, _FEWEST_FAMILIAR = 10, 20


class Contest:
    """`theirs` is always the live version's. Errors are at its level of prices."""

    def __init__(self, live: Version, new: Version, trial: Trial, *, has_new_ground: bool) -> None:
        """`has_new_ground` is whether many rows of another kind have been added."""
        self.live, self.new, self.has_new_ground = live, new, has_new_ground
        rows = as_rows_of(live.model, new.model, trial.rows)
        theirs = live.model.predictor.best_guesses(rows)
        kept = np.flatnonzero(np.isfinite(theirs + trial.fitted))
        some = kept if len(kept) < len(rows) else slice(None)
        self.rows, self.own_rows = rows.take(some), trial.rows.take(some)
        self.theirs, self.fitted = theirs[kept], trial.fitted[kept]
        self.held_out = None if trial.held_out is None else trial.held_out[kept]
        self.is_possible = len(kept) >= _FEWEST_ROWS
        familiar = np.flatnonzero(_are_familiar(live.model, self.rows))
        self.has_familiar = len(familiar) >= max(_FEWEST_FAMILIAR, len(kept) / 10)
        self.familiar = familiar if self.has_familiar else np.arange(len(kept))

    @cached_property
    def level(self) -> float:
        """Any rise in all prices, which must not hide how well the live version ranks them."""
        was, now = self.live.model.target, self.new.model.target
        ratios = [now.mean / was.mean] if was.mean and not was.labels else []
        if ratios and was.family == now.family and was.transform == now.transform:
            ratios.append(float(np.median(self.fitted / self.theirs)))
        near = [ratio for ratio in ratios if abs(ratio - 1) < MOST_PRICE_MOVE]

        def error(ratio: float) -> float:
            return self.mean(row_errors(was.family, self.rows.y, ratio * self.theirs)).value

        return min([1.0, *near], key=error)

    def mean(self, values: Floats) -> Mean:
        return Mean.of(values, self.rows.weights)

    def errors(self, predictions: Floats, family: Family | None = None) -> Floats:
        family = family or self.live.model.target.family
        return row_errors(family, self.rows.y / self.level, predictions / self.level)

    def their_errors(self, family: Family | None = None) -> Floats:
        return self.errors(self.level * self.theirs, family)

    def own_errors(self, family: Family | None = None) -> Floats:
        if self.held_out is None:
            return self.errors(self.fitted, family) * optimism(self.new.model)
        return self.errors(self.held_out, family)

    @cached_property
    def allowance(self) -> float:
        """The live version may have seen these rows. If it beats its own record here, it has."""
        record, error = self.live.baseline.errors, self.mean(self.their_errors()).value
        return min(max(record.held_out / error, 1), record.optimism) if record and error else 1.0

    @cached_property
    def rounding(self) -> float:
        """An error too small to matter, as those of an exact fit are."""
        return 1e-6 * self.mean(self.errors(np.full(len(self.rows), self.rows.y.mean()))).value

    def on_familiar(self, errors: Floats) -> Mean:
        weights = self.rows.weights
        return Mean.of(errors[self.familiar], None if weights is None else weights[self.familiar])

    def exceeds_record(self, errors: Floats, *, fitted: bool = False) -> bool:
        """Whether these are well above the live version's errors on its own rows."""
        if (record := self.live.baseline.errors) is None:
            return False
        factor = NOISIER if self.has_familiar and not self.has_new_ground else 2
        if (target := self.live.model.target).min >= 0 and target.mean and not target.labels:
            # Errors grow with prices, and these rows may be dearer ones.
            dearness = min(self.on_familiar(each).value for each in (self.theirs, self.rows.y))
            factor *= max(dearness / target.mean, 1)
        record = record.as_fitted() if fitted else record
        return is_above(self.on_familiar(errors), record, factor, self.rounding)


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
