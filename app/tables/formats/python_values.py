"""Python's own values, arrays and records, in the shapes that JSON would give them."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from os import PathLike
from typing import Any

import numpy as np

from ...core.data.blocks import refuse_masked
from ...core.errors import InvalidInputError

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_MARKS_OF_A_GAP = ("NAType", "NaTType")
"""Those of pandas, by name, since it may not be installed."""


def plain_cell(value: Any) -> Any:
    """None for any kind of gap. What is neither a cell nor a collection becomes its text."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, float | np.floating | Decimal):
        return None if value != value else float(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, np.generic):
        return plain_cell(value.item())
    if type(value).__name__ in _MARKS_OF_A_GAP:
        return None
    if isinstance(value, list | tuple | set | dict | np.ndarray):
        return [value]
    if isinstance(value, datetime) and value.tzinfo:
        return value.isoformat()  # In a column of polars, it would lose its own clock.
    return value if isinstance(value, date | time | timedelta) else str(value)


def plain_values(values: Any, name: str) -> Any:
    """A cell, a record, or lists and columns of them."""
    refuse_masked(values, name)
    if isinstance(values, Mapping):
        return {str(key): plain_values(each, name) for key, each in values.items()}
    if isinstance(values, np.ndarray) and values.dtype.names:
        return {key: plain_values(values[key], name) for key in values.dtype.names}
    if isinstance(values, np.ndarray) and values.ndim and values.dtype == float:
        return values
    if isinstance(values, np.ndarray):
        is_time = values.dtype.kind in "mM"
        values = (values.astype(f"{values.dtype.kind}8[us]") if is_time else values).tolist()
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        return plain_cell(values)
    return [each if type(each) in _AS_THEY_ARE else plain_values(each, name) for each in values]


def refuse_path(x: Any) -> None:
    if isinstance(x, str | PathLike):
        raise InvalidInputError(
            "x must be a frame, an array or records, and not a path. Read the file with pandas or "
            "polars, or give it to the command line or to a Client."
        )
