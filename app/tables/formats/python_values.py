"""Python's own values, arrays and records, in the shapes that JSON would give them."""

import math
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from os import PathLike
from typing import Any

import numpy as np

from ...core.data.blocks import refuse_masked
from ...core.errors import InvalidInputError
from ..parsing.cells import LARGEST_EXACT

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_MARKS_OF_A_GAP = ("NAType", "NaTType")
"""Those of pandas, by name, since it may not be installed."""


def is_simple(value: Any) -> bool:
    """Whether it means the same alone as in a typed column. A float may be a rounded integer."""
    if isinstance(value, float | np.floating):
        return not abs(float(value)) >= LARGEST_EXACT
    return type(value) in _AS_THEY_ARE or isinstance(value, np.signedinteger | np.bool_)


def plain_cell(value: Any) -> Any:
    """None for any kind of gap. What is neither a cell nor a collection becomes its text."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, float | np.floating | Decimal):
        number = float(value)
        # JSON would make a gap of an infinity.
        return number if math.isfinite(number) else None if math.isnan(number) else str(number)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, np.generic):
        return plain_cell(value.item())
    if (kind := type(value).__name__) in _MARKS_OF_A_GAP:
        return None
    if kind == "Period":
        return value.start_time
    if isinstance(value, list | tuple | set | dict | np.ndarray):
        return [value]
    if isinstance(value, datetime) and value.tzinfo:
        return value.isoformat()  # In a column of polars, it would lose its own clock.
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value if isinstance(value, date | time | timedelta) else str(value)


def plain_values(values: Any, name: str) -> Any:
    """A cell, a record, or lists and columns of them. Dates and durations become text."""
    refuse_masked(values, name)
    if isinstance(values, Mapping):
        return {str(key): plain_values(each, name) for key, each in values.items()}
    if isinstance(values, np.ndarray):
        if values.dtype.names:
            return {key: plain_values(values[key], name) for key in values.dtype.names}
        if values.ndim and values.dtype == float and not np.isinf(values).any():
            return values
        is_time = values.dtype.kind in "mM"
        values = (values.astype(f"{values.dtype.kind}8[us]") if is_time else values).tolist()
    if hasattr(values, "__iter__") and not isinstance(values, str | bytes):
        return [each if type(each) in _AS_THEY_ARE else plain_values(each, name) for each in values]
    if isinstance(cell := plain_cell(values), date | time):
        return cell.isoformat().removesuffix("T00:00:00")
    return str(cell) if isinstance(cell, timedelta) else cell


def refuse_path(x: Any) -> None:
    if isinstance(x, str | PathLike):
        raise InvalidInputError(
            "x must be a frame, an array or records, and not a path. Read the file with pandas or "
            "polars, or give it to the command line or to a Client."
        )
