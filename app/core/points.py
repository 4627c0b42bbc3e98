"""The few training rows that a model keeps for its plots."""

from dataclasses import dataclass, replace

import numpy as np

from .data.blocks import Block
from .data.features import Feature
from .data.sampling import choose_rows, scatter
from .terms.design import Design
from .types import Floats, Ints

LATEST_DATES = 240
_SAMPLED, _WORST = 500, 20


@dataclass(frozen=True)
class Points:
    """Each is for one unit of any exposure."""

    x: Floats | None
    """The value or level code of the `plotted_feature`."""
    y: Floats
    fitted: Floats
    worst: Points | None = None
    """The rows with the largest errors, which a sample of them would mostly miss."""
    latest: Points | None = None
    """A row for each of the last dates, since a forecast is shown beside its recent past."""

    @property
    def arrays(self) -> list[Floats]:
        own = [each for each in (self.x, self.y, self.fitted) if each is not None]
        return own + [array for part in (self.worst, self.latest) if part for array in part.arrays]

    def take(self, rows: Ints) -> Points:
        return Points(None if self.x is None else self.x[rows], self.y[rows], self.fitted[rows])

    def joined(self, other: Points) -> Points:
        x = None if self.x is None or other.x is None else np.append(self.x, other.x)
        return Points(x, np.append(self.y, other.y), np.append(self.fitted, other.fitted))

    def with_largest_errors(self) -> Points:
        if len(self.y) <= _WORST:
            return self
        errors = self.y - self.fitted
        rows = np.argpartition(np.abs(errors, out=errors), -_WORST)[-_WORST:]
        return self.take(np.sort(rows))


def plotted_feature(design: Design) -> Feature | None:
    """The only feature, or else the only date."""
    features = design.features
    candidates = features if len(features) == 1 else [f for f in features if f.type == "date"]
    return candidates[0] if len(candidates) == 1 else None


def points_of(design: Design, block: Block, predictions: Floats) -> Points:
    x = None
    if feature := plotted_feature(design):
        cells = block.codes if feature.type == "category" else block.numbers
        x = np.asarray(cells[:, feature.slot], float)
    if block.offset is None:
        return Points(x, block.y, predictions)
    exposure = np.exp(block.offset)
    return Points(x, block.y / exposure, predictions / exposure)


def worst_of_both(one: Points, other: Points) -> Points:
    return one.joined(other).with_largest_errors()


def kept_points(design: Design, sample: Points, worst: Points, rows: int) -> Points:
    """`rows` counts the whole table's. If they are few, the sample is all of them."""
    sample, feature = _placed(sample), plotted_feature(design)
    kept = sample.take(choose_rows(len(sample.y), _SAMPLED))
    if rows <= _SAMPLED:
        return kept
    is_series = feature is not None and feature.type == "date"
    return replace(kept, worst=_placed(worst), latest=_latest(sample) if is_series else None)


def _placed(points: Points) -> Points:
    """A row with a gap in x has no place along it."""
    rows = np.arange(len(points.y)) if points.x is None else np.flatnonzero(~np.isnan(points.x))
    return points.take(rows)


def _latest(points: Points) -> Points:
    assert points.x is not None
    recent = np.flatnonzero(np.isin(points.x, np.unique(points.x)[-LATEST_DATES:]))
    # Shuffled, or each date would be shown by the same one of several series.
    recent = recent[np.argsort(scatter(recent))]
    return points.take(recent[np.unique(points.x[recent], return_index=True)[1]])
