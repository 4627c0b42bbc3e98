"""Settles which way a column's numbers and dates read: 1,200, and 01/02/2024."""

from collections.abc import Callable, Mapping
from functools import cache, partial

from ..parsing.scalar import parse_cell
from ..parsing.style import Readable, Reading, Style
from ..parsing.units import is_currency, unit_key
from .column_stats import ColumnStats
from .scan import Scanner
from .strays import Stray

_REMEDY = {"number": "set decimal to '.' or ','", "date": "set day_first to true or false"}
_MEANING = {
    ("number", "usual"): "a decimal point",
    ("number", "other"): "a decimal comma",
    ("date", "usual"): "the month first, as when day_first is false",
    ("date", "other"): "the day first, as when day_first is true",
}


def settle(scanner: Scanner, kinds: Mapping[str, Readable]) -> None:
    """An option decides; else the model's memory, the column itself, or the rest of the table."""
    column_stats, styles = scanner.column_stats, scanner.styles
    shown = cache(partial(_shown_by_table, scanner))
    misread = {}
    for key, kind in kinds.items():
        stats, style = column_stats[key], styles[key]
        if not (reading := style.reading(kind)):
            reading = evidence(stats, kind) or _by_context(scanner, key, kind, shown)
            styles[key] = style.with_reading(kind, reading) if reading else style
        if reading and stats.readings - {reading}:
            misread[key] = styles[key]
    scanner.scan(misread)


def writes_commas(scanner: Scanner, kinds: Mapping[str, Readable]) -> bool:
    """Whether numbers added to this table should have decimal commas."""
    if scanner.table.delimiter == ",":
        return False
    numbers = [key for key, kind in kinds.items() if kind == "number"]
    shown = [evidence(scanner.column_stats[key], "number") for key in numbers]
    settled = (scanner.styles[key].reading("number") for key in numbers)
    return next(filter(None, [*shown, *settled]), None) == "other"


def evidence(stats: ColumnStats, kind: Readable) -> Reading | None:
    usual, other = stats.counts.get(f"{kind}:usual", 0), stats.counts.get(f"{kind}:other", 0)
    return "other" if other > usual else "usual" if usual else None


def _doubts(stats: ColumnStats, kind: Readable) -> list[str]:
    return [tag for tag in (f"{kind}:either", f"{kind}:leaning") if stats.count(tag)]


def _by_context(
    scanner: Scanner, key: str, kind: Readable, shown_by: Callable[[Readable, bool], set[Reading]]
) -> Reading | None:
    stats = scanner.column_stats[key]
    shown = shown_by(kind, False)
    if not shown and _doubts(stats, kind):
        shown = shown_by(kind, True)
    if shown:
        return next(iter(shown)) if len(shown) == 1 else None
    if _doubts(stats, kind) != ["number:leaning"]:
        return None
    return (
        None if _may_lean_wrongly(stats, scanner.styles[key], scanner.table.delimiter) else "usual"
    )


def _may_lean_wrongly(stats: ColumnStats, style: Style, delimiter: str) -> bool:
    """Semicolons go with decimal commas. Nor is 1.100 after 850 a decimal, or 10.000 km."""
    text = stats.first("number:leaning").text
    cell = parse_cell(text, style)
    if style.edition == 1 or is_currency(cell.unit or ""):
        return False
    is_dwarfed = 10 * abs(cell.usual or 0) < stats.high < 1_000
    is_round = bool(cell.unit) and (".000" in text or unit_key(cell.unit or "") == "km")
    return delimiter == ";" or ("." in text and (is_dwarfed or is_round))


def _shown_by_table(scanner: Scanner, kind: Readable, by_unused_columns: bool) -> set[Reading]:
    if by_unused_columns:
        scanner = scanner.aside(scanner.table.chunks)
    return {
        reading
        for key, stats in scanner.column_stats.items()
        if (reading := evidence(stats, kind))
        and 2 * stats.count(kind) > stats.filled
        and not scanner.styles[key].as_text
    }


def contrary_cells(scanner: Scanner, key: str, kind: Readable, *, lenient: bool) -> list[Stray]:
    """Those that read only the other way. A column that nothing has settled is refused."""
    stats, reading = scanner.column_stats[key], scanner.styles[key].reading(kind)
    if stats.is_plain and reading != "other":
        return []
    doubtful = _doubts(stats, kind)
    if reading is None and doubtful:
        remedy = _REMEDY[kind] + ", or give date_format" * (kind == "date")
        complaint = f"which reads two ways, and nothing settles it. Please {remedy}."
        raise scanner.refuse(key, stats.first(doubtful[0]), complaint, f"ambiguous_{kind}")
    contrary = f"{kind}:{'other' if reading == 'usual' else 'usual'}"
    if reading is None or not stats.count(contrary) or (lenient and not doubtful):
        return []
    remedy = "Write its cells all one way"
    if not stats.count(f"{kind}:{reading}"):
        remedy += f", {_REMEDY[kind]}"
    complaint = f"but the column is read with {_MEANING[kind, reading]}"
    return [Stray(contrary, complaint, remedy, code=f"ambiguous_{kind}")]
