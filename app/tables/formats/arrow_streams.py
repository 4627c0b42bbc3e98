"""Cuts an Arrow stream, which polars reads only whole, into Arrow files of a few batches."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import polars as pl

from ..table import unreadable
from .arrow import reading
from .text_files import CHUNK_BYTES

# From the format's Message.fbs: the places of two fields, and the kind that holds rows.
_KIND_FIELD, _BODY_LENGTH_FIELD, _RECORD_BATCH = 1, 3, 3


def cut_stream(path: Path, stem: Path) -> list[Path]:
    preamble, batches = bytearray(), bytearray()
    parts: list[Path] = []

    def write() -> None:
        parts.append(stem.with_name(f"{stem.name}-{len(parts)}"))
        with reading("Arrow"):
            frame = pl.read_ipc_stream(bytes(preamble + batches))
        frame.write_ipc(parts[-1])
        batches.clear()

    with path.open("rb") as file:
        for kind, message in _messages(file, path.stat().st_size):
            if batches and (kind != _RECORD_BATCH or len(batches) > 2 * CHUNK_BYTES):
                write()
            # The schema and the dictionaries so far go before every part.
            (batches if kind == _RECORD_BATCH else preamble).extend(message)
    write()
    return parts


def _messages(file: BinaryIO, size: int) -> Iterator[tuple[int, bytes]]:
    try:
        while (prefix := file.read(8)) and (length := struct.unpack("<II", prefix)[1]):
            metadata = file.read(min(length, size))
            body_length = _field(metadata, _BODY_LENGTH_FIELD, "<Q")
            if body_length > size - file.tell():
                raise struct.error
            yield _field(metadata, _KIND_FIELD, "<B"), prefix + metadata + file.read(body_length)
    except struct.error:
        raise unreadable("The Arrow stream is damaged or cut short.") from None


def _field(flatbuffer: bytes, index: int, layout: str) -> int:
    (table,) = struct.unpack_from("<I", flatbuffer)
    offsets = table - struct.unpack_from("<i", flatbuffer, table)[0]
    (size,) = struct.unpack_from("<H", flatbuffer, offsets)
    slot = 4 + 2 * index
    offset = struct.unpack_from("<H", flatbuffer, offsets + slot)[0] if slot < size else 0
    return int(struct.unpack_from(layout, flatbuffer, table + offset)[0]) if offset else 0
