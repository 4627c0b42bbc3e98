"""A pass over a table that counts what kinds of cell each column holds."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.blocks import Floats
from ..core.errors import InvalidInputError, quote
from ..core.passes import Runner, add_each
from .cells import NO_WORD, Cells
from .shelf import Shelf
from .table import ParsesNumbers, Piece, Table
from .words import ZERO_PADDED, Word, read_word

MOST_SPELLINGS = 200_000
_IDS_COMPARED = 100_000
_ID_NAME = re.compile(
    r"(.*[\W_])?(id|idx|index)|#|no\.?|row([\W_]?(no|num|number))?|"
    r"unnamed: \d+|__index_level_\d+__"
)
_TOTAL = re.compile(r"\b((sub)?total[se]?|sum|summe|gesamt)\b", re.IGNORECASE)
_PADDED = re.compile(ZERO_PADDED)


class Example(NamedTuple):
    piece: int
    row: int
    text: str


@dataclass
class Tally:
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

    def __add__(self, later: "Tally") -> "Tally":
        """Reuses this tally, which a pass never looks at again."""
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
class Surveyor:
    table: Table
    runner: Runner
    shelf: Shelf | None
    tallies: dict[str, Tally] = field(default_factory=dict)
    as_text: set[str] = field(default_factory=set)

    def survey(self, keys: Sequence[str], as_text: Collection[str], work: float) -> None:
        """The first survey's cells are shelved; a later one recounts some columns as text."""
        self.as_text.update(as_text)
        header, shelf = self.table.header, None if self.tallies else self.shelf
        ids = {key for key in keys if key in header.unnamed or _is_id(header.names[key])}
        task = partial(_survey_piece, keys, frozenset(as_text), ids, shelf)
        pieces = list(enumerate(self.table.pieces))
        tallies = self.runner.reduce(task, pieces, add_each, work)
        self.tallies.update(zip(keys, tallies, strict=True))

    def refuse(self, key: str, example: Example, complaint: str, code: str) -> InvalidInputError:
        place = self.table.pieces[example.piece].locate(example.row, key)
        held = f" is {quote(example.text)}," if example.text else ""
        return InvalidInputError(f"{place}{held} {complaint}", code)


def read_cells(piece: Piece, keys: Sequence[str], as_text: Collection[str]) -> dict[str, Cells]:
    columns = {}
    read = (
        piece.read_parsed(keys, as_text) if isinstance(piece, ParsesNumbers) else piece.read(keys)
    )
    for key, values in zip(keys, read, strict=True):
        where, text = partial(piece.locate, key=key), key in as_text
        if isinstance(values, Cells):
            cells = values
        elif isinstance(values, np.ndarray | Sequence):
            cells = Cells.of_values(values, where, as_text=text)
        else:
            from .frames import cells_of

            cells = cells_of(values, where, as_text=text)
        columns[key] = cells.as_words(where) if text else cells
    return columns


def is_total(text: str) -> bool:
    return len(text.split(maxsplit=4)) < 5 and bool(_TOTAL.search(text))


def _is_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name.lower()) or re.search("[a-z](Id|ID)$", name))


def _survey_piece(
    keys: Sequence[str],
    as_text: Collection[str],
    ids: set[str],
    shelf: Shelf | None,
    numbered: tuple[int, Piece],
) -> list[Tally]:
    number, piece = numbered
    columns = read_cells(piece, keys, as_text)
    if shelf:
        shelf.put(number, columns)
    tallies = []
    for key, cells in columns.items():
        tally = Tally(cells.rows, last=cells.last() if cells.rows else None)
        if cells.numbers is not None:
            _count_numbers(tally, number, cells, cells.numbers, may_be_id=key in ids)
        if cells.index is not None:
            _count_words(tally, number, cells, may_be_id=key in ids)
        tallies.append(tally)
    return tallies


def _count_numbers(tally: Tally, piece: int, cells: Cells, values: Floats, may_be_id: bool) -> None:
    first, total = 0, values.sum()
    if not np.isfinite(total):
        if (infinite := np.isinf(values)).any():
            tally.counts["infinity"] += int(infinite.sum())
            tally.examples["infinity"] = Example(piece, int(infinite.argmax()), "inf")
        finite = np.isfinite(values)
        first, values = int(finite.argmax()), values[finite]
        total = values.sum()
    if not len(values):
        return
    tags = ["date" if cells.dated else "number", "plain"]
    if cells.mark:
        tally.marks.add(cells.mark)
        reading = "leaning" if not cells.mark_is_sure else "usual" if cells.mark == "." else "other"
        tags.append(f"number:{reading}")
    tally.counts.update(dict.fromkeys(tags, len(values)))
    tally.examples |= dict.fromkeys(tags, Example(piece, first, f"{values[0]:.15g}"))
    if total:
        tally.counts["bare"] += len(values)
        tally.examples["bare"] = tally.examples["plain"]
    tally.sums += total
    tally.whole = values.item(0).is_integer() and bool((values == np.floor(values)).all())
    if tally.whole:
        tally.digits = {len(str(int(end))) for end in (values.min(), values.max())}
        if may_be_id:
            tally.smallest = np.sort(values)[:_IDS_COMPARED]


def _count_words(tally: Tally, piece: int, cells: Cells, may_be_id: bool) -> None:
    assert cells.index is not None
    counts = np.bincount(cells.index - NO_WORD, minlength=len(cells.words) + 1)[1:].tolist()
    firsts: dict[str, int] = {}
    usual = other = 0.0
    wholes = []
    for position, (text, count) in enumerate(zip(cells.words, counts, strict=True)):
        word = read_word(text)
        if word.kind == "blank":
            continue
        tally.spellings[text] += count
        for tag in _tags(text, word):
            tally.counts[tag] += count
            firsts.setdefault(tag, position)
        if word.kind == "number":
            usual += count * (word.usual or 0)
            other += count * (word.other or 0)
            if word.usual == word.other and word.usual is not None and word.usual.is_integer():
                tally.digits.add(len(text.strip()))
                wholes += [word.usual] * min(count, 2) * may_be_id
            else:
                tally.whole = False
    tally.sums += (usual, other)
    tally.smallest = np.sort(np.append(tally.smallest, wholes))[:_IDS_COMPARED]
    for tag, position in firsts.items():
        tally.examples[tag] = Example(piece, cells.first_row(position), cells.words[position])
    if cells.rows and (last := cells.index[-1]) != NO_WORD and _TOTAL.match(cells.words[last]):
        tally.counts["total:last"] += 1


def _tags(text: str, word: Word) -> list[str]:
    tags: list[str] = [word.kind]
    if word.usual != word.other:
        only = "usual" if word.other is None else "other" if word.usual is None else None
        tags.append(f"{word.kind}:{only or ('leaning' if word.leans else 'either')}")
    if word.currency:
        tags.append(f"currency:{word.currency}")
    if word.kind == "number" and _PADDED.fullmatch(text.strip()):
        tags.append("padded")
    if word.kind == "number" and (word.usual or word.other):
        tags.append("percent" if "%" in text else "bare")
    if word.kind == "text" and is_total(text):
        tags.append("total")
    return tags
