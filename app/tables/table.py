"""A table in any format: named columns, in chunks that can be read again."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from ..core.errors import InvalidInputError, Notice, TooHeavyError, listing, quote
from ..core.options import Limits
from ..core.text import fold_text
from ..core.types import EPSILON, Floats, Ints
from .parsing.cells import Cells
from .parsing.levels import tidy_name
from .parsing.style import Style

if TYPE_CHECKING:
    import polars as pl

type Values = Floats | Sequence[Any] | pl.Series
MOST_COLUMNS = 20_000
_SPARSE_CELLS_PER_KEY, _FEW_CELLS, _MOST_SPARSE_CELLS = 20, 1_000_000, 100_000_000


class RecordCounts(NamedTuple):
    rows: int
    keys: int
    """Of all the records together."""


class KnowsStyles(ABC):
    """A chunk that reads faster or better if it knows what is expected of each column."""

    @abstractmethod
    def read_styled(self, styles: Mapping[str, Style]) -> list[Values | Cells]: ...


@runtime_checkable
class SkipsLines(Protocol):
    """A chunk of text, which under `stray: skip` leaves out the lines that are no rows of it."""

    def skipped_lines(self) -> tuple[int, str]:
        """How many, and the first as the subject of a sentence."""


class RawChunk(Protocol):
    def read(self, keys: Sequence[str]) -> list[Values]:
        """These columns, as the format gives them."""

    def locate(self, row: int, key: str) -> str:
        """Where a cell is, as the subject of a sentence."""


@dataclass
class Header:
    """Column names, by their keys. A key is a name folded, so capitals mark our own keys."""

    names: dict[str, str] = field(default_factory=dict)
    unnamed: set[str] = field(default_factory=set)
    repeated: set[str] = field(default_factory=set)
    faults: dict[str, str] = field(default_factory=dict)
    """Why a column cannot be read, which matters only if it is used."""
    place: str = "The table"

    @staticmethod
    def of(names: Sequence[str], place: str = "The table") -> Header:
        if len(names) > MOST_COLUMNS:
            raise InvalidInputError(
                f"{place} has {len(names):,} columns, and the limit is {MOST_COLUMNS:,}.",
                "too_many_terms",
            )
        header = Header(place=place)
        for position, given in enumerate(names, 1):
            name = tidy_name(given) or f"column_{position}"
            key = fold_text(name)
            if not given.strip():
                header.unnamed.add(key)
            if key in header.names:
                header.repeated.add(key)
                key = f"{key} AGAIN {position}"
            header.names[key] = name
        return header

    @property
    def keys(self) -> list[str]:
        """Of the columns that the caller can name."""
        return [key for key, name in self.names.items() if key == fold_text(name)]

    def find(self, name: str, role: str) -> str:
        key = fold_text(name)
        if key not in self.names:
            names = [self.names[each] for each in self.keys]
            close = nearest(name, names)
            hint = (
                f"Did you mean {quote(close[0])}?"
                if close
                else f"It has {listing(names) or 'none'}."
            )
            raise InvalidInputError(
                f"{self.place} has no column {quote(name)}, which is {role}. {hint}",
                "missing_column",
            )
        self.check_usable(key)
        return key

    def check_usable(self, key: str) -> None:
        if key in self.faults:
            raise unreadable(self.faults[key])
        if key in self.repeated:
            raise repeated_column(self.place, self.names[key])


@dataclass(frozen=True)
class Table:
    header: Header
    chunks: Sequence[RawChunk]
    size: int = 0
    """About how many bytes its cells take."""
    is_text: bool = False
    """Whether reading a chunk again means parsing it again."""
    is_file: bool = True
    delimiter: str = ","
    precision: float = EPSILON
    has_byte_order_mark: bool = False
    header_line: int | None = None
    sheets: Sequence[str] = ()
    sheet: str | None = None
    notices: Sequence[Notice] = ()
    left_out: Mapping[int, Ints] = field(default_factory=dict)
    """By chunk, rows that only keep the others in their places."""
    last_rows: Sequence[Sequence[str]] = ()
    """Some, as text, where opening the file has read them anyway."""
    records: RecordCounts | None = None

    def check_density(self, columns: int, limits: Limits) -> None:
        """Before so many columns are read, which takes a cell for every key that a record lacks."""
        rows, keys = self.records or (0, 0)
        if (cells := rows * columns) <= _FEW_CELLS:
            return
        # A number with gaps is two terms.
        is_too_large = 2 * columns > limits.terms or cells > _MOST_SPARSE_CELLS
        if is_too_large and cells > _SPARSE_CELLS_PER_KEY * keys:
            raise InvalidInputError(
                f"The records' different keys make {columns:,} columns, but each has only about "
                f"{keys / rows:.0f}. Name those to use in features, or give a name as a value, "
                'as in {"item": "A17"}.',
                "too_many_terms",
            )
        if math.isfinite(limits.effort):
            raise TooHeavyError("The table is too large for this process.")

    def notices_about(self, keys: Collection[str]) -> list[Notice]:
        return [n for n in self.notices if n.feature is None or fold_text(n.feature) in keys]


def nearest(text: str, choices: Iterable[str], cutoff: float = 0.6) -> list[str]:
    by_key = {fold_text(choice)[:60]: choice for choice in choices}
    return [by_key[key] for key in get_close_matches(fold_text(text)[:60], by_key, 3, cutoff)]


def cell_at(name: str, place: str, file: str | None) -> str:
    return f"Column {quote(name)} {place}" + (f" of {quote(file)}" if file else "")


def unreadable(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, "unreadable_table")


def repeated_column(place: str, name: str) -> InvalidInputError:
    return InvalidInputError(
        f"{place} has the column name {quote(name)} more than once. Rename or remove the repeat.",
        "repeated_column",
    )
