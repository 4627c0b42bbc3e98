"""What a model keeps in order to put an interval around a prediction."""

import math
from dataclasses import dataclass

import numpy as np

from ..terms.design import Design
from ..terms.matrix import LinearMap, ModelMatrix
from ..types import Floats

CALIBRATION_ROWS = 4_000


@dataclass(frozen=True)
class LevelUncertainty:
    """What each level of the wide categories adds to a row's leverage."""

    shifts: Floats
    """Directions by levels: to the first entries of the row times the root."""
    squares: Floats
    """To the leverage itself."""


@dataclass(frozen=True)
class Uncertainty:
    root: Floats
    """A row's leverage is the squared length of its narrow columns times this."""
    sigma: float | None = None
    """The deviation of a row of mean weight. None where classical intervals are not valid."""
    degrees: float | None = None
    dispersion: float | None = None
    """For counts and costs: a row's variance, over the family's power of its mean."""
    levels: LevelUncertainty | None = None

    def variance(self, leverage: Floats) -> Floats:
        """Of the linear prediction, for rows of this leverage."""
        return leverage * (self.sigma or 0) ** 2


class Leverage:
    """Of rows, in which an unseen level counts as its category's average."""

    def __init__(self, design: Design, means: Floats, uncertainty: Uncertainty) -> None:
        self._whitened = LinearMap(uncertainty.root, means, design.narrow.groups)
        self._tables: list[tuple[int, Floats]] = []
        if levels := uncertainty.levels:
            table, start = np.vstack([levels.shifts, levels.squares]).T, design.narrow.width
            for place, (_, span) in enumerate(design.wide_spans, -design.wide):
                own = table[span.start - start : span.stop - start]
                self._tables.append((place, np.vstack([own, np.zeros(own.shape[1])])))

    def __call__(self, matrix: ModelMatrix) -> Floats:
        whitened = self._whitened(matrix)
        if not self._tables:
            return np.asarray(np.vecdot(whitened, whitened))
        found = np.sum([table.take(matrix.codes[place], 0) for place, table in self._tables], 0)
        whitened[:, : found.shape[1] - 1] += found[:, :-1]
        return np.asarray(np.vecdot(whitened, whitened) + found[:, -1])


@dataclass(frozen=True)
class Conformal:
    """Held-out errors, each divided by the spread that is usual at its prediction.

    For counts and costs, `inference.outcomes` fills it in its own way.
    """

    knots: Floats
    spreads: Floats
    scores: Floats
    """In order, and signed: the two tails of a price's errors differ."""

    @staticmethod
    def calibrate(linear: Floats, errors: Floats, leverage: Floats) -> Conformal:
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
