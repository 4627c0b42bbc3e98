"""Counts what kinds of cell one column holds, in one chunk or in all."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ...core.types import Floats, Mask
from ..parsing.cells import NO_TEXT, Cells
from ..parsing.conversion import are_digit_dates, without_listed_gaps
from ..parsing.digit_dates import days_of_digits
from ..parsing.scalar import parse_cell, tidy_cell
from ..parsing.spellings import GAPS, INFINITIES
from ..parsing.style import TEXT, Style

MOST_SPELLINGS = 200_000
_IDS_COMPARED = 100_000
_MOST_UNITS, _MANY_TEXTS = 20, 2_000
_PLAIN_TAGS = frozenset({"number", "bare", "plain", "number:usual"})
_NO_IDS = np.empty(0)
TOTAL = r"(?:sub ?-?)?total[se]?|totaal|totali|sum|summe|gesamt|insgesamt|gesamtergebnis|合计|合計"
_TOTAL = re.compile(rf"\b(?:{TOTAL})\b", re.IGNORECASE)
_MEANINGFUL = frozenset([*GAPS, *INFINITIES])
_HINTS = ("tota", "sum", "gesamt", "合", "-\n", "\x1a")
"""Of a total, of an accountant's `$ -`, and of the end of a DOS file."""
_HINTED = re.compile("|".join(_HINTS)).search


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

    @staticmethod
    def of(cells: Cells, style: Style, chunk: int, *, may_be_id: bool) -> ColumnStats:
        stats = ColumnStats(cells.rows)
        if cells.numbers is not None:
            _count_numbers(stats, chunk, cells, style, may_be_id=may_be_id)
        if cells.index is not None:
            _count_texts(stats, chunk, cells, style, may_be_id=may_be_id)
        return stats

    def __add__(self, later: ColumnStats) -> ColumnStats:
        """Reuses this object, which a pass never looks at again."""
        self.rows += later.rows
        _add_counts(self.counts, later.counts.items())
        self.examples = later.examples | self.examples
        _add_counts(self.spellings, later.spellings.items())
        self.forgotten += later.forgotten
        self.readings |= later.readings
        self.whole &= later.whole
        self.low, self.high = min(self.low, later.low), max(self.high, later.high)
        self.widths |= later.widths
        if len(later.smallest):
            self.smallest = np.sort(np.append(self.smallest, later.smallest))[:_IDS_COMPARED]
        self.sums = (self.sums[0] + later.sums[0], self.sums[1] + later.sums[1])
        return self

    def forget_past(self, most: int) -> None:
        if len(self.spellings) > most:
            self.forgotten += len(self.spellings) - most // 2
            self.spellings = dict(Counter(self.spellings).most_common(most // 2))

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


def _add_counts(counts: dict[str, int], more: Iterable[tuple[str, int]]) -> None:
    known = counts.get
    for key, count in more:
        counts[key] = known(key, 0) + count


def is_total(text: str) -> bool:
    return len(text.split(maxsplit=4)) < 5 and bool(_TOTAL.search(text))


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
    if len(texts) < _MANY_TEXTS or style.type:
        return False
    sample = texts[:: len(texts) // 200]
    return sum(parse_cell(text, style).kind == "text" for text in sample) > 0.9 * len(sample)


def _worth_parsing(
    stats: ColumnStats, texts: Sequence[str], counts: list[int], style: Style
) -> Iterable[int]:
    """Of many levels, the first few and those that may mean something. The rest count as text."""
    if len(texts) < _MANY_TEXTS or not style.as_text or style.na_values or not all(counts):
        return range(len(texts))
    joined = tidy_cell("\n".join(["(", *texts, ")"])).lower()
    words = list(map(str.strip, joined.split("\n")[1:-1]))
    spellings = dict(zip(texts, counts, strict=True))
    if not len(words) == len(spellings) == len(texts) or "" in words or "\0" in joined:
        return range(len(texts))
    odd, meant = list[int](), _MEANINGFUL.intersection(words)
    if meant or any(hint in joined for hint in _HINTS):
        odd = [p for p, word in enumerate(words) if word in meant or _HINTED(word + "\n")]
    odd = sorted({*odd, *range(min(len(odd) + 1, len(texts)))})  # One is a text, for an example.
    spellings.update(dict.fromkeys(map(texts.__getitem__, odd), 0))
    stats.spellings = spellings
    stats.counts["text"] = stats.count("text") + sum(counts) - sum(map(counts.__getitem__, odd))
    return odd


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
    for position in _worth_parsing(stats, cells.texts, counts, style):
        text, count = cells.texts[position], counts[position]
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
            if (value := cell.value(style.reading("number")) or 0.0).is_integer():
                stats.widths.add(len(text.strip()))
                wholes += [value] * min(count, 2)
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
