"""A table in any format: named columns, in chunks that can be read again."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

from ..core.errors import InvalidInputError, listing, quote
from ..core.text import fold_text
from ..core.types import EPSILON, Floats
from .parsing.cells import Cells
from .parsing.scalar import tidy_name

if TYPE_CHECKING:
    import polars as pl

Values: TypeAlias = "Floats | Sequence[Any] | pl.Series"
MOST_COLUMNS = 20_000
HEAD_ROWS = 100
"""How far down a header is looked for."""
Y, WEIGHTS = "Y", "WEIGHTS"
"""The keys of JSON's own lists, which no column's name folds to."""


@runtime_checkable
class ParsesNumbers(Protocol):
    """A chunk of text that reads faster if it need not keep how its decimals were written."""

    def read_parsed(
        self, keys: Sequence[str], as_text: Collection[str]
    ) -> list["Values | Cells"]: ...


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
    place: str = "The table"

    @staticmethod
    def of(names: Sequence[str], place: str = "The table") -> "Header":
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
            hint = f"Did you mean {quote(close[0])}?" if close else f"It has {listing(names)}."
            raise InvalidInputError(
                f"{self.place} has no column {quote(name)}, which is {role}. {hint}",
                "missing_column",
            )
        self.check_single(key)
        return key

    def check_single(self, key: str) -> None:
        if key in self.repeated:
            raise InvalidInputError(
                f"{self.place} has the column name {quote(self.names[key])} more than once. "
                "Rename or remove the repeat.",
                "repeated_column",
            )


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


def nearest(text: str, choices: Iterable[str], cutoff: float = 0.6) -> list[str]:
    by_key = {fold_text(choice)[:60]: choice for choice in choices}
    return [by_key[key] for key in get_close_matches(fold_text(text)[:60], by_key, 3, cutoff)]


def cell_at(name: str, place: str, file: str | None) -> str:
    return f"Column {quote(name)} {place}" + (f" of {quote(file)}" if file else "")


def unreadable(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, "unreadable_table")


def header_row(rows: Sequence[Sequence[Any]], wanted: set[str]) -> tuple[int, tuple[int, int]]:
    """The first row that has the most wanted names, and is not far narrower than such rows.

    Also how many names and cells it has.
    """

    def merit(row: Sequence[Any]) -> tuple[int, int]:
        cells = [key for cell in row if cell is not None and (key := fold_text(str(cell)))]
        return len(wanted.intersection(cells)), len(cells)

    merits = [merit(row) for row in rows]
    names, cells = best = max(merits, default=(0, 0))
    best = next((each for each in merits if each[0] == names and each[1] > cells // 2), best)
    return merits.index(best) if merits else 0, best
