"""Which rows validate which fit, and which rows stand for a large table."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate

import numpy as np

from ..data.blocks import Block, Floats, Ints
from ..data.passes import Dataset
from ..linalg.gram import EMPTY, Gram

_SEED = 20_000_101
_PERIOD = 2**18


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

    def training_grams(self, segments: Sequence[Gram]) -> list[Gram]:
        # Add the others: subtracting from the total cancels when one fold holds an outlier.
        before = accumulate(segments[:-1], initial=EMPTY)
        after = list(accumulate(reversed(segments[1:]), initial=EMPTY))
        return list(map(operator.add, before, reversed(after)))


@dataclass(frozen=True)
class ForwardFolds:
    """Spans of time, each scored by a fit to the earlier ones. So the first is never scored."""

    number: int
    starts: Floats

    @staticmethod
    def over(sample: Block, number: int, folds: int) -> "ForwardFolds":
        times = np.sort(sample.numbers[:, number])
        times = times[~np.isnan(times)]
        starts = times[np.arange(1, folds + 1) * len(times) // (folds + 1)] if len(times) else times
        # A span cannot start at the first time, or nothing would come before it.
        later = times[times > times[:1]]
        return ForwardFolds(
            number, np.unique(np.maximum(starts, later[0])) if len(later) else later
        )

    @property
    def count(self) -> int:
        return len(self.starts)

    def segments(self, block: Block) -> list[Ints]:
        times = block.numbers[:, self.number]
        spans = np.where(np.isnan(times), 0, self.starts.searchsorted(times, side="right"))
        return [np.flatnonzero(spans == span) for span in range(self.count + 1)]

    def training_segments(self, fold: int) -> list[int]:
        return list(range(fold))

    def training_grams(self, segments: Sequence[Gram]) -> list[Gram]:
        return list(accumulate(segments[:-1], initial=EMPTY))


Folds = ShuffledFolds | ForwardFolds


def scatter(positions: Ints) -> Floats:
    """A number from 0 to 1 for each position, which looks random (SplitMix64's mixing)."""
    mixed = (positions.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53)


def choose_rows(rows: int, size: int) -> Ints:
    """A fixed choice of rows, in order: one from each of `size` equal stretches."""
    if rows <= size:
        return np.arange(rows)
    edges = np.arange(size + 1) * rows // size
    return edges[:-1] + (scatter(edges[:-1]) * np.diff(edges)).astype(np.intp)


def draw_sample(data: Dataset, size: int) -> Block:
    """The same rows, however the table is split into blocks."""
    return Block.join(data.reduce(partial(_sampled, choose_rows(data.rows, size))))


def _sampled(positions: Ints, block: Block) -> list[Block]:
    first = block.positions[0]
    start, stop = positions.searchsorted([first, first + len(block)])
    return [block if stop - start == len(block) else block.take(positions[start:stop] - first)]
