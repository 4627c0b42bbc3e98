"""CSV and its kin: finds the delimiter and the header, and reads the rest as text."""

import csv
import io
import math
import operator
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path

import polars as pl

from ..parsing.cells import Cells
from ..parsing.scalar import parse_cell
from ..table import HEAD_ROWS, Header, Table, Values, cell_at, header_row, unreadable
from .text_files import ByteRange, split

_DELIMITERS = ",;\t|"
_HEAD_BYTES = 2**20
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[+-]?[0-9]{1,2})?")
csv.field_size_limit(2**24)


@dataclass(frozen=True)
class _CsvChunk:
    source: ByteRange
    header: Header
    delimiter: str
    least_cells: int
    """Up to the last named column: a row may leave off the empty ones after it."""
    decimals: frozenset[str]
    """The columns whose first rows are plain numbers, and show that a point is their decimal."""

    def read_parsed(self, keys: Sequence[str], as_text: Collection[str]) -> list["Values | Cells"]:
        parsed = self.decimals.intersection(keys).difference(as_text)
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
        if b'"' in data and (width == 1 or f'{self.delimiter} "'.encode() in data):
            return None
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=self.delimiter,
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
        marks = data.count(self.delimiter.encode())
        if b'"' in data:
            texts = (column.str for column in frame if column.dtype == pl.String)
            marks -= sum(int(t.count_matches(self.delimiter, literal=True).sum()) for t in texts)
        frame = frame.filter(~blanks)
        return frame if marks == len(frame) * (width - 1) else None

    def _may_hide_rows(self, frame: pl.DataFrame) -> bool:
        """Whether some cell of several lines has just the delimiters of as many rows."""
        for text in (column.str for column in frame if column.dtype == pl.String):
            breaks = text.count_matches("\n", literal=True)
            marks = text.count_matches(self.delimiter, literal=True)
            if ((breaks > 0) & (marks == breaks * (frame.width - 1))).any():
                return True
        return False

    def _hides_rows(self, row: list[str]) -> bool:
        """Whether each line of the record is a row by itself, with numbers where it has them."""
        numeric = [index for index, cell in enumerate(row) if parse_cell(cell).kind == "number"]
        lines = [line.split(self.delimiter) for line in self.delimiter.join(row).split("\n")]
        return bool(numeric) and all(
            len(cells) == len(row) and all(parse_cell(cells[i]).kind == "number" for i in numeric)
            for cells in lines
        )

    def _read_carefully(self) -> pl.DataFrame:
        width, rows = len(self.header.names), []
        for line, row in self._records():
            if len(row) < self.least_cells or any(map(str.strip, row[width:])):
                raise unreadable(
                    f"{self.source.line(line)} has {len(row)} cell{'s' * (len(row) > 1)}, but the "
                    f"header has {width}. Remove the line if it is a note, or put quotes around "
                    "cells that hold the delimiter."
                )
            if any("\n" in cell for cell in row) and self._hides_rows(row):
                raise unreadable(
                    f"{self.source.line(line)} has a stray quote, which joins the rows after it "
                    'into one cell. Remove it, or write it as """" if it is a ditto mark.'
                )
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
        return pl.DataFrame(rows, {str(index): pl.String for index in range(width)}, orient="row")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, and how many lines come before it."""
        text = self.source.text()
        reader, line = _reader(io.StringIO(text, newline=""), self.delimiter, strict=True), 0
        try:
            for row in reader:
                # In a lone column, "" is how a gap is written.
                if any(map(str.strip, row)) or (row == [""] and len(self.header.names) == 1):
                    yield line, row
                line = reader.line_num
        except csv.Error:
            raise unreadable(
                f"{self.source.line(line)} has a quote that is not closed where its cell ends. "
                'Close it, and write a quote inside a cell as "".'
            ) from None

    def locate(self, row: int, key: str) -> str:
        line, _ = next(islice(self._records(), row, None), (row, None))
        place = f"on line {self.source.first_line() + line}"
        return cell_at(self.header.names[key], place, self.source.label)


def _as_decimals(column: pl.Series) -> Cells:
    return Cells(len(column), column.to_numpy(), respelt=True, mark=".", mark_is_sure=True)


def _is_blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return column.str.strip_chars().fill_null("") == ""


def _shows_plain_decimals(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return all(map(_PLAIN.fullmatch, filled)) and any(parse_cell(c).other is None for c in filled)


def _reader(lines: Iterator[str], delimiter: str, *, strict: bool) -> "csv._csv.Reader":  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict)


def open_csv(path: Path, delimiter: str | None, wanted: set[str], label: str | None) -> Table:
    """The header is the row that holds the `wanted` names. Whatever is above it is a title."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    start = len(BOM_UTF8) * head.startswith(BOM_UTF8)
    lines = head[start:].splitlines(keepends=True)[: 10 * HEAD_ROWS]
    texts = [line.decode(errors="replace") for line in lines]
    present = [each for each in _DELIMITERS if each.encode() in head]
    absent = [each for each in _DELIMITERS if each not in present][:1]
    guesses = {each: _head_rows(texts, each) for each in delimiter or present + absent}
    found = {each: header_row([row for row, _ in rows], wanted) for each, rows in guesses.items()}
    # A lone column fits any delimiter: then take one that its cells do not hold.
    delimiter = max(found, key=lambda each: (found[each][1], each in absent))
    names, end = guesses[delimiter][found[delimiter][0]] if guesses[delimiter] else ([], 0)
    if not any(map(str.strip, names)):
        raise unreadable("The file is empty. It needs a row of column names, and rows below it.")

    above = ByteRange(path, start, start + sum(map(len, lines[:end])), label)
    above.text()  # Refuses names that are not UTF-8.
    header = Header.of(names, f"The header on line {end}" + (f" of {label}" * bool(label)))
    least_cells = max(index for index, name in enumerate(names, 1) if name.strip())
    sources = split(path, above.stop, label, quoted=True)
    rows = [row for row, line in guesses[delimiter][:-1] if line > end and len(row) == len(names)]
    columns = zip(header.names, zip(*rows, strict=True), strict=False)
    decimals = frozenset(key for key, cells in columns if _shows_plain_decimals(list(cells)))
    chunks = [_CsvChunk(source, header, delimiter, least_cells, decimals) for source in sources]
    shown = delimiter if len(names) > 1 else ","
    return Table(header, chunks, path.stat().st_size, is_text=True, delimiter=shown)


def _head_rows(lines: list[str], delimiter: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the line that it ends on."""
    reader, rows = _reader(iter(lines), delimiter, strict=False), []
    with suppress(csv.Error):
        for row in islice(reader, HEAD_ROWS):
            rows.append((row, reader.line_num))  # noqa: PERF401
    return rows
