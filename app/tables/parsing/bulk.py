"""Cells from a polars column. Common forms are parsed in bulk; the rest go on as text."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from ...core.data.dates import FIRST_DAY, LAST_DAY
from ...core.errors import InvalidInputError, quote
from ...core.types import Floats, Mask
from .cells import NO_TEXT, Cells, Where, nested
from .scalar import EITHER_WAY, MICROSECONDS_A_DAY, ZERO_PADDED, parse_cell

_GLANCE = 32
_FEW_ROWS = 200
_DRESSED = re.compile(r"[^-+0-9.,eE]|[.,].*[.,]")
_AFFIXES = re.compile(r"([^-+(0-9]*)[0-9][0-9.,]*([^0-9]*)")
_MOMENT = re.compile(
    r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ])[0-9:]{6}[0-5][0-9](?:\.[0-9]{1,6})?(Z?)"
)


def cells_of(series: pl.Series, where: Where, *, as_text: bool) -> Cells:
    kind = series.dtype
    if kind.is_nested():
        raise nested(where(0))
    if isinstance(kind, pl.BaseExtension) and kind.ext_storage() != pl.Binary:
        raise InvalidInputError(
            f"{where(0)} has the special type {quote(kind.ext_name())}. Save the column as "
            "numbers, dates or text, or leave it out."
        )
    if kind in (pl.Date, pl.Datetime):
        return _dates(series, where)
    if kind.is_float() or (kind.is_numeric() and not as_text):
        numbers = series.cast(pl.Float64).to_numpy()
        return Cells(len(series), numbers, respelt=not kind.is_float())
    text = as_strings(series)
    if as_text or text.null_count() == len(text):
        return _texts(text)
    return _numbers_and_texts(text)


def as_strings(series: pl.Series) -> pl.Series:
    if isinstance(series.dtype, pl.BaseExtension):
        series = series.ext.storage()
    if series.dtype.is_nested():
        texts = [None if value is None else str(value) for value in series.to_list()]
        return pl.Series(texts, dtype=pl.String)
    if series.dtype == pl.Binary:
        return series.bin.encode("hex")
    if series.dtype == pl.Duration:
        return series.dt.to_string()
    return series if series.dtype == pl.String else series.cast(pl.String)


def _days(moments: pl.Series) -> Floats:
    microseconds: Floats = moments.dt.epoch("us").cast(pl.Float64).to_numpy()
    return microseconds / MICROSECONDS_A_DAY


def _dates(series: pl.Series, where: Where) -> Cells:
    if series.dtype == pl.Date:
        days = series.to_physical().cast(pl.Float64).to_numpy()
    else:
        days = _days(series)
    if (outside := (days < FIRST_DAY) | (days > LAST_DAY)).any():
        raise InvalidInputError(f"{where(int(outside.argmax()))} is not in the years 1 to 9999.")
    return Cells(len(series), days, dated=True)


def _texts(text: pl.Series) -> Cells:
    if text.null_count() == len(text):
        return Cells(len(text))
    distinct = text.drop_nulls().unique(maintain_order=True)
    codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(NO_TEXT)
    return Cells(len(text), None, distinct.to_list(), codes.to_numpy())


def _numbers_and_texts(text: pl.Series) -> Cells:
    glance = [cell for cell in text.head(_GLANCE).to_list() if cell]
    if any(cell != cell.strip() for cell in glance):
        text = text.str.strip_chars()
    if (
        glance
        and len(text) > _FEW_ROWS
        and (cells := _amounts(text, glance) or _moments(text, glance))
    ):
        return cells
    mark: Literal[".", ","] = "."
    if any("," in cell for cell in glance) and not _any_has(text, "."):
        mark = ","
    parsed = (text if mark == "." else text.str.replace(",", ".", literal=True)).cast(
        pl.Float64, strict=False
    )
    if parsed.null_count() == len(text):
        return _texts(text)
    numbers = parsed.to_numpy()
    plain = np.isfinite(numbers)
    spelt = text if plain.all() else text.filter(plain)
    sure = _shows_decimal(spelt.head(_GLANCE), mark)
    marked = sure or _any_has(spelt, mark)
    sure = sure or (marked and _shows_decimal(spelt, mark))
    if mark == "," and marked and not sure:
        return _texts(text)
    if not sure:
        plain &= ~text.str.contains(ZERO_PADDED).fill_null(False).to_numpy()
    return replace(_mixed(text, numbers, plain), mark=mark if marked else None, mark_is_sure=sure)


def _mixed(text: pl.Series, numbers: Floats, parsed: Mask) -> Cells:
    """The numbers of the rows that were parsed, and the other rows' text."""
    cells = Cells(len(text))
    if np.count_nonzero(parsed) + text.null_count() < len(text):
        numbers = np.where(parsed, numbers, np.nan)
        cells = _texts(pl.select(pl.when(pl.Series(~parsed)).then(text)).to_series())
    return replace(cells, numbers=numbers, respelt=True)


def _amounts(text: pl.Series, glance: list[str]) -> Cells | None:
    """Cells written just like the first that shows a currency or groups, such as $1,200.50."""
    for cell in filter(_DRESSED.search, glance):
        sample, form = parse_cell(cell), _AFFIXES.fullmatch(cell)
        sure = None in (sample.usual, sample.other)
        leans = sample.leans and sample.usual != sample.other
        if sample.kind == "number" and form and (sure or leans) and "%" not in cell:
            break
    else:
        return None
    mark: Literal[".", ","] = "," if sample.usual is None else "."
    group = "." if mark == "," else ","
    before, after = map(pl.escape_regex, form.groups())
    digits = f"[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})*(?:[{mark}][0-9]{{1,2}})?"
    bare = text.str.extract(f"^{before}({digits}){after}$").str.replace_all(group, "", literal=True)
    numbers = bare.str.replace(mark, ".", literal=True).cast(pl.Float64).to_numpy()
    # That first cell stays text, so that the rules still see its currency.
    parsed = np.isfinite(numbers) & (text != cell).fill_null(False).to_numpy()
    return replace(_mixed(text, numbers, parsed), mark=mark, mark_is_sure=sure)


def _moments(text: pl.Series, glance: list[str]) -> Cells | None:
    """Dates with times, in the ISO form of the first."""
    if not (form := _MOMENT.fullmatch(glance[0])):
        return None
    layout = f"%Y-%m-%d{form[1]}%H:%M:%S%.f{form[2]}"
    moments = text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
    days = _days(moments)
    parsed = (
        np.isfinite(days) & text.str.contains(f"^{_MOMENT.pattern}$").fill_null(False).to_numpy()
    )
    return replace(_mixed(text, days, parsed), dated=True)


def _any_has(text: pl.Series, mark: str) -> bool:
    return text.str.contains(mark, literal=True).any()


def _shows_decimal(text: pl.Series, mark: str) -> bool:
    return (text.str.contains(mark, literal=True) & ~text.str.contains(EITHER_WAY)).any()
