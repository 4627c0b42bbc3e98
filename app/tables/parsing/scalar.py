"""What the text of one cell means. Every format and every route comes through here."""

import math
import re
import unicodedata
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from ...core.data.dates import EPOCH, MONTHS
from ...core.text import fold_text

Kind = Literal["blank", "gap", "number", "date", "infinity", "text"]
Readable = Literal["number", "date"]
Reading = Literal["usual", "other"]
MICROSECONDS_A_DAY = 86_400_000_000

# The polars reader takes plain numbers by a shortcut, and uses these to tell which are not plain.
EITHER_WAY = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
ZERO_PADDED = r"^0[0-9]+$"

_GAPS = {"na", "n/a", "#n/a", "nan", "null", "-", "\u2013", "\u2014"}
_INFINITIES = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\xa0\u202f\u2009\u2212\u2019", "   -'"
)
_SWAP_MARKS = str.maketrans(".,", ",.")
_GROUP_MARKS = str.maketrans("", "", ", '")
_CURRENCY = r"(?:us|[acr])?\$|[€£¥₹₩₽₺₪₫฿₴₱]|usd|eur|gbp|chf|jpy|cad|aud|inr|kr\.?|zł|kč"
_NUMBER = re.compile(
    rf"(\()?([+-]?)(?:({_CURRENCY}) ?([+-]?))?([0-9](?:[0-9.,' ]*[0-9.])?|[.,][0-9]+)"
    rf"(e[+-]?[0-9]+)?(?: ?(%|{_CURRENCY}))?(?(1)\))"
)
_WITH_POINT = re.compile(
    r"(?:[0-9]*|[1-9][0-9]{0,2}([, '])[0-9]{3}(?:\1[0-9]{3})*|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})"
    r"(?:\.[0-9]*)?"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(MONTHS, 1)
    for spelling in (name.lower(), name[:3].lower())
} | {"sept": 9}
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?"
    r"(?P<half>[ap]m)? ?(?:z|utc|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_DATES = [
    re.compile(form + _TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>\d{4})[-/](?P<month>\d\d)",
        r"(?P<first>\d\d?)([-/.])(?P<other>\d\d?)\2(?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<other>\d\d?)/(?P<year>\d\d)",
        r"(?P<first>\d\d)\.(?P<other>\d\d)\.(?P<year>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
        r"(?P<month>[a-z]{3})-(?P<year>\d\d)",
        rf"(?:[a-z]{{3,9}},? )?{_DAY}\.?[ /-](?P<month>[a-z]{{3,9}})[.,]?[ /-]{_YEAR}",
        rf"(?:[a-z]{{3,9}}, )?(?P<month>[a-z]{{3,9}})\.? {_DAY},? {_YEAR}",
        r"(?P<month>[a-z]{3,9})[ -](?P<year>\d{4})",
    )
]
_HINT_OF_DATE = re.compile("|".join(["[0-9][-/.][0-9]", *(m for m in _MONTHS if len(m) == 3)]))
_DIGIT = re.compile("[0-9]")
_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)\.0+")


class ParsedCell(NamedTuple):
    """A number or a date may read two ways; a way in which it cannot be read gives None."""

    kind: Kind
    usual: float | None = None
    """With a decimal point, or with the month first."""
    other: float | None = None
    """With a decimal comma, or with the day first."""
    leans: bool = False
    """Whether the usual reading stands when nothing says otherwise."""
    currency: str | None = None


_BLANK, _GAP, _INFINITY, _TEXT = (
    ParsedCell("blank"),
    ParsedCell("gap"),
    ParsedCell("infinity"),
    ParsedCell("text"),
)


def parse_cell(text: str) -> ParsedCell:
    text = (text if text.isascii() else text.translate(_TO_ASCII)).rstrip("\0").strip().lower()
    if not _DIGIT.search(text):
        if text in _INFINITIES:
            return _INFINITY
        return _BLANK if not text else _GAP if text in _GAPS else _TEXT
    if len(text) > 400:
        return _TEXT
    return _number(text) or _date(text) or _TEXT


def _number(text: str) -> ParsedCell | None:
    if not (match := _NUMBER.fullmatch(text)):
        return None
    bracket, sign, before, inner_sign, digits, exponent, after = match.groups("")
    if bool(bracket) + bool(sign) + bool(inner_sign) > 1 or (before and after):
        return None
    # Moving the exponent gives the float nearest to 0.07 for 7%; dividing by 100 does not.
    power = int(exponent[1:] or 0) - 2 * (after == "%")
    minus = "-" if bracket else sign or inner_sign
    usual, other = (
        float(f"{minus}{each.translate(_GROUP_MARKS)}e{power}")
        if _WITH_POINT.fullmatch(each)
        else None
        for each in (digits, digits.translate(_SWAP_MARKS))
    )
    if usual is None and other is None:
        return None
    if math.isinf(usual or other or 0):
        return _INFINITY
    currency = before or after.strip("%") or None
    # $1,200 is thousands, and a bare 1.200 is a decimal. But 1.200 € and 1,200 € may be either.
    leans = bool(before) if "," in digits else currency in (None, "$", "£")
    return ParsedCell("number", usual, other, leans, currency)


def _date(text: str) -> ParsedCell | None:
    if not _HINT_OF_DATE.search(text):
        return None
    for form in _DATES:
        if match := form.fullmatch(text):
            parts = match.groupdict("")
            if "first" in parts:
                usual = _days(parts, parts["first"], parts["other"])
                other = _days(parts, parts["other"], parts["first"])
            else:
                usual = other = _days(parts, parts["month"], parts.get("day", "1"))
            return None if usual is None and other is None else ParsedCell("date", usual, other)
    return None


def _days(parts: dict[str, str], month: str, day: str) -> float | None:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    offset = timedelta(hours=int(parts["hours"] or 0), minutes=int(parts["minutes"] or 0))
    try:
        moment = datetime(
            year, _MONTHS.get(month) or int(month), int(day), hour, int(parts["minute"] or 0)
        )
        moment += timedelta(seconds=float(parts["second"] or 0))
        moment += offset if parts["sign"] == "-" else -offset
    except (ValueError, OverflowError):
        return None
    return (moment - EPOCH) // timedelta(microseconds=1) / MICROSECONDS_A_DAY


def tidy_name(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


def tidy_level(text: str) -> str:
    """A level as it is shown: `12.0` and `TRUE` are the levels that JSON's 12 and true are."""
    text = tidy_name(text.rstrip("\0"))  # Fixed-width exports pad with NULs.
    if whole := _WHOLE_WITH_POINT.fullmatch(text):
        return whole[1]
    return text.lower() if text.lower() in ("true", "false") else text


def level_key(text: str) -> str:
    return fold_text(tidy_level(text))
