"""The rows of one training: all of them, a sample, and the sample's folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.blocks import Block
from ..data.copies import by_content, count_copies
from ..data.features import Bounds, bounds_of, numbers_of
from ..data.passes import Dataset, rows_per_chunk
from ..data.profile import Profile
from ..data.sampling import draw_sample
from ..options import FitOptions
from ..types import Floats, Ints, Mask
from .folds import Folds, ForwardFolds, ShuffledFolds

SAMPLE_ROWS, _ROWS_FOR_SMOOTHING = 50_000, 32_768


@dataclass(frozen=True)
class Split:
    profile: Profile
    data: Dataset
    sample: Block
    """Every row, or past SAMPLE_ROWS a fixed choice of them."""
    folds: Folds | None
    copies: int
    """How many rows of the sample repeat another, if that is not by chance."""
    cluster_folds: Folds | None = None
    """For the reported validation, where it differs from that of choices and intervals."""

    @staticmethod
    def of(profile: Profile, data: Dataset, options: FitOptions) -> Split:
        size = SAMPLE_ROWS
        chooses = options.chooses_shape or options.chooses_alpha
        if data.rows > size and not chooses and (not options.folds or grams_validate(options)):
            size = 20_000 if options.family.has_labels else 5_000  # The AUC is from the sample.
        sample = draw_sample(data, _ROWS_FOR_SMOOTHING if options.has_smoothing else size)
        if copies := count_copies(sample):
            sample, data = by_content(sample), data.map(by_content)
        folds: Folds | None = None
        if options.folds and options.order_by not in (None, "none"):
            time = next(f for f in profile.features if f.name == options.order_by)
            seasons = options.seasonality if time.type == "date" else ()
            folds = ForwardFolds.over(sample, time.slot, options.folds, seasons)
        elif options.folds:
            folds = ShuffledFolds(min(options.folds, data.rows))
        if not (profile.clusters and isinstance(folds, ShuffledFolds)):
            return Split(profile, data, sample, folds, copies)
        by_cluster = ShuffledFolds(min(options.folds, profile.clusters), by_cluster=True)
        # Holding out a whole level shows nothing of how the model prices the levels that it knows.
        if has_levels_within_clusters(sample):
            return Split(profile, data, sample, folds, copies, by_cluster)
        return Split(profile, data, sample, by_cluster, copies)

    @property
    def is_sampled(self) -> bool:
        return len(self.sample) < self.data.rows

    @cached_property
    def _weight_cap(self) -> float | None:
        """If a few rows have much of the weight, what theirs counts as in measuring errors."""
        if (weights := self.sample.weights) is None:
            return None
        usual = float(np.quantile(weights, 0.9, method="lower"))
        is_uneven = np.minimum(weights, 10 * usual).mean() < 2 / 3 * self.profile.mean_weight
        return 2 * usual if is_uneven else None

    @property
    def has_dominant_rows(self) -> bool:
        return self._weight_cap is not None

    def evened(self, weights: Floats | None) -> Floats | None:
        if weights is None or self._weight_cap is None:
            return weights
        return np.minimum(weights, self._weight_cap)

    @cached_property
    def even_weights(self) -> Floats | None:
        """The sample's."""
        return self.evened(self.sample.weights)

    @property
    def typical_weight(self) -> float:
        """A new row comes with no weight, and is taken to have this."""
        weights = self.even_weights if self.has_dominant_rows else None
        return self.profile.mean_weight if weights is None else float(weights.mean())

    @cached_property
    def scored(self) -> Mask | None:
        """Of the sample's rows, those that validation may score. None for all."""
        if isinstance(self.folds, ForwardFolds) and self.folds.debuts:
            return self.folds.scored(self.sample)
        return None

    def without_folds(self) -> Split:
        return replace(self, folds=None)

    def on_sample(self) -> Split:
        return replace(self, data=self.dataset(self.sample))

    def dataset(self, block: Block) -> Dataset:
        size = rows_per_chunk(len(block), len(self.profile.features))
        return Dataset.of(block.split(size), self.data.work * len(block) / self.data.rows)

    @cached_property
    def segments(self) -> list[Ints]:
        """The sample's rows in each fold."""
        return self.folds.segments(self.sample) if self.folds else []

    @cached_property
    def segment_blocks(self) -> list[Block]:
        return self.sample.deal(self.segments)

    def training_rows(self, fold: int) -> Block:
        """The rows of the sample that this fold's fit sees."""
        rows = np.concatenate([self.segments[each] for each in self._training_segments(fold)])
        return self.sample.take(np.sort(rows))

    def training_bounds(self, fold: int) -> Bounds:
        """The range of those rows. A gap counts as the mean, which is what stands in for it."""
        low, high = self._segment_bounds[self._training_segments(fold)].transpose(1, 0, 2)
        low, high = np.fmin.reduce(low), np.fmax.reduce(high)
        whole = bounds_of(numbers_of(self.profile.features))
        return np.where(np.isnan(low), whole[0], low), np.where(np.isnan(high), whole[1], high)

    @cached_property
    def _segment_bounds(self) -> Floats:
        """By segment, the least and the greatest of each number; NaN if it has no rows."""
        means = [feature.mean for feature in numbers_of(self.profile.features)]
        filled = (np.where(np.isnan(b.numbers), means, b.numbers) for b in self.segment_blocks)
        picks = (np.fmin, np.fmax)
        return np.array([[pick.reduce(x, initial=np.nan) for pick in picks] for x in filled])

    def _training_segments(self, fold: int) -> list[int]:
        assert self.folds is not None
        return self.folds.training_segments(fold)


def has_levels_within_clusters(sample: Block) -> bool:
    """Whether some category has each of its levels in just one cluster."""
    for codes in sample.codes.T if sample.clusters is not None else ():
        owners = np.full(codes.max() + 1, -1)
        owners[codes] = sample.clusters
        if (owners[codes] == sample.clusters).all() and (owners >= 0).sum() < len(sample):
            return True
    return False


def grams_validate(options: FitOptions) -> bool:
    """Whether the folds' Gram matrices alone give the held-out squared error."""
    plain = options.target_transform == "none" and options.extrapolate != "tangent"
    return options.family.is_quadratic and plain
