"""Learns how a column writes what it holds: its unit, and whether its numbers are dates."""

import re
from collections import Counter
from collections.abc import Collection
from datetime import date
from itertools import islice
from typing import Any

import numpy as np

from ...core.errors import bad_option, quote
from ..options import ReadOptions
from ..parsing.digit_dates import days_by, is_digits_only
from ..parsing.durations import HOURS, YEARS
from ..parsing.scalar import parse_cell
from ..parsing.spellings import DIGIT_DATES, LIKE_A_DATE, MAGNITUDES, SECONDS, SERIAL
from ..parsing.style import Style
from ..parsing.units import is_currency
from . import names
from .advice import looks_of
from .column_stats import ColumnStats
from .scan import Scanner
from .short_dates import YEARS_AHEAD, is_year_first

# From 1979 to 2064: days since 1970 fall below that, and so do most counts of days.
_LIKELY_SERIALS = (29_000, 60_000)
_DOTTED_TIME = re.compile(r"\s*([01]?\d|2[0-3])(\.[0-5]\d){2}\s*")


def with_options(style: Style, options: ReadOptions) -> Style:
    """What is given overrides what a model remembers, except that gaps add up."""
    if options.day_first is None and not (
        options.decimal or options.date_format or options.na_values
    ):
        return style
    given: dict[str, Any] = {"decimal": options.decimal, "day_first": options.day_first}
    if options.date_format and not is_digits_only(options.date_format):
        given["date_format"] = options.date_format
    elif style.type == "date":
        given["digits"] = options.date_format
    if options.na_values:
        style = style._replace(na_values=(*style.na_values, *map(str, options.na_values)))
    return style._replace(**{name: value for name, value in given.items() if value is not None})


def fresh_style() -> Style:
    return Style(last_year=date.today().year + YEARS_AHEAD)


def learn_notation(scanner: Scanner, features: Collection[str], options: ReadOptions) -> None:
    """For each column that is not known to be a category. Only `features` may be dates."""
    stats, styles = scanner.column_stats, scanner.styles
    keys = [key for key, style in styles.items() if not style.as_text]
    pattern, changed = options.date_format, {}
    for key in keys:
        name = scanner.table.header.names[key]
        style = _with_notation(stats[key], styles[key], name)
        if style.date_format and not (key in features and _are_formatted(stats[key])):
            style = style._replace(date_format=None)
        if key in features:
            style = _with_digits(stats[key], style, name, pattern)
        if style != styles[key]:
            changed[key] = style
    scanner.scan(changed)

    recount = {}
    for key in keys:
        styles[key] = with_unit(stats[key], styles[key])
        if styles[key].digits and not _are_dates(stats[key], options):
            recount[key] = styles[key]._replace(digits=None)
        elif styles[key].unit and stats[key].count("text"):
            recount[key] = styles[key]  # A unit with no number turns out to be a gap.
    scanner.scan(recount)
    if pattern and not any(
        pattern in (s.date_format, s.digits) for s in map(styles.get, keys) if s
    ):
        raise bad_option(_no_match(scanner, keys, pattern))


def with_unit(stats: ColumnStats, style: Style) -> Style:
    """Its commonest unit. Unless that is money, it must be commoner than bare numbers."""
    if style.unit or stats.is_plain or not (units := stats.by_prefix("unit:")):
        return style
    ((key, count),) = units.most_common(1)
    if not is_currency(key) and count < stats.count("bare"):
        return style
    return style._replace(unit=parse_cell(stats.first(f"unit:{key}").text, style).unit or key)


def _with_notation(stats: ColumnStats, style: Style, name: str) -> Style:
    if stats.is_plain:
        return style
    if _are_dotted_times(stats):
        return style._replace(notation="dotted times", unit=HOURS)
    units = stats.by_prefix("unit:")
    if _are_durations(stats, units):
        # 59:30 beside 1:02:10 is how a stopwatch drops an hour that is not there.
        laps = stats.count("clock:short") and stats.count("clock:lap") > stats.count("clock:long")
        unit = YEARS if units["month"] + units["year"] > units["h"] + units["min"] else HOURS
        return style._replace(notation="minutes:seconds" if laps else "duration", unit=unit)
    if _are_magnitudes(stats, units, name):
        return style._replace(notation="magnitudes")
    return style._replace(notation="year first") if is_year_first(stats, style) else style


def _are_dotted_times(stats: ColumnStats) -> bool:
    """Such as 18.00.00. Some may pass for dates, but not those on the hour."""
    if not stats.count("text") or not _DOTTED_TIME.fullmatch(stats.first("text").text):
        return False
    texts = list(islice(stats.spellings, 200))
    return sum(bool(_DOTTED_TIME.fullmatch(text)) for text in texts) > 0.9 * len(texts)


def _are_durations(stats: ColumnStats, units: Counter[str]) -> bool:
    times = units.keys() & SECONDS.keys()
    if 2 * sum(units[key] for key in times) <= stats.count("number"):
        return False
    if stats.count("duration"):
        return True
    # 5 m is minutes only among hours or seconds, and months only among years.
    beside_m = sum(units[key] for key in ("h", "min", "s", "year"))
    return len(times) > 1 and ("m" not in times or 10 * beside_m >= units["m"])


def _are_magnitudes(stats: ColumnStats, units: Counter[str], name: str) -> bool:
    words = (units.keys() & {*MAGNITUDES, "cr"}) - {"mm"}
    texts = {word: stats.first(f"unit:{word}").text.strip() for word in words}
    texts = {word: text for word, text in texts.items() if not text.endswith(("b", "CR"))}
    if len(texts) != 1:
        return len(texts) > 1
    ((word, text),) = texts.items()
    if stats.count("magnitude") or any(map(is_currency, units)):
        return not text.endswith(" m") or stats.count("magnitude") > 1
    if re.search(r"\d[KM]$", text):  # 450K and 1.2M are large, but 300 K is in kelvin.
        return not names.names_a_temperature(name)
    if not stats.count("bare") or word == "cr":
        return False
    if word == "m":  # Beside 950000, 1.2m is no length.
        return (parse_cell(text).usual or 0) < 1_000 and stats.high >= 50_000
    return bool(re.search(r"(\dB|[a-zA-Z]{2})$", text))


def _with_digits(stats: ColumnStats, style: Style, name: str, given: str | None) -> Style:
    if not stats.count("bare") or style.date_format:
        return style
    patterns = [given] if given and is_digits_only(given) else []
    is_dated = names.names_a_date(name)
    if is_dated or names.names_a_period(name) or stats.count("date") > stats.count("number"):
        patterns += [each for each in DIGIT_DATES if each != "%Y%m" or "week" not in name.lower()]
    if not patterns:
        return style
    first = parse_cell(stats.first("bare").text).usual or 0
    typical = np.array([first, stats.low, stats.high])
    likely = (typical >= _LIKELY_SERIALS[0]) & (typical <= _LIKELY_SERIALS[1])
    may_be_serial = likely.any() if is_dated else names.is_only_a_period(name) and likely[0]
    for pattern in patterns:
        fits = ~np.isnan(days_by(typical, pattern, style.last_year))
        if fits.any() and (pattern != SERIAL or may_be_serial):
            return style._replace(digits=pattern)
    return style


def _are_formatted(stats: ColumnStats) -> bool:
    """Whether `date_format` is meant for this column. Among prices, 10.25 fits %m.%y by chance."""
    return 2 * stats.count("formatted") >= max(stats.filled, 1) and stats.are_few(
        stats.count("number")
    )


def _are_dates(stats: ColumnStats, options: ReadOptions) -> bool:
    odd = stats.count("number")
    return odd < stats.count("date") if options.skips else stats.are_few(odd)


def _no_match(scanner: Scanner, keys: Collection[str], pattern: str) -> str:
    column_stats = [scanner.column_stats[key] for key in keys]
    cells = [looks_of(stats)[LIKE_A_DATE].example for stats in column_stats]
    cells += [stats.first("date").text for stats in column_stats if stats.count("date")]
    seen = next((f", such as {quote(cell)}" for cell in cells if cell), "")
    return (
        f"date_format {quote(pattern)} fits no column's cells{seen}. Correct it, or leave it out."
    )
