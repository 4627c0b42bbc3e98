"""Keeps each chunk's cells between passes, so that it is parsed once."""

import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ..core.types import Ints
from .parsing.cells import Cells
from .parsing.style import Style
from .table import KnowsStyles, RawChunk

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
        with suppress(FileNotFoundError), (self.folder / f"chunk-{chunk}").open("rb") as file:
            columns: Columns = pickle.load(file)
            return columns
        return None


def read_cells(chunk: RawChunk, styles: Mapping[str, Style]) -> Columns:
    read = chunk.read_styled(styles) if isinstance(chunk, KnowsStyles) else chunk.read([*styles])
    columns = {}
    for (key, style), values in zip(styles.items(), read, strict=True):
        where = partial(chunk.locate, key=key)
        if isinstance(values, Cells):
            columns[key] = values
        elif isinstance(values, np.ndarray | Sequence):
            columns[key] = Cells.of_values(values, where, as_text=style.as_text)
        else:
            from .parsing.typed import cells_of

            columns[key] = cells_of(values, where, style)
    return columns


class Part(NamedTuple):
    """A chunk, with its place in the table and the rows of it that are not data."""

    number: int
    chunk: RawChunk
    left_out: Ints | None = None

    def fetch(self, styles: Mapping[str, Style], cache: Cache | None) -> Columns:
        """From the cache, except columns that would read otherwise in the style they now have."""
        held = dict((cache and cache.get(self.number)) or {})
        if lacking := {k: s for k, s in styles.items() if k not in held or not held[k].suits(s)}:
            held |= read_cells(self.chunk, lacking)
            if cache:
                cache.put(self.number, held)
        columns = {}
        for key, style in styles.items():
            cells = held[key] if self.left_out is None else held[key].without(self.left_out)
            if style.as_text:
                cells = cells.as_levels(partial(self.chunk.locate, key=key))
            columns[key] = cells
        return columns
