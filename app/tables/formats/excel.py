"""Excel workbooks, which are read whole."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ...core.errors import TooLargeError, bad_option, listing, quote
from ...core.text import fold_text
from ..parsing.cells import cell_text
from ..table import HEAD_ROWS, Header, Table, Values, cell_at, header_row, unreadable


@dataclass(frozen=True)
class _SheetChunk:
    header: Header
    rows: list[list[Any]]
    lines: list[int]
    label: str | None

    def read(self, keys: Sequence[str]) -> list[Values]:
        place = {key: index for index, key in enumerate(self.header.names)}
        columns = ([row[index] for row in self.rows] for index in map(place.__getitem__, keys))
        return [[c.value if type(c) is CellError else c for c in column] for column in columns]

    def locate(self, row: int, key: str) -> str:
        return cell_at(self.header.names[key], f"in row {self.lines[row]}", self.label)


def open_workbook(
    path: Path, sheet: str | None, wanted: set[str], most_bytes: int, label: str | None
) -> Table:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > most_bytes:
                raise TooLargeError(
                    f"Unpacked, the workbook passes the limit of {most_bytes:,} bytes. "
                    "Save it as CSV, which may be far larger."
                )
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        rows, first_line = _find_sheet(workbook, sheet, wanted)
    except (zipfile.BadZipFile, CalamineError, NotImplementedError, UnicodeDecodeError):
        raise unreadable("The file is a zip archive, but no readable xlsx workbook.") from None
    if not rows:
        raise unreadable("The sheet is empty. It needs a row of column names, and rows below it.")
    top, _ = header_row(rows[:HEAD_ROWS], wanted)
    names = [cell_text(cell) or "" for cell in rows[top]]
    header = Header.of(names, f"The header in row {first_line + top}")
    kept = [index for index in range(top + 1, len(rows)) if not all(map(_is_blank, rows[index]))]
    chunk = _SheetChunk(header, [rows[i] for i in kept], [first_line + i for i in kept], label)
    return Table(header, [chunk])


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _find_sheet(
    workbook: CalamineWorkbook, sheet: str | None, wanted: set[str]
) -> tuple[list[list[Any]], int]:
    """The sheet that was asked for, else the first that has the wanted columns, else the first."""
    fallback = None
    for name in _candidates(workbook, sheet):
        found = workbook.get_sheet_by_name(name, load_merged_cells=False)
        rows = found.to_python(preserve_errors=True, empty_as_none=True)
        result = rows, (found.start or (0, 0))[0] + 1
        if header_row(rows[:HEAD_ROWS], wanted)[1][0]:
            return result
        fallback = fallback or (result if rows else None)
    return fallback or ([], 1)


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
