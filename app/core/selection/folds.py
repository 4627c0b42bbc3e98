"""Which rows validate which fit."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np

from ..data.blocks import Block
from ..data.dates import SEASONS, Cycle
from ..linalg.gram import EMPTY, Gram
from ..linalg.tallies import DENSE_CELLS
from ..terms.design import Design
from ..types import Floats, Ints, Mask

_SEED = 20_000_101
_PERIOD = 2**18
_FEWEST_SCORED = 5
_MOST_GRAM_CELLS = 50_000_000


def most_folds(design: Design) -> int:
    """The folds' Gram matrices are all in memory at once."""
    corner = design.corner if design.wide else design.coefficient_count + 1
    border = min((design.width - design.corner) * corner, DENSE_CELLS)
    return max(_MOST_GRAM_CELLS // (corner**2 + border), 10)


@lru_cache(maxsize=8)
def _dealing(folds: int) -> np.ndarray[tuple[int], np.dtype[np.int16]]:
    """Each run of `folds` rows is shuffled among the folds: balanced, yet with no period."""
    runs = np.tile(np.arange(folds, dtype=np.int16), (_PERIOD // folds + 1, 1))
    return np.random.default_rng(_SEED).permuted(runs, axis=1).ravel()


@dataclass(frozen=True)
class ShuffledFolds:
    count: int
    by_cluster: bool = False

    def segments(self, block: Block) -> list[Ints]:
        dealt = (
            block.clusters if self.by_cluster and block.clusters is not None else block.positions
        )
        folds = _dealing(self.count).take(dealt & (_PERIOD - 1))
        return [np.flatnonzero(folds == fold) for fold in range(self.count)]

    def training_segments(self, fold: int) -> list[int]:
        return [other for other in range(self.count) if other != fold]

    def training_grams(self, segments: Sequence[Gram]) -> Iterator[Gram]:
        # Add the others: subtracting from the total cancels when one fold holds an outlier.
        before = accumulate(segments[:-1], initial=EMPTY)
        after = list(accumulate(reversed(segments[1:]), initial=EMPTY))
        return map(operator.add, before, reversed(after), strict=True)


@dataclass(frozen=True)
class ForwardFolds:
    """Spans of time, each scored by a fit to the earlier ones. So the first is never scored."""

    slot: int
    starts: Floats
    debuts: Mapping[str, Floats]
    """For each kind of season of which every one is in the data, when each first is."""

    @staticmethod
    def over(sample: Block, slot: int, folds: int, seasons: Sequence[str]) -> ForwardFolds:
        times = np.sort(sample.numbers[:, slot])
        times = times[~np.isnan(times)]
        starts = times[np.arange(1, folds + 1) * len(times) // (folds + 1)] if len(times) else times
        debuts = {}
        for name in seasons:
            codes, firsts = np.unique(SEASONS[name].code_of(times), return_index=True)
            if len(codes) == len(SEASONS[name].names):
                debuts[name] = times[firsts]
                starts = _out_of_debuts(starts, times, times[firsts], SEASONS[name])
        # A span cannot start at the first time, or nothing would come before it.
        later = times[times > times[:1]]
        starts = np.unique(np.maximum(starts, later[0])) if len(later) else later
        return ForwardFolds(slot, starts, debuts)

    def scored(self, block: Block) -> Mask:
        """The model will know every season, so no fit is judged on one that it had yet to see."""
        times = np.nan_to_num(block.numbers[:, self.slot])
        starts = np.append(-np.inf, self.starts)[self.spans(block)]
        known = np.ones(len(block), bool)
        for name, debuts in self.debuts.items():
            known &= debuts[SEASONS[name].code_of(times)] < starts
        return known if known.sum() >= _FEWEST_SCORED else np.ones(len(block), bool)

    @property
    def count(self) -> int:
        return len(self.starts)

    def spans(self, block: Block) -> Ints:
        times = block.numbers[:, self.slot]
        return np.where(np.isnan(times), 0, self.starts.searchsorted(times, side="right"))

    def segments(self, block: Block) -> list[Ints]:
        spans = self.spans(block)
        return [np.flatnonzero(spans == span) for span in range(self.count + 1)]

    def training_segments(self, fold: int) -> list[int]:
        return list(range(fold))

    def training_grams(self, segments: Sequence[Gram]) -> Iterator[Gram]:
        return accumulate(segments[:-1], initial=EMPTY)


def _out_of_debuts(starts: Floats, times: Floats, debuts: Floats, cycle: Cycle) -> Floats:
    """A start within a season's first run moves to its middle, so that there are rows to score."""
    moved, length = starts.copy(), cycle.days / len(cycle.names)
    for index, debut in enumerate(debuts[cycle.code_of(starts)]):
        if starts[index] < debut + 1.1 * length:
            run = times[times.searchsorted(debut) : times.searchsorted(debut + 1.1 * length)]
            moved[index] = run[len(run) * 4 // 9]
    return moved


Folds = ShuffledFolds | ForwardFolds


def is_trained_on(folds: Folds, fold: int, block: Block) -> Mask:
    """Whether this fold's fit sees each row."""
    seen, segments = np.zeros(len(block), bool), folds.segments(block)
    for other in folds.training_segments(fold):
        seen[segments[other]] = True
    return seen
