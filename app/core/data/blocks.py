"""Rows of typed columns, and the source that a training reads them from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InvalidInputError, quote
from ..types import EPSILON, Floats, Ints, Label

FeatureType: TypeAlias = Literal["number", "category", "date"]
Locate: TypeAlias = Callable[[int, str], str]
"""Says where a row's cell of the named column is, in the caller's own terms."""

NO_LEVEL = -1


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

    def __len__(self) -> int:
        return len(self.numbers)

    @staticmethod
    def of_numbers(numbers: Floats) -> "Rows":
        return Rows(numbers, no_codes(len(numbers)))

    def slices(self, size: int) -> Iterator["Rows"]:
        for start in range(0, len(self), size):
            yield Rows(self.numbers[start : start + size], self.codes[start : start + size])


@dataclass(slots=True)
class Block(Rows):
    y: Floats
    weights: Floats | None
    positions: Ints
    """Each row's place in the whole table, which alone decides its fold."""

    def take(self, rows: Ints | slice) -> "Block":
        weights = None if self.weights is None else self.weights[rows]
        numbers, codes = _take(self.numbers, rows), _take(self.codes, rows)
        return Block(numbers, codes, self.y[rows], weights, self.positions[rows])

    def deal(self, segments: Sequence[Ints]) -> list["Block"]:
        """A block for each segment. Together the segments hold each row once."""
        rows, columns = self.numbers.shape
        if not (self.numbers.flags.c_contiguous and rows > 4_096 and 1 < columns < 100):
            return [self.take(segment) for segment in segments]
        # Gathering short rows waits on memory. Reading them in order and scattering does not.
        order, places = np.concatenate(segments), np.empty(rows, np.intp)
        places[order] = np.arange(rows)
        numbers, whole_row = np.empty((rows, columns)), f"V{8 * columns}"
        numbers.view(whole_row).put(places, self.numbers.view(whole_row))
        weights = None if self.weights is None else self.weights.take(order)
        codes, y = _take(self.codes, order), self.y.take(order)
        dealt = Block(numbers, codes, y, weights, self.positions.take(order))
        return [dealt.take(rows) for rows in end_to_end(map(len, segments))]

    def split(self, size: int) -> list["Block"]:
        if len(self) <= size:
            return [self]
        return [self.take(slice(start, start + size)) for start in range(0, len(self), size)]

    def with_y(self, y: Floats, weights: Floats | None) -> "Block":
        return Block(self.numbers, self.codes, y, weights, self.positions)

    @staticmethod
    def join(blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        weights = [block.weights for block in blocks if block.weights is not None]
        return Block(
            np.concatenate([block.numbers for block in blocks]),
            np.concatenate([block.codes for block in blocks]),
            np.concatenate([block.y for block in blocks]),
            np.concatenate(weights) if weights else None,
            np.concatenate([block.positions for block in blocks]),
        )


def end_to_end(lengths: Iterable[int], start: int = 0) -> list[slice]:
    return [slice(*edges) for edges in pairwise(accumulate(lengths, initial=start))]


def _take(matrix: NDArray[Any], rows: Ints | slice) -> NDArray[Any]:
    if isinstance(rows, slice):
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
    try:
        array = np.asarray(values)
        if array.dtype.kind in "fiub":
            return array
        if array.dtype.kind == "O":
            return array.astype(float)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InvalidInputError(f"{name} must be an array of real numbers, with rows of one length.")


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


class Chunk(Protocol):
    """A run of a table's rows that can be loaded again, wherever a pass runs."""

    def load(self) -> Block: ...

    def locate(self, row: int, column: str) -> str: ...
