"""The effects of a category that has too many levels to be columns of the fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.blocks import Block, Rows
from ..data.features import Feature
from ..data.sampling import scatter
from ..selection.split import Split
from ..types import Floats, Ints

_ROWS_OF_A_LEVEL = 32
_FREE, _VARIANCES = 1e7, (1e-7, 1e7)
"""As multiples of the noise's variance. The first is a plain term's, which is not shrunk."""
_LONGEST_MOVE = 2.0


@dataclass(eq=False)
class Levels:
    """Given everything else, each effect is a shrunk mean of its rows' residuals."""

    feature: Feature
    is_plain: bool
    variance: float
    effects: Floats
    weights: Floats
    """Of each level's rows."""

    @staticmethod
    def of(feature: Feature, *, is_plain: bool) -> Levels:
        effects, weights = np.zeros((2, feature.code_count))
        return Levels(feature, is_plain, _FREE if is_plain else 1.0, effects, weights)

    def codes(self, rows: Rows) -> Ints:
        return rows.codes[:, self.feature.slot]

    def at(self, rows: Rows) -> Floats:
        return self.effects.take(self.codes(rows))

    @property
    def reciprocals(self) -> Floats:
        return 1 / (self.weights + 1 / self.variance)

    @property
    def freedom(self) -> float:
        return float(self.weights @ self.reciprocals)

    def sums(self, rows: Rows, weights: Floats, residuals: Floats) -> Floats:
        """By level, of the weights, and of those times what the present effects leave."""
        codes, size = self.codes(rows), len(self.effects)
        return np.array([np.bincount(codes, each, size) for each in (weights, weights * residuals)])

    def improve(self, sums: Floats, *, is_linked: bool = False) -> Floats:
        """Gives each effect's change. On the scale of a link, a whole step could overshoot."""
        self.weights, slopes = sums
        step = (slopes - self.effects / self.variance) * self.reciprocals
        step = step.clip(-_LONGEST_MOVE, _LONGEST_MOVE) if is_linked else step
        self.effects = self.effects + step
        return np.asarray(step)

    def update_variance(self, noise: float) -> None:
        """By MacKay's rule, as for the components."""
        variance = self.effects @ self.effects / noise / max(self.freedom, 1e-9)
        self.variance = float(np.clip(variance, *_VARIANCES))

    def whitened(self, rows: Rows, weights: Floats, columns: NDArray[Any]) -> NDArray[Any]:
        """Columns by rows, whose plain products are those with these effects integrated out."""
        from scipy.sparse import csc_array

        _, codes = np.unique(self.codes(rows), return_inverse=True)
        totals = np.bincount(codes, weights) + 1e-300
        pulls = (1 - 1 / np.sqrt(1 + self.variance * totals)) / totals
        shares = (weights * pulls[codes]).astype(columns.dtype)
        averaging = csc_array((shares, codes, np.arange(len(codes) + 1)))
        return np.array([column - (averaging @ column).take(codes) for column in columns])


def total(levels: Sequence[Levels], rows: Rows) -> Floats | float:
    return sum((each.at(rows) for each in levels), 0.0)


def with_whole_levels(split: Split, feature: Feature) -> Split:
    """A sample with enough rows of each of its levels to tell their effects from the noise.

    Every row is still as likely to be drawn as any other.
    """
    if not split.is_sampled:
        return split
    rate, rows = len(split.sample) / split.data.rows, split.profile.level_rows[feature.name]
    chances = np.minimum(rate * np.maximum(rows / _ROWS_OF_A_LEVEL, 1), 1)
    rates = np.where(scatter(np.arange(len(rows)) + split.data.rows) < chances, rate / chances, 0)
    return replace(
        split, sample=Block.join(split.data.reduce(partial(_drawn, feature.slot, rates)))
    )


def _drawn(slot: int, rates: Floats, block: Block) -> list[Block]:
    return [block.take(np.flatnonzero(scatter(block.positions) < rates[block.codes[:, slot]]))]
