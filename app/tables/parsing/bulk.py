"""Cells from a polars column of text. Common spellings are read in bulk; the rest stay text."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from ...core.data.dates import FIRST_DAY, LAST_MOMENT
from ...core.types import Floats, Ints, Mask
from .cells import BARE, NO_TEXT, Cells, Sample
from .dates import has_two_orders
from .layouts import read_alike
from .numbers import is_plain, shows_decimal
from .scalar import belongs, parse_cell
from .spellings import DIGITS, MARKS, ZERO_PADDED, shows_marks
from .style import ParsedCell, Reading, Style

_GLANCE = 32
_FEW_CELLS = 200
_MOST_LAYOUTS = 8
_KEPT_IN_PLACE = 250
"""At either end of a column's texts, where the scan looks for examples and for totals."""
_TELLING = ("number", "date", "duration", "clock:short")
_OPPOSITE: dict[Reading, Reading] = {"usual": "other", "other": "usual"}


def cells_of_text(text: pl.Series, style: Style) -> Cells:
    if style.as_text or not (glance := _glance(text)) or _are_words(text, glance, style):
        return as_texts(text, are_levels=True)
    if any(cell != cell.strip() for cell in glance):
        text = text.str.strip_chars()
        glance = _glance(text)
    if style.na_values:  # Those are taken out by value, later.
        style = style._replace(na_values=())
    if style.date_format and any("formatted" in parse_cell(c, style).tags for c in glance):
        return as_texts(text)
    group = MARKS[reading][1] if (reading := style.reading("number")) else " "
    plain = [cell for cell in glance if is_plain(cell) and group not in cell]
    dressed = [cell for cell in glance if cell not in plain] if len(plain) < len(glance) else []
    if dressed and (cells := _by_layouts(text, dressed, len(plain), style)):
        return cells
    return _plain_numbers(text, plain, style) if plain else as_texts(text)


def are_words(coded: pl.Series, style: Style) -> bool:
    """For a column that comes as codes: whether they can be kept, since it has no numbers."""
    return style.as_text or _are_words(coded, _glance(coded), style)


def _are_words(text: pl.Series, glance: list[str], style: Style) -> bool:
    return len(text) > _FEW_CELLS and all(parse_cell(c, style).kind == "text" for c in set(glance))


def as_texts(text: pl.Series, *, are_levels: bool = False) -> Cells:
    """Of text, which may come as codes, or of whole numbers."""
    if text.null_count() == len(text):
        return Cells(len(text))
    if len(text) <= _FEW_CELLS:
        return Cells.of_texts(text.cast(pl.String).to_list())
    if text.dtype == pl.String:
        text = text.cast(pl.Categorical(pl.Categories.random()))
    distinct = text.unique(maintain_order=True).drop_nulls()
    codes, known = text.to_physical(), distinct.to_physical()
    texts, order = distinct.cast(pl.String), np.arange(len(distinct))
    if are_levels and len(order) > 4 * _KEPT_IN_PLACE:
        # Later work on many levels is far quicker in their order, in which they lie in memory too.
        middle = slice(_KEPT_IN_PLACE, -_KEPT_IN_PLACE)
        order[middle] = order[middle][texts[middle].arg_sort().to_numpy()]
    return Cells(
        len(text), None, texts.gather(order).to_list(), _places(codes, known.gather(order))
    )


def _places(codes: pl.Series, known: pl.Series) -> Ints:
    """Of each code among those that are known."""
    least, most = cast(int, known.min()), cast(int, known.max())
    if not 0 <= least <= most <= 4 * len(codes) + 10**6:
        found = codes.replace_strict(known, pl.Series(np.arange(len(known))))
        return found.fill_null(NO_TEXT).to_numpy().astype(np.intp, copy=False)
    places = np.full(most + 2, NO_TEXT)
    codes = codes.cast(pl.Int64).fill_null(-1) if codes.null_count() else codes
    places[known.to_numpy()] = np.arange(len(known))
    by_row: Ints = places.take(codes.to_numpy())
    return by_row


def shown_decimals(reading: Reading | None) -> ParsedCell:
    """What plain numbers are like, some of which read only this way."""
    return BARE._replace(tags=(*BARE.tags, f"number:{reading}")) if reading else BARE


def _glance(text: pl.Series) -> list[str]:
    """Some cells from all along the column, since a sorted one begins with its least."""
    text = text.drop_nulls() if text.null_count() else text
    spread = text if len(text) <= _GLANCE else text.gather_every(len(text) // _GLANCE)
    return list(filter(None, spread.to_list()))


def _mixed(text: pl.Series, numbers: Floats, parsed: Mask) -> Cells:
    """The numbers of the rows that were parsed, and the other rows' text."""
    cells = Cells(len(text))
    if np.count_nonzero(parsed) + text.null_count() < len(text):
        numbers = np.where(parsed, numbers, np.nan)
        cells = as_texts(pl.select(pl.when(pl.Series(~parsed)).then(text)).to_series())
    return replace(cells, numbers=numbers, respelt=True)


def _plain_numbers(text: pl.Series, glance: list[str], style: Style) -> Cells:
    """Digits, perhaps with a sign, a decimal mark and an exponent. A cast reads those."""
    has_commas = any("," in cell for cell in glance) and not any("." in cell for cell in glance)
    reading = style.reading("number") or ("other" if has_commas else "usual")
    decimal, group = MARKS[reading]
    plain = text if decimal == "." else text.str.replace(decimal, ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False).to_numpy()
    parsed = np.isfinite(numbers)
    if decimal != ".":
        parsed &= ~_has(text, group)
    sure = shows_decimal(glance, reading)
    if not sure and (marked := parsed & _has(text, decimal)).any():
        either_way = _matches(text, f"^[+-]?{DIGITS[_OPPOSITE[reading]]}$")
        sure = bool((marked & ~either_way).any())
        if not sure:
            return _like(str(text[int(marked.argmax())]), text, numbers, parsed, reading, style)
    if not sure:
        parsed &= ~_matches(text, ZERO_PADDED)
    shown = reading if sure else None
    return replace(_mixed(text, numbers, parsed), like=shown_decimals(shown), reading=shown)


def _by_layouts(text: pl.Series, dressed: list[str], plain: int, style: Style) -> Cells | None:
    """Takes one sample after another, and with each the cells that are written like it."""
    is_long, few = len(text) > _FEW_CELLS, max(len(text) // 400, _GLANCE)
    # A few distinct cells are quicker to parse once each.
    if not is_long or cast(int, text.approx_n_unique()) <= few:
        return None
    if not (samples := _samples(dressed, style)):
        return None
    first = sample, like = samples[0]
    if plain > len(dressed) and (like.unit or like.kind == "date"):
        return None
    reading = style.reading(like.kind) or like.only_reading or "usual"
    if (numbers := _read_checked(text, sample, like, reading, style)) is None:
        return None
    rest = np.flatnonzero(np.isnan(numbers) & text.is_not_null().to_numpy())
    tried = {sample}
    while len(rest) > _FEW_CELLS and len(tried) < _MOST_LAYOUTS:
        unread = text.gather(rest)
        others = (each for each in _samples(_glance(unread), style) if each[0] not in tried)
        if not (layout := next((each for each in others if _agree(each, first)), None)):
            break
        tried.add(layout[0])
        if (values := _read_checked(unread, *layout, reading, style)) is not None:
            numbers[rest], rest = values, rest[np.isnan(values)]
    if not like.only_reading:
        sample = _telling(text, numbers, first, reading) or sample
    return _like(sample, text, numbers, np.isfinite(numbers), reading, style)


def _like(
    sample: str, text: pl.Series, numbers: Floats, parsed: Mask, reading: Reading, style: Style
) -> Cells:
    like = parse_cell(sample, style)
    if "number:leaning" in like.tags and "." in sample:
        parsed &= _has(text, ".")  # Whether 1.200 is thousands turns on the others, so keep them.
    return replace(
        _mixed(text, numbers, parsed),
        like=like,
        sample=Sample(text.index_of(sample) or 0, sample),
        reading=reading if like.usual != like.other else None,
    )


def _samples(texts: list[str], style: Style) -> list[tuple[str, ParsedCell]]:
    """Those that can stand for others. The commonest unit comes first, and its surest cell."""
    parsed = ((text, parse_cell(text, style)) for text in dict.fromkeys(texts))
    samples = [
        (text, cell)
        for text, cell in parsed
        if (cell.usual or cell.other) and belongs(cell, style) and "padded" not in cell.tags
    ]
    if 2 * len(samples) < len(set(texts)):
        return []
    units = [cell.unit for _, cell in samples]
    return sorted(
        samples,
        key=lambda s: (-units.count(s[1].unit), not s[1].only_reading, s[1].usual == s[1].other),
    )


def _agree(*layouts: tuple[str, ParsedCell]) -> bool:
    """Whether they say the same of their column, the decimal mark aside."""
    facts = {
        (
            cell.kind == "date" and has_two_orders(sample),
            *(tag for tag in cell.tags if tag.startswith("unit:") or tag in _TELLING),
        )
        for sample, cell in layouts
    }
    return len(facts) == 1


def _read_checked(
    text: pl.Series, sample: str, cell: ParsedCell, reading: Reading, style: Style
) -> Floats | None:
    """None unless the sample itself gets the value that the one-cell parser gives it."""
    wanted = cell.usual if reading == "usual" else cell.other
    trial = read_alike(pl.Series([sample]), sample, cell, reading, style)
    if trial is None or wanted is None or trial.item() != wanted:
        return None
    values = read_alike(text, sample, cell, reading, style)
    assert values is not None
    numbers: Floats = values.to_numpy(writable=True)
    if cell.kind == "date":
        return np.where((numbers >= FIRST_DAY) & (numbers <= LAST_MOMENT), numbers, np.nan)
    return numbers


def _telling(
    text: pl.Series, numbers: Floats, layout: tuple[str, ParsedCell], reading: Reading
) -> str | None:
    """A parsed cell that reads only this way, if there is one; else one that reads both ways."""
    sample, like = layout
    finds: Iterable[Mask] = ()
    if like.kind == "number" and "duration" not in like.tags:
        patterns = (shows_marks(*MARKS[reading]), "[0-9][.,][0-9]")
        finds = (_matches(text, each) for each in patterns[: 1 + (like.usual == like.other)])
    elif like.kind == "date" and has_two_orders(sample):
        dates = pl.Series(np.nan_to_num(numbers) // 1).cast(pl.Int32).cast(pl.Date).dt
        finds = ((dates.day() > 12).to_numpy(), (dates.day() != dates.month()).to_numpy())
    rows = (np.flatnonzero(found & np.isfinite(numbers)) for found in finds)
    return next((str(text[int(each[0])]) for each in rows if len(each)), None)


def _has(text: pl.Series, mark: str) -> Mask:
    return text.str.contains(mark, literal=True).fill_null(False).to_numpy()


def _matches(text: pl.Series, pattern: str) -> Mask:
    return text.str.contains(pattern).fill_null(False).to_numpy()
