"""One column of a chunk, in the one form that the rules read, whatever the format."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ...core.data.dates import iso_date
from ...core.errors import InvalidInputError
from ...core.text import label_text
from ...core.types import Floats, Ints
from .scalar import belongs, parse_cell
from .style import ParsedCell, Reading, Style

NO_TEXT = -1
NUMBER_TYPES = frozenset({int, float})
LARGEST_EXACT = 2.0**53
Where = Callable[[int], str]


BARE = ParsedCell("number", ("number", "bare"))
DATED = ParsedCell("date", ("date",))


class Sample(NamedTuple):
    row: int
    text: str


@dataclass(frozen=True)
class Cells:
    """What was typed or read in bulk is numbers. The rest is text, each distinct text once."""

    rows: int
    numbers: Floats | None = None
    """NaN where the cell is empty or holds text."""
    texts: list[str] = field(default_factory=list)
    index: Ints | None = None
    """Each row's text, or NO_TEXT."""
    like: ParsedCell = BARE
    """What each of the numbers was: the kind, the unit and the tags of the most telling one."""
    respelt: bool = False
    """Whether making numbers lost how they were written, so that levels must be read anew."""
    sample: Sample | None = None
    """The cell that `like` is from, where the numbers were more than plain digits."""
    reading: Reading | None = None
    """The one that the numbers were read by, if it made a difference."""

    @staticmethod
    def of_values(values: Floats | Sequence[Any], where: Where, *, as_text: bool) -> Cells:
        if isinstance(values, np.ndarray):
            return Cells(len(values), values)
        kinds = set(map(type, values))
        if not as_text and kinds <= NUMBER_TYPES | {type(None)}:
            try:
                return Cells(len(values), np.fromiter(values, float, len(values)))
            except OverflowError:
                pass  # As text, it is found to be infinite, and named.
        if kinds <= {str, type(None)}:
            return Cells.of_texts(values)
        numbers, index = [math.nan] * len(values), [NO_TEXT] * len(values)
        texts: dict[str, int] = {}
        for row, value in enumerate(values):
            if type(value) in NUMBER_TYPES and not as_text and abs(value) < 1e308:
                numbers[row] = value
            elif value is not None:
                text = value if type(value) is str else cell_text(value)
                if text is None:
                    raise nested(where(row))
                index[row] = texts.setdefault(text, len(texts))
        return Cells(len(values), np.array(numbers, float), list(texts), np.array(index, np.intp))

    @staticmethod
    def of_texts(values: Sequence[str | None]) -> Cells:
        texts = [text for text in dict.fromkeys(values) if text is not None]
        codes = dict(zip([None, *texts], count(NO_TEXT)))
        index = np.fromiter(map(codes.__getitem__, values), np.intp, len(values))
        return Cells(len(values), None, texts, index)

    def as_levels(self, where: Where) -> Cells:
        """With each number as the level that it stands for."""
        if self.numbers is None:
            return self
        rows = np.flatnonzero(~np.isnan(self.numbers))
        values, codes = np.unique(self.numbers[rows], return_inverse=True)
        is_date = self.like.kind == "date"
        if not is_date and len(values) and np.abs(values).max() > LARGEST_EXACT:
            place = where(int(rows[np.abs(self.numbers[rows]).argmax()]))
            raise InvalidInputError(f"{place} is too large a number for a level. Give it as text.")
        index = np.full(self.rows, NO_TEXT) if self.index is None else self.index.copy()
        index[rows] = codes + len(self.texts)
        spell = _date_text if is_date else label_text
        texts = self.texts + [spell(value + 0.0) for value in values.tolist()]
        return Cells(self.rows, None, texts, index)

    def spread(self, by_text: Sequence[float], empty: float) -> np.ndarray[Any, Any]:
        """For each row, the entry of its text."""
        entries = np.array([*by_text, empty])
        return np.full(self.rows, empty) if self.index is None else entries.take(self.index)

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        arrays = (each.nbytes for each in (self.numbers, self.index) if each is not None)
        return sum(arrays) + 100 * len(self.texts)

    def first_rows(self, codes: Collection[int]) -> dict[int, int]:
        assert self.index is not None
        if len(codes) < 8:
            return {code: int((self.index == code).argmax()) for code in codes}
        firsts = np.full(len(self.texts) + 1, self.rows)
        np.minimum.at(firsts, self.index, np.arange(self.rows))
        return {code: int(firsts[code]) for code in codes}

    def text_at(self, row: int) -> str:
        """As it was written, or else its number. An empty cell gives an empty text."""
        if self.index is not None and self.index[row] != NO_TEXT:
            return self.texts[int(self.index[row])]
        if self.sample and self.sample.row == row:
            return self.sample.text
        if self.numbers is None or np.isnan(value := self.numbers[row]):
            return ""
        return _date_text(value) if self.like.kind == "date" else f"{value:.15g}"

    def without(self, rows: Ints) -> Cells:
        """With these rows emptied, so that the others keep their places."""

        def emptied(values: Any, empty: float) -> Any:
            if values is not None:
                values = values.copy()
                values[rows] = empty
            return values

        numbers, index = emptied(self.numbers, math.nan), emptied(self.index, NO_TEXT)
        return replace(self, numbers=numbers, index=index)

    def is_odd(self, style: Style) -> bool:
        """Whether any of the numbers may not belong in a column of this style."""
        return bool(style.strays) or (self.like is not BARE and not belongs(self.like, style))

    def suits(self, style: Style) -> bool:
        """Whether reading the column again, now in this style, would give the same."""
        if not self.respelt:
            return True
        wanted = style.reading(self.like.kind)
        if style.as_text or (self.reading and wanted and self.reading != wanted):
            return False
        if self.sample is None:
            return True
        now = parse_cell(self.sample.text, style._replace(na_values=()))
        return now == self.like and belongs(now, style)


def _date_text(days: float) -> str:
    return iso_date(days) if days < math.inf else "infinity"


def cell_text(value: object) -> str | None:
    """The text of a cell of JSON or of a workbook. A list or an object has none."""
    if isinstance(value, bool | int | float | str):
        return label_text(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(value)
    return None


def nested(place: str) -> InvalidInputError:
    return InvalidInputError(
        f"{place} holds a list or an object. A cell must be a number, text, true, false or null: "
        "flatten it, or leave its column out."
    )
