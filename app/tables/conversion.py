"""From cells to the numbers and codes of the core, once their columns' types are known."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np

from ..core.blocks import NO_LEVEL, Floats, Ints
from .cells import Cells
from .readings import Reading
from .shelf import Shelf
from .survey import read_cells
from .table import Piece
from .words import level_key, read_word


def fetch(
    piece: Piece, number: int, shelf: Shelf | None, keys: Sequence[str], as_text: Collection[str]
) -> dict[str, Cells]:
    """A piece's cells: from the shelf, unless a column has since turned out to be text."""
    if not (columns := dict((shelf and shelf.get(number)) or {})):
        return read_cells(piece, keys, as_text)
    if lost := [key for key in keys if key in as_text and columns[key].respelt]:
        columns |= read_cells(piece, lost, lost)
    for key in keys:
        if key in as_text:
            columns[key] = columns[key].as_words(partial(piece.locate, key=key))
    return columns


def to_numbers(cells: Cells, reading: Reading | None) -> Floats:
    if cells.index is None and cells.numbers is not None:
        return cells.numbers
    values = []
    for word in map(read_word, cells.words):
        first, second = (word.other, word.usual) if reading == "other" else (word.usual, word.other)
        values.append(first if first is not None else math.nan if second is None else second)
    numbers: Floats = cells.spread(values, math.nan)
    return numbers if cells.numbers is None else np.fmax(numbers, cells.numbers)


def to_codes(cells: Cells, codes: Mapping[str, int], unlisted: int) -> Ints:
    keys = map(level_key, cells.words)
    return cells.spread([codes.get(key, unlisted) if key else NO_LEVEL for key in keys], NO_LEVEL)


def stack(columns: Sequence[np.ndarray], rows: int, kind: type) -> np.ndarray:
    """Rows by columns, with each column contiguous."""
    return np.array(columns, kind).reshape(len(columns), rows).T
