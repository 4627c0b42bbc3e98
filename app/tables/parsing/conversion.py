"""From cells to the numbers and codes of the core, once their columns' styles are known."""

import math
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from ...core.data.blocks import NO_LEVEL
from ...core.types import Floats, Ints, Mask
from .cells import Cells
from .digit_dates import days_of_digits
from .levels import level_key
from .scalar import belongs, listed_gaps, parse_cell, value_of
from .style import Style


def to_numbers(cells: Cells, style: Style, stray: float = math.nan) -> Floats:
    """`stray` stands in for each cell that does not belong."""
    numbers = cells.numbers
    if numbers is not None and (style.type == "date" or style.na_values or cells.is_odd(style)):
        numbers = _checked(
            cells, without_listed_gaps(numbers, cells.like.kind, style), style, stray
        )
    if cells.index is None and numbers is not None:
        return numbers
    values = (value_of(parse_cell(text, style), style) for text in cells.texts)
    texts: Floats = cells.spread([stray if v is None else v for v in values], math.nan)
    return texts if numbers is None else np.fmax(texts, numbers)


def without_listed_gaps(numbers: Floats, kind: str, style: Style) -> Floats:
    if not style.na_values:
        return numbers
    return np.where(listed_gaps(style).hold(numbers, kind), np.nan, numbers)


def are_digit_dates(cells: Cells, style: Style) -> bool:
    like = cells.like
    return bool(style.digits or style.type == "date") and like.kind == "number" and not like.unit


def _checked(cells: Cells, numbers: Floats, style: Style, stray: float) -> Floats:
    wrong: Mask = np.isinf(numbers)
    if are_digit_dates(cells, style):
        days = days_of_digits(numbers, style)
        wrong = np.isnan(days) & ~np.isnan(numbers)
        numbers = without_listed_gaps(days, "date", style)
    elif not belongs(cells.like, style):
        is_bare_zero = (numbers == 0) & ("bare" in style.strays)
        wrong = ~np.isnan(numbers) & ~is_bare_zero
    return np.where(wrong, stray, numbers)


def to_codes(
    cells: Cells,
    style: Style,
    codes: Mapping[str, int],
    unlisted: int,
    exact: Mapping[str, int] | None = None,
) -> Ints:
    """`codes` is by each level's key. `exact` is by its very spelling, and is asked first."""
    gaps = {"", *listed_gaps(style).keys} if style.na_values else {""}
    if exact and not style.na_values and None not in (found := list(map(exact.get, cells.texts))):
        return cells.spread(cast(list[int], found), NO_LEVEL)

    def code_of(text: str) -> int:
        if (key := level_key(text)) in gaps:
            return NO_LEVEL
        return exact[text] if exact and text in exact else codes.get(key, unlisted)

    return cells.spread(list(map(code_of, cells.texts)), NO_LEVEL)


def stack(columns: Sequence[np.ndarray], rows: int, kind: type) -> np.ndarray:
    """Rows by columns, with each column contiguous."""
    return np.array(columns, kind).reshape(len(columns), rows).T
