"""From cells to the numbers and codes of the core, once their columns' types are known."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ...core.data.blocks import NO_LEVEL
from ...core.types import Floats, Ints
from .cells import Cells
from .scalar import Reading, level_key, parse_cell


def to_numbers(cells: Cells, reading: Reading | None) -> Floats:
    if cells.index is None and cells.numbers is not None:
        return cells.numbers
    values = []
    for cell in map(parse_cell, cells.texts):
        first, second = (cell.other, cell.usual) if reading == "other" else (cell.usual, cell.other)
        values.append(first if first is not None else math.nan if second is None else second)
    numbers: Floats = cells.spread(values, math.nan)
    return numbers if cells.numbers is None else np.fmax(numbers, cells.numbers)


def to_codes(
    cells: Cells, codes: Mapping[str, int], unlisted: int, exact: Mapping[str, int] | None = None
) -> Ints:
    """`codes` is by each level's key. `exact` is by its very spelling, and is asked first."""

    def code_of(text: str) -> int:
        if exact and text in exact:
            return exact[text]
        return codes.get(key, unlisted) if (key := level_key(text)) else NO_LEVEL

    return cells.spread(list(map(code_of, cells.texts)), NO_LEVEL)


def stack(columns: Sequence[np.ndarray], rows: int, kind: type) -> np.ndarray:
    """Rows by columns, with each column contiguous."""
    return np.array(columns, kind).reshape(len(columns), rows).T
