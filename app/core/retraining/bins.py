"""How one column's values are spread: counts between edges, which keep no row."""

from dataclasses import dataclass

import numpy as np

from ..data.blocks import Rows
from ..data.features import Feature
from ..types import Floats

MOST_BINS = 12
_FEWEST_ROWS = 10
_FLUKE_DEVIATIONS = 4.5


@dataclass(frozen=True, eq=False)
class Bins:
    edges: Floats
    """A bin has its lower edge and not its upper. No training value is outside them all."""
    counts: Floats
    """Below the first edge, between each two, and from the last one up."""
    gaps: float

    @staticmethod
    def of(values: Floats, least: float, greatest: float) -> Bins:
        """Inner edges lie midway between two values, so that they tell of neither."""
        ordered = np.sort(values)
        ordered = ordered[: ordered.searchsorted(np.nan)]
        starts = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
        repeats = np.diff(starts, prepend=0, append=len(ordered))
        # A very common value, such as 0, counts as just one bin, which leaves more for the rest.
        sizes = np.minimum(repeats, max(len(ordered) / MOST_BINS, _FEWEST_ROWS))
        step = max(sizes.sum() / MOST_BINS, _FEWEST_ROWS)
        cuts = starts[np.diff((sizes.cumsum() - sizes / 2) // step) > 0]
        inner = ordered[cuts - 1] / 2 + ordered[cuts] / 2
        edges = np.concatenate([[least], inner, [np.nextafter(greatest, np.finfo(float).max)]])
        counts = np.diff(ordered.searchsorted(edges), prepend=0, append=len(ordered))
        return Bins(edges, counts.astype(float), float(len(values) - len(ordered)))

    @property
    def rows(self) -> float:
        return float(self.counts.sum() + self.gaps)

    def merged(self) -> Bins:
        """With just one bin for the whole range."""
        return Bins(self.edges[[0, -1]], np.array([0, self.counts.sum(), 0]), self.gaps)

    def share_lost(self, new: Bins, growth: float = 1.0) -> float:
        """The greatest share of these rows that some stretch of values has lost, if not by chance.

        Where the edges differ, `new` is credited with every bin that touches the stretch. With a
        `growth` in the number of rows, a stretch that has kept its rows has lost nothing.
        """
        below = self.counts.cumsum()[:-1] / self.rows
        new_below = np.append(0, new.counts.cumsum()) / new.rows
        starts = new_below[new.edges.searchsorted(self.edges, "right")]
        ends = new_below[new.edges.searchsorted(self.edges, "left") + 1]
        was, now = below - below[:, None], (ends - starts[:, None]).clip(min=0)
        pooled = ((was * self.rows + now * new.rows) / (self.rows + new.rows)).clip(0, 1)
        noise = np.sqrt(pooled * (1 - pooled) * (1 / self.rows + 1 / new.rows))
        lost = (was - now * growth)[was - now > _FLUKE_DEVIATIONS * noise]
        return float(lost.max(initial=0))


def ends_of(feature: Feature) -> tuple[float, float]:
    """A category's codes are binned as numbers, so its rare levels share their neighbours' bins."""
    is_category = feature.type == "category"
    return (0, max(len(feature.levels) - 1, 0)) if is_category else (feature.min, feature.max)


def values_of(feature: Feature, rows: Rows) -> Floats:
    if feature.type != "category":
        return rows.numbers[:, feature.slot]
    codes = rows.codes[:, feature.slot]
    return np.where(codes == len(feature.levels), np.nan, codes)
