"""Keeps each piece's cells between passes, so that text is parsed once."""

import pickle
from pathlib import Path

from app.tables.cells import Cells


class Shelf:
    """In memory, or with a folder on disk. Only the process that wrote a file reads it back."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._held: dict[int, dict[str, Cells]] = {}

    def put(self, piece: int, columns: dict[str, Cells]) -> None:
        if self._folder is None:
            self._held[piece] = columns
            return
        with (self._folder / f"piece-{piece}").open("wb") as file:
            pickle.dump(columns, file, protocol=5)

    def get(self, piece: int) -> dict[str, Cells]:
        if self._folder is None:
            return dict(self._held[piece])
        with (self._folder / f"piece-{piece}").open("rb") as file:
            return pickle.load(file)  # type: ignore[no-any-return]
