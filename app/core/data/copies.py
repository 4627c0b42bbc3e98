"""Finds rows that were copied, which would flatter a validation that split them among folds."""

import numpy as np

from ..errors import Notice, counted
from ..types import Floats, Ints
from .blocks import Block
from .sampling import mix

_LEAST_SHARE = 0.01
_CONTINUOUS_VALUES = 20
_ROWS_DESCRIBED = 2_000


def by_content(block: Block) -> Block:
    """With the same position for rows that are the same, and so the same fold."""
    return Block(block.numbers, block.codes, block.y, block.weights, _fingerprints(block))


def _fingerprints(block: Block) -> Ints:
    # Adding zero gives -0.0 the bits of 0.0.
    values = np.column_stack([block.numbers, block.codes, block.y]) + 0.0
    bits = np.where(np.isnan(values), np.inf, values).view(np.uint64)
    bits ^= bits >> np.uint64(32)
    factors = mix(np.arange(bits.shape[1])) | np.uint64(1)
    return (mix(bits @ factors) >> np.uint64(1)).astype(np.intp)


def count_copies(sample: Block) -> int:
    """0 if they are few, or if rows with so few possible values would repeat by chance."""
    least = max(_LEAST_SHARE * len(sample), 2)
    if _repeats(sample.y) < least or _repeats(np.nan_to_num(sample.numbers.sum(axis=1))) < least:
        return 0
    _, firsts, counts = np.unique(_fingerprints(sample), return_index=True, return_counts=True)
    if (copies := len(sample) - len(firsts)) < least:
        return 0
    distinct = sample.take(firsts[:_ROWS_DESCRIBED])
    numbers = [*distinct.numbers.T, distinct.y]
    tallies = [np.unique(column, return_counts=True)[1] for column in (*numbers, *distinct.codes.T)]
    agreement = np.prod([tally @ tally / len(distinct) ** 2 for tally in tallies])
    is_rare = agreement * len(sample) ** 2 < 0.2 * (counts @ (counts - 1))
    return copies if is_rare and any(map(_is_continuous, numbers)) else 0


def _repeats(values: Floats) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _is_continuous(values: Floats) -> bool:
    distinct = np.unique(values[~np.isnan(values)])
    return len(distinct) >= _CONTINUOUS_VALUES or bool((distinct.round(2) != distinct).sum() > 4)


def copies_notice(copies: int, rows: int, *, is_sampled: bool) -> Notice:
    among = f"In a sample of {rows:,}, " if is_sampled else f"Of {rows:,}, "
    message = (
        f"{among}{counted(copies, 'row')} are exact copies of others. Validation keeps copies "
        "together, but the fit counts each. Remove any made by mistake."
    )
    return Notice("duplicate_rows", message, total=copies)
