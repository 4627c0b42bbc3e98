"""Writes a table back as CSV with columns added, such that no spreadsheet runs a cell of it."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from ...core.text import fold_text
from ..parsing.bulk import as_strings
from ..parsing.cells import cell_text
from ..parsing.scalar import parse_cell
from ..table import Table, Values

_FORMULA = r"^(?:\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])"


def write_csv(table: Table, added: Mapping[str, Any], *, decimal_comma: bool) -> bytes:
    keys = list(table.header.names)
    chunks = [map(_as_text, chunk.read(keys)) for chunk in table.chunks]
    columns = [pl.concat(parts) for parts in zip(*chunks, strict=True)]
    columns += [pl.Series(values) for values in added.values()]
    taken = set(map(fold_text, added))
    names = [
        "" if key in table.header.unnamed else f"{name}_input" if key in taken else name
        for key, name in table.header.names.items()
    ]
    titles = _defused(pl.Series([name or None for name in (*names, *added)], dtype=pl.String))

    output = io.BytesIO()
    # Names may be empty or repeat, which a frame's may not, so they go out as a row.
    for frame in (titles.to_frame().transpose(), _frame(columns)):
        frame.write_csv(
            output, include_header=False, separator=table.delimiter, decimal_comma=decimal_comma
        )
    return output.getvalue()


def _frame(columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(index): _defused(column) for index, column in enumerate(columns)})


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
