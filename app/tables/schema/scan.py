"""The pass that counts each column of a table, again whenever its style changes."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from ...core.data.passes import Runner, add_each
from ...core.errors import InvalidInputError, quote
from ...core.types import Ints
from ..cache import Cache, Part
from ..parsing.style import Style
from ..table import RawChunk, Table
from .column_stats import MOST_SPELLINGS, ColumnStats, Example
from .names import may_be_id


@dataclass
class Scanner:
    """Holds each column's style as it is learnt, and its counts in that style."""

    table: Table
    runner: Runner
    cache: Cache | None
    styles: dict[str, Style] = field(default_factory=dict)
    column_stats: dict[str, ColumnStats] = field(default_factory=dict)
    left_out: dict[int, Ints] = field(default_factory=dict)
    """By chunk, the rows that are not data."""
    most_spellings: int = MOST_SPELLINGS

    @property
    def parts(self) -> list[Part]:
        return [Part(n, chunk, self.left_out.get(n)) for n, chunk in enumerate(self.table.chunks)]

    def scan(self, styles: Mapping[str, Style], work: float = 1) -> None:
        """Count these columns in these styles, perhaps not for the first time."""
        if not styles:
            return
        header = self.table.header
        ids = {key for key in styles if key in header.unnamed or may_be_id(header.names[key])}
        task = partial(_scan_part, dict(styles), ids, self.cache)
        column_stats = self.runner.reduce(
            task, self.parts, partial(_merged, self.most_spellings), work
        )
        self.styles.update(styles)
        self.column_stats.update(zip(styles, column_stats, strict=True))

    def scan_what_can_be(self, styles: Mapping[str, Style]) -> dict[str, InvalidInputError]:
        """Gives the error of each column that cannot be read. Halving finds a few among many."""
        try:
            self.scan(styles)
        except InvalidInputError as error:
            if error.code != "invalid_input":
                raise  # It is of the file, and not of a column.
            if len(styles) == 1:
                return dict.fromkeys(styles, error)
            items, half = list(styles.items()), len(styles) // 2
            return self.scan_what_can_be(dict(items[:half])) | self.scan_what_can_be(
                dict(items[half:])
            )
        return {}

    def aside(self, chunks: Sequence[RawChunk]) -> Scanner:
        """Counts of the unused columns in these chunks. They are asked, but not checked."""
        header, aside = (
            self.table.header,
            Scanner(replace(self.table, chunks=chunks), self.runner, None),
        )
        unused = (key for key in header.keys if key not in self.styles and key not in header.faults)
        with suppress(InvalidInputError):
            aside.scan_what_can_be(dict.fromkeys(unused, Style()))
        return aside

    def describe(self, key: str, example: Example) -> str:
        """The start of a sentence about a cell: where it is, and what it holds."""
        place = self.table.chunks[example.chunk].locate(example.row, key)
        return f"{place} is {quote(example.text)}," if example.text else place

    def refuse(self, key: str, example: Example, complaint: str, code: str) -> InvalidInputError:
        return InvalidInputError(f"{self.describe(key, example)} {complaint}", code)


def _merged(most: int, left: list[ColumnStats], right: list[ColumnStats]) -> list[ColumnStats]:
    merged = add_each(left, right)
    for stats in merged:
        stats.forget_past(most)
    return merged


def _scan_part(
    styles: Mapping[str, Style], ids: Collection[str], cache: Cache | None, part: Part
) -> list[ColumnStats]:
    return [
        ColumnStats.of(cells, styles[key], part.number, may_be_id=key in ids)
        for key, cells in part.fetch(styles, cache).items()
    ]
