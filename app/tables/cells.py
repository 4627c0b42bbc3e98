"""One column of a piece, in the one form that the rules read, whatever the format."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from typing import Any, Literal

import numpy as np

from ..core.blocks import Floats, Ints
from ..core.errors import InvalidInputError
from ..core.features import iso_date, label_text

NO_WORD = -1
NUMBER_TYPES = frozenset({int, float})
_LARGEST_EXACT = 2.0**53
Where = Callable[[int], str]


@dataclass(frozen=True)
class Cells:
    """Plain numbers are kept as such. All else is text, each distinct word listed once."""

    rows: int
    numbers: Floats | None = None
    """NaN where the cell is empty or holds a word."""
    words: list[str] = field(default_factory=list)
    index: Ints | None = None
    """Each row's word, or NO_WORD."""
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
                pass  # As a word, it is found to be infinite, and named.
        if kinds == {str}:
            words = {word: code for code, word in enumerate(dict.fromkeys(values))}
            codes = np.fromiter(map(words.__getitem__, values), np.intp, len(values))
            return Cells(len(values), None, list(words), codes)
        numbers, index = [math.nan] * len(values), [NO_WORD] * len(values)
        words = {}
        for row, value in enumerate(values):
            if type(value) in NUMBER_TYPES and not as_text and abs(value) < 1e308:
                numbers[row] = value
            elif value is not None:
                word = value if type(value) is str else as_word(value)
                if word is None:
                    raise nested(where(row))
                index[row] = words.setdefault(word, len(words))
        return Cells(len(values), np.array(numbers, float), list(words), np.array(index, np.intp))

    def as_words(self, where: Where) -> "Cells":
        """With each number as the level that it stands for."""
        if self.numbers is None:
            return self
        rows = np.flatnonzero(~np.isnan(self.numbers))
        values, codes = np.unique(self.numbers[rows], return_inverse=True)
        if len(values) and np.abs(values).max() > _LARGEST_EXACT:
            place = where(int(rows[np.abs(self.numbers[rows]).argmax()]))
            raise InvalidInputError(f"{place} is too large a number for a level. Give it as text.")
        index = np.full(self.rows, NO_WORD) if self.index is None else self.index.copy()
        index[rows] = codes + len(self.words)
        spell = iso_date if self.dated else label_text
        words = self.words + [spell(value + 0.0) for value in values.tolist()]
        return Cells(self.rows, None, words, index)

    def spread(self, by_word: Sequence[float], empty: float) -> np.ndarray[Any, Any]:
        """For each row, the entry of its word."""
        entries = np.array([*by_word, empty])
        return np.full(self.rows, empty) if self.index is None else entries[self.index]

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        arrays = (each.nbytes for each in (self.numbers, self.index) if each is not None)
        return sum(arrays) + 100 * len(self.words)

    def first_row(self, word: int) -> int:
        assert self.index is not None
        return int((self.index == word).argmax())

    def last(self) -> "Cells":
        word = NO_WORD if self.index is None else int(self.index[-1])
        numbers = None if self.numbers is None else self.numbers[-1:].copy()
        if word == NO_WORD:
            return replace(self, rows=1, numbers=numbers, words=[], index=None)
        return Cells(1, None, [self.words[word]], np.zeros(1, np.intp))


def as_word(value: object) -> str | None:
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
