"""What a model keeps in order to put an interval around a prediction."""

import math
from dataclasses import dataclass

import numpy as np

from ..types import Floats

CALIBRATION_ROWS = 4_000


@dataclass(frozen=True)
class Uncertainty:
    root: Floats
    """A row's leverage is the squared length of its columns times this."""
    sigma: float | None = None
    """The deviation of a row of mean weight. None where classical intervals are not valid."""
    degrees: float | None = None


@dataclass(frozen=True)
class Conformal:
    """Held-out errors, each divided by the spread that is usual at its prediction."""

    knots: Floats
    spreads: Floats
    scores: Floats
    """In order, and signed: the two tails of a price's errors differ."""

    @staticmethod
    def calibrate(linear: Floats, errors: Floats, leverage: Floats) -> "Conformal":
        # A row of leverage h in the fit has h / (1 - h) once it is held out.
        errors = errors * np.sqrt(1 - leverage.clip(max=0.75))
        order = np.argsort(linear)
        bins = np.array_split(order, min(max(len(order) // 60, 1), 10))
        sizes = np.abs(errors)
        knots = np.array([linear[rows[len(rows) // 2]] for rows in bins])
        spreads = np.array([_trimmed_mean(sizes[rows]) for rows in bins])
        spreads = np.maximum(spreads, max(0.01 * spreads.max(), 1e-12 * sizes.max(), 1e-300))
        return Conformal(knots, spreads, np.sort(errors / np.interp(linear, knots, spreads)))

    def tail_rank(self, coverage: float) -> int:
        """The rank of the score that bounds each tail; 0 if there are too few for this coverage."""
        return math.floor((len(self.scores) + 1) * (1 - coverage) / 2 + 1e-9)

    def bounds(self, linear: Floats, leverage: Floats, coverage: float) -> tuple[Floats, Floats]:
        rank = self.tail_rank(coverage)
        spread = np.interp(linear, self.knots, self.spreads) * np.sqrt(1 + leverage)
        below, above = min(self.scores.item(rank - 1), 0), max(self.scores.item(-rank), 0)
        return linear + below * spread, linear + above * spread


def _trimmed_mean(sizes: Floats) -> float:
    """Without the largest few, so that a mistyped price widens no interval."""
    return float(np.sort(sizes)[: len(sizes) - len(sizes) // 25].mean())
