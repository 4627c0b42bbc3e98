"""Writes a table back with columns added: as Parquet, Arrow, or CSV that no spreadsheet runs."""

import io
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Literal

import arro3.core
import arro3.io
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
TypedFormat = Literal["parquet", "arrow file", "arrow stream"]
SizeCheck = Callable[[int], None]


def _any_size(_size: int) -> None: ...


def csv_titles(table: Table, added: Sequence[str]) -> bytes:
    header = table.header
    names = zip(header.names, names_beside(header.names.values(), added), strict=True)
    own = [None if key in header.unnamed else name for key, name in names]
    titles = _defused(pl.Series([*own, *added], dtype=pl.String))
    # Names may be empty or repeat, which a frame's may not, so they go out as a row.
    row = titles.to_frame().transpose().write_csv(include_header=False, separator=table.delimiter)
    return BOM_UTF8 * table.has_byte_order_mark + row.encode()


def csv_rows(
    table: Table, added: pl.DataFrame, check_size: SizeCheck = _any_size, *, decimal_comma: bool
) -> bytes:
    columns = [pl.concat(list(map(_as_text, parts))) for parts in _own_columns(table)]
    check_size(sum(_size(column) + len(column) for column in columns))
    columns += added.get_columns()
    rows = pl.DataFrame({str(index): _defused(column) for index, column in enumerate(columns)})
    output = io.BytesIO()
    rows.write_csv(
        output, include_header=False, separator=table.delimiter, decimal_comma=decimal_comma
    )
    return output.getvalue()


def typed_frame(
    table: Table, added: pl.DataFrame, check_size: SizeCheck = _any_size
) -> pl.DataFrame:
    columns: dict[str, pl.Series] = {}
    names = names_beside(table.header.names.values(), added.columns)
    for name, parts in zip(names, _own_columns(table), strict=True):
        while name in columns:
            name += "_again"
        columns[name] = typed_column(parts)
    frame = pl.DataFrame(columns | added.to_dict())
    if table.is_text:
        frame = _with_numbers(frame.lazy(), len(columns)).collect()
    check_size(sum(_size(frame[name]) for name in columns))
    return frame


def write_typed(frame: pl.DataFrame, form: TypedFormat, metadata: dict[str, str]) -> bytes:
    output = io.BytesIO()
    if form == "parquet":
        frame.write_parquet(output, metadata=metadata)
    elif metadata:  # polars writes none in Arrow.
        table = arro3.core.Table.from_arrow(frame)
        write = arro3.io.write_ipc if form == "arrow file" else arro3.io.write_ipc_stream
        write(table.with_schema(table.schema.with_metadata(metadata)), output, compression=None)
    else:
        (frame.write_ipc if form == "arrow file" else frame.write_ipc_stream)(output)
    return output.getvalue()


def sink_typed(parts: Sequence[Path], table: Table, output: IO[bytes], form: TypedFormat) -> None:
    """Joins the Arrow files of a table's chunks, without holding them all."""
    rows = pl.concat([pl.scan_ipc(part, glob=False) for part in parts], how="vertical_relaxed")
    if table.is_text:
        rows = _with_numbers(rows, len(table.header.names))
    (rows.sink_parquet if form == "parquet" else rows.sink_ipc)(output)


def _with_numbers(rows: pl.LazyFrame, own: int) -> pl.LazyFrame:
    """Among the first so many columns, text that is nothing but numbers becomes them."""
    kinds = list(rows.collect_schema().items())[:own]
    texts = {name: pl.nth(place) for place, (name, kind) in enumerate(kinds) if kind == pl.String}
    for pattern, number in ((_WHOLE, pl.Int64), (_DECIMAL, pl.Float64)):
        tests = (c.str.contains(pattern).all() & c.is_not_null().any() for c in texts.values())
        passed = rows.select(tests).collect(engine="streaming")
        numbers = [each.name for each in passed if each.item()]
        rows = rows.with_columns(texts.pop(name).cast(number) for name in numbers)
    return rows


def frame_of_columns(columns: Mapping[str, Any]) -> pl.DataFrame:
    return pl.DataFrame({name: _series(values) for name, values in columns.items()})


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


def names_beside(names: Collection[str], added: Iterable[str]) -> list[str]:
    """With another name for each column that is named as an added one is."""
    clashing, taken = set(map(fold_text, added)), set(map(fold_text, names))

    def renamed(name: str) -> str:
        name += "_input"
        while fold_text(name) in taken:
            name += "_again"
        return name

    return [renamed(name) if fold_text(name) in clashing else name for name in names]


def _series(values: Any) -> pl.Series:
    if isinstance(values, np.ndarray):
        return pl.Series(values, nan_to_null=True)
    return values if isinstance(values, pl.Series) else pl.Series(values, dtype=pl.String)


def typed_column(parts: tuple[Values, ...]) -> pl.Series:
    """In the type that it came with, or else as text."""
    if all(isinstance(part, pl.Series) for part in parts):
        return pl.concat([pl.Series(part) for part in parts])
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
