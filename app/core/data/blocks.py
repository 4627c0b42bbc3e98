"""Rows of typed columns, and the source that a training reads them from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InvalidInputError, quote
from ..families.scores import Fitted
from ..types import EPSILON, Floats, Ints, Label

FeatureType = Literal["number", "category", "date"]
type Locate = Callable[[int, str], str]
"""Says where a row's cell of the named column is, in the caller's own terms."""

NO_LEVEL, UNPRICED = -1, -2
"""The codes of a level that is priced at the average, and of one whose row is to be skipped."""
NO_EXPOSURE = "is not an exposure. Give a finite number above 0"


@lru_cache(maxsize=16)
def no_codes(rows: int) -> Ints:
    """For rows with no category. It holds nothing, so predictions can share it."""
    return np.empty((rows, 0), np.intp)


@dataclass(slots=True)
class Rows:
    numbers: Floats
    """Rows by number and date features; NaN is a gap."""
    codes: Ints
    """Rows by category features: each cell's level, or NO_LEVEL."""
    offset: Floats | None = field(default=None, kw_only=True)
    """The logarithm of each row's exposure."""
    shifts: Floats | None = field(default=None, kw_only=True)
    """Beside `codes`: what a level that was carried over adds to the average."""

    def __len__(self) -> int:
        return len(self.numbers)

    @staticmethod
    def of_numbers(numbers: Floats) -> Rows:
        return Rows(numbers, no_codes(len(numbers)))

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(**{name: _take(values, rows) for name, values in self._arrays()})

    def split(self, size: int) -> list[Self]:
        if len(self) <= size:
            return [self]
        return [self.take(slice(start, start + size)) for start in range(0, len(self), size)]

    def with_offset(self, linear: Floats) -> Floats:
        """Adds to `linear` in place. It may have a column for each of several fits."""
        if self.offset is not None:
            linear += self.offset if linear.ndim == 1 else self.offset[:, None]
        return linear

    def _arrays(self) -> Iterator[tuple[str, Any]]:
        return ((name, getattr(self, name)) for name in self.__dataclass_fields__)


@dataclass(slots=True)
class Block(Rows):
    y: Floats
    weights: Floats | None
    positions: Ints
    """Each row's place in the whole table, which decides its fold unless its cluster does."""
    clusters: Ints | None = field(default=None, kw_only=True)

    def deal(self, segments: Sequence[Ints]) -> list[Block]:
        """A block for each segment. Together the segments hold each row once."""
        rows, columns = self.numbers.shape
        if not (self.numbers.flags.c_contiguous and rows > 4_096 and 1 < columns < 100):
            return [self.take(segment) for segment in segments]
        # Gathering short rows waits on memory. Reading them in order and scattering does not.
        order, places = np.concatenate(segments), np.empty(rows, np.intp)
        places[order] = np.arange(rows)
        dealt, whole_row = replace(self, numbers=np.empty((rows, 0))).take(order), f"V{8 * columns}"
        dealt.numbers = np.empty((rows, columns))
        dealt.numbers.view(whole_row).put(places, self.numbers.view(whole_row))
        return [dealt.take(rows) for rows in end_to_end(map(len, segments))]

    def with_y(self, y: Floats, weights: Floats | None) -> Block:
        return replace(self, y=y, weights=weights)

    def fitted(self, linear: Floats) -> Fitted:
        """`linear` includes any offset."""
        return Fitted(self.y, linear, self.weights, self.offset)

    @staticmethod
    def join(blocks: Sequence[Block]) -> Block:
        if len(blocks) == 1:
            return blocks[0]
        names = (name for name, values in blocks[0]._arrays() if values is not None)
        joined = {name: np.concatenate([getattr(b, name) for b in blocks]) for name in names}
        return replace(blocks[0], **joined)


def offset_of(exposure: Floats) -> Floats:
    """NaN for a gap, and minus infinity for an exposure that is not above 0."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(exposure, 0))


def end_to_end(lengths: Iterable[int], start: int = 0) -> list[slice]:
    return [slice(*edges) for edges in pairwise(accumulate(lengths, initial=start))]


def _take(matrix: NDArray[Any] | None, rows: Ints | slice) -> Any:
    if matrix is None:
        return None
    if isinstance(rows, slice) or matrix.ndim == 1:
        return matrix[rows]
    if not matrix.size:
        return np.empty((len(rows), matrix.shape[1]), matrix.dtype)
    # `take` is the fastest gather, but first copies a matrix that is not contiguous.
    if matrix.flags.c_contiguous:
        return matrix.take(rows, axis=0)
    if matrix.strides[0] == matrix.itemsize:
        columns = np.empty((matrix.shape[1], len(rows)), matrix.dtype)
        for source, column in zip(matrix.T, columns, strict=True):
            source.take(rows, out=column, mode="clip")
        return columns.T
    return matrix[rows]


def as_numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    """An array of any real type, not copied: blocks are converted one at a time."""
    refuse_masked(values, name)
    if hasattr(values, "columns"):
        raise InvalidInputError(f"{name} is a frame, whose names would be lost. Give an array.")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "fiub":
            return array
        if array.dtype.kind == "O":
            return array.astype(float)
    except TypeError, ValueError, OverflowError:
        pass
    raise InvalidInputError(f"{name} must be an array of real numbers, with rows of one length.")


def refuse_masked(values: object, name: str) -> None:
    """As an ordinary array, it would show the values under its mask."""
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        raise InvalidInputError(
            f"{name} is a masked array. Give {name}.filled(np.nan), in which NaN marks a gap, or "
            "drop the masked rows."
        )


def one_for_each_row(values: ArrayLike, name: str, rows: int) -> NDArray[Any]:
    array = as_numbers(values, name)
    if array.shape not in ((rows,), (rows, 1)):
        raise InvalidInputError(
            f"x has {rows:,} rows, but {name} has the shape {array.shape}. Give one for each row."
        )
    return array.reshape(rows)


def place_in_arrays(row: int, column: str) -> str:
    return f"Row {row} of {quote(column)}"


def default_names(count: int, *, flat: bool) -> list[str]:
    return ["x"] if flat else [f"x{index + 1}" for index in range(count)]


@dataclass(frozen=True)
class Field:
    name: str
    type: FeatureType = "number"
    vocabulary: tuple[str, ...] = ()
    """What a category's codes stand for. The code just past the end is any rarer level."""


@dataclass(frozen=True)
class Schema:
    fields: tuple[Field, ...]
    target: str = "y"
    weights: str = "weights"
    labels: tuple[Label, Label] | None = None
    """What y's 0 and 1 stand for, if the target is yes or no."""
    precision: float = EPSILON
    """The relative rounding that the numbers came with."""
    exposure: str | None = None
    cluster: str | None = None
    cluster_codes: int = 0


class Chunk(Protocol):
    """A run of a table's rows that can be loaded again, wherever a pass runs."""

    def load(self) -> Block: ...

    def locate(self, row: int, column: str) -> str: ...
