"""Cells from a polars column of any type, as Parquet and Arrow give them."""

import json
import re
from contextlib import suppress

import numpy as np
import polars as pl

from ...core.data.dates import FIRST_DAY, LAST_DAY, LAST_MOMENT
from ...core.errors import InvalidInputError, quote
from .bulk import are_words, as_texts, cells_of_text
from .cells import DATED, Cells, Where, nested
from .durations import duration_unit
from .layouts import days_of
from .spellings import SECONDS
from .style import Edition, ParsedCell, Style
from .units import unit_key

_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)")
_LONG_LEVEL_BYTES = 100
_TICKS_A_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
# A pandas period is a count from 1970 of these, by the first letter of its frequency.
_PERIODS = {"D": (1, "D"), "M": (1, "M"), "Q": (3, "M"), "Y": (12, "M"), "A": (12, "M")}


def cells_of(series: pl.Series, where: Where, style: Style) -> Cells:
    if series.dtype == pl.String:
        return cells_of_text(series, style)
    if series.dtype.is_nested():
        raise nested(where(0))
    if isinstance(series.dtype, pl.BaseExtension):
        series = _unwrapped(series, series.dtype, where)
    kind = series.dtype
    if kind in (pl.Date, pl.Datetime):
        return _dates(series, where, style.edition)
    if kind in (pl.Duration, pl.Time) and not style.as_text:
        return _durations(series, style)
    if kind.is_float() or (kind.is_numeric() and not style.as_text):
        numbers = series.cast(pl.Float64).to_numpy()
        return Cells(len(series), numbers, respelt=not kind.is_float())
    if kind.is_integer() or (kind in (pl.Categorical, pl.Enum) and are_words(series, style)):
        return as_texts(series, are_levels=True)
    return cells_of_text(as_strings(series, style.edition), style)


def as_strings(series: pl.Series, edition: Edition = 2) -> pl.Series:
    """Any column as text."""
    if isinstance(series.dtype, pl.BaseExtension):
        dates = _periods(series, series.dtype)
        series = series.ext.storage() if dates is None else dates
    kind = series.dtype
    if kind.is_nested():
        values = series.to_list() if "time_zone='" not in str(kind) else series.to_physical()
        return pl.Series([None if v is None else str(v) for v in values], dtype=pl.String)
    if kind == pl.Binary:
        return series.bin.encode("hex") if edition == 1 else _decoded(series)
    if kind == pl.Duration:
        return series.dt.to_string()
    if kind in (pl.Date, pl.Datetime):
        return _dates_as_strings(series)
    if kind in (pl.Categorical, pl.Enum) and (series.cat.len_bytes() > _LONG_LEVEL_BYTES).any():
        # A cast would copy a level's text for each cell. This way they share it.
        levels = series.unique().drop_nulls()
        return series.to_physical().replace_strict(levels.to_physical(), levels.cast(pl.String))
    return series if kind == pl.String else series.cast(pl.String)


def _decoded(series: pl.Series) -> pl.Series:
    """Many writers store text as bytes. Bytes that are not text are shown in hexadecimal."""
    with suppress(pl.exceptions.PolarsError):
        return series.cast(pl.String)
    return "0x" + series.bin.encode("hex")


def _dates_as_strings(series: pl.Series) -> pl.Series:
    zone = getattr(series.dtype, "time_zone", None)
    suffix = zone if zone and _OFFSET.fullmatch(zone) else ""
    try:
        local = _on_its_clock(series) if suffix else series
        return local.cast(pl.String) + suffix
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        return series.to_physical().cast(pl.String)  # Beyond any calendar, or in no known zone.


def _unwrapped(series: pl.Series, kind: pl.BaseExtension, where: Where) -> pl.Series:
    if (dates := _periods(series, kind)) is not None:
        return dates
    if kind.ext_storage() not in (pl.Binary, pl.String):
        raise InvalidInputError(
            f"{where(0)} has the special type {quote(kind.ext_name())}. Save the column as "
            "numbers, dates or text, or leave it out."
        )
    return series.ext.storage()


def _periods(series: pl.Series, kind: pl.BaseExtension) -> pl.Series | None:
    """The day on which each of pandas' periods starts."""
    with suppress(ValueError, LookupError, TypeError):
        frequency = json.loads(kind.ext_metadata() or "")["freq"].removesuffix("-DEC")
        if kind.ext_name() == "pandas.period":
            (size, unit), counts = _PERIODS[frequency], series.ext.storage()
            starts = (counts.fill_null(0).to_numpy() * size).astype(f"datetime64[{unit}]")
            days = pl.Series(starts.astype("datetime64[D]"))
            return pl.select(pl.when(counts.is_not_null()).then(days)).to_series()
    return None


def _on_its_clock(moments: pl.Series) -> pl.Series:
    kind = moments.dtype
    assert isinstance(kind, pl.Datetime)
    if not (offset := _OFFSET.fullmatch(kind.time_zone or "")):
        return moments.dt.replace_time_zone(None) if kind.time_zone else moments
    # Polars knows only the offsets of whole hours.
    seconds = (3_600 * int(offset[2]) + 60 * int(offset[3])) * (-1 if offset[1] == "-" else 1)
    ticks = moments.to_physical() + seconds * _TICKS_A_SECOND[kind.time_unit]
    return ticks.cast(pl.Datetime(kind.time_unit))


def _dates(series: pl.Series, where: Where, edition: Edition) -> Cells:
    ticks, kind = series.to_physical().cast(pl.Float64).to_numpy(), series.dtype
    days = ticks / (
        86_400 * _TICKS_A_SECOND[kind.time_unit] if isinstance(kind, pl.Datetime) else 1
    )
    # Databases write infinity so.
    if (outside := (days < FIRST_DAY) | (days > LAST_DAY + 1)).any():
        series = pl.select(pl.when(pl.Series(~outside)).then(series.to_physical())).to_series()
        series = series.cast(kind)
    if isinstance(kind, pl.Datetime):
        in_utc = series.to_physical().cast(pl.Datetime(kind.time_unit))
        try:
            days = days_of(in_utc if edition == 1 else _on_its_clock(series)).to_numpy()
        except pl.exceptions.PolarsError, pl.exceptions.PanicException:
            raise InvalidInputError(
                f"{where(0)} is in the unknown time zone {quote(kind.time_zone)}. Save the column "
                "in another, or leave it out."
            ) from None
    return Cells(
        len(series), np.where(outside, np.inf, np.clip(days, FIRST_DAY, LAST_MOMENT)), like=DATED
    )


def _durations(series: pl.Series, style: Style) -> Cells:
    ticks = _TICKS_A_SECOND[getattr(series.dtype, "time_unit", "ns")]
    unit = duration_unit(style)
    values = series.to_physical().cast(pl.Float64).to_numpy() / ticks / SECONDS[unit_key(unit)]
    like = ParsedCell("number", ("number", f"unit:{unit_key(unit)}", "duration"), unit=unit)
    return Cells(len(series), values, like=like, respelt=True)
