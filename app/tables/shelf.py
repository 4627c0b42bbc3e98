"""Keeps each piece's cells between passes, so that it is parsed once."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from .cells import Cells

Columns = dict[str, Cells]


class Shelf(Protocol):
    def put(self, piece: int, columns: Columns) -> None: ...

    def get(self, piece: int) -> Columns | None:
        """None if the piece must be read again."""


@dataclass
class MemoryShelf:
    held: dict[int, Columns] = field(default_factory=dict)

    def put(self, piece: int, columns: Columns) -> None:
        self.held[piece] = columns

    def get(self, piece: int) -> Columns | None:
        return self.held.get(piece)


@dataclass(frozen=True)
class DiskShelf:
    """Only the process that wrote these files reads them, and its folder is private."""

    folder: Path

    def put(self, piece: int, columns: Columns) -> None:
        with (self.folder / f"piece-{piece}").open("wb") as file:
            pickle.dump(columns, file, protocol=5)

    def get(self, piece: int) -> Columns | None:
        with (self.folder / f"piece-{piece}").open("rb") as file:
            columns: Columns = pickle.load(file)
        return columns
