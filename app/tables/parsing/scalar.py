"""What the text of one cell means. Every format and every route comes through here."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.types import Floats, Mask
from . import spellings
from .dates import parse_date, parse_formatted
from .digit_dates import days_of_digits
from .durations import measures_time, parse_duration
from .levels import level_key
from .numbers import parse_number
from .style import BLANK, GAP, INFINITY, TEXT, ParsedCell, Style
from .units import is_currency, needs_no_agreement, unit_key

ANY_STYLE = Style()
_LONGEST = 400
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\xa0\u202f\u2009\u2212\u2019", "   -'", "\u200b\u200e\u200f\ufeff"
)
_DIGIT = re.compile("[0-9]")
_HINT_OF_DATE = re.compile(spellings.HINT_OF_DATE)
_HINT_OF_DURATION = re.compile(r"-?(?:PT?[0-9]|[0-9.]+ ?[:a-zA-Z]|[0-9]+[.][0-9]+[.])")


def tidy_cell(text: str) -> str:
    """Fixed-width exports pad with NULs, and DOS ended a file with Ctrl-Z."""
    return (text if text.isascii() else text.translate(_TO_ASCII)).rstrip("\0\x1a").strip()


def parse_cell(text: str, style: Style = ANY_STYLE) -> ParsedCell:
    text = tidy_cell(text)
    if not style.na_values:
        return _parse(text, style)
    listed = listed_gaps(style)
    if level_key(text) in listed.keys:
        return BLANK if style.as_text else GAP
    cell = _parse(text, style)
    value = cell.value(style.reading(cell.kind))
    is_listed = value is not None and listed.hold(value, cell.kind)
    return GAP if is_listed else cell


def _parse(text: str, style: Style) -> ParsedCell:
    if (word := text.lower()) in spellings.GAPS:
        return GAP
    if style.date_format and (cell := parse_formatted(text, style)):
        return cell
    if not _DIGIT.search(text):
        return (
            BLANK if not text else INFINITY if word in spellings.INFINITIES else _word(word, style)
        )
    if style.as_text or len(text) > _LONGEST:
        return TEXT
    number = parse_number(text, style)
    if number and not number.unit:
        return _as_date(number, style) if style.digits or style.type == "date" else number
    # 2024Q2 may be a date, and 5 m a duration; 5 km is neither, nor is the column's own unit.
    if number and not (text[-1].isdigit() and text[0].isdigit()):
        is_own = unit_key(number.unit or "") == unit_key(style.unit or "")
        if not measures_time(style) or (is_own and not style.notation):
            return number
    may_be_date = style.notation != "dotted times" and _HINT_OF_DATE.search(word)
    cell = parse_date(text, style) if may_be_date else None
    if not cell and _HINT_OF_DURATION.match(text):
        cell = parse_duration(text, style)
    return cell or number or TEXT


def _word(word: str, style: Style) -> ParsedCell:
    """A unit with no number is a gap; but `$ -` is how accountants write nothing."""
    if word[-1] == "-" and is_currency(word[:-1]):
        return ParsedCell("number", ("number",), 0.0, 0.0)
    if style.unit:
        gap, _, unit = word.partition(" ")
        if unit_key(unit if gap in spellings.GAPS else word) == unit_key(style.unit):
            return GAP
    return TEXT


def _as_date(number: ParsedCell, style: Style) -> ParsedCell:
    value = number.value(style.reading("number"))
    if value is None or (style.na_values and listed_gaps(style).hold(value, "number")):
        return number
    days = days_of_digits(np.array([value]), style).item()
    return number if math.isnan(days) else ParsedCell("date", ("date",), days, days)


def value_of(cell: ParsedCell, style: Style) -> float | None:
    """NaN for a gap, and None for a cell that does not belong in a column of this style."""
    if cell.kind in ("blank", "gap"):
        return math.nan
    return cell.value(style.reading(cell.kind)) if belongs(cell, style) else None


def sure_value(value: object, style: Style) -> object:
    """A value of JSON as a number or None, if nothing about it is in doubt. Else as a text."""
    if type(value) is not str:
        return value if style.type == "number" or value is None else ""
    cell = parse_cell(value, style)
    is_sure = cell.usual is not None and cell.usual == cell.other and belongs(cell, style)
    return cell.usual if is_sure else value


def belongs(cell: ParsedCell, style: Style) -> bool:
    if cell.kind != (style.type or cell.kind) or not style.strays.isdisjoint(cell.tags):
        return False
    if style.unit and "magnitude" in cell.tags and unit_key(style.unit) in spellings.MAGNITUDES:
        return False
    if cell.unit and style.unit:
        return unit_key(cell.unit) == unit_key(style.unit)
    return not (cell.unit and style.type) or needs_no_agreement(cell.unit)


class ListedGaps(NamedTuple):
    """The option `na_values`: by spelling, and by value, so that -200 is also -200,0 °C."""

    keys: frozenset[str]
    numbers: Floats
    dates: Floats

    def hold(self, values: Floats | float, kind: str) -> Mask:
        if kind == "number":
            return np.isin(values, self.numbers)
        # To the second, which is how dates are shown.
        return np.asarray((np.abs(np.subtract.outer(values, self.dates)) < 1 / 86_400).any(axis=-1))


@lru_cache(maxsize=256)
def listed_gaps(style: Style) -> ListedGaps:
    plain = style._replace(type=None, digits=None, na_values=())
    cells = [parse_cell(text, plain) for text in style.na_values]
    numbers, dates = (
        np.array([c.value(style.reading(kind)) for c in cells if c.kind == kind], float)
        for kind in ("number", "date")
    )
    with np.errstate(over="ignore"):  # Parquet may hold them in single precision.
        numbers = np.append(numbers, numbers.astype(np.float32))
    return ListedGaps(frozenset(map(level_key, style.na_values)), numbers, dates)
