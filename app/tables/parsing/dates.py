"""Reads one date, as days since 1970. A zoned time keeps the reading of its own clock."""

import re
from collections.abc import Mapping
from datetime import date, datetime, timedelta

from ...core.data.dates import EPOCH, LAST_MOMENT
from ...core.types import Ints
from ..options import has_year
from .numbers import is_plain
from .spellings import DATE_FIELDS, DATES, MONTH_NUMBERS, TIME
from .style import ParsedCell, Style

MICROSECONDS_A_DAY = 86_400_000_000
LIKELY_YEARS = (1_800, 2_200)
"""Outside these, digits that fit a date are more likely a number."""
_MICROSECOND = timedelta(microseconds=1)
# A leap year, so that a pattern with no year still has February 29.
_NO_YEAR = " 2000"


def _compile(spelling: str) -> re.Pattern[str]:
    spelling = spelling.replace("{time}", f"(?:{TIME})?")
    spelling = spelling.replace("{any_year}", "(?:{year}|{short_year})")
    for name, (pattern, _) in DATE_FIELDS.items():
        spelling = spelling.replace(f"{{{name}}}", f"(?P<{name}>{pattern})")
    return re.compile(spelling, re.ASCII | re.IGNORECASE)


_DATES = list(map(_compile, DATES))


def date_fields(text: str) -> re.Match[str] | None:
    """By the first spelling that fits, whether or not there is such a day."""
    for spelling in _DATES:
        match = spelling.fullmatch(text)
        if match and ("name" not in spelling.groupindex or match["name"].lower() in MONTH_NUMBERS):
            return match
    return None


def has_two_orders(text: str) -> bool:
    match = date_fields(text)
    return match is not None and "first" in match.re.groupindex


def parse_date(text: str, style: Style) -> ParsedCell | None:
    if not (match := date_fields(text)):
        return None
    fields = {name: value for name, value in match.groupdict().items() if value}
    if "first" not in fields:
        usual = other = _days(fields, style)
    elif style.date_format and style.type:
        return None  # Its column has one order, and this may be in another.
    elif style.notation == "year first" and "short_year" in fields:
        year, day = fields["first"], fields["short_year"]
        if len(year) < 2:
            return None
        fields |= {"short_year": year, "month": fields["second"], "day": day}
        usual = other = _days(fields, style)
    else:
        first, second = fields["first"], fields["second"]
        usual = _days(fields | {"month": first, "day": second}, style)
        other = _days(fields | {"month": second, "day": first}, style)
    tags = [f"year:{fields['short_year']}"] if "short_year" in fields else []
    return ParsedCell.of("date", usual, other, *tags)


def parse_formatted(text: str, style: Style) -> ParsedCell | None:
    """By the option `date_format`."""
    given, pattern = text, style.date_format or ""
    if not has_year(pattern):
        text, pattern = text + _NO_YEAR, f"{pattern} %Y"
    try:
        moment, tags = datetime.strptime(text, pattern), ["formatted"]
        if "%y" in pattern:
            tags.append(f"year:{moment.year % 100:02}")
            moment = moment.replace(year=full_year(moment.year, style.last_year))
    except ValueError:
        return None
    if is_plain(given) and not _is_written_in_full(given, moment, style.date_format or ""):
        return None
    days = _since_epoch(moment.replace(tzinfo=None))
    return ParsedCell.of("date", days, days, *tags)


def _is_written_in_full(number: str, moment: datetime, pattern: str) -> bool:
    """By strptime, 1000.1 is a month of %Y.%m, and 2.81 one of %m.%y."""
    written = moment.strftime(pattern)
    is_whole = number == written or ("%Y" in pattern and number == written.lstrip("0"))
    return is_whole and LIKELY_YEARS[0] <= moment.year <= LIKELY_YEARS[1]


def full_year[Year: (int, Ints)](short: Year, last_year: int) -> Year:
    return last_year - (last_year - short) % 100


def _days(fields: Mapping[str, str], style: Style) -> float | None:
    get = fields.get
    year = int(get("year") or full_year(int(fields["short_year"]), style.last_year))
    try:
        if week := get("week"):
            day = date.fromisocalendar(year, int(week), int(get("weekday", 1)))
            return float((day - EPOCH.date()).days)
        month = MONTH_NUMBERS.get(get("name", "").lower()) or int(
            get("month") or 3 * int(fields["quarter"]) - 2
        )
        moment = datetime(year, month, int(get("day", 1)))
        return _since_epoch(moment + _time(fields, style) if "hour" in fields else moment)
    except ValueError, OverflowError:
        return None


def _time(fields: Mapping[str, str], style: Style) -> timedelta:
    get, hour = fields.get, int(fields["hour"])
    if hour > 23:
        raise ValueError
    if half := get("half"):
        hour = hour % 12 + 12 * (half[0] in "pP")
    minutes = 60 * hour + int(get("minute", 0))
    if style.edition == 1:
        if "sign" not in fields and get("zone", "z").lower() not in ("z", "utc", "gmt"):
            raise ValueError  # A name does not tell its offset: there are three IST.
        offset = 60 * int(get("hours", 0)) + int(get("minutes", 0))
        minutes += offset if get("sign") == "-" else -offset
    microseconds = int(get("fraction", ".")[1:7].ljust(6, "0"))
    return timedelta(0, 60 * minutes + int(get("seconds", 0)), microseconds)


def _since_epoch(moment: datetime) -> float:
    return min((moment - EPOCH) // _MICROSECOND / MICROSECONDS_A_DAY, LAST_MOMENT)
