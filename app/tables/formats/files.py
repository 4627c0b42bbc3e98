"""Opens files as one table. A file's first bytes tell its format; its name does not matter."""

import gzip
import os
import re
import shutil
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core import progress
from ...core.errors import InvalidInputError, TooLargeError, listing, quote
from ...core.text import fold_text
from ..options import ReadOptions, TableLimits
from ..table import Table, unreadable
from .arrow import open_arrow
from .arrow_streams import cut_stream
from .arrow_types import copy_for_polars
from .csv import open_csv
from .excel import open_workbook
from .json_lines import open_json_lines, open_json_list, start_of_records
from .margins import Wanted
from .partitions import with_partitions
from .text_files import not_utf8

_HEAD_BYTES = 65_536
_MOST_NOTICES = 100


@dataclass(frozen=True)
class Opener:
    options: ReadOptions
    limits: TableLimits
    folder: Path
    """For unpacked and re-encoded copies, which must last as long as the table."""

    def open(
        self, paths: Sequence[Path], wanted: Iterable[str], *, has_target: bool = True
    ) -> Table:
        """`wanted` is names that the header should have, by which it is told from a title."""
        keys = Wanted(set(map(fold_text, wanted)), has_target)
        shared = os.path.commonpath([path.parent for path in paths])
        relative = [path.relative_to(shared) for path in paths]
        labels = [str(path) if len(paths) > 1 else None for path in relative]
        first, *rest = (
            with_partitions(
                self._open(path, self.folder / f"file-{n}", keys, labels[n]), relative[n]
            )
            for n, path in enumerate(paths)
        )
        for table, label in zip(rest, labels[1:], strict=True):
            if differing := sorted(first.header.names.keys() ^ table.header.names.keys()):
                raise InvalidInputError(
                    f"{quote(label)} and {quote(labels[0])} differ in the columns "
                    f"{listing(differing)}. Files that make one table need the same ones."
                )
        tables = [first, *rest]
        faults = {key: why for table in tables for key, why in table.header.faults.items()}
        return replace(
            first,
            chunks=[chunk for table in tables for chunk in table.chunks],
            size=sum(table.size for table in tables),
            is_text=any(table.is_text for table in tables),
            header=replace(first.header, faults=faults),
            last_rows=tables[-1].last_rows,
            precision=max(table.precision for table in tables),
            notices=[notice for table in tables for notice in table.notices][:_MOST_NOTICES],
        )

    def _open(self, path: Path, copy: Path, wanted: Wanted, label: str | None) -> Table:
        options, limits = self.options, self.limits
        if _head(path).startswith(b"\x1f\x8b"):
            path = self._unpack(path, copy.with_suffix(".unpacked"))
        head = _head(path)
        if head.startswith(b"PK\x03\x04"):
            options.refuse_unless("a workbook", "sheet")
            return open_workbook(path, options, wanted, limits.xlsx_bytes, label)
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            raise unreadable("This is an old or encrypted Excel file. Save it as xlsx or CSV.")
        if head.startswith((b"PAR1\x15", b"ARROW1\0", b"\xff\xff\xff\xff")):
            form = "Parquet" if head.startswith(b"PAR1") else "Arrow"
            options.refuse_unless(form)
            return self._open_typed(form, path, copy, label)

        has_mark = head.startswith((BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE))
        return replace(
            self._open_text(path, head, copy, wanted, label), has_byte_order_mark=has_mark
        )

    def _open_typed(self, form: str, path: Path, copy: Path, label: str | None) -> Table:
        stream, most = copy.with_suffix(".arrows"), self.limits.unpacked_bytes
        if (emptied := copy_for_polars(path, stream, most)) is not None:
            form, path = "Arrow", stream
        paths = cut_stream(path, copy) if _head(path)[0] == 0xFF else [path]
        table = open_arrow(form, paths, most, label)
        for index, (key, name) in enumerate(table.header.names.items()):
            if emptied and index in emptied:
                table.header.faults[key] = (
                    f"Column {quote(name)} has the Arrow type {emptied[index]}. Save it as "
                    "numbers, dates or text, or leave it out."
                )
        return table

    def _open_text(
        self, path: Path, head: bytes, copy: Path, wanted: Wanted, label: str | None
    ) -> Table:
        options = self.options
        if options.encoding or re.search(rb"\r[^\n]", head):
            path = self._as_utf8(path, copy.with_suffix(".text"))
            head = _head(path)
        if head.count(b"\0") > len(head) / 4:
            raise not_utf8("The file")
        if re.match(rb"\s*\[\s*[\[\]{]", head.removeprefix(BOM_UTF8)):
            options.refuse_unless("a JSON list", "encoding")
            return open_json_list(path)
        if (start := start_of_records(head)) is not None:
            options.refuse_unless("JSON Lines", "encoding")
            return open_json_lines(path, start, label, skips=options.skips)
        options.refuse_unless("a CSV file", "delimiter", "encoding")
        return open_csv(path, options, wanted, label)

    def _unpack(self, path: Path, copy: Path) -> Path:
        most = self.limits.unpacked_bytes
        try:
            with gzip.open(path) as packed, copy.open("wb") as unpacked:
                while data := packed.read(2**22):
                    if unpacked.tell() + len(data) > most:
                        raise TooLargeError(
                            f"Unpacked, the file passes the limit of {most:,} bytes."
                        )
                    unpacked.write(data)
                    progress.advance()
        except gzip.BadGzipFile, EOFError, zlib.error:
            raise unreadable("The gzip file is damaged or cut short.") from None
        return copy

    def _as_utf8(self, path: Path, copy: Path) -> Path:
        """Also turns the lone carriage returns of old Macs into line ends."""
        encoding = self.options.encoding
        try:
            with (
                path.open(encoding=encoding or "utf-8") as text,
                copy.open("w", encoding="utf-8") as out,
            ):
                shutil.copyfileobj(text, out)
        except UnicodeError:
            if encoding is None:
                raise not_utf8("The file") from None
            raise InvalidInputError(
                f"The file is not in the encoding {quote(encoding)}.", "bad_encoding"
            ) from None
        return copy


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)
