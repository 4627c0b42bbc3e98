"""Finds rows that were copied, which would flatter a validation that split them among folds."""

import math
from dataclasses import replace

import numpy as np

from ..errors import Notice, counted
from ..types import Floats, Ints
from .blocks import Block
from .sampling import mix

_LEAST_SHARE, _FEWEST = 0.01, 5
_CONTINUOUS_VALUES = 20
_BY_CHANCE = 1e-3


def by_content(block: Block) -> Block:
    """With the same position for rows that are the same, and so the same fold."""
    return replace(block, positions=_fingerprints(block))


def count_distinct(block: Block) -> int:
    return len(block) - _repeats(_fingerprints(block))


def _fingerprints(block: Block) -> Ints:
    # Adding zero gives -0.0 the bits of 0.0.
    own = [each for each in (block.offset, block.clusters) if each is not None]
    values = np.column_stack([block.numbers, block.codes, block.y, *own]) + 0.0
    bits = np.where(np.isnan(values), np.inf, values).view(np.uint64)
    bits ^= bits >> np.uint64(32)
    factors = mix(np.arange(bits.shape[1])) | np.uint64(1)
    return (mix(bits @ factors) >> np.uint64(1)).astype(np.intp)


def count_copies(sample: Block) -> int:
    """0 unless enough rows repeat that are too unusual to have done so by chance."""
    least = max(_LEAST_SHARE * len(sample), _FEWEST)
    if _repeats(sample.y) < least or _repeats(_rough_fingerprints(sample)) < least:
        return 0
    _, firsts, counts = np.unique(_fingerprints(sample), return_index=True, return_counts=True)
    if (copies := len(sample) - len(firsts)) < least:
        return 0
    distinct, repeated = sample.take(firsts), counts > 1
    # For each repeated row, the other rows that would match it if the columns were independent.
    expected, is_unique = np.full(repeated.sum(), float(len(sample))), False
    has_continuous = False
    for index, column in enumerate([distinct.y, *distinct.numbers.T, *distinct.codes.T]):
        values, places, tallies = np.unique(column, return_inverse=True, return_counts=True)
        alike = tallies[places[repeated]]
        expected *= alike / len(distinct)
        if index <= distinct.numbers.shape[1] and _is_continuous(values):
            has_continuous, is_unique = True, is_unique | ((alike == 1) & _is_fine(values))
    unusual = (counts[repeated] - 1) @ (is_unique | (expected < _BY_CHANCE))
    return copies if has_continuous and unusual >= max(least, copies / 2) else 0


def _rough_fingerprints(block: Block) -> Floats:
    """Of a few columns, which is quick and clears most tables."""
    total = block.y.copy()
    for index, column in enumerate([*block.numbers.T[:5], *block.codes.T[:3]]):
        total += np.where(np.isnan(column), math.e, column) * math.pi ** (index + 1)
    return total


def _repeats(values: Floats | Ints) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _is_continuous(values: Floats) -> bool:
    """Given the distinct values."""
    return len(values) >= _CONTINUOUS_VALUES or bool(
        (np.abs(values.round(2) - values) > 0).sum() > 4
    )


def _is_fine(values: Floats) -> bool:
    """Whether these distinct values are written to so many digits that few could coincide."""
    steps = np.diff(values[~np.isnan(values)])
    return bool(np.median(steps) > 5 * steps.min())


def copies_notice(copies: int, rows: int, *, is_sampled: bool) -> Notice:
    among = f"In a sample of {rows:,}, " if is_sampled else f"Of {rows:,}, "
    message = (
        f"{among}{counted(copies, 'row')} are exact copies of others. Validation keeps copies "
        "together, but the fit counts each. Remove any made by mistake."
    )
    return Notice("duplicate_rows", message, total=copies)
