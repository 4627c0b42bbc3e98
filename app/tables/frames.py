"""Cells from a polars column. Plain numbers are parsed in bulk; the rest go on as words."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from app.core.errors import InvalidInputError, quote
from app.tables.cells import NO_WORD, Cells, Where, nested
from app.tables.words import EITHER_WAY, MICROSECONDS_A_DAY, ZERO_PADDED

_GLANCE = 32
_DAYS_OF_YEARS_1_TO_9999 = (-719_162, 2_932_896)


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
        return _words(text)
    return _numbers_and_words(text)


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


def _dates(series: pl.Series, where: Where) -> Cells:
    if series.dtype == pl.Date:
        days = series.to_physical().cast(pl.Float64).to_numpy()
    else:
        days = series.dt.epoch("us").cast(pl.Float64).to_numpy() / MICROSECONDS_A_DAY
    earliest, latest = _DAYS_OF_YEARS_1_TO_9999
    if (outside := (days < earliest) | (days > latest)).any():
        raise InvalidInputError(f"{where(int(outside.argmax()))} is not in the years 1 to 9999.")
    return Cells(len(series), days, dated=True)


def _words(text: pl.Series) -> Cells:
    if text.null_count() == len(text):
        return Cells(len(text))
    words = text.drop_nulls().unique(maintain_order=True)
    codes = text.cast(pl.Enum(words)).to_physical().cast(pl.Int64).fill_null(NO_WORD)
    return Cells(len(text), None, words.to_list(), codes.to_numpy())


def _numbers_and_words(text: pl.Series) -> Cells:
    glance = [cell for cell in text.head(_GLANCE).to_list() if cell]
    if any(cell != cell.strip() for cell in glance):
        text = text.str.strip_chars()
    mark: Literal[".", ","] = "."
    if any("," in cell for cell in glance) and not _any_has(text, "."):
        mark = ","
    parsed = (text if mark == "." else text.str.replace(",", ".", literal=True)).cast(
        pl.Float64, strict=False
    )
    if parsed.null_count() == len(text):
        return _words(text)
    numbers = parsed.to_numpy()
    plain = np.isfinite(numbers)
    spelt = text if plain.all() else text.filter(plain)
    sure = _shows_decimal(spelt.head(_GLANCE), mark)
    marked = sure or _any_has(spelt, mark)
    sure = sure or (marked and _shows_decimal(spelt, mark))
    if mark == "," and marked and not sure:
        return _words(text)
    if not sure:
        plain &= ~text.str.contains(ZERO_PADDED).fill_null(False).to_numpy()
    cells = Cells(len(text))
    if np.count_nonzero(plain) + text.null_count() < len(text):
        numbers = np.where(plain, numbers, np.nan)
        cells = _words(pl.select(pl.when(pl.Series(~plain)).then(text)).to_series())
    return replace(
        cells, numbers=numbers, respelt=True, mark=mark if marked else None, mark_is_sure=sure
    )


def _any_has(text: pl.Series, mark: str) -> bool:
    return text.str.contains(mark, literal=True).any()


def _shows_decimal(text: pl.Series, mark: str) -> bool:
    return (text.str.contains(mark, literal=True) & ~text.str.contains(EITHER_WAY)).any()
