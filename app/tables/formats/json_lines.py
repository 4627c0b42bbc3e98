"""JSON Lines: one record on each line."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from ..table import Header, Table, Values, cell_at, unreadable
from .json_documents import decode
from .json_tables import record_column, record_header, record_names
from .text_files import ByteRange, split

_RECORDS = msgspec.json.Decoder(dict[str, Any])


@dataclass(frozen=True)
class _LinesChunk:
    source: ByteRange
    header: Header
    spellings: dict[str, list[str]]

    def read(self, keys: Sequence[str]) -> list[Values]:
        records = _records(self.source)
        return [
            record_column(records, self.spellings[k], partial(self.locate, key=k), required=False)
            for k in keys
        ]

    def locate(self, row: int, key: str) -> str:
        lines = [n for n, line in enumerate(self.source.read().split(b"\n")) if line.strip()]
        line = self.source.first_line() + lines[min(row, len(lines) - 1)]
        return cell_at(self.header.names[key], f"on line {line}", self.source.label)


def open_json_lines(path: Path, label: str | None) -> Table:
    with path.open("rb") as file:
        start = len(BOM_UTF8) * (file.read(len(BOM_UTF8)) == BOM_UTF8)
    sources = split(path, start, label, quoted=False)
    # A key may first appear on the last line.
    names = dict.fromkeys(name for source in sources for name in record_names(_records(source)))
    header, spellings = record_header(list(names), label or "The table")
    chunks = [_LinesChunk(source, header, spellings) for source in sources]
    return Table(header, chunks, path.stat().st_size, is_text=True)


def _records(source: ByteRange) -> list[dict[str, Any]]:
    try:
        return _RECORDS.decode_lines(source.read())
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        for offset, line in enumerate(source.text().encode().split(b"\n")):
            try:
                _RECORDS.decode(line if line.strip() else b"{}")
            except (msgspec.DecodeError, RecursionError):
                decode(line, source.line(offset))
                raise unreadable(
                    f"{source.line(offset)} is not a JSON object. JSON Lines has one on each line."
                ) from None
        raise
