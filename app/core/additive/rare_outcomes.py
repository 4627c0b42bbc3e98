"""A sample of a large table that has enough of a rare outcome to learn from."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..data.blocks import Block
from ..data.sampling import scatter
from ..selection.split import Split

_RARE = 0.1


def with_rare_outcome(split: Split) -> Split:
    """Such rows are drawn at a higher rate, and every row is weighted by how many it stands for."""
    share, rows, sample = split.profile.target.mean, split.data.rows, split.sample
    outcome, share = float(share < 0.5), min(share, 1 - share)
    if not (split.profile.schema.labels and split.is_sampled and share < _RARE):
        return split
    rate, usual = min(_RARE * len(sample) / (share * rows), 1), rows / len(sample)
    rare = Block.join(split.data.reduce(partial(_drawn, outcome, rate)))
    common = sample.take(np.flatnonzero(sample.y != outcome))
    if len(rare) + len(common) >= rows:
        return split
    return replace(split, sample=Block.join([_weighted(common, usual * rate), _weighted(rare, 1)]))


def _drawn(outcome: float, rate: float, block: Block) -> list[Block]:
    return [block.take(np.flatnonzero((block.y == outcome) & (scatter(block.positions) < rate)))]


def _weighted(block: Block, times: float) -> Block:
    weights = np.ones(len(block)) if block.weights is None else block.weights
    return block.with_y(block.y, times * weights)
