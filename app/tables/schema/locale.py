"""Settles which way a column's numbers and dates read: 1,200, and 01/02/2024."""

from collections.abc import Mapping
from contextlib import suppress

from ...core.errors import InvalidInputError
from ..options import ReadOptions, Spelling
from ..parsing.scalar import Readable, Reading
from .scan import ColumnStats, Scanner

_DECIMALS: dict[str | None, Reading] = {".": "usual", ",": "other"}
_ORDERS: dict[bool | None, Reading] = {False: "usual", True: "other"}
_REMEDY = {"number": "set decimal to '.' or ','", "date": "set day_first to true or false"}
_MEANING = {
    ("number", "usual"): "a decimal point",
    ("number", "other"): "a decimal comma",
    ("date", "usual"): "the month first",
    ("date", "other"): "the day first",
}


def settle(
    scanner: Scanner, kinds: Mapping[str, Readable], options: ReadOptions, known: Spelling
) -> dict[str, Reading]:
    """An option decides; else the model's memory, the column itself, or the rest of the table."""
    column_stats = scanner.column_stats
    given: dict[Readable, Reading | None] = {
        "number": _DECIMALS.get(options.decimal),
        "date": _ORDERS.get(options.day_first),
    }
    own = {key: evidence(column_stats[key], kind) for key, kind in kinds.items()}
    shown = {kind: {own[k] for k in kinds if kinds[k] == kind} - {None} for kind in given}
    remembered = _remembered(known)
    for kind in given:
        open_keys = (key for key in kinds if kinds[key] == kind and key not in remembered)
        if not (given[kind] or shown[kind]) and any(
            _doubts(column_stats[k], kind) for k in open_keys
        ):
            shown[kind] = _shown_by_unused_columns(scanner, kind)
    readings: dict[str, Reading] = {}
    for key, kind in kinds.items():
        reading = given[kind] or remembered.get(key) or own[key]
        if reading is None and len(shown[kind]) == 1:
            (reading,) = shown[kind]
        if reading is None and column_stats[key].counts[f"{kind}:leaning"] and not shown[kind]:
            reading = None if column_stats[key].counts[f"{kind}:either"] else "usual"
        if reading:
            readings[key] = reading

    misread = [
        key
        for key, reading in readings.items()
        if any(_DECIMALS[mark] != reading for mark in column_stats[key].marks)
    ]
    if misread:
        scanner.scan(misread, misread, work=1)
    for key, kind in kinds.items():
        # A later caller need not know how the training table wrote its decimals.
        lenient = kind == "number" and key in remembered and not given[kind]
        if error := _objection(scanner, key, kind, readings.get(key), lenient=lenient):
            raise error
    return readings


def spelling_of(kinds: Mapping[str, Readable], readings: Mapping[str, Reading]) -> Spelling:
    spelling = Spelling()
    for key, reading in readings.items():
        if kinds[key] == "number":
            spelling.decimal[key] = "." if reading == "usual" else ","
        else:
            spelling.day_first[key] = reading == "other"
    return spelling


def writes_commas(
    scanner: Scanner, kinds: Mapping[str, Readable], readings: Mapping[str, Reading]
) -> bool:
    """Whether numbers added to this table should have decimal commas."""
    numbers = [key for key, kind in kinds.items() if kind == "number"]
    shown = [evidence(scanner.column_stats[key], "number") for key in numbers]
    reading = next(filter(None, [*shown, *map(readings.get, numbers)]), None)
    return reading == "other" and scanner.table.delimiter != ","


def _remembered(known: Spelling) -> dict[str, Reading]:
    decimals = {key: _DECIMALS[mark] for key, mark in known.decimal.items()}
    return decimals | {key: _ORDERS[first] for key, first in known.day_first.items()}


def evidence(stats: ColumnStats, kind: Readable) -> Reading | None:
    usual, other = stats.counts[f"{kind}:usual"], stats.counts[f"{kind}:other"]
    return "other" if other > usual else "usual" if usual else None


def _doubts(stats: ColumnStats, kind: Readable) -> list[str]:
    return [tag for tag in (f"{kind}:either", f"{kind}:leaning") if stats.counts[tag]]


def _shown_by_unused_columns(scanner: Scanner, kind: Readable) -> set[Reading | None]:
    unused = [key for key in scanner.table.header.keys if key not in scanner.column_stats]
    aside = Scanner(scanner.table, scanner.runner, None)
    if unused:
        with suppress(InvalidInputError):  # They are asked, but not checked.
            aside.scan(unused, (), work=1)
    column_stats = (
        each for each in aside.column_stats.values() if 2 * each.counts[kind] > each.filled
    )
    return {evidence(stats, kind) for stats in column_stats} - {None}


def _objection(
    scanner: Scanner, key: str, kind: Readable, reading: Reading | None, *, lenient: bool
) -> InvalidInputError | None:
    stats = scanner.column_stats[key]
    doubtful = _doubts(stats, kind)
    if reading is None:
        if not doubtful:
            return None
        complaint = f"which reads two ways, and nothing settles it. Please {_REMEDY[kind]}."
        return scanner.refuse(key, stats.first(doubtful[0]), complaint, f"ambiguous_{kind}")
    contrary = f"{kind}:{'other' if reading == 'usual' else 'usual'}"
    if not stats.counts[contrary] or (lenient and not doubtful):
        return None
    complaint = (
        f"but the column is read with {_MEANING[kind, reading]}. Write its cells all one way, "
        f"or {_REMEDY[kind]}."
    )
    return scanner.refuse(key, stats.first(contrary), complaint, f"ambiguous_{kind}")
