"""Cells that do not belong among their column's numbers or dates: refused, or taken for gaps."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...core.errors import Notice, counted, quote
from ..options import ReadOptions
from ..parsing.durations import measures_time
from ..parsing.spellings import MAGNITUDES
from ..parsing.style import Readable, Style
from ..parsing.units import is_currency, is_known, unit_key
from ..table import SkipsLines
from .column_stats import ColumnStats
from .scan import Scanner

SKIP = "set stray to skip"
_KINDS = ("text", "number", "date")
_ARTICLE = {"number": "a number", "date": "a date"}


class Stray(NamedTuple):
    """The cells that have one tag, and what is wrong with them."""

    tag: str
    complaint: str
    remedy: str
    """A clause, which others may join."""
    makes_text: bool = True
    """Whether many such cells make a column a category. Else even those are refused."""
    code: str = "stray_cell"


def became_gaps(count: int) -> str:
    return f"In all, {counted(count, 'such cell')} became {'gaps' if count > 1 else 'a gap'}."


class Handling(NamedTuple):
    """What becomes of stray cells."""

    skips: bool
    ways_out: Sequence[str] = (SKIP,)
    """Clauses for a refusal, after the stray's own remedy."""
    takes_gaps: bool = True
    """Whether a gap in the cell's place would be accepted."""
    outcome: Callable[[int], str] = became_gaps
    """The last sentence of a warning, from their count."""


def strays_of(stats: ColumnStats, style: Style, kind: Readable, *, trained: bool) -> list[Stray]:
    """A `trained` model knows its unit, so a later cell may leave that off."""
    if kind == "number" and stats.is_plain and not style.unit:
        return []
    remedy = "Correct it" if kind == "number" else "Write it as 2024-01-31, give date_format"
    found = [
        Stray(tag, f"which is not {_ARTICLE[kind]}", remedy)
        for tag in ("text", "date" if kind == "number" else "number")
    ]
    found.append(
        Stray(
            "infinity",
            "which is not finite" if kind == "number" else "not in the years 1 to 9999",
            "Correct it",
            makes_text=False,
        )
    )
    if kind == "number":
        found += _other_units(stats, style, trained=trained)
    return [stray for stray in found if stats.count(stray.tag)]


def _other_units(stats: ColumnStats, style: Style, *, trained: bool) -> Iterator[Stray]:
    own = unit_key(style.unit or "")
    for key in stats.by_prefix("unit:").keys() - {own}:
        tag = f"unit:{key}"
        if not own and not is_currency(key):
            complaint = (
                f"with {'%' if key == '%' else 'a unit'}, where the column's numbers have none"
            )
            if not is_known(key) or (len(key) == 1 and key.isalpha()):
                complaint = "which is not a number"
            yield Stray(tag, complaint, "Correct it", makes_text=key != "%")
        elif own:
            money = is_currency(key) and is_currency(own)
            complaint = (
                f"in another {'currency' if money else 'unit'} than the column's "
                f"{quote(style.unit)}"
            )
            yield Stray(tag, complaint, "Convert it", makes_text=not money)
    # Beside these, a bare number may well be in another unit.
    if own in MAGNITUDES:
        yield Stray(
            "magnitude", f"where the column's numbers are in {quote(style.unit)}", "Convert it"
        )
    is_magnitude = own in (*MAGNITUDES, "cr") and style.unit not in ("m", "mm")
    if not trained and (own == "%" or is_magnitude or (style.notation and measures_time(style))):
        complaint = f"with no unit, where the column's other numbers are in {quote(style.unit)}"
        yield Stray("bare", complaint, "Write them one way", makes_text=own != "%")


def settle_strays(
    scanner: Scanner, key: str, strays: Sequence[Stray], handling: Handling
) -> list[Notice]:
    """Refuse the first of them; or rule them out in the column's style, with a warning."""
    if not strays:
        return []
    stats, style = scanner.column_stats[key], scanner.styles[key]
    first = min(strays, key=lambda stray: stats.first(stray.tag))
    example = stats.first(first.tag)
    if not handling.skips:
        listable = ["list it in na_values"] * (handling.takes_gaps and first.tag in _KINDS)
        *remedies, last = first.remedy, *listable, *handling.ways_out
        advice = f"{', '.join(remedies)}, or {last}" if remedies else last
        raise scanner.refuse(key, example, f"{first.complaint}. {advice}.", first.code)
    tags = {stray.tag for stray in strays}
    scanner.styles[key] = style._replace(strays=style.strays | tags)
    count, name = stats.count(*tags), scanner.table.header.names[key]
    message = f"{scanner.describe(key, example)} {first.complaint}. {handling.outcome(count)}"
    return [Notice("stray_cell", message, name, total=count)]


def skipped_lines(scanner: Scanner, options: ReadOptions) -> list[Notice]:
    """A warning that counts the lines of a text file which `stray: skip` has left out."""
    chunks = [c for c in scanner.table.chunks if isinstance(c, SkipsLines)] if options.skips else []
    count, first = scanner.runner.reduce(_skipped, chunks, _add, 1) if chunks else (0, "")
    message = f"{first} is not a row like the others. Left out {counted(count, 'such line')}."
    return [Notice("rows_dropped", message, total=count)] if count else []


def _skipped(chunk: SkipsLines) -> tuple[int, str]:
    return chunk.skipped_lines()


def _add(one: tuple[int, str], other: tuple[int, str]) -> tuple[int, str]:
    return one[0] + other[0], one[1] or other[1]
