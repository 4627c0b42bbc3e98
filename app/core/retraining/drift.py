"""Counts priced rows into a version's bins, and says which columns no longer look like training."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..data.blocks import NO_LEVEL, Rows
from ..types import Floats
from .baseline import Version, timeless_predictions
from .bins import MOST_BINS, Bins

FEWEST_ROWS = 100
_LEAST_SCORE = 0.1
_FALSE_ALARMS = 0.01
_TOTALS = 3
_WIDTH = MOST_BINS + 3
"""With a bin below the range, one above it, and the last for gaps."""


class Shift(NamedTuple):
    score: float
    drifted: bool


class Drift(NamedTuple):
    rows: int
    features: list[Shift]
    prediction: Shift


class Binning:
    """Its counts add up: rows, their squared weights, those skipped, and each column's bins."""

    def __init__(self, version: Version) -> None:
        self._version, (model, baseline) = version, version
        self._bins = [*baseline.features, baseline.prediction]
        self._edges = np.full((MOST_BINS + 1, len(self._bins)), np.nan)
        for edges, bins in zip(self._edges.T, self._bins, strict=True):
            edges[: len(bins.edges)] = bins.edges
        is_category = np.array([each.type == "category" for each in model.features])
        self._numbers, self._categories = np.flatnonzero(~is_category), np.flatnonzero(is_category)
        self._gap_codes = np.array([len(each.levels) for each in model.design.categories])
        self.size = _TOTALS + len(self._bins) * _WIDTH

    def count(self, rows: Rows, weights: Floats, skipped: int = 0) -> Floats:
        """Each row of a sample stands for as many as its weight."""
        model, baseline = self._version
        rows = Rows(rows.numbers, np.maximum(rows.codes, NO_LEVEL))
        values = np.empty((len(rows), len(self._bins)))
        values[:, self._numbers] = rows.numbers
        values[:, self._categories] = np.where(rows.codes == self._gap_codes, np.nan, rows.codes)
        values[:, -1] = timeless_predictions(model, baseline.clocks, rows)
        places = np.isnan(values) * np.uint8(_WIDTH - 1)
        for edges in self._edges:
            places += values >= edges
        cells = places + np.arange(_TOTALS, self.size, _WIDTH)
        counts = np.bincount(cells.ravel(), weights.repeat(len(self._bins)), self.size)
        counts[:_TOTALS] = weights.sum(), weights @ weights, skipped
        return counts.astype(float, copy=False)

    def drift(self, counts: Floats) -> Drift:
        (model, baseline), rows = self._version, float(counts[0])
        if not rows:
            return Drift(0, [Shift(0.0, False)] * len(model.features), Shift(0.0, False))
        effective = rows * rows / counts[1]
        scaled = counts[_TOTALS:].reshape(-1, _WIDTH) * (effective / rows)
        is_clock = [*(each.name in baseline.clocks for each in model.features), False]
        bound = NormalDist().inv_cdf(1 - _FALSE_ALARMS / len(self._bins))
        shifts = []
        for bins, now, forward in zip(self._bins, scaled, is_clock, strict=True):
            score, deviations = _compare(*_side_by_side(bins, now, may_move_forward=forward))
            is_sure = rows >= FEWEST_ROWS and deviations > bound
            shifts.append(Shift(round(score, 4), bool(is_sure and score >= _LEAST_SCORE)))
        return Drift(round(rows - counts[2]), shifts[:-1], shifts[-1])


def _side_by_side(bins: Bins, now: Floats, *, may_move_forward: bool) -> Floats:
    both = np.array([[*bins.counts, bins.gaps], [*now[: len(bins.counts)], now[-1]]])
    if may_move_forward:
        both = np.column_stack([both[:, 0], both[:, 1:-1].sum(axis=1), both[:, -1]])
    return both[:, both.any(axis=0)]


def _compare(was: Floats, now: Floats) -> tuple[float, float]:
    """The population stability index, less what chance gives it; and a G-test, as a z-score."""
    if not (degrees := len(was) - 1):
        return 0.0, 0.0
    both = np.array([was, now])
    totals = both.sum(axis=1, keepdims=True)
    pooled = both.sum(axis=0) / totals.sum()
    # Half a row for each bin, spread as all the rows are, keeps an empty one finite.
    before, after = (both + pooled * len(was) / 2) / (totals + len(was) / 2)
    index = (after - before) @ np.log(after / before) - degrees * (1 / totals).sum()
    g = 2 * (both * np.log(both / (totals * pooled), where=both > 0, out=0 * both)).sum()
    variance = 2 / (9 * degrees)  # Wilson and Hilferty's cube root makes a chi-square normal.
    return max(float(index), 0.0), (math.cbrt(g / degrees) - 1 + variance) / math.sqrt(variance)
