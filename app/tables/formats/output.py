"""Writes a table back with columns added: as Parquet, Arrow, or CSV that no spreadsheet runs."""

import io
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import polars as pl

from ...core.errors import Notice
from ...core.options import Limits
from ...core.text import fold_text
from ..parsing.cells import cell_text
from ..parsing.scalar import parse_cell
from ..parsing.typed import as_strings
from ..table import Table, Values

_FORMULA = r"^(?:\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])"
# Only a number that is written back the same way: no code loses its zeros or its digits.
_WHOLE, _DECIMAL = "^(0|-?[1-9][0-9]{0,14})$", "^-?(0|[1-9][0-9]{0,14})([.][0-9]+)?$"
_WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "arrow file": pl.DataFrame.write_ipc,
    "arrow stream": pl.DataFrame.write_ipc_stream,
}
TypedFormat = Literal["parquet", "arrow file", "arrow stream"]
SizeCheck = Callable[[int], None]


def write_csv(
    table: Table, added: Mapping[str, Any], check_size: SizeCheck, *, decimal_comma: bool
) -> bytes:
    columns = [pl.concat(list(map(_as_text, parts))) for parts in _own_columns(table)]
    check_size(sum(_size(column) + len(column) for column in columns))
    columns += map(_series, added.values())
    names = zip(table.header.names, _own_names(table, added), strict=True)
    own = [None if key in table.header.unnamed else name for key, name in names]
    titles = _defused(pl.Series([*own, *added], dtype=pl.String))
    rows = pl.DataFrame({str(index): _defused(column) for index, column in enumerate(columns)})

    output = io.BytesIO()
    output.write(BOM_UTF8 * table.has_byte_order_mark)
    # Names may be empty or repeat, which a frame's may not, so they go out as a row.
    for frame in (titles.to_frame().transpose(), rows):
        frame.write_csv(
            output, include_header=False, separator=table.delimiter, decimal_comma=decimal_comma
        )
    return output.getvalue()


def write_typed(
    table: Table, added: Mapping[str, Any], check_size: SizeCheck, form: TypedFormat
) -> bytes:
    columns: dict[str, pl.Series] = {}
    for name, parts in zip(_own_names(table, added), _own_columns(table), strict=True):
        while name in columns:
            name += "_again"
        columns[name] = _typed(parts, is_text=table.is_text)
    check_size(sum(map(_size, columns.values())))
    output = io.BytesIO()
    frame = pl.DataFrame(columns | {name: _series(values) for name, values in added.items()})
    _WRITERS[form](frame, output)  # type: ignore[operator]
    return output.getvalue()


def warning_column(notices: Sequence[Notice], rows: int) -> pl.Series:
    """Each row's warnings. Rows that have the same ones share their text."""
    texts, codes = [""], np.zeros(rows, np.uint32)
    for notice in notices:
        if notice.rows is not None:
            note = notice.code if notice.feature is None else f"{notice.code}: {notice.feature}"
            earlier, inverse = np.unique(codes[notice.rows], return_inverse=True)
            codes[notice.rows] = len(texts) + inverse
            texts += [f"{texts[code]}; {note}" if code else note for code in earlier.tolist()]
    return pl.Series([None, *texts[1:]], dtype=pl.String).gather(codes)


def _size(column: pl.Series) -> int:
    """As written out. In memory, a text that many cells share is there only once."""
    if column.dtype == pl.String:
        return int(column.str.len_bytes().cast(pl.Int64).sum())
    return int(column.estimated_size())


def _own_columns(table: Table) -> list[tuple[Values, ...]]:
    """Each as its parts, one from each chunk. A column that cannot be read goes back empty."""
    header = table.header
    keys = [key for key in header.names if key not in header.faults]
    table.check_density(len(keys), Limits())
    chunks = [dict(zip(keys, chunk.read(keys), strict=True)) for chunk in table.chunks]
    empty = [pl.repeat(None, len(c[keys[0]]), dtype=pl.String, eager=True) for c in chunks]
    return [
        tuple(c.get(key, e) for c, e in zip(chunks, empty, strict=True)) for key in header.names
    ]


def _own_names(table: Table, added: Mapping[str, Any]) -> list[str]:
    taken = set(map(fold_text, added))
    return [f"{name}_input" if key in taken else name for key, name in table.header.names.items()]


def _series(values: Any) -> pl.Series:
    if isinstance(values, np.ndarray):
        return pl.Series(values, nan_to_null=True)
    return values if isinstance(values, pl.Series) else pl.Series(values, dtype=pl.String)


def _typed(parts: tuple[Values, ...], *, is_text: bool) -> pl.Series:
    """In the type that it came with. Text is numbers if it is nothing else."""
    if all(isinstance(part, pl.Series) for part in parts):
        column = pl.concat([pl.Series(part) for part in parts])
        for pattern, kind in ((_WHOLE, pl.Int64), (_DECIMAL, pl.Float64)) if is_text else ():
            if column.null_count() < len(column) and column.str.contains(pattern).all():
                return column.cast(kind)
        return column
    if all(isinstance(part, np.ndarray) for part in parts):
        return _series(np.concatenate(parts))
    values = [value for part in parts for value in part]
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} or (len(kinds) == 1 and not kinds & {list, dict}):
        with suppress(TypeError, OverflowError, pl.exceptions.PolarsError):
            return pl.Series(values, dtype=pl.Float64 if float in kinds else None)
    return _as_text(values)


def _as_text(values: Values) -> pl.Series:
    if isinstance(values, pl.Series):
        return as_strings(values)
    if isinstance(values, np.ndarray):
        return pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    texts = [None if value is None else cell_text(value) or str(value) or None for value in values]
    return pl.Series(texts, dtype=pl.String)


def _defused(column: pl.Series) -> pl.Series:
    """A leading apostrophe makes a cell text. Negative numbers need none."""
    if column.dtype != pl.String:
        return column
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return column
    others = column.filter(numbers.is_null())
    suspects = others.filter(others.str.contains(_FORMULA)).unique().to_list()
    risky = [text for text in suspects if text != "-" and parse_cell(text).kind != "number"]
    return column.replace(risky, [f"'{text}" for text in risky]) if risky else column
