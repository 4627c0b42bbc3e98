"""Each smooth loss as a function of one row's target and linear prediction."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..data.blocks import Floats

HUBER_K = 1.345
_MEDIAN_OF_NORMAL = 0.6745


@dataclass(frozen=True)
class Huber:
    scale: float
    most_curvature: ClassVar[float] = 1.0

    @staticmethod
    def scale_of(sizes: Floats, weights: Floats | None) -> float:
        """From absolute residuals."""
        return quantile_of(sizes, weights, 0.5) / _MEDIAN_OF_NORMAL

    def value_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        error = linear - y
        slope = error.clip(-HUBER_K * self.scale, HUBER_K * self.scale)
        return slope * (error - slope / 2), slope

    def curvature(self, y: Floats, linear: Floats) -> Floats:
        # Truly zero past the corner; a little keeps Newton's matrix definite.
        share = HUBER_K * self.scale / np.abs(linear - y)
        return np.where(share < 1, 0.05 * share, 1.0)


@dataclass(frozen=True)
class Logistic:
    scale: ClassVar[float] = 1.0
    most_curvature: ClassVar[float] = 0.25

    def value_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        # In terms of the log odds against the observed outcome, nothing cancels in the tails.
        sign = 1 - 2 * y
        against = sign * linear
        small = np.exp(-np.abs(against))
        value = np.maximum(against, 0) + np.log1p(small)
        return value, sign * np.maximum(small, against > 0) / (1 + small)

    def curvature(self, y: Floats, linear: Floats) -> Floats:
        small = np.exp(-np.abs(linear))
        return np.asarray(small / (1 + small) ** 2)


RowLoss = Huber | Logistic


def pinball(residuals: Floats, quantile: float) -> Floats:
    return np.maximum(quantile * residuals, (quantile - 1) * residuals)


def quantile_of(values: Floats, weights: Floats | None, level: float) -> float:
    """As if each value were repeated by its weight; on a boundary, midway between two."""
    if weights is None:
        rank = level * len(values)
        upper = min(int(rank), len(values) - 1)
        parted = np.partition(values, upper)
        on_boundary = rank == upper and upper > 0
        return float((parted[:upper].max() + parted[upper]) / 2 if on_boundary else parted[upper])
    order = np.argsort(values)
    shares = np.cumsum(weights[order]) / weights.sum()
    either_side = shares.searchsorted([level - 1e-12, level + 1e-12]).clip(max=len(values) - 1)
    return float(values[order[either_side]].mean())
