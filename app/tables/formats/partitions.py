"""Columns that a data set keeps in its folders' names, such as city=Madrid/part-0.parquet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from ...core.text import fold_text
from ..table import RawChunk, SkipsLines, Table, Values

_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class _PartitionChunk:
    chunk: RawChunk
    any_key: str
    constants: dict[str, str | None]

    def read(self, keys: Sequence[str]) -> list[Values]:
        own = [key for key in keys if key not in self.constants] or [self.any_key]
        columns = dict(zip(own, self.chunk.read(own), strict=True))
        for key, value in self.constants.items():
            columns[key] = pl.repeat(value, len(columns[own[0]]), dtype=pl.String, eager=True)
        return [columns[key] for key in keys]

    def skipped_lines(self) -> tuple[int, str]:
        return self.chunk.skipped_lines() if isinstance(self.chunk, SkipsLines) else (0, "")

    def locate(self, row: int, key: str) -> str:
        if key in self.constants:
            return f"The {key} in the name of a folder"
        return self.chunk.locate(row, key)


def with_partitions(table: Table, relative: Path) -> Table:
    """`relative` is the file's path below the folder that all the files share."""
    pairs = [unquote(folder).split("=", 1) for folder in relative.parent.parts if "=" in folder]
    pairs = [pair for pair in pairs if fold_text(pair[0]) not in table.header.names]
    if not pairs:
        return table
    constants = {fold_text(name): None if value == _NULL else value for name, value in pairs}
    names = table.header.names | {fold_text(name): name for name, _ in pairs}
    chunks = [_PartitionChunk(chunk, next(iter(names)), constants) for chunk in table.chunks]
    return replace(table, header=replace(table.header, names=names), chunks=chunks)
