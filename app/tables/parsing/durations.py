"""Reads one duration or time of day, as a number of hours or of its column's unit."""

import re
from typing import NamedTuple

from .spellings import SECONDS
from .style import ParsedCell, Style
from .units import unit_key

HOURS, YEARS = "h", "years"
AMOUNT = "[0-9]+(?:[.][0-9]+)?"

_CLOCK = re.compile(
    r"(?P<minus>-)?(?:(?P<days>\d+) ?(?:days?|d),? \+?)?(?P<hours>\d{1,5})"
    r"(?:[:h](?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?(?P<fraction>\.\d+)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?|h|hrs|uhr)?",
    re.ASCII | re.IGNORECASE,
)
_TERM = re.compile(rf"({AMOUNT}) ?([a-z]+)\.?(?:,? and |,? ?)", re.IGNORECASE)
_ISO = re.compile(
    rf"-?P(?:({AMOUNT})Y)?(?:({AMOUNT})M)?(?:({AMOUNT})W)?(?:({AMOUNT})D)?"
    rf"(?:T(?:({AMOUNT})H)?(?:({AMOUNT})M)?(?:({AMOUNT})S)?)?"
)
_ISO_UNITS = ("year", "month", "week", "day", "h", "min", "s")


class Amount(NamedTuple):
    """A number within a duration's text, and the seconds that each one of it stands for."""

    start: int
    stop: int
    seconds: float


class DurationParts(NamedTuple):
    amounts: list[Amount]
    tags: tuple[str, ...] = ()
    added: float = 0
    """The seconds that AM or PM moves it by."""


def duration_parts(text: str, style: Style) -> DurationParts | None:
    if style.notation == "dotted times" and text.count(".") == 2:
        text = text.replace(".", ":")
    if (clock := _CLOCK.fullmatch(text)) and (clock["minutes"] or clock["half"]):
        return _clock(clock, style)
    sign = -1 if text[0] == "-" else 1
    if iso := _ISO.fullmatch(text):
        given = ((iso.span(n), unit) for n, unit in enumerate(_ISO_UNITS, 1) if iso[n])
        return DurationParts([Amount(*span, sign * SECONDS[unit]) for span, unit in given])
    amounts: list[Amount] = []
    place = int(sign < 0)
    while term := _TERM.match(text, place):
        unit = unit_key(term[2])
        if unit == "m" and (_is_years(amounts[-1]) if amounts else _counts_months(style)):
            unit = "month"
        seconds = SECONDS.get(unit, 0)
        if not seconds or (amounts and seconds >= abs(amounts[-1].seconds)):
            return None
        amounts.append(Amount(*term.span(1), sign * seconds))
        place = term.end()
    # By itself, 90 min is a number with a unit.
    enough = len(amounts) > (not measures_time(style))
    return DurationParts(amounts) if enough and place == len(text) else None


def measures_time(style: Style) -> bool:
    """Whether a cell in another unit of time is converted. Alone, m is metres and W watts."""
    key = unit_key(style.unit or "")
    return key in SECONDS and key not in ("m", "w")


def _counts_months(style: Style) -> bool:
    return unit_key(style.unit or "") in ("month", "year")


def _is_years(amount: Amount) -> bool:
    return abs(amount.seconds) == SECONDS["year"]


def _clock(clock: re.Match[str], style: Style) -> DurationParts | None:
    hours, half, tags = clock["hours"], clock["half"], ["clock"]
    names = ["hours", "minutes", "seconds"]
    if clock["seconds"]:
        if len(hours) > 1 or hours == "0":
            tags.append("clock:long")
        elif clock["seconds"] != "00":
            tags.append("clock:lap")
    elif not half and (clock["fraction"] or style.notation == "minutes:seconds"):
        names.insert(0, "")
    else:
        tags.append("clock:short")
    # As Python writes it, only the days of -1 day, 23:00:00 are negative.
    sign = -1 if clock["minus"] and not clock["days"] else 1
    amounts = [
        Amount(*clock.span(name), sign * seconds)
        for name, seconds in zip(names, (3_600, 60, 1), strict=False)
        if name and clock[name]
    ]
    if clock["fraction"]:
        amounts[-1] = amounts[-1]._replace(stop=clock.end("fraction"))
    if clock["days"]:
        amounts.insert(0, Amount(*clock.span("days"), -86_400 if clock["minus"] else 86_400))
    if half and int(hours) > 12:
        return None
    added = 43_200 * ((half in "pP") - (int(hours) == 12)) if half else 0
    return DurationParts(amounts, (*tags, *["clock:half"] * bool(half)), added)


def duration_unit(style: Style, longest: float = 0) -> str:
    """The column's own, if that is a unit of time. `longest` is the seconds of a cell's first."""
    if measures_time(style):
        return style.unit or HOURS
    return YEARS if longest >= SECONDS["month"] else HOURS


def parse_duration(text: str, style: Style) -> ParsedCell | None:
    if not (parts := duration_parts(text, style)):
        return None
    seconds = sum(float(text[start:stop]) * each for start, stop, each in parts.amounts)
    unit = duration_unit(style, abs(parts.amounts[0].seconds))
    value = (seconds + parts.added) / SECONDS[unit_key(unit)]
    tags = (f"unit:{unit_key(unit)}", "duration", *parts.tags)
    return ParsedCell.of("number", value, value, *tags, unit=unit)
