"""Parquet and Arrow, whose columns come typed."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...core.errors import TooLargeError, quote
from ...core.types import EPSILON
from ..table import Header, Table, Values, cell_at, unreadable

_CHUNK_CELLS = 4_000_000
_SINGLE_PRECISION = ("float32", "float", "float[pyarrow]")
# Without this, polars opens no file that has a zone such as +05:30.
os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"


def _scan_parquet(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _scan_arrow(path: Path) -> pl.LazyFrame:
    return pl.scan_ipc(path, glob=False, hive_partitioning=False)


SCANS: dict[str, Callable[[Path], pl.LazyFrame]] = {"Parquet": _scan_parquet, "Arrow": _scan_arrow}


@contextmanager
def reading(form: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        if "os error 12" in str(error):
            raise MemoryError from None
        reason = quote(str(error).partition("\n")[0])
        raise unreadable(f"The {form} file is damaged or cut short: {reason}.") from None


@dataclass(frozen=True)
class _ArrowChunk:
    form: str
    path: Path
    header: Header
    start: int
    rows: int
    label: str | None
    rows_before: int

    def read(self, keys: Sequence[str]) -> list[Values]:
        place = {key: index for index, key in enumerate(self.header.names)}
        with reading(self.form):
            rows = SCANS[self.form](self.path).slice(self.start, self.rows)
            return list(rows.select(pl.nth([place[key] for key in keys])).collect())

    def locate(self, row: int, key: str) -> str:
        place = f"in row {self.rows_before + self.start + row + 1}"
        return cell_at(self.header.names[key], place, self.label)


def open_arrow(form: str, paths: Sequence[Path], most_bytes: int, label: str | None) -> Table:
    """The paths are one file, or the consecutive parts of one."""
    chunks: list[_ArrowChunk] = []
    with reading(form):
        schema = SCANS[form](paths[0]).collect_schema()
        counts = [SCANS[form](path).select(pl.len()).collect().item() for path in paths]
    header = Header.of(schema.names(), label or "The table")
    size = 8 * sum(counts) * len(schema)
    if size > most_bytes:
        raise TooLargeError(f"Unpacked, the table passes the limit of {most_bytes:,} bytes.")
    before = 0
    for path, count in zip(paths, counts, strict=True):
        starts = range(0, max(count, 1), step := rows_at_once(count, len(schema)))
        chunks += [_ArrowChunk(form, path, header, s, step, label, before) for s in starts]
        before += count
    return Table(header, chunks, size, precision=precision_of(schema.dtypes()))


def rows_at_once(rows: int, columns: int) -> int:
    """Equal shares, in pairs, keep two threads busy to the end."""
    most = max(_CHUNK_CELLS // max(columns, 8), 1_000)
    return most if rows <= most // 4 else math.ceil(rows / (2 * math.ceil(rows / most / 2)))


def precision_of(kinds: Iterable[object]) -> float:
    """Of a table with columns of these types, which may be those of polars or of pandas."""
    is_single = any(str(kind).lower() in _SINGLE_PRECISION for kind in kinds)
    return float(np.finfo(np.float32).eps) if is_single else EPSILON
