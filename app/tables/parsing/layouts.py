"""Reads all the cells of a column that are written just like one of them, at polars' speed.

The one-cell parser finds the parts of the sample. What stands between them is taken literally.
"""

from collections.abc import Iterable
from functools import reduce
from operator import add

import polars as pl

from .dates import MICROSECONDS_A_DAY, date_fields
from .durations import AMOUNT, duration_parts
from .numbers import number_parts
from .spellings import DATE_FIELDS, DIGITS, MARKS, SECONDS, ZERO_PADDED
from .style import ParsedCell, Reading, Style
from .units import unit_key

_SWAPPED = {"first": "second", "second": "first"}


def read_alike(
    text: pl.Series, sample: str, cell: ParsedCell, reading: Reading, style: Style
) -> pl.Series | None:
    """Their values, and null for the other cells. None if the sample's spelling has no such way."""
    if cell.kind == "date":
        return _dates(text, sample, reading)
    if "duration" in cell.tags:
        return _durations(text, sample, cell, style)
    return _numbers(text, sample, reading, style)


def days_of(moments: pl.Series) -> pl.Series:
    # Polars would multiply by the reciprocal, which can differ in the last digit.
    days = moments.dt.epoch("us").cast(pl.Float64).to_numpy() / MICROSECONDS_A_DAY
    return pl.Series(days, nan_to_null=True)


def _where(matches: pl.Series, values: pl.Series) -> pl.Series:
    return values if matches.all() else pl.select(pl.when(matches).then(values)).to_series()


def _fill_in(sample: str, fields: Iterable[tuple[int, int, str]], *, regex: bool) -> str:
    """The sample, with each field's span replaced by its pattern or its directive."""
    escape = pl.escape_regex if regex else lambda text: text.replace("%", "%%")
    pieces, place = [], 0
    for start, stop, pattern in sorted(fields):
        pieces += [escape(sample[place:start]), pattern]
        place = stop
    filled = "".join([*pieces, escape(sample[place:])])
    return f"^{filled}$" if regex else filled


def _numbers(text: pl.Series, sample: str, reading: Reading, style: Style) -> pl.Series | None:
    parts = number_parts(sample, style)
    if not parts or parts.exponent:
        return None
    before, after, (decimal, group) = parts.before, parts.after, MARKS[reading]
    span = (len(before), len(sample) - len(after), DIGITS[reading])
    matches = text.str.contains(_fill_in(sample, [span], regex=True))
    if not (before or after):
        matches &= ~text.str.contains(ZERO_PADDED)
    text = text.str.strip_prefix(before) if before else text
    text = text.str.strip_suffix(after) if after else text
    # Digits grouped by a mark that the sample lacks fail the cast, and wait for a later sample.
    for mark in f"{group} '":
        if mark in parts.digits:
            text = text.str.replace_all(mark, "", literal=True)
    if decimal != ".":
        if group not in parts.digits:
            matches &= ~text.str.contains(group, literal=True)
        text = text.str.replace(decimal, ".", literal=True)
    if power := parts.affixes.power:
        text += f"e{power}"
    values = _where(matches, text.cast(pl.Float64, strict=False))
    return -values if parts.affixes.negative else values


def _durations(text: pl.Series, sample: str, cell: ParsedCell, style: Style) -> pl.Series | None:
    parts = duration_parts(sample, style)
    if not parts or "clock:half" in parts.tags:
        return None
    fields = []
    for start, stop, _ in parts.amounts:
        pattern = AMOUNT
        if "clock" in parts.tags:
            is_sixtieth = start and sample[start - 1] in ":.hH"
            pattern = "[0-5][0-9]" if is_sixtieth else "[0-9]{1,5}"
            pattern += "[.][0-9]+" * ("." in sample[start:stop])
        fields.append((start, stop, f"({pattern})"))
    amounts = text.str.extract_groups(_fill_in(sample, fields, regex=True)).struct.unnest()
    pairs = zip(amounts, parts.amounts, strict=True)
    seconds = reduce(add, (each.cast(pl.Float64) * amount.seconds for each, amount in pairs))
    return pl.Series(seconds.to_numpy() / SECONDS[unit_key(cell.unit or "")], nan_to_null=True)


def _dates(text: pl.Series, sample: str, reading: Reading) -> pl.Series | None:
    if not (match := date_fields(sample)):
        return None
    found = {n: match.span(n) for n, v in match.groupdict().items() if v and n in DATE_FIELDS}
    edges = [edge for span in found.values() for edge in span]
    patterns, directives = [], []
    for name, (start, stop) in found.items():
        pattern, directive = DATE_FIELDS[_SWAPPED.get(name, name) if reading == "other" else name]
        if directive is None:
            return None
        if name == "hour" and "half" in found:
            directive = "%I"
        if name in ("month", "day", "hour") and max(map(edges.count, (start, stop))) > 1:
            pattern = f"[0-9]{{{stop - start}}}"  # Nothing else parts it from its neighbour.
        patterns.append((start, stop, f"(?:{pattern})"))
        directives.append((start, stop, directive))
    layout = _fill_in(sample, directives, regex=False)
    try:
        moments = text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError:
        return None  # It takes no hour without a minute.
    return _where(text.str.contains(_fill_in(sample, patterns, regex=True)), days_of(moments))
