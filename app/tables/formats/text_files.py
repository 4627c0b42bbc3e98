"""Stretches of a text file that each hold whole records, and can be read anywhere."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InvalidInputError, quote

CHUNK_BYTES = 8 * 2**20
_LONGEST_QUOTED_CELL = 2**20


@dataclass(frozen=True)
class ByteRange:
    path: Path
    start: int
    stop: int
    label: str | None
    """The file's name, where a message needs it to tell one file from another."""

    def read(self) -> bytes:
        with self.path.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), self.stop - self.start, self.start)

    def first_line(self) -> int:
        """Counted only for a message, since it means reading all that comes before."""
        starts = range(0, self.start, CHUNK_BYTES)
        before = (ByteRange(self.path, s, min(s + CHUNK_BYTES, self.start), None) for s in starts)
        return 1 + sum(each.read().count(b"\n") for each in before)

    def place(self, offset: int) -> str:
        """Of the line that many lines in, as within a sentence."""
        return f"line {self.first_line() + offset}" + f" of {quote(self.label)}" * bool(self.label)

    def line(self, offset: int) -> str:
        """The same as the subject of a sentence."""
        place = self.place(offset)
        return place[0].upper() + place[1:]

    def text(self) -> str:
        data = self.read()
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            raise not_utf8(self.line(data.count(b"\n", 0, error.start))) from None


def not_utf8(subject: str) -> InvalidInputError:
    return InvalidInputError(
        f"{subject} is not UTF-8 text. Save the file as UTF-8, or set the option encoding, "
        "such as cp1252 or utf-16.",
        "bad_encoding",
    )


def split(whole: ByteRange, *, quoted: bool) -> list[ByteRange]:
    """Cut at line ends; with `quoted`, only at those outside quotes."""
    path, start, size, label = whole.path, whole.start, whole.stop, whole.label
    step = CHUNK_BYTES if size > 2 * CHUNK_BYTES else max(size // 2 + 1, 2**19)
    ranges, buffer = [], bytearray(step if quoted and size > step else 0)
    with path.open("rb") as file:
        while start + step < size:
            file.seek(start if quoted else start + step)
            file.readinto(buffer)
            quotes = buffer.count(b'"') if b'"' in buffer else 0
            quotes += file.readline().count(b'"') * quoted
            stop = file.tell()
            while quotes % 2 and file.tell() < min(stop + _LONGEST_QUOTED_CELL, size):
                quotes += file.readline().count(b'"')
            # A quote that stays open so long is a stray one, as in 5" pipe.
            stop = min(stop if quotes % 2 else file.tell(), size)
            ranges.append(ByteRange(path, start, stop, label))
            start = stop
    return [*ranges, ByteRange(path, start, size, label)] if start < size or not ranges else ranges
