"""Keeps each chunk's cells between passes, so that it is parsed once."""

import pickle
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from .parsing.cells import Cells
from .table import ParsesNumbers, RawChunk

Columns = dict[str, Cells]


class Cache(Protocol):
    def put(self, chunk: int, columns: Columns) -> None: ...

    def get(self, chunk: int) -> Columns | None:
        """None if the chunk must be read again."""


@dataclass
class MemoryCache:
    held: dict[int, Columns] = field(default_factory=dict)

    def put(self, chunk: int, columns: Columns) -> None:
        self.held[chunk] = columns

    def get(self, chunk: int) -> Columns | None:
        return self.held.get(chunk)


@dataclass(frozen=True)
class DiskCache:
    """Only the process that wrote these files reads them, and its folder is private."""

    folder: Path

    def put(self, chunk: int, columns: Columns) -> None:
        with (self.folder / f"chunk-{chunk}").open("wb") as file:
            pickle.dump(columns, file, protocol=5)

    def get(self, chunk: int) -> Columns | None:
        with (self.folder / f"chunk-{chunk}").open("rb") as file:
            columns: Columns = pickle.load(file)
        return columns


def read_cells(chunk: RawChunk, keys: Sequence[str], as_text: Collection[str]) -> dict[str, Cells]:
    columns = {}
    read = (
        chunk.read_parsed(keys, as_text) if isinstance(chunk, ParsesNumbers) else chunk.read(keys)
    )
    for key, values in zip(keys, read, strict=True):
        where, text = partial(chunk.locate, key=key), key in as_text
        if isinstance(values, Cells):
            cells = values
        elif isinstance(values, np.ndarray | Sequence):
            cells = Cells.of_values(values, where, as_text=text)
        else:
            from .parsing.bulk import cells_of

            cells = cells_of(values, where, as_text=text)
        columns[key] = cells.as_levels(where) if text else cells
    return columns


def fetch(
    chunk: RawChunk, number: int, cache: Cache | None, keys: Sequence[str], as_text: Collection[str]
) -> dict[str, Cells]:
    """A chunk's cells: from the cache, unless a column has since turned out to be text."""
    if not (columns := dict((cache and cache.get(number)) or {})):
        return read_cells(chunk, keys, as_text)
    if lost := [key for key in keys if key in as_text and columns[key].respelt]:
        columns |= read_cells(chunk, lost, lost)
    for key in keys:
        if key in as_text:
            columns[key] = columns[key].as_levels(partial(chunk.locate, key=key))
    return columns
