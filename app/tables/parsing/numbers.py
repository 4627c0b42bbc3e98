"""Reads one number, with its marks, its magnitude and its unit."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from .spellings import DIGITS, EXPONENT, MARKS, NO_CENTS, PLAIN, ZERO_PADDED, shows_marks
from .style import INFINITY, ParsedCell, Reading, Style
from .units import Affixes, is_currency, read_affixes, unit_key

# A mark after a letter ends an abbreviation, as in Rs.500.
_PARTS = re.compile(
    r"([^0-9_]{0,10}?)([0-9](?:[0-9.,' ]*[0-9.])?|(?<![^\W\d])[.,][0-9]+)"
    rf"({EXPONENT})?([^-0-9@]{{0,40}}(?:(?:[23]|100)[^-0-9@]{{0,20}})?)"
)
_READINGS = [
    (re.compile(DIGITS[reading]).fullmatch, str.maketrans(decimal, ".", f"{group} '"))
    for reading, (decimal, group) in MARKS.items()
]
_PADDED = re.compile(ZERO_PADDED)
_PLAIN = re.compile(PLAIN)
_SHOWS = {reading: re.compile(shows_marks(*marks)) for reading, marks in MARKS.items()}
_NO_AFFIXES = Affixes(negative=False, power=0, unit=None)


class NumberParts(NamedTuple):
    before: str
    digits: str
    exponent: str
    after: str
    affixes: Affixes


def number_parts(text: str, style: Style) -> NumberParts | None:
    ending = next(filter(text.endswith, NO_CENTS)) if text.endswith(NO_CENTS) else ""
    if not (match := _PARTS.fullmatch(text.removesuffix(ending))):
        return None
    before, digits, exponent, after = match.groups("")
    affixes: Affixes | None = _NO_AFFIXES
    if before or after:
        magnitudes = style.notation == "magnitudes"
        affixes = read_affixes(before, after, style.unit or "", magnitudes=magnitudes)
    return affixes and NumberParts(before, digits, exponent, after + ending, affixes)


def parse_number(text: str, style: Style) -> ParsedCell | None:
    if not (parts := number_parts(text, style)):
        return None
    digits, (negative, power, unit) = parts.digits, parts.affixes
    # Moving the exponent gives the float nearest to 0.07 for 7%; dividing by 100 does not.
    exponent = power + int(parts.exponent[1:] or 0)
    sign = "-" * negative
    usual: float | None
    other: float | None
    if digits.isdigit():
        usual = other = float(f"{sign}{digits}e{exponent}")
    else:
        usual, other = [
            float(f"{sign}{digits.translate(to_plain)}e{exponent}") if fits(digits) else None
            for fits, to_plain in _READINGS
        ]
    if math.isinf(value := usual or other or 0):
        return INFINITY
    tags = [f"unit:{unit_key(unit)}"] if unit else ["bare"] if value else []
    if power > 0:
        tags.append("magnitude")
    elif _PADDED.match(text):
        tags.append("padded")
    leans = usual != other and _leans(parts)
    return ParsedCell.of("number", usual, other, *tags, leans=leans, unit=unit)


def _leans(parts: NumberParts) -> bool:
    """$1,200 and 1,200 km are thousands, and 1.200 is a decimal. 1,200 and 1.200 € are open."""
    unit = parts.affixes.unit
    if unit and is_currency(unit):
        return unit in parts.before if "," in parts.digits else unit_key(unit) in ("$", "£")
    return "," not in parts.digits or unit not in (None, "%")


def is_plain(text: str) -> bool:
    """Whether a cast can read it, once its decimal mark is a point."""
    return bool(_PLAIN.fullmatch(text))


def shows_decimal(plain: Sequence[str], reading: Reading) -> bool:
    """Whether one of these plain numbers can be read only this way."""
    return bool(_SHOWS[reading].search(" ".join(plain)))
