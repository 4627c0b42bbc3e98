"""Says why a column that looks like numbers or dates was not read as them, and what would help."""

import re
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...core.errors import quote
from ..parsing.digit_dates import days_by
from ..parsing.scalar import parse_cell, tidy_cell
from ..parsing.spellings import LIKE_A_DATE, LIKE_A_LABEL, LIKE_A_NUMBER, YYYYMMDD
from ..parsing.style import TEXT, Style
from ..parsing.units import is_known
from . import names
from .column_stats import ColumnStats
from .column_types import FEW_LEVELS, are_padded_codes, is_labelled_by_numbers, likeliest_kind
from .strays import SKIP, strays_of

_LOOKED_AT, _ENOUGH_MISSES = 50, 6
_LONGEST = 60
_DIGIT = re.compile("[0-9]")
_LOOKS = {
    pattern: re.compile(pattern, re.IGNORECASE).fullmatch
    for pattern in (LIKE_A_DATE, LIKE_A_LABEL, LIKE_A_NUMBER)
}
# As numbers, these may have lost a zero at either end.
_DOTTED_MONTHS = {
    "%m.%Y": re.compile(r"(0?[1-9]|1[0-2])\.(19|20)\d\d?").fullmatch,
    "%Y.%m": re.compile(r"(19|20)\d\d\.(0[1-9]|1[0-2])").fullmatch,
}


class Look(NamedTuple):
    cells: float = 0
    example: str = ""


def looks_of(stats: ColumnStats) -> dict[str, Look]:
    """About how many of a column's texts look like each thing, judged by the first of them."""
    looks = dict.fromkeys(_LOOKS, Look())
    first = list(islice(stats.spellings.items(), _LOOKED_AT))
    scale = sum(stats.spellings.values()) / max(sum(count for _, count in first), 1)
    for tried, (text, count) in enumerate(first):
        if tried == _ENOUGH_MISSES and not any(look.cells for look in looks.values()):
            break
        text = tidy_cell(text)
        fitting = (like for like, fits in _LOOKS.items() if len(text) < _LONGEST and fits(text))
        if _DIGIT.search(text) and (like := next(fitting, None)) and parse_cell(text) is TEXT:
            looks[like] = Look(looks[like].cells + scale * count, looks[like].example or text)
    return looks


def why_not_read(name: str, stats: ColumnStats, style: Style) -> tuple[str, str] | None:
    """A finding that follows the column's name, and a sentence of remedy. None for plain text."""
    most, distinct = stats.filled / 2, len(stats.spellings)
    looks = looks_of(stats)
    dates = looks[LIKE_A_DATE]
    if 2 * dates.cells > stats.count("text") and dates.cells + stats.count("date") > most:
        remedy = "To read dates, give their date_format, or write them as 2024-01-31."
        return f"has dates that cannot be read, such as {quote(dates.example)}", remedy
    if are_padded_codes(stats) and stats.count("number") > most:
        if names.is_code(name):
            return None
        remedy = "To read numbers, remove the zeros."
        if names.names_a_date(name) or names.names_a_period(name):
            remedy = f"To read dates, give their date_format, such as %d%m%Y. {remedy}"
        return f"has leading zeros, as in {quote(stats.first('padded').text)}", remedy
    if found := _mixture(stats, style):
        return found
    # A few bands or ranks, such as 18-25 and 3rd, are plainly levels.
    numbers = [looks[LIKE_A_NUMBER], *[looks[LIKE_A_LABEL]] * (distinct > FEW_LEVELS)]
    if sum(look.cells for look in numbers) > most and (distinct > 4 or distinct == stats.filled):
        remedy = "To read numbers, write each as one number, with at most a unit after it."
        return f"has numbers that cannot be read, such as {quote(max(numbers).example)}", remedy
    return None


def _mixture(stats: ColumnStats, style: Style) -> tuple[str, str] | None:
    kind = likeliest_kind(stats)
    strays = strays_of(stats, style, kind, trained=False)
    odd = stats.count(*(stray.tag for stray in strays))
    if not strays or not stats.count(kind):
        return None
    if kind == "number" and not stats.count("bare") and not _has_quantities(stats, style):
        return None
    skip = f", or {SKIP}" * (2 * odd < stats.filled and not is_labelled_by_numbers(stats, style))
    worst = max(strays, key=lambda stray: stats.count(stray.tag)).tag
    cell = quote(stats.first(worst).text)
    if worst.startswith("unit:") or worst == "bare":
        return f"mixes units, as in {cell}", f"To read numbers, convert them to one unit{skip}."
    remedy = f"To take such cells for gaps, list them in na_values{skip}."
    return f"mixes {kind}s with {'text' if worst == 'text' else worst + 's'} such as {cell}", remedy


def _has_quantities(stats: ColumnStats, style: Style) -> bool:
    """Whether its numbers with units are more than names, such as 1Story and 4WD."""
    if not style.unit or is_known(style.unit) or style.notation:
        return True
    cells = (parse_cell(text, style) for text in stats.spellings)
    return 2 * stats.count("number") > stats.filled and sum(c.unit == style.unit for c in cells) > 3


def doubt_about_numbers(name: str, stats: ColumnStats, style: Style) -> str | None:
    """What else a column of numbers may well be, and the remedy, to follow its name."""
    if not stats.count("number"):
        return None
    cell = stats.first("number").text.strip()
    if pattern := _pattern_of_dates(name, stats, cell):
        return (
            f"is read as numbers, but {quote(cell)} may be a date. "
            f"To read dates, set date_format to {pattern}."
        )
    unit = style.unit or ""
    is_odd = unit == "d" or (is_labelled_by_numbers(stats, style) and not unit.islower())
    if is_odd and len(stats.spellings) <= FEW_LEVELS and (f" {unit}" not in cell or unit.istitle()):
        return (
            f"is read as numbers with the unit {quote(unit)}, as in {quote(cell)}. "
            "If these are names, name the column in categorical."
        )
    return None


def _pattern_of_dates(name: str, stats: ColumnStats, cell: str) -> str | None:
    if stats.whole and 19_000_101 <= stats.low < stats.high <= 21_001_231:
        values = np.array([stats.low, stats.high, parse_cell(cell).usual or 0])
        return None if np.isnan(days_by(values, YYYYMMDD, 0)).any() else YYYYMMDD
    if not stats.whole and (names.names_a_date(name) or names.names_a_period(name)):
        return next((pattern for pattern, fits in _DOTTED_MONTHS.items() if fits(cell)), None)
    return None
