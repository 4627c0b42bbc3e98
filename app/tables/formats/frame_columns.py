"""A column of pandas, Arrow, NumPy or Python, as the polars column that a file would give."""

from datetime import UTC
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from narwhals.dependencies import get_pandas

from .output import typed_column
from .python_values import plain_cell


def of_pandas(column: Any) -> pl.Series:
    """polars' own conversion needs pyarrow, which pandas does not, and fails on a mixed column."""
    pandas, kind = get_pandas(), column.dtype
    if isinstance(kind, np.dtype):
        return of_array(column.to_numpy())
    if isinstance(kind, pandas.CategoricalDtype):
        levels, codes = of_pandas(kind.categories.to_series()), pl.Series(column.array.codes)
        if levels.dtype == pl.String:
            levels = levels.cast(pl.Categorical(pl.Categories.random()))
        return levels.gather(codes.replace(-1, None))
    if isinstance(column.array, pandas.arrays.ArrowExtensionArray):
        return of_arrow(column.array.__arrow_array__())
    if isinstance(kind, pandas.PeriodDtype):
        return of_pandas(column.dt.start_time)
    if isinstance(kind, pandas.DatetimeTZDtype) and (kind.tz == UTC or type(kind.tz) is ZoneInfo):
        in_utc = of_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        return in_utc.dt.convert_time_zone(str(kind.tz))
    return of_cells(column.to_numpy(object, na_value=None).tolist())


def of_arrow(column: Any) -> pl.Series:
    """polars has no decimals of 256 bits, which is how BigQuery gives some."""
    return pl.Series(
        column.cast("float64") if str(column.type).startswith("decimal256") else column
    )


def of_polars(column: pl.Series) -> pl.Series:
    return of_cells(column.to_list()) if column.dtype == pl.Object else column


def of_array(array: np.ndarray) -> pl.Series:
    if array.dtype.kind in "mM":
        return pl.Series(array.astype(f"{array.dtype.kind}8[us]", copy=False))
    if array.dtype.kind in "fiub" and array.dtype.isnative and array.itemsize <= 8:
        return pl.Series(np.ascontiguousarray(array), nan_to_null=False)
    return of_cells(array.tolist())


def of_cells(values: list[Any]) -> pl.Series:
    if not set(map(type, values)) <= {str, type(None)}:
        values = [each if type(each) is str else plain_cell(each) for each in values]
        if any(type(each) is list for each in values):
            return pl.Series([[]] * len(values))  # It is refused, but only if it is used.
    return typed_column((values,))
