"""A data frame of pandas, polars or Arrow. Each column is read as that of an Arrow file is."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import get_pyarrow, is_pandas_dataframe, is_pandas_series

from ...core.data.blocks import refuse_masked
from ...core.errors import InvalidInputError, counted, quote
from ...core.text import fold_text
from ..parsing.cells import Cells
from ..parsing.style import Style, Y
from ..table import Header, KnowsStyles, Table, Values, repeated_column
from .arrow import precision_of, rows_at_once
from .frame_columns import of_array, of_arrow, of_cells, of_pandas, of_polars
from .output import names_beside
from .python_values import is_simple, plain_cell, plain_values


class Frame:
    """A column is converted only when it is needed, and then only once."""

    def __init__(self, native: Any) -> None:
        self.native, self._is_pandas = native, is_pandas_dataframe(native)
        self._is_polars = isinstance(native, pl.DataFrame)
        if self._is_pandas:
            names = native.columns.tolist()
        elif self._is_polars:
            names = native.columns
        else:
            self._arrow = nw.from_native(native, eager_only=True).to_arrow()
            names = self._arrow.column_names
        self.names: list[str] = list(map(str, names))
        self._converted: dict[int, pl.Series] = {}
        self._lock, self._rows = threading.Lock(), list[Sequence[Any]]()

    def __len__(self) -> int:
        return len(self.native)

    @staticmethod
    def of(x: Any) -> Frame | None:
        if is_pandas_dataframe(x) or isinstance(x, pl.DataFrame):
            return Frame(x)
        if (arrow := get_pyarrow()) and isinstance(x, arrow.RecordBatch | arrow.RecordBatchReader):
            x = arrow.table(x)
        known = nw.from_native(x, pass_through=True)
        known = known.collect() if isinstance(known, nw.LazyFrame) else known
        return Frame(known.to_native()) if isinstance(known, nw.DataFrame) else None

    def column(self, place: int) -> pl.Series:
        with self._lock:
            if place not in self._converted:
                self._converted[place] = self._convert(place)
            return self._converted[place]

    def _convert(self, place: int) -> pl.Series:
        if self._is_pandas:
            return of_pandas(self._series(place))
        if self._is_polars:
            return of_polars(self.native.to_series(place))
        return of_arrow(self._arrow.column(place))

    def rows(self) -> Sequence[Sequence[Any]]:
        """For a few, this is far quicker than converting each column."""
        if self._is_polars:
            self._rows = self.native.rows()
        elif not self._is_pandas:
            self._rows = list(zip(*(c.to_pylist() for c in self._arrow.columns), strict=True))
        elif len(self) == 1:
            self._rows = [self.native.iloc[0].tolist()]
        else:
            self._rows = self.native.to_numpy(object).tolist()
        return self._rows

    def values(self, place: int, rows: slice, *, as_text: bool) -> Values | Cells:
        """Of a column, in the form that is quickest to get."""
        if (cells := [row[place] for row in self._rows[rows]]) and all(map(is_simple, cells)):
            return list(map(plain_cell, cells))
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

    def as_polars(self, wanted: Collection[str] | None = None) -> pl.DataFrame:
        """With only the columns of the `wanted` keys, if those are given."""
        kept = [
            (p, n) for p, n in enumerate(self.names) if wanted is None or fold_text(n) in wanted
        ]
        _refuse_repeats(name for _, name in kept)
        return pl.DataFrame({name: self.column(place) for place, name in kept})

    def table(self, lists: Mapping[str, Any], target: str = "y") -> Table:
        """`lists` are those that stand beside x, such as y, by their keys."""
        header = Header.of(self.names, "The frame")
        beside = {key: self.beside(values, key.lower()) for key, values in lists.items()}
        header.names |= {key: target if key == Y else key.lower() for key in lists}
        step = rows_at_once(len(self), len(self.names))
        starts = range(0, max(len(self), 1), step)
        chunks = [_FrameChunk(self, header, beside, slice(start, start + step)) for start in starts]
        return Table(header, chunks)

    @property
    def precision(self) -> float:
        return precision_of(
            self.native.dtypes if self._is_pandas or self._is_polars else self._arrow.schema.types
        )

    def with_columns(self, added: pl.DataFrame) -> Any:
        """The same kind of frame, with its own index and types."""
        _refuse_repeats(self.names)
        kept = zip(self.names, names_beside(self.names, added.columns), strict=True)
        renamed = {old: new for old, new in kept if old != new}
        if self._is_polars:
            return self.native.rename(renamed).hstack(added)
        frame = nw.from_native(self.native, eager_only=True)
        columns = (_like(frame.implementation, each) for each in added)
        return frame.rename(renamed).with_columns(*columns).to_native()

    def beside(self, values: Any, name: str) -> pl.Series:
        """Values for its rows, such as y."""
        column = as_column(values, name)
        if len(column) != len(self):
            raise InvalidInputError(
                f"x has {counted(len(self), 'row')}, but {name} has "
                f"{counted(len(column), 'value')}. Give one for each row."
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


def _refuse_repeats(names: Iterable[str]) -> None:
    for name in (name for name, count in Counter(names).items() if count > 1):
        raise repeated_column("The frame", name)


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
        return of_pandas(values)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return of_array(values)
    if not isinstance(listed := plain_values(values, name), list) or len(shape) > 1:
        raise InvalidInputError(f"{name} must be a flat list, with a value for each row.")
    return of_cells(listed)
