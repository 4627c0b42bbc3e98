"""Products, sums, means and lengths."""

import math
from typing import NamedTuple

import numpy as np

from ..types import Floats


def product(left: Floats, right: Floats) -> Floats:
    """left @ right. That operator holds the GIL when its result is small, however long it takes.

    `dot` lets go of it, but copies an operand that is not contiguous.
    """
    return np.asarray(np.dot(left, right) if left.flags.forc and right.flags.forc else left @ right)


def weighted_sum(values: Floats, weights: Floats | None) -> float:
    return float(values.sum() if weights is None else product(values, weights))


def weighted_squares(values: Floats, weights: Floats | None) -> float:
    return float(np.dot(values, values if weights is None else values * weights))


class Mean(NamedTuple):
    value: float
    error: float
    """Its standard error."""

    @staticmethod
    def of(values: Floats, weights: Floats | None) -> Mean:
        count = len(values)
        shares = np.ones(count) if weights is None else weights / weights.max()
        shares /= shares.sum()
        mean = float(shares @ values)
        spread = float(np.linalg.norm(shares * (values - mean)))
        return Mean(mean, spread * math.sqrt(count / max(count - 1, 1)))


def weighted_quantile(values: Floats, weights: Floats | None, level: float) -> float:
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


def row_lengths(rows: Floats) -> Floats:
    """Without squaring anything that could overflow."""
    largest = np.abs(rows).max(axis=1, keepdims=True, initial=1e-300)
    return np.asarray(largest[:, 0] * np.linalg.norm(rows / largest, axis=1))


def square_root(matrix: Floats) -> Floats:
    """R with R·R' = matrix, which may be singular."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.sqrt(np.where(values > 1e-14 * values[-1:], values, 0)))
