"""A data frame of pandas, polars or Arrow. Each column is read as that of an Arrow file is."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Any
from zoneinfo import ZoneInfo

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import get_pandas, is_pandas_dataframe, is_pandas_series

from ...core.data.blocks import refuse_masked
from ...core.errors import InvalidInputError, counted, quote
from ...core.text import fold_text
from ..parsing.cells import Cells
from ..parsing.style import Style, Y
from ..table import Header, KnowsStyles, Table, Values
from .arrow import precision_of, rows_at_once
from .output import names_beside, typed_column
from .python_values import plain_cell, plain_values


class Frame:
    """A column is converted only when it is needed, and then only once."""

    def __init__(self, native: Any) -> None:
        self.native, self._is_pandas = native, is_pandas_dataframe(native)
        self._polars: pl.DataFrame = native
        if not (self._is_pandas or isinstance(native, pl.DataFrame)):
            self._polars = nw.from_native(native, eager_only=True).to_polars()
        names = native.columns.tolist() if self._is_pandas else self._polars.columns
        self.names: list[str] = list(map(str, names))
        self._converted: dict[int, pl.Series] = {}
        self._lock, self._rows = threading.Lock(), list[Sequence[Any]]()

    def __len__(self) -> int:
        return len(self.native)

    @staticmethod
    def of(x: Any) -> Frame | None:
        if is_pandas_dataframe(x) or isinstance(x, pl.DataFrame):
            return Frame(x)
        known = nw.from_native(x, pass_through=True)
        known = known.collect() if isinstance(known, nw.LazyFrame) else known
        return Frame(known.to_native()) if isinstance(known, nw.DataFrame) else None

    def column(self, place: int) -> pl.Series:
        if not self._is_pandas:
            return self._polars.to_series(place)
        with self._lock:
            if place not in self._converted:
                self._converted[place] = _of_pandas(self._series(place))
            return self._converted[place]

    def rows(self) -> Sequence[Sequence[Any]]:
        """For a few, this is far quicker than converting each column."""
        if not self._is_pandas:
            self._rows = list(self._polars.rows())
        elif len(self) == 1:
            self._rows = [self.native.iloc[0].tolist()]
        else:
            self._rows = self.native.to_numpy(object).tolist()
        return self._rows

    def values(self, place: int, rows: slice, *, as_text: bool) -> Values | Cells:
        """Of a column, in the form that is quickest to get."""
        if self._rows:
            return [plain_cell(row[place]) for row in self._rows[rows]]
        if not self._is_pandas:
            return self.column(place)[rows]
        column = self._series(place)
        if column.dtype in (np.float64, np.int64) and not as_text:
            numbers = column.to_numpy()[rows].astype(float, copy=False)
            return Cells(len(numbers), numbers, respelt=column.dtype != np.float64)
        if as_text and column.dtype.name == "category":
            levels, codes = column.dtype.categories.tolist(), column.array.codes[rows]
            if len(levels) < len(codes) and set(map(type, levels)) == {str}:
                return Cells(len(codes), None, levels, codes.astype(np.intp))
        return self.column(place)[rows]

    def _series(self, place: int) -> Any:
        label = self.native.columns[place]
        return self.native[label] if self.native.columns.is_unique else self.native.iloc[:, place]

    def as_polars(self) -> pl.DataFrame:
        self._refuse_repeats()
        return pl.DataFrame({name: self.column(place) for place, name in enumerate(self.names)})

    def table(self, lists: Mapping[str, Any], target: str = "y") -> Table:
        """`lists` are those that stand beside x, such as y, by their keys."""
        header = Header.of(self.names, "The frame")
        beside = {key: self._beside(values, key.lower()) for key, values in lists.items()}
        header.names |= {key: target if key == Y else key.lower() for key in lists}
        step = rows_at_once(len(self), len(self.names))
        starts = range(0, max(len(self), 1), step)
        chunks = [_FrameChunk(self, header, beside, slice(start, start + step)) for start in starts]
        return Table(header, chunks)

    @property
    def precision(self) -> float:
        return precision_of(self.native.dtypes if self._is_pandas else self._polars.dtypes)

    def with_columns(self, added: pl.DataFrame) -> Any:
        """The same kind of frame, with its own index and types."""
        self._refuse_repeats()
        kept = names_beside({fold_text(name): name for name in self.names}, added.columns)
        renamed = {n: new for n in self.names if (new := kept[fold_text(n)]).startswith(f"{n}_")}
        if isinstance(self.native, pl.DataFrame):
            return self.native.rename(renamed).hstack(added)
        frame = nw.from_native(self.native, eager_only=True)
        columns = (_like(frame.implementation, each) for each in added)
        return frame.rename(renamed).with_columns(*columns).to_native()

    def _refuse_repeats(self) -> None:
        for name in (name for name, count in Counter(self.names).items() if count > 1):
            raise InvalidInputError(
                f"The frame has the column name {quote(name)} more than once. Rename or remove "
                "the repeat.",
                "repeated_column",
            )

    def _beside(self, values: Any, name: str) -> pl.Series:
        column = as_column(values, name)
        if len(column) != len(self):
            raise InvalidInputError(
                f"x has {counted(len(self), 'row')}, but {name} has "
                f"{counted(len(column), 'value')}. Give one for each row."
            )
        if not (self._is_pandas and (is_pandas_series(values) or is_pandas_dataframe(values))):
            return column
        own, theirs = self.native.index, values.index
        if not own.equals(theirs) and set(own) == set(theirs):
            raise InvalidInputError(
                f"x and {name} have the same index in different orders, so their rows do not "
                f"match. Use {name}.loc[x.index], or {name}.to_numpy() to go by position."
            )
        return column


@dataclass(frozen=True)
class _FrameChunk(KnowsStyles):
    frame: Frame
    header: Header
    beside: Mapping[str, pl.Series]
    rows: slice

    def read(self, keys: Sequence[str]) -> list[Values]:
        place = {key: index for index, key in enumerate(self.header.names)}
        whole = (self.beside[k] if k in self.beside else self.frame.column(place[k]) for k in keys)
        return [column[self.rows] for column in whole]

    def read_styled(self, styles: Mapping[str, Style]) -> list[Values | Cells]:
        place = {key: index for index, key in enumerate(self.header.names)}
        return [
            self.beside[key][self.rows]
            if key in self.beside
            else self.frame.values(place[key], self.rows, as_text=style.as_text)
            for key, style in styles.items()
        ]

    def locate(self, row: int, key: str) -> str:
        if key in self.beside:
            return f"{key.lower()}[{self.rows.start + row}]"
        return f"Column {quote(self.header.names[key])} at position {self.rows.start + row}"


def _like(library: Any, column: pl.Series) -> nw.Series[Any]:
    if column.dtype == pl.String:
        return nw.new_series(column.name, column.to_list(), backend=library)
    return nw.new_series(column.name, column.to_numpy(writable=True), backend=library)


def as_column(values: Any, name: str) -> pl.Series:
    """Of a series, an array or a list, or of a frame or an array that has one column."""
    refuse_masked(values, name)
    shape: Sequence[int] = getattr(values, "shape", ())
    if len(shape) == 2 and shape[1] == 1:
        frame = Frame.of(values)
        values = values[:, 0] if frame is None else frame.column(0)
    if isinstance(values, pl.Series):
        return values
    if is_pandas_series(values):
        return _of_pandas(values)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return _of_array(values)
    if not isinstance(listed := plain_values(values, name), list) or len(shape) > 1:
        raise InvalidInputError(f"{name} must be a flat list, with a value for each row.")
    return _of_cells(listed)


def _of_pandas(column: Any) -> pl.Series:
    """polars' own conversion needs pyarrow, which pandas does not, and fails on a mixed column."""
    pandas, kind = get_pandas(), column.dtype
    if isinstance(kind, np.dtype):
        return _of_array(column.to_numpy())
    if isinstance(kind, pandas.CategoricalDtype):
        levels, codes = _of_pandas(kind.categories.to_series()), pl.Series(column.array.codes)
        if levels.dtype == pl.String:
            levels = levels.cast(pl.Categorical(pl.Categories.random()))
        return levels.gather(codes.replace(-1, None))
    if isinstance(column.array, pandas.arrays.ArrowExtensionArray):
        return pl.Series(column.array.__arrow_array__())
    if isinstance(kind, pandas.PeriodDtype):
        return _of_pandas(column.dt.start_time)
    if isinstance(kind, pandas.DatetimeTZDtype) and (kind.tz == UTC or type(kind.tz) is ZoneInfo):
        in_utc = _of_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        return in_utc.dt.convert_time_zone(str(kind.tz))
    return _of_cells(column.to_numpy(object, na_value=None).tolist())


def _of_array(array: np.ndarray) -> pl.Series:
    if array.dtype.kind in "mM":
        return pl.Series(array.astype(f"{array.dtype.kind}8[us]", copy=False))
    if array.dtype.kind in "fiub" and array.dtype.isnative and array.itemsize <= 8:
        return pl.Series(np.ascontiguousarray(array), nan_to_null=False)
    return _of_cells(array.tolist())


def _of_cells(values: list[Any]) -> pl.Series:
    if not set(map(type, values)) <= {str, type(None)}:
        values = [each if type(each) is str else plain_cell(each) for each in values]
        if any(type(each) is list for each in values):
            return pl.Series([[]] * len(values))  # It is refused, but only if it is used.
    return typed_column((values,))
