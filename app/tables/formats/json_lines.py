"""Files of JSON records: one on each line, or all in one list."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from ...core.errors import InvalidInputError, TooLargeError
from ..table import Header, RecordCounts, Table, Values, cell_at, unreadable
from .json_documents import AS_RECORDS, decode, may_repeat_keys, refuse_repeated_keys
from .json_tables import is_by_index, record_column, record_header, record_names, records_table
from .text_files import ByteRange, split

_RECORDS = msgspec.json.Decoder(dict[str, Any])
_MALFORMED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_OPENING = re.compile(rb'\s*\{\s*["}]')
_COMMENTS = re.compile(rb"(?:\s*(?:#|//|--|/\*)[^\n]*\n)*")
_WHOLE_RECORD = re.compile(rb'^\{ ?"[^\n]*\}\r?$', re.MULTILINE)
MOST_LIST_BYTES = 256 * 2**20


@dataclass(frozen=True)
class _LinesChunk:
    source: ByteRange
    header: Header
    spellings: dict[str, list[str]]
    skips: bool

    def read(self, keys: Sequence[str]) -> list[Values]:
        records = _records(self.source, self.source.read(), skips=self.skips)
        return [
            record_column(records, self.spellings[k], partial(self.locate, key=k), required=False)
            for k in keys
        ]

    def skipped_lines(self) -> tuple[int, str]:
        with suppress(*_MALFORMED):
            _RECORDS.decode_lines(self.source.read())
            return 0, ""
        lines = [line for line, record in _one_by_one(self.source, skips=True) if record is None]
        return len(lines), self.source.line(lines[0]) if lines else ""

    def locate(self, row: int, key: str) -> str:
        lines = [n for n, record in _one_by_one(self.source, skips=True) if record is not None]
        # A record may span lines.
        line = row < len(lines) and self.source.first_line() + lines[row]
        place = f"on line {line}" if line else f"in record {row + 1}"
        return cell_at(self.header.names[key], place, self.source.label)


def start_of_records(head: bytes) -> int | None:
    """Where the first record is, below any comments or titles. None if this is no JSON Lines."""
    start = len(BOM_UTF8) * head.startswith(BOM_UTF8)
    comments = _COMMENTS.match(head, start)
    if comments and _OPENING.match(head, comments.end()):
        return comments.end()
    records = list(_WHOLE_RECORD.finditer(head, start, 4_096))
    is_mostly_records = 2 * len(records) > head.count(b"\n", start, 4_096) > 2
    return records[0].start() if is_mostly_records else None


def open_json_lines(path: Path, start: int, label: str | None, *, skips: bool) -> Table:
    sources = split(ByteRange(path, start, path.stat().st_size, label), quoted=False)
    # A key may first appear on the last line.
    names: dict[str, None] = {}
    rows = keys = 0
    for source in sources:
        text = source.read()
        records = _records(source, text, skips=skips)
        if len(sources) == len(records) == 1:
            _refuse_whole_table(records[0])
        rows, keys = rows + len(records), keys + (own_keys := sum(map(len, records)))
        if may_repeat_keys(text, own_keys):
            for line, record in enumerate(text.split(b"\n")):
                refuse_repeated_keys(record, partial(_on_line, source, line))
        names |= dict.fromkeys(record_names(records))
        del records  # Or two chunks of them would be held at once.
    header, spellings = record_header(list(names), label or "The table")
    chunks = [_LinesChunk(source, header, spellings, skips) for source in sources]
    return Table(
        header, chunks, path.stat().st_size, is_text=True, records=RecordCounts(rows, keys)
    )


def _refuse_whole_table(record: dict[str, Any]) -> None:
    """A file's only record may be a table, in a shape that files do not take."""
    if is_by_index(record) or all(type(value) is list for value in record.values() or [0]):
        raise unreadable(
            f"The file is one JSON object, not records. Save just the list of them. {AS_RECORDS}"
        )


def open_json_list(path: Path) -> Table:
    """One list of records, which is read whole."""
    if path.stat().st_size > MOST_LIST_BYTES:
        raise TooLargeError(
            f"A JSON list passes the limit of {MOST_LIST_BYTES:,} bytes. Save it as JSON Lines, "
            "which may be far larger."
        )
    text = path.read_bytes().removeprefix(BOM_UTF8)
    records = decode(text, "The file")
    if not records:
        raise unreadable("The file's JSON list is empty. It needs a record for each row.")
    if set(map(type, records)) != {dict}:
        raise unreadable(f"This JSON list is not of records, so it has no names. {AS_RECORDS}")
    if may_repeat_keys(text, sum(map(len, records))):
        refuse_repeated_keys(text)
    return records_table(records)


def _on_line(source: ByteRange, offset: int) -> str:
    return f" on {source.place(offset)}"


def _records(source: ByteRange, text: bytes, *, skips: bool) -> list[dict[str, Any]]:
    try:
        return _RECORDS.decode_lines(text)
    except _MALFORMED:
        return [record for _, record in _one_by_one(source, skips=skips) if record is not None]


def _one_by_one(source: ByteRange, *, skips: bool) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Each line that is not blank, with its record, or None if it is left out."""
    for offset, line in enumerate(source.text().encode().split(b"\n")):
        try:
            if line.strip():
                yield offset, _RECORDS.decode(line)
        except msgspec.DecodeError, RecursionError:
            if not skips:
                raise _bad_line(line, source.line(offset)) from None
            yield offset, None


def _bad_line(line: bytes, subject: str) -> InvalidInputError:
    remedy = AS_RECORDS if line.strip() == b"{" else "Correct it, or set stray to skip."
    try:
        decode(line, subject)
    except InvalidInputError as error:
        return InvalidInputError(f"{error.detail} {remedy}", error.code)
    return unreadable(f"{subject} is not a JSON object. JSON Lines has one on each line. {remedy}")
