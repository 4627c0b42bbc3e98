"""One sheet of a workbook as rows of cells, the way that a person sees them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from python_calamine import CalamineWorkbook, CellError

from ..parsing.cells import cell_text
from .margins import HEAD_ROWS, Row
from .sheet_xml import Package, Place, SheetXml


@dataclass
class Sheet:
    name: str
    cells: Any
    """As calamine holds them."""
    xml: SheetXml | None
    lines: Sequence[int]
    columns: Sequence[int]
    """Where each of its rows and columns is in the file, from 0."""

    @staticmethod
    def load(workbook: CalamineWorkbook, package: Package, name: str) -> Sheet:
        xml = package.sheet(name)
        if compacted := xml and xml.compacted():
            workbook = CalamineWorkbook.from_filelike(compacted.file)
        cells = workbook.get_sheet_by_name(name, load_merged_cells=False)
        top, left = cells.start or (0, 0)
        bottom, right = top + cells.height, left + cells.width
        lines, columns = (
            (compacted.rows, compacted.columns) if compacted else (range(bottom), range(right))
        )
        return Sheet(name, cells, xml, lines[top:bottom], columns[left:right])

    @cached_property
    def head(self) -> list[Row]:
        return list(map(as_texts, self._rows(HEAD_ROWS)))

    @cached_property
    def rows(self) -> list[list[Any]]:
        return self._rows(None)

    def _rows(self, count: int | None) -> list[list[Any]]:
        rows: list[list[Any]] = self.cells.to_python(
            nrows=count, preserve_errors=True, empty_as_none=True
        )
        if self.xml is None or self.xml.may_have_errors:
            rows = [[c.value if type(c) is CellError else c for c in row] for row in rows]
        return rows

    def find(self, place: Place) -> Place | None:
        """Where a cell of the file is in `rows`."""
        row, column = bisect_left(self.lines, place[0]), bisect_left(self.columns, place[1])
        found = (*self.lines[row : row + 1], *self.columns[column : column + 1])
        return (row, column) if found == place else None

    def fill_merges(self, first_row: int) -> None:
        """A merged cell's value stands for all that it covers, unless it is a line by itself."""
        left_to_fill = len(self.lines) * len(self.columns)  # Merges that overlap are damage.
        for start, (bottom, right) in self.xml.merges() if self.xml else ():
            if not (place := self.find(start)) or place[0] < first_row or left_to_fill < 0:
                continue
            row, column = place
            value, stop = self.rows[row][column], bisect_right(self.columns, right)
            if len(self.rows[row]) - self.rows[row].count(None) < 2:
                continue
            # A label that spans columns, as Total does, is not a value of the others.
            stop = column + 1 if isinstance(value, str) else stop
            for covered in self.rows[row : bisect_right(self.lines, bottom)]:
                covered[column:stop] = [value] * (stop - column)
                left_to_fill -= stop - column


def as_texts(row: Sequence[Any]) -> list[str]:
    return [cell_text(cell) or "" for cell in row]
