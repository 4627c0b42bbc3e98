"""Excel workbooks, which are read whole: chooses the sheet, and finds the table in it."""

import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import chain, pairwise
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ...core.errors import (
    InvalidInputError,
    Notice,
    bad_option,
    counted,
    listing,
    quote,
)
from ...core.text import fold_text
from ..options import ReadOptions
from ..parsing.cells import Cells
from ..parsing.style import Style
from ..table import Header, KnowsStyles, Table, Values, cell_at, unreadable
from . import margins
from .margins import Wanted
from .sheet_xml import Package, Place
from .sheets import Sheet, as_texts

_DAY_ZERO = datetime(1899, 12, 31)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ParseError, CalamineError, RuntimeError)


@dataclass(frozen=True)
class _SheetChunk(KnowsStyles):
    header: Header
    columns: Mapping[str, Sequence[Any]]
    padded: dict[str, dict[int, str]]
    """By column and row, the cells that the sheet shows with leading zeros."""
    kept: list[int]
    """The sheet's rows that are data."""
    lines: Sequence[int]
    label: str | None

    def read(self, keys: Sequence[str]) -> list[Values]:
        return [self._column(key, self.padded.get(key)) for key in keys]

    def read_styled(self, styles: Mapping[str, Style]) -> list[Values | Cells]:
        padded = {key: self.padded.get(key) for key in styles if styles[key].edition > 1}
        return [self._column(key, padded.get(key)) for key in styles]

    def _column(self, key: str, padded: Mapping[int, str] | None) -> Sequence[Any]:
        column = self.columns[key]
        return [padded.get(row, cell) for row, cell in enumerate(column)] if padded else column

    def locate(self, row: int, key: str) -> str:
        place = f"in row {self.lines[self.kept[row]] + 1}"
        return cell_at(self.header.names[key], place, self.label)


def open_workbook(
    path: Path, options: ReadOptions, wanted: Wanted, most_bytes: int, label: str | None
) -> Table:
    try:
        with zipfile.ZipFile(path) as archive, path.open("rb") as file:
            package, workbook = Package(archive, most_bytes), CalamineWorkbook.from_filelike(file)
            names = _candidates(workbook, options.sheet)
            sheet, notices = _choose((Sheet.load(workbook, package, n) for n in names), wanted.keys)
            return _table(sheet, wanted, options, label, workbook.sheet_names, notices)
    except InvalidInputError:
        raise
    except (*_DAMAGE, ValueError, LookupError):
        raise unreadable("The file is a zip archive, but no readable xlsx workbook.") from None


def _candidates(workbook: CalamineWorkbook, sheet: str | None) -> Iterator[str]:
    names = workbook.sheet_names
    if sheet is None:
        for each in workbook.sheets_metadata:
            if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible:
                yield each.name
        return
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {fold_text(name): name for name in names}
    if fold_text(sheet) not in known:
        raise bad_option(f"There is no sheet {quote(sheet)}. The workbook has {listing(names)}.")
    yield known[fold_text(sheet)]


def _choose(sheets: Iterator[Sheet], wanted: set[str]) -> tuple[Sheet, list[Notice]]:
    """The first that has the most wanted columns, unless another with as many is far longer."""
    best: Sheet | None = None
    merit, length, rivals = (0, False), 0, dict[str, int]()
    for sheet in filter(lambda each: each.head, sheets):
        header = margins.find_header(sheet.head, wanted)
        own = header.names, sum(map(bool, sheet.head[header.row])) > 1
        rows = len(sheet.lines) - header.row - 1
        if best is None or own > merit or (own == merit and not own[0] and rows > 2 * length):
            best, merit, length, rivals = sheet, own, rows, {}
        elif own == merit and header.names and rows:
            rivals[sheet.name] = rows
    if best is None:
        raise unreadable("The sheet is empty. It needs a row of column names, and rows below it.")
    if rivals and rivals[longest := max(rivals, key=rivals.__getitem__)] > 2 * length:
        raise unreadable(
            f"The sheet {quote(best.name)} has the wanted columns in {counted(length, 'row')}, but "
            f"so has {quote(longest)}, in {rivals[longest]:,}. Name one in the option sheet."
        )
    message = (
        f"Read only the sheet {quote(best.name)}, but the wanted columns are also in "
        f"{listing(list(rivals))}. To choose, name one in the option sheet."
    )
    return best, [Notice("sheet_skipped", message)] if rivals else []


def _table(
    sheet: Sheet,
    wanted: Wanted,
    options: ReadOptions,
    label: str | None,
    sheets: Sequence[str],
    notices: list[Notice],
) -> Table:
    top, lines = margins.find_header(sheet.head, wanted.keys).row, sheet.lines
    header = Header.of(sheet.head[top], f"The header in row {lines[top] + 1}")
    below = enumerate(sheet.rows[top + 1 :], top + 1)
    kept = [n for n, row in below if type(row[-1]) is float or not _is_blank(row)]
    kept = _without_margins(sheet, kept, wanted, label, notices)
    sheet.fill_merges(top + 1)
    keys, rows = list(header.names), list(map(sheet.rows.__getitem__, kept))
    padded: dict[str, dict[int, str]] = {}
    if sheet.xml:
        formats, unsaved = sheet.xml.padded(), sheet.xml.unsaved_formulas()
        places = {row: index for index, row in enumerate(kept)} if formats or unsaved else {}
        for place, zeros in formats.items():
            row, column = sheet.find(place) or (top, 0)
            if row in places and (text := _padded(sheet.rows[row][column], zeros)):
                padded.setdefault(keys[column], {})[places[row]] = text
        notices += _unsaved_formulas(sheet, unsaved, header, places, options, label)
    cells = list(chain.from_iterable(rows))
    columns = {key: _with_long_times(cells[n :: len(keys)]) for n, key in enumerate(keys)}
    chunk = _SheetChunk(header, columns, padded, kept, lines, label)
    return Table(
        header,
        [chunk],
        header_line=lines[top] + 1,
        sheets=sheets,
        sheet=sheet.name,
        notices=notices,
        last_rows=list(map(as_texts, rows[-3:])),
    )


def _is_blank(row: Sequence[Any]) -> bool:
    return all(cell is None or (type(cell) is str and not cell.strip()) for cell in row)


def _without_margins(
    sheet: Sheet, kept: list[int], wanted: Wanted, label: str | None, notices: list[Notice]
) -> list[int]:
    def place(row: int) -> str:
        return f"row {sheet.lines[row] + 1}" + (f" of {quote(label)}" if label else "")

    first = [as_texts(sheet.rows[n]) for n in kept[: margins.ROWS_COMPARED]]
    if units := margins.count_units_rows(first, needs_target=wanted.has_target):
        notices += margins.left_out(place(kept[0]), first[:units], margins.UNITS)
    kept, last = kept[units:], list[margins.Row]()
    for above, row in pairwise(kept[-margins.HEAD_ROWS :]):
        is_apart = sheet.lines[row] - sheet.lines[above] > 1
        last += [[]] * is_apart + [as_texts(sheet.rows[row])]
    count = margins.count_notes(last, first[units:], len(sheet.columns))
    if notes := list(filter(None, last[len(last) - count :])):
        notices += margins.left_out(place(kept[-len(notes)]), notes, margins.NOTES)
    return kept[: len(kept) - len(notes)]


def _with_long_times(column: list[Any]) -> list[Any]:
    """Formatted as h:mm, 26 hours comes as a moment of the spreadsheet's first days."""
    if not any(type(cell) is time or _is_early(cell) for cell in column[: margins.HEAD_ROWS]):
        return column
    if time not in set(map(type, column)):
        return column
    return [
        datetime.fromisoformat(cell.isoformat()) - _DAY_ZERO if _is_early(cell) else cell
        for cell in column
    ]


def _is_early(cell: object) -> bool:
    return isinstance(cell, date) and (cell.year, cell.month) < (1900, 3)


def _padded(value: object, zeros: str) -> str | None:
    if not isinstance(value, int | float) or value < 0 or value % 1:
        return None
    digits = list(f"{value:0{zeros.count('0')}.0f}")
    shown = [digits.pop() if mark == "0" else mark for mark in reversed(zeros)]
    return "".join([*digits, *reversed(shown)])


def _unsaved_formulas(
    sheet: Sheet,
    unsaved: list[Place],
    header: Header,
    kept: Collection[int],
    options: ReadOptions,
    label: str | None,
) -> list[Notice]:
    """Empties them. Unless they are strays to skip, their column cannot be used."""
    by_column: dict[int, list[int]] = {}
    for row, column in filter(None, map(sheet.find, unsaved)):
        if row in kept:
            sheet.rows[row][column] = None
            by_column.setdefault(column, []).append(row)
    notices, keys = [], list(header.names)
    for column, rows in by_column.items():
        name, are_few = header.names[keys[column]], 2 * len(rows) < len(kept)
        cell = cell_at(name, f"in row {sheet.lines[rows[0]] + 1}", label)
        if options.skips and are_few:
            message = f"{cell} is a formula with no saved value. Each of {len(rows):,} is a gap."
            notices.append(Notice("stray_cell", message, name, total=len(rows)))
        else:
            header.faults[keys[column]] = (
                f"{cell} is a formula, and the file has no saved values for its formulas. Open it "
                f"in a spreadsheet and save it{', or set stray to skip' * are_few}."
            )
    return notices
