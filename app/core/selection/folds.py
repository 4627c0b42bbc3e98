"""Which rows validate which fit."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np

from ..data.blocks import Block
from ..linalg.gram import EMPTY, Gram
from ..types import Floats, Ints

_SEED = 20_000_101
_PERIOD = 2**18
_MOST_GRAM_CELLS = 50_000_000


def most_folds(terms: int) -> int:
    """The folds' Gram matrices are all in memory at once."""
    return max(_MOST_GRAM_CELLS // (terms + 1) ** 2, 10)


@lru_cache(maxsize=8)
def _dealing(folds: int) -> np.ndarray[tuple[int], np.dtype[np.int16]]:
    """Each run of `folds` rows is shuffled among the folds: balanced, yet with no period."""
    runs = np.tile(np.arange(folds, dtype=np.int16), (_PERIOD // folds + 1, 1))
    return np.random.default_rng(_SEED).permuted(runs, axis=1).ravel()


@dataclass(frozen=True)
class ShuffledFolds:
    count: int

    def segments(self, block: Block) -> list[Ints]:
        folds = _dealing(self.count).take(block.positions & (_PERIOD - 1))
        return [np.flatnonzero(folds == fold) for fold in range(self.count)]

    def training_segments(self, fold: int) -> list[int]:
        return [other for other in range(self.count) if other != fold]

    def training_grams(self, segments: Sequence[Gram]) -> Iterator[Gram]:
        # Add the others: subtracting from the total cancels when one fold holds an outlier.
        before = accumulate(segments[:-1], initial=EMPTY)
        after = list(accumulate(reversed(segments[1:]), initial=EMPTY))
        return map(operator.add, before, reversed(after))


@dataclass(frozen=True)
class ForwardFolds:
    """Spans of time, each scored by a fit to the earlier ones. So the first is never scored."""

    slot: int
    starts: Floats

    @staticmethod
    def over(sample: Block, slot: int, folds: int) -> "ForwardFolds":
        times = np.sort(sample.numbers[:, slot])
        times = times[~np.isnan(times)]
        starts = times[np.arange(1, folds + 1) * len(times) // (folds + 1)] if len(times) else times
        # A span cannot start at the first time, or nothing would come before it.
        later = times[times > times[:1]]
        return ForwardFolds(slot, np.unique(np.maximum(starts, later[0])) if len(later) else later)

    @property
    def count(self) -> int:
        return len(self.starts)

    def segments(self, block: Block) -> list[Ints]:
        times = block.numbers[:, self.slot]
        spans = np.where(np.isnan(times), 0, self.starts.searchsorted(times, side="right"))
        return [np.flatnonzero(spans == span) for span in range(self.count + 1)]

    def training_segments(self, fold: int) -> list[int]:
        return list(range(fold))

    def training_grams(self, segments: Sequence[Gram]) -> Iterator[Gram]:
        return accumulate(segments[:-1], initial=EMPTY)


Folds = ShuffledFolds | ForwardFolds
