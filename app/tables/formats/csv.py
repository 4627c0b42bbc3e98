"""CSV and its kin: finds the delimiter, the header, and where the rows of data are."""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...core.errors import quote
from ..options import ReadOptions
from ..parsing.numbers import is_plain, shows_decimal
from ..table import Header, Table, unreadable
from . import margins
from .csv_rows import CsvChunk, Dialect, reader
from .margins import HEAD_ROWS, Wanted
from .text_files import ByteRange, split

_DELIMITERS = ",;\t|"
_HEAD_BYTES = 2**20
_TAIL_BYTES = 2**15
_ROWS_GLANCED_AT = 32
_MOST_NOTES = 50


class _Line(NamedTuple):
    cells: list[str]
    end: int
    """The number of the line that it ends on."""


def open_csv(path: Path, options: ReadOptions, wanted: Wanted, label: str | None) -> Table:
    """The header is the row that holds the `wanted` names. Whatever is above it is a title."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    start = len(BOM_UTF8) * head.startswith(BOM_UTF8)
    lines = list(islice(BytesIO(head[start:]), 4 * HEAD_ROWS))
    delimiter, rows, top = _find_header(lines, options.delimiter, wanted.keys)
    if not rows or margins.is_blank(names := rows[top].cells):
        raise unreadable("The file is empty. It needs a row of column names, and rows below it.")

    def through(line: int) -> ByteRange:
        return ByteRange(path, start, start + sum(map(len, lines[:line])), label)

    of_file, end = f" of {quote(label)}" * bool(label), rows[top].end
    through(end).text()  # Refuses names that are not UTF-8.
    header = Header.of(names, f"The header on line {end}{of_file}")
    body = [row for row in rows[top + 1 :] if not margins.is_blank(row.cells)]
    first, notices = [row.cells for row in body], []
    if units := margins.count_units_rows(first, needs_target=wanted.has_target):
        notices += margins.left_out(f"line {body[0].end}{of_file}", first[:units], margins.UNITS)
    data = through(body[units - 1].end if units else end).stop
    whole = ByteRange(path, data, path.stat().st_size, label)
    last_lines, last = _last_rows(whole, delimiter)
    stop, count = whole.stop, margins.count_notes(last, first[units:], len(names))
    if count:
        stop -= sum(map(len, last_lines[-count:]))
        place = ByteRange(path, stop, whole.stop, label).place(0)
        notices += margins.left_out(place, last[-count:], margins.NOTES)

    full = [row for row in first[units:-1][:_ROWS_GLANCED_AT] if len(row) == len(names)]
    columns = zip(header.names, zip(*full, strict=True), strict=False)
    dialect = Dialect(
        delimiter,
        least_cells=max(index for index, name in enumerate(names, 1) if name.strip()),
        decimals=frozenset(key for key, cells in columns if _shows_plain_decimals(cells)),
        skips=options.skips,
    )
    sources = split(ByteRange(path, data, stop, label), quoted=True)
    return Table(
        header,
        [CsvChunk(source, header, dialect) for source in sources],
        whole.stop,
        is_text=True,
        delimiter=delimiter if len(names) > 1 else ",",
        header_line=end,
        notices=notices,
        last_rows=last[: len(last) - count],
    )


def _find_header(
    lines: Sequence[bytes], delimiter: str | None, wanted: set[str]
) -> tuple[str, list[_Line], int]:
    """The delimiter that gives the best header, the first rows by it, and which is the header."""
    texts = [line.decode(errors="replace") for line in lines]
    present = [each for each in _DELIMITERS if any(each in text for text in texts)]
    absent = [each for each in _DELIMITERS if each not in present][:1]
    guesses = {each: _head_rows(texts, each) for each in delimiter or present + absent}
    cells = {each: [row.cells for row in rows] for each, rows in guesses.items()}
    found = {each: margins.header_with(rows, wanted) for each, rows in cells.items()}
    if not any(header.names for header in found.values()):
        found = {each: margins.likeliest_header(rows) for each, rows in cells.items()}

    def merit(each: str) -> tuple[int, bool, int, bool]:
        header, rows = found[each], cells[each][found[each].row :]
        widths = [len(row) for row in rows if row]
        is_table = bool(header.names) or 2 * widths.count(*widths[:1] or [0]) > len(widths) > 1
        # A lone column fits any delimiter: then take one that its cells do not hold.
        return header.names, is_table, header.merit, each in absent

    best = max(found, key=merit)
    return best, guesses[best], found[best].row


def _head_rows(lines: list[str], delimiter: str) -> list[_Line]:
    rows, records = [], reader(iter(lines), delimiter, strict=False)
    with suppress(csv.Error):
        for row in islice(records, HEAD_ROWS):
            rows.append(_Line(row, records.line_num))  # noqa: PERF401
    return rows


def _last_rows(body: ByteRange, delimiter: str) -> tuple[list[bytes], list[margins.Row]]:
    """The last lines that are each a row, and their cells."""
    start = max(body.start, body.stop - _TAIL_BYTES)
    lines = ByteRange(body.path, start, body.stop, None).read().splitlines(keepends=True)
    # The first may be cut short, or be all the data that there is.
    lines = lines[1:][-_MOST_NOTES:]
    # A line with a lone quote at the end of a cell is the last part of a longer one.
    ending = re.compile(rb'"\s*(?:$|%s)' % re.escape(delimiter.encode()))
    parts = (n for n, line in enumerate(lines, 1) if line.count(b'"') % 2 and ending.search(line))
    lines = lines[max(parts, default=0) :]
    last = [row.cells for row in _head_rows([n.decode(errors="replace") for n in lines], delimiter)]
    return (lines, list(last)) if len(last) == len(lines) else ([], [])


def _shows_plain_decimals(cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return (
        shows_decimal(filled, "usual") and "," not in "".join(filled) and all(map(is_plain, filled))
    )
