"""Reads the rows of a CSV file: with polars where they are regular, and else one by one."""

import csv
import math
import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from io import StringIO
from itertools import islice

import polars as pl

from ..parsing.bulk import shown_decimals
from ..parsing.cells import Cells
from ..parsing.scalar import parse_cell
from ..parsing.style import Style
from ..table import Header, KnowsStyles, Values, cell_at, unreadable
from .text_files import ByteRange

csv.field_size_limit(2**24)


_DECIMALS = shown_decimals("usual")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    least_cells: int
    """Up to the last named column: a row may leave off the empty ones after it."""
    decimals: frozenset[str]
    """The columns whose first rows are plain numbers, and show that a point is their decimal."""
    skips: bool
    """Whether a line that is no row is left out, and not refused."""


@dataclass(frozen=True)
class CsvChunk(KnowsStyles):
    source: ByteRange
    header: Header
    dialect: Dialect

    def read_styled(self, styles: Mapping[str, Style]) -> list[Values | Cells]:
        keys = list(styles)
        parsed = {
            key for key in self.dialect.decimals.intersection(keys) if _takes_points(styles[key])
        }
        frame = self._read_fast(parsed) if parsed else None
        columns = {} if frame is None else dict(zip(self.header.names, frame, strict=True))
        if not (columns and all(math.isfinite(columns[key].sum()) for key in parsed)):
            return list(self.read(keys))
        return [_as_decimals(columns[key]) if key in parsed else columns[key] for key in keys]

    def read(self, keys: Sequence[str]) -> list[Values]:
        frame = self._read_fast(parsed=())
        if frame is None:
            frame = self._read_carefully()
        columns = dict(zip(self.header.names, frame.get_columns(), strict=True))
        return [columns[key] for key in keys]

    def _read_fast(self, parsed: Collection[str]) -> pl.DataFrame | None:
        """None if the text is irregular, which polars would refuse or silently pad."""
        data, width = self.source.read(), len(self.header.names)
        if b'"' in data and (width == 1 or f'{self.dialect.delimiter} "'.encode() in data):
            return None
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=self.dialect.delimiter,
                schema={
                    str(index): pl.Float64 if key in parsed else pl.String
                    for index, key in enumerate(self.header.names)
                },
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            return None
        if b'"' in data and data.count(b"\n") > len(frame) and self._may_hide_rows(frame):
            return None
        ends = frame.to_series(width - 1)
        if not (ends.null_count() or _is_blank(ends).any()):
            return frame
        blanks = reduce(operator.and_, map(_is_blank, frame))
        marks = data.count(self.dialect.delimiter.encode())
        if b'"' in data:
            texts = (column.str for column in frame if column.dtype == pl.String)
            marks -= sum(
                int(t.count_matches(self.dialect.delimiter, literal=True).sum()) for t in texts
            )
        frame = frame.filter(~blanks)
        return frame if marks == len(frame) * (width - 1) else None

    def _may_hide_rows(self, frame: pl.DataFrame) -> bool:
        """Whether some cell of several lines has just the delimiters of as many rows."""
        for text in (column.str for column in frame if column.dtype == pl.String):
            breaks = text.count_matches("\n", literal=True)
            marks = text.count_matches(self.dialect.delimiter, literal=True)
            if ((breaks > 0) & (marks == breaks * (frame.width - 1))).any():
                return True
        return False

    def _hides_rows(self, row: list[str]) -> bool:
        """Whether each line of the record is a row by itself, with numbers where it has them."""
        numeric = [index for index, cell in enumerate(row) if parse_cell(cell).kind == "number"]
        lines = [
            line.split(self.dialect.delimiter)
            for line in self.dialect.delimiter.join(row).split("\n")
        ]
        return bool(numeric) and all(
            len(cells) == len(row) and all(parse_cell(cells[i]).kind == "number" for i in numeric)
            for cells in lines
        )

    def _read_carefully(self) -> pl.DataFrame:
        width = len(self.header.names)
        rows = [
            [cell or None for cell in row[:width]] + [None] * (width - len(row))
            for _, row in self._records()
            if row is not None
        ]
        return pl.DataFrame(rows, {str(index): pl.String for index in range(width)}, orient="row")

    def _records(self) -> Iterator[tuple[int, list[str] | None]]:
        """Each row that is not blank, or None for one left out; and the lines before it."""
        lines, line = StringIO(self.source.text(), newline="").readlines(), 0
        while line < len(lines):
            rest = map(lines.__getitem__, range(line, len(lines)))
            records, start = reader(rest, self.dialect.delimiter, strict=True), line
            try:
                for row in records:
                    if fault := self._fault(row):
                        break
                    # In a lone column, "" is how a gap is written.
                    if any(map(str.strip, row)) or (row == [""] and len(self.header.names) == 1):
                        yield line, row
                    line = start + records.line_num
                else:
                    return
            except csv.Error:
                fault = (
                    "has a quote that is not closed where its cell ends. Close it, and write a "
                    'quote inside a cell as ""'
                )
            if not self.dialect.skips:
                raise unreadable(f"{self.source.line(line)} {fault}; or set stray to skip.")
            yield line, None
            line += 1

    def _fault(self, row: list[str]) -> str | None:
        width = len(self.header.names)
        if len(row) != width and (
            any(map(str.strip, row[width:]))
            or (len(row) < self.dialect.least_cells and any(map(str.strip, row)))
        ):
            return (
                f"has {len(row)} cell{'s' * (len(row) > 1)}, but the header has {width}. Remove "
                "the line if it is a note, or put quotes around cells that hold the delimiter"
            )
        if any("\n" in cell for cell in row) and self._hides_rows(row):
            return (
                "has a stray quote, which joins the rows after it into one cell. Remove it, or "
                'write it as """" if it is a ditto mark'
            )
        return None

    def skipped_lines(self) -> tuple[int, str]:
        is_regular = self._read_fast(parsed=()) is not None
        lines = [] if is_regular else [line for line, row in self._records() if row is None]
        return len(lines), self.source.line(lines[0]) if lines else ""

    def locate(self, row: int, key: str) -> str:
        lines = (line for line, cells in self._records() if cells is not None)
        line = next(islice(lines, row, None), row)
        place = f"on line {self.source.first_line() + line}"
        return cell_at(self.header.names[key], place, self.source.label)


def _takes_points(style: Style) -> bool:
    return not (style.as_text or style.decimal == "," or style.date_format)


def _as_decimals(column: pl.Series) -> Cells:
    return Cells(len(column), column.to_numpy(), like=_DECIMALS, respelt=True, reading="usual")


def _is_blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return column.str.strip_chars().fill_null("") == ""


def reader(lines: Iterator[str], delimiter: str, *, strict: bool) -> csv._csv.Reader:  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict)
