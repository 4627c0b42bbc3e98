"""Whole numbers that are dates: 20240131, 202401, or a spreadsheet's 45322."""

import re

import numpy as np

from ...core.types import Floats
from .dates import LIKELY_YEARS, full_year
from .spellings import SERIAL, YYYYMMDD
from .style import Style

_WIDTHS = {"Y": 4, "y": 2, "m": 2, "d": 2, "H": 2, "M": 2, "S": 2}
_DIGITS_ONLY = re.compile(f"(%[{''.join(_WIDTHS)}])+")
_SERIAL_OF_1970 = 25_569
# From 1910 to 2199. Beyond them, a number is more likely something else.
_SERIALS = (3_654, 109_574)
_NO_END = 99_991_231


def is_digits_only(pattern: str) -> bool:
    return bool(_DIGITS_ONLY.fullmatch(pattern))


def days_of_digits(numbers: Floats, style: Style) -> Floats:
    """NaN where a number is no date. YYYYMMDD is mistaken for nothing, so any style takes it."""
    days = days_by(numbers, style.digits or YYYYMMDD, style.last_year)
    if style.digits in (None, YYYYMMDD) or not np.isnan(days).any():
        return days
    return np.where(np.isnan(days), days_by(numbers, YYYYMMDD, style.last_year), days)


def days_by(numbers: Floats, pattern: str, last_year: int) -> Floats:
    if pattern == SERIAL:
        inside = (numbers >= _SERIALS[0]) & (numbers <= _SERIALS[1])
        return np.where(inside, numbers - _SERIAL_OF_1970, np.nan)
    valid = (numbers > 0) & (numbers < 1e15) & (numbers == np.floor(numbers))
    rest, fields = np.where(valid, numbers, 0).astype(np.int64), {}
    for letter in reversed(pattern[1::2]):
        rest, fields[letter] = np.divmod(rest, 10 ** _WIDTHS[letter])
    year = fields["Y"] if "Y" in fields else full_year(np.asarray(fields.get("y", 0)), last_year)
    month, day = fields.get("m", 1), fields.get("d", 1)
    hour, minute, second = (fields.get(letter, 0) for letter in "HMS")
    months = np.asarray(12 * (year - 1970) + month - 1).astype("datetime64[M]")
    following = months + np.timedelta64(1, "M")
    start, end = (each.astype("datetime64[D]").astype(np.int64) for each in (months, following))
    valid &= (rest == 0) & (
        ((year >= LIKELY_YEARS[0]) & (year <= LIKELY_YEARS[1])) | (numbers == _NO_END)
    )
    valid &= (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    valid &= (hour < 24) & (minute < 60) & (second < 60)
    seconds = 86_400 * (start + day - 1) + 3_600 * hour + 60 * minute + second
    found: Floats = np.where(valid, seconds / 86_400, np.nan)
    return found
