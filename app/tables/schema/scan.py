"""A pass over a table that counts what kinds of cell each column holds."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.data.passes import Runner, add_each
from ...core.errors import InvalidInputError, quote
from ...core.types import Floats
from ..cache import Cache, read_cells
from ..parsing.cells import NO_TEXT, Cells
from ..parsing.scalar import ZERO_PADDED, ParsedCell, parse_cell
from ..table import RawChunk, Table

MOST_SPELLINGS = 200_000
_IDS_COMPARED = 100_000
_ID_NAME = re.compile(
    r"(.*[\W_])?(id|idx|index)|#|no\.?|row([\W_]?(no|num|number))?|"
    r"unnamed: \d+|__index_level_\d+__"
)
_TOTAL = re.compile(r"\b((sub)?total[se]?|sum|summe|gesamt)\b", re.IGNORECASE)
_PADDED = re.compile(ZERO_PADDED)


class Example(NamedTuple):
    chunk: int
    row: int
    text: str


@dataclass
class ColumnStats:
    """Counts by tag. A cell's tags are its kind, and whatever else is notable in it.

    After `number:` or `date:`, the tag `usual` or `other` means that it reads only that way,
    `either` that it reads both ways, and `leaning` that of the two the usual one is assumed.
    """

    rows: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Example] = field(default_factory=dict)
    spellings: Counter[str] = field(default_factory=Counter)
    forgotten: int = 0
    """How many rare spellings were dropped, to bound memory."""
    marks: set[str] = field(default_factory=set)
    whole: bool = True
    digits: set[int] = field(default_factory=set)
    """The least and the most that a whole number has, among others."""
    smallest: Floats = field(default_factory=lambda: np.empty(0))
    """Of a column that may be an id, to tell whether its numbers repeat."""
    sums: Floats = field(default_factory=lambda: np.zeros(2))
    """Of its numbers, by either reading."""
    last: Cells | None = None

    def __add__(self, later: "ColumnStats") -> "ColumnStats":
        """Reuses this object, which a pass never looks at again."""
        self.rows += later.rows
        self.counts.update(later.counts)
        self.examples = later.examples | self.examples
        self.spellings.update(later.spellings)
        self.forgotten += later.forgotten
        if len(self.spellings) > MOST_SPELLINGS:
            self.forgotten += len(self.spellings) - MOST_SPELLINGS // 2
            self.spellings = Counter(dict(self.spellings.most_common(MOST_SPELLINGS // 2)))
        self.marks |= later.marks
        self.whole &= later.whole
        self.digits |= later.digits
        self.smallest = np.sort(np.append(self.smallest, later.smallest))[:_IDS_COMPARED]
        self.sums = self.sums + later.sums
        self.last = later.last or self.last
        return self

    @property
    def filled(self) -> int:
        return sum(self.counts[kind] for kind in ("number", "date", "infinity", "text"))

    def first(self, *tags: str) -> Example:
        return min(self.examples[tag] for tag in tags if tag in self.examples)


@dataclass
class Scanner:
    table: Table
    runner: Runner
    cache: Cache | None
    column_stats: dict[str, ColumnStats] = field(default_factory=dict)
    as_text: set[str] = field(default_factory=set)

    def scan(self, keys: Sequence[str], as_text: Collection[str], work: float) -> None:
        """The first scan's cells are cached; a later one recounts some columns as text."""
        self.as_text.update(as_text)
        header, cache = self.table.header, None if self.column_stats else self.cache
        ids = {key for key in keys if key in header.unnamed or _is_id(header.names[key])}
        task = partial(_scan_chunk, keys, frozenset(as_text), ids, cache)
        chunks = list(enumerate(self.table.chunks))
        column_stats = self.runner.reduce(task, chunks, add_each, work)
        self.column_stats.update(zip(keys, column_stats, strict=True))

    def refuse(self, key: str, example: Example, complaint: str, code: str) -> InvalidInputError:
        place = self.table.chunks[example.chunk].locate(example.row, key)
        held = f" is {quote(example.text)}," if example.text else ""
        return InvalidInputError(f"{place}{held} {complaint}", code)


def is_total(text: str) -> bool:
    return len(text.split(maxsplit=4)) < 5 and bool(_TOTAL.search(text))


def _is_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name.lower()) or re.search("[a-z](Id|ID)$", name))


def _scan_chunk(
    keys: Sequence[str],
    as_text: Collection[str],
    ids: set[str],
    cache: Cache | None,
    numbered: tuple[int, RawChunk],
) -> list[ColumnStats]:
    number, chunk = numbered
    columns = read_cells(chunk, keys, as_text)
    if cache:
        cache.put(number, columns)
    column_stats = []
    for key, cells in columns.items():
        stats = ColumnStats(cells.rows, last=cells.last() if cells.rows else None)
        if cells.numbers is not None:
            _count_numbers(stats, number, cells, cells.numbers, may_be_id=key in ids)
        if cells.index is not None:
            _count_texts(stats, number, cells, may_be_id=key in ids)
        column_stats.append(stats)
    return column_stats


def _count_numbers(
    stats: ColumnStats, chunk: int, cells: Cells, values: Floats, may_be_id: bool
) -> None:
    first, total = 0, values.sum()
    if not np.isfinite(total):
        if (infinite := np.isinf(values)).any():
            stats.counts["infinity"] += int(infinite.sum())
            stats.examples["infinity"] = Example(chunk, int(infinite.argmax()), "inf")
        finite = np.isfinite(values)
        first, values = int(finite.argmax()), values[finite]
        total = values.sum()
    if not len(values):
        return
    tags = ["date" if cells.dated else "number", "plain"]
    if cells.mark:
        stats.marks.add(cells.mark)
        reading = "leaning" if not cells.mark_is_sure else "usual" if cells.mark == "." else "other"
        tags.append(f"number:{reading}")
    stats.counts.update(dict.fromkeys(tags, len(values)))
    stats.examples |= dict.fromkeys(tags, Example(chunk, first, f"{values[0]:.15g}"))
    if total:
        stats.counts["bare"] += len(values)
        stats.examples["bare"] = stats.examples["plain"]
    stats.sums += total
    stats.whole = values.item(0).is_integer() and bool((values == np.floor(values)).all())
    if stats.whole:
        stats.digits = {len(str(int(end))) for end in (values.min(), values.max())}
        if may_be_id:
            stats.smallest = np.sort(values)[:_IDS_COMPARED]


def _count_texts(stats: ColumnStats, chunk: int, cells: Cells, may_be_id: bool) -> None:
    assert cells.index is not None
    counts = np.bincount(cells.index - NO_TEXT, minlength=len(cells.texts) + 1)[1:].tolist()
    firsts: dict[str, int] = {}
    usual = other = 0.0
    wholes = []
    for position, (text, count) in enumerate(zip(cells.texts, counts, strict=True)):
        cell = parse_cell(text)
        if cell.kind == "blank":
            continue
        stats.spellings[text] += count
        for tag in _tags(text, cell):
            stats.counts[tag] += count
            firsts.setdefault(tag, position)
        if cell.kind == "number":
            usual += count * (cell.usual or 0)
            other += count * (cell.other or 0)
            if cell.usual == cell.other and cell.usual is not None and cell.usual.is_integer():
                stats.digits.add(len(text.strip()))
                wholes += [cell.usual] * min(count, 2) * may_be_id
            else:
                stats.whole = False
    stats.sums += (usual, other)
    stats.smallest = np.sort(np.append(stats.smallest, wholes))[:_IDS_COMPARED]
    for tag, position in firsts.items():
        stats.examples[tag] = Example(chunk, cells.first_row(position), cells.texts[position])
    if cells.rows and (last := cells.index[-1]) != NO_TEXT and _TOTAL.match(cells.texts[last]):
        stats.counts["total:last"] += 1


def _tags(text: str, cell: ParsedCell) -> list[str]:
    tags: list[str] = [cell.kind]
    if cell.usual != cell.other:
        only = "usual" if cell.other is None else "other" if cell.usual is None else None
        tags.append(f"{cell.kind}:{only or ('leaning' if cell.leans else 'either')}")
    if cell.currency:
        tags.append(f"currency:{cell.currency}")
    if cell.kind == "number" and _PADDED.fullmatch(text.strip()):
        tags.append("padded")
    if cell.kind == "number" and (cell.usual or cell.other):
        tags.append("percent" if "%" in text else "bare")
    if cell.kind == "text" and is_total(text):
        tags.append("total")
    return tags
