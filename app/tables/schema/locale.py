"""Settles which way a column's numbers and dates read: 1,200, and 01/02/2024."""

from collections.abc import Iterable, Mapping

from ..options import ReadOptions
from ..parsing.scalar import parse_cell
from ..parsing.style import Readable, Reading, Style
from ..parsing.units import is_currency
from .scan import ColumnStats, Scanner
from .strays import Stray

_REMEDY = {
    "number": "set decimal to '.' or ','",
    "date": "set day_first to true or false, or give date_format",
}
_MEANING = {
    ("number", "usual"): "a decimal point",
    ("number", "other"): "a decimal comma",
    ("date", "usual"): "the month first, as when day_first is false",
    ("date", "other"): "the day first, as when day_first is true",
}


def settle(
    scanner: Scanner, kinds: Mapping[str, Readable], options: ReadOptions
) -> dict[str, Stray]:
    """An option decides; else the model's memory, the column itself, or the rest of the table.

    Gives the cells of each column that then read the wrong way.
    """
    column_stats, styles = scanner.column_stats, scanner.styles
    own = {key: evidence(column_stats[key], kind) for key, kind in kinds.items()}
    shown: dict[str, set[Reading | None]] = {}
    for kind in set(kinds.values()):
        used = (stats for key, stats in column_stats.items() if not styles[key].as_text)
        shown[kind] = _shown_by(used, kind)
        unsettled = (key for key in kinds if kinds[key] == kind and not styles[key].reading(kind))
        if not shown[kind] and any(_doubts(column_stats[key], kind) for key in unsettled):
            shown[kind] = _shown_by(scanner.aside(scanner.table.chunks).column_stats.values(), kind)
    misread, lenient = {}, set()
    for key, kind in kinds.items():
        stats, style = column_stats[key], styles[key]
        if style.reading(kind) and kind == "number" and not options.decimal:
            lenient.add(key)  # A later caller need not know how training wrote its decimals.
        reading = style.reading(kind) or own[key] or _by_context(scanner, key, kind, shown[kind])
        if reading:
            styles[key] = style.with_reading(kind, reading)
            if stats.readings - {reading}:
                misread[key] = styles[key]
    scanner.scan(misread)
    found = {
        key: _contrary(scanner, key, kind, lenient=key in lenient) for key, kind in kinds.items()
    }
    return {key: stray for key, stray in found.items() if stray}


def writes_commas(scanner: Scanner, kinds: Mapping[str, Readable]) -> bool:
    """Whether numbers added to this table should have decimal commas."""
    numbers = [key for key, kind in kinds.items() if kind == "number"]
    shown = [evidence(scanner.column_stats[key], "number") for key in numbers]
    settled = (scanner.styles[key].reading("number") for key in numbers)
    return (
        next(filter(None, [*shown, *settled]), None) == "other" and scanner.table.delimiter != ","
    )


def evidence(stats: ColumnStats, kind: Readable) -> Reading | None:
    usual, other = stats.count(f"{kind}:usual"), stats.count(f"{kind}:other")
    return "other" if other > usual else "usual" if usual else None


def _doubts(stats: ColumnStats, kind: Readable) -> list[str]:
    return [tag for tag in (f"{kind}:either", f"{kind}:leaning") if stats.count(tag)]


def _by_context(
    scanner: Scanner, key: str, kind: Readable, shown: set[Reading | None]
) -> Reading | None:
    if shown:
        return next(iter(shown)) if len(shown) == 1 else None
    stats = scanner.column_stats[key]
    if _doubts(stats, kind) != ["number:leaning"]:
        return None
    return (
        None if _may_lean_wrongly(stats, scanner.styles[key], scanner.table.delimiter) else "usual"
    )


def _may_lean_wrongly(stats: ColumnStats, style: Style, delimiter: str) -> bool:
    """Semicolons go with decimal commas. And 1.100 after 850 and 950 is no decimal."""
    text = stats.first("number:leaning").text
    cell = parse_cell(text, style)
    if style.edition == 1 or is_currency(cell.unit or ""):
        return False
    is_dwarfed = 10 * abs(cell.usual or 0) < stats.high < 1_000
    return delimiter == ";" or ("." in text and is_dwarfed)


def _shown_by(columns: Iterable[ColumnStats], kind: Readable) -> set[Reading | None]:
    found = (evidence(stats, kind) for stats in columns if 2 * stats.count(kind) > stats.filled)
    return set(found) - {None}


def _contrary(scanner: Scanner, key: str, kind: Readable, *, lenient: bool) -> Stray | None:
    stats, reading = scanner.column_stats[key], scanner.styles[key].reading(kind)
    doubtful = _doubts(stats, kind)
    if reading is None and doubtful:
        complaint = f"which reads two ways, and nothing settles it. Please {_REMEDY[kind]}."
        raise scanner.refuse(key, stats.first(doubtful[0]), complaint, f"ambiguous_{kind}")
    contrary = f"{kind}:{'other' if reading == 'usual' else 'usual'}"
    if reading is None or not stats.count(contrary) or (lenient and not doubtful):
        return None
    remedy = "Write its cells all one way"
    if not stats.count(f"{kind}:{reading}"):
        remedy += f", {_REMEDY[kind].partition(', or')[0]}"
    complaint = f"but the column is read with {_MEANING[kind, reading]}"
    return Stray(contrary, complaint, remedy, code=f"ambiguous_{kind}")
