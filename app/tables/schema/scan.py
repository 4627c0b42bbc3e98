"""A pass over a table that counts what kinds of cell each column holds."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ...core.data.passes import Runner, add_each
from ...core.errors import InvalidInputError, quote
from ...core.types import Floats, Ints, Mask
from ..cache import Cache, Part
from ..parsing.cells import NO_TEXT, Cells
from ..parsing.conversion import are_digit_dates, without_listed_gaps
from ..parsing.digit_dates import days_of_digits
from ..parsing.scalar import parse_cell
from ..parsing.style import TEXT, Style
from ..table import RawChunk, Table
from .names import may_be_id

MOST_SPELLINGS = 200_000
_IDS_COMPARED = 100_000
_MOST_UNITS = 20
_PLAIN_TAGS = frozenset({"number", "bare", "plain", "number:usual"})
_NO_IDS = np.empty(0)
TOTAL = r"(?:sub ?-?)?total[se]?|totaal|totali|sum|summe|gesamt|insgesamt|gesamtergebnis|合计|合計"
_TOTAL = re.compile(rf"\b(?:{TOTAL})\b", re.IGNORECASE)


class Example(NamedTuple):
    chunk: int
    row: int
    text: str


@dataclass
class ColumnStats:
    """Counts of cells by their tags. `plain` marks those that came typed, or were read in bulk."""

    rows: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    examples: dict[str, Example] = field(default_factory=dict)
    spellings: dict[str, int] = field(default_factory=dict)
    """Of the cells that are not plain, in the order in which they first appear."""
    forgotten: int = 0
    """How many rare spellings were dropped, to bound memory."""
    readings: set[str] = field(default_factory=set)
    """Those by which the plain cells were read."""
    whole: bool = True
    low: float = math.inf
    high: float = -math.inf
    """Of its whole numbers."""
    widths: set[int] = field(default_factory=set)
    """The least and the most digits that a whole number has, among others."""
    smallest: Floats = field(default_factory=lambda: _NO_IDS)
    """Of a column that may be an id, to tell whether its numbers repeat."""
    sums: tuple[float, float] = (0, 0)
    """Of its numbers, by either reading."""

    def __add__(self, later: "ColumnStats") -> "ColumnStats":
        """Reuses this object, which a pass never looks at again."""
        self.rows += later.rows
        _add_counts(self.counts, later.counts.items())
        self.examples = later.examples | self.examples
        _add_counts(self.spellings, later.spellings.items())
        self.forgotten += later.forgotten
        if len(self.spellings) > MOST_SPELLINGS:
            self.forgotten += len(self.spellings) - MOST_SPELLINGS // 2
            self.spellings = dict(Counter(self.spellings).most_common(MOST_SPELLINGS // 2))
        self.readings |= later.readings
        self.whole &= later.whole
        self.low, self.high = min(self.low, later.low), max(self.high, later.high)
        self.widths |= later.widths
        if len(later.smallest):
            self.smallest = np.sort(np.append(self.smallest, later.smallest))[:_IDS_COMPARED]
        self.sums = (self.sums[0] + later.sums[0], self.sums[1] + later.sums[1])
        return self

    @property
    def filled(self) -> int:
        return self.count("number", "date", "infinity", "text")

    @property
    def is_plain(self) -> bool:
        """Whether it has only bare numbers, which leave nothing to decide."""
        return _PLAIN_TAGS.issuperset(self.counts)

    def count(self, *tags: str) -> int:
        total = 0
        for tag in tags:
            total += self.counts.get(tag, 0)
        return total

    def first(self, *tags: str) -> Example:
        return min(self.examples[tag] for tag in tags if tag in self.examples)

    def by_prefix(self, prefix: str) -> Counter[str]:
        """The counts of the tags that begin so, such as `unit:`, by the rest of each."""
        tags = (tag for tag in self.counts if tag.startswith(prefix))
        return Counter({tag.removeprefix(prefix): self.counts[tag] for tag in tags})

    def are_few(self, cells: int) -> bool:
        """Whether so many odd cells are slips, and not the column's own way."""
        return cells <= max(2, self.filled / 10) and 2 * cells <= self.filled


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
        column_stats = self.runner.reduce(task, self.parts, add_each, work)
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

    def aside(self, chunks: Sequence[RawChunk]) -> "Scanner":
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


def _add_counts(counts: dict[str, int], more: Iterable[tuple[str, int]]) -> None:
    for key, count in more:
        counts[key] = counts.get(key, 0) + count


def is_total(text: str) -> bool:
    return len(text.split(maxsplit=4)) < 5 and bool(_TOTAL.search(text))


def _scan_part(
    styles: Mapping[str, Style], ids: Collection[str], cache: Cache | None, part: Part
) -> list[ColumnStats]:
    column_stats = []
    for key, cells in part.fetch(styles, cache).items():
        stats = ColumnStats(cells.rows)
        if cells.numbers is not None:
            _count_numbers(stats, part.number, cells, styles[key], may_be_id=key in ids)
        if cells.index is not None:
            _count_texts(stats, part.number, cells, styles[key], may_be_id=key in ids)
        column_stats.append(stats)
    return column_stats


def _count_numbers(
    stats: ColumnStats, chunk: int, cells: Cells, style: Style, *, may_be_id: bool
) -> None:
    def tally(tag: str, rows: Mask) -> None:
        if count := int(np.count_nonzero(rows)):
            row = int(rows.argmax())
            stats.counts[tag] = count
            stats.examples[tag] = Example(chunk, row, cells.text_at(row))

    assert cells.numbers is not None
    values = without_listed_gaps(cells.numbers, cells.like.kind, style)
    if are_digit_dates(cells, style):
        dated = ~np.isnan(days_of_digits(values, style))
        tally("date", dated)
        tally("plain", dated)
        values = np.where(dated, np.nan, values)
    first, total = 0, values.sum()
    if not math.isfinite(total):
        tally("infinity", np.isinf(values))
        finite = np.isfinite(values)
        first, values = int(finite.argmax()), values[finite]
        total = values.sum()
    if not len(values):
        return
    tags = [tag for tag in (*cells.like.tags, "plain") if total or tag != "bare"]
    first = cells.sample.row if cells.sample else first
    _add_counts(stats.counts, zip(tags, repeat(len(values))))
    stats.examples |= dict.fromkeys(tags, Example(chunk, first, cells.text_at(first)))
    if cells.reading:
        stats.readings.add(cells.reading)
    stats.sums = (total, total)
    stats.whole = values.item(0).is_integer() and bool((values == np.floor(values)).all())
    if stats.whole:
        stats.low, stats.high = float(values.min()), float(values.max())
        stats.widths = {len(str(int(end))) for end in (stats.low, stats.high)}
        if may_be_id:
            stats.smallest = np.sort(values)[:_IDS_COMPARED]


def _are_prose(texts: Sequence[str], style: Style) -> bool:
    """Whether there are so many, and so few are numbers or dates, that none need be tried."""
    if len(texts) < 2_000 or style.type:
        return False
    sample = texts[:: len(texts) // 200]
    return sum(parse_cell(text, style).kind == "text" for text in sample) > 0.9 * len(sample)


def _count_texts(
    stats: ColumnStats, chunk: int, cells: Cells, style: Style, *, may_be_id: bool
) -> None:
    assert cells.index is not None
    counts = np.bincount(cells.index - NO_TEXT, minlength=len(cells.texts) + 1)[1:].tolist()
    if _are_prose(cells.texts, style):
        style = style._replace(type="category")
    firsts: dict[str, int] = {}
    usual, other = stats.sums
    wholes, units = [], set[str]()
    for position, (text, count) in enumerate(zip(cells.texts, counts, strict=True)):
        cell = parse_cell(text, style)
        if cell.kind == "blank" or not count:
            continue
        if cell.unit and cell.unit not in units:
            if len(units) < _MOST_UNITS:
                units.add(cell.unit)
            else:
                cell = TEXT  # So many units are the words of a text.
        stats.spellings[text] = stats.spellings.get(text, 0) + count
        for tag in (*cell.tags, "total") if cell.kind == "text" and is_total(text) else cell.tags:
            stats.counts[tag] = stats.counts.get(tag, 0) + count
            firsts.setdefault(tag, position)
        if cell.kind == "number":
            usual += count * (cell.usual or 0)
            other += count * (cell.other or 0)
            if cell.usual == cell.other and cell.usual is not None and cell.usual.is_integer():
                stats.widths.add(len(text.strip()))
                wholes += [cell.usual] * min(count, 2)
            else:
                stats.whole = False
    stats.sums = (usual, other)
    if wholes:
        stats.low, stats.high = min(stats.low, *wholes), max(stats.high, *wholes)
        if may_be_id:
            stats.smallest = np.sort(np.append(stats.smallest, wholes))[:_IDS_COMPARED]
    rows = cells.first_rows(set(firsts.values()))
    for tag, position in firsts.items():
        example = Example(chunk, rows[position], cells.texts[position])
        stats.examples[tag] = min(example, stats.examples.get(tag, example))
