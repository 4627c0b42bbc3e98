"""Fixed choices of rows, which stand for a large table."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..types import Floats, Ints
from .blocks import Block
from .passes import Dataset


def mix(values: NDArray[np.integer]) -> NDArray[np.uint64]:
    """64 bits for each value, which look random (SplitMix64's mixing)."""
    mixed = (values.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray((mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB))


def scatter(positions: Ints) -> Floats:
    """A number from 0 to 1 for each position."""
    return np.asarray((mix(positions) >> np.uint64(11)) / 2.0**53)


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
