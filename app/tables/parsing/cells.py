"""One column of a chunk, in the one form that the rules read, whatever the format."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from typing import Any, Literal

import numpy as np

from ...core.data.dates import iso_date
from ...core.errors import InvalidInputError
from ...core.text import label_text
from ...core.types import Floats, Ints

NO_TEXT = -1
NUMBER_TYPES = frozenset({int, float})
_LARGEST_EXACT = 2.0**53
Where = Callable[[int], str]


@dataclass(frozen=True)
class Cells:
    """Plain numbers are kept as such. All else is text, each distinct text listed once."""

    rows: int
    numbers: Floats | None = None
    """NaN where the cell is empty or holds text."""
    texts: list[str] = field(default_factory=list)
    index: Ints | None = None
    """Each row's text, or NO_TEXT."""
    dated: bool = False
    """Whether the numbers are dates, in days."""
    respelt: bool = False
    """Whether making numbers lost how they were written, so that levels must be read anew."""
    mark: Literal[".", ","] | None = None
    """The decimal mark that the numbers were read with, if any had one."""
    mark_is_sure: bool = False

    @staticmethod
    def of_values(values: Floats | Sequence[Any], where: Where, *, as_text: bool) -> "Cells":
        if isinstance(values, np.ndarray):
            return Cells(len(values), values)
        kinds = set(map(type, values))
        if not as_text and kinds <= NUMBER_TYPES | {type(None)}:
            try:
                return Cells(len(values), np.array(values, float))
            except OverflowError:
                pass  # As text, it is found to be infinite, and named.
        if kinds == {str}:
            texts = {text: code for code, text in enumerate(dict.fromkeys(values))}
            codes = np.fromiter(map(texts.__getitem__, values), np.intp, len(values))
            return Cells(len(values), None, list(texts), codes)
        numbers, index = [math.nan] * len(values), [NO_TEXT] * len(values)
        texts = {}
        for row, value in enumerate(values):
            if type(value) in NUMBER_TYPES and not as_text and abs(value) < 1e308:
                numbers[row] = value
            elif value is not None:
                text = value if type(value) is str else cell_text(value)
                if text is None:
                    raise nested(where(row))
                index[row] = texts.setdefault(text, len(texts))
        return Cells(len(values), np.array(numbers, float), list(texts), np.array(index, np.intp))

    def as_levels(self, where: Where) -> "Cells":
        """With each number as the level that it stands for."""
        if self.numbers is None:
            return self
        rows = np.flatnonzero(~np.isnan(self.numbers))
        values, codes = np.unique(self.numbers[rows], return_inverse=True)
        if len(values) and np.abs(values).max() > _LARGEST_EXACT:
            place = where(int(rows[np.abs(self.numbers[rows]).argmax()]))
            raise InvalidInputError(f"{place} is too large a number for a level. Give it as text.")
        index = np.full(self.rows, NO_TEXT) if self.index is None else self.index.copy()
        index[rows] = codes + len(self.texts)
        spell = iso_date if self.dated else label_text
        texts = self.texts + [spell(value + 0.0) for value in values.tolist()]
        return Cells(self.rows, None, texts, index)

    def spread(self, by_text: Sequence[float], empty: float) -> np.ndarray[Any, Any]:
        """For each row, the entry of its text."""
        entries = np.array([*by_text, empty])
        return np.full(self.rows, empty) if self.index is None else entries[self.index]

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        arrays = (each.nbytes for each in (self.numbers, self.index) if each is not None)
        return sum(arrays) + 100 * len(self.texts)

    def first_row(self, code: int) -> int:
        assert self.index is not None
        return int((self.index == code).argmax())

    def last(self) -> "Cells":
        code = NO_TEXT if self.index is None else int(self.index[-1])
        numbers = None if self.numbers is None else self.numbers[-1:].copy()
        if code == NO_TEXT:
            return replace(self, rows=1, numbers=numbers, texts=[], index=None)
        return Cells(1, None, [self.texts[code]], np.zeros(1, np.intp))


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
