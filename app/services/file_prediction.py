"""Prices a file of any size, a chunk at a time."""

import operator
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import polars as pl

from ..core import progress
from ..core.data.passes import Threads, map_in_threads
from ..core.errors import bad_option, listing, quote
from ..registry.description import WarningView, merged_warnings
from ..registry.document import Document
from ..tables.cache import DiskCache, Part
from ..tables.formats.output import csv_rows, csv_titles, sink_typed, typed_frame
from ..tables.new_data import NewDataReader
from ..tables.table import Table
from . import answers
from .answers import TableFormat
from .prediction import Asked

_FORMS: dict[str, TableFormat] = {".csv": "csv", ".parquet": "parquet", ".arrow": "arrow file"}


class PricedFile:
    """All its rows are priced before any is written, so that a refusal leaves no half answer."""

    def __init__(self, document: Document, table: Table, asked: Asked, folder: Path) -> None:
        self._model, self._table, self._folder = document.model, table, folder
        self._options, self._reader = asked.predicting, NewDataReader(self._model, document.styles)
        progress.expect(3)
        cache = DiskCache(folder) if table.is_text else None
        self._settled = self._reader.settle(
            table, asked.reading, self._options, asked.columns.exposure, cache=cache
        )
        self._parts = self._settled.scanner.parts
        views = Threads().reduce(self._price, self._parts, operator.add, 1)
        of_table = [*self._settled.notices, *self._settled.about_strays]
        settled = {(notice.code, notice.message) for notice in of_table}
        of_rows = (view for view in views if (view["code"], view["message"]) not in settled)
        self.warnings = answers.warnings(of_table, self._options) + merged_warnings(of_rows)

    def write(self, output: IO[bytes], form: TableFormat) -> None:
        if form != "csv":
            files = Threads().reduce(self._spool_typed, self._parts, operator.add, 1)
            sink_typed(files, self._table, output, form)
            return
        output.write(csv_titles(self._table, self._added(self._parts[0]).columns))
        for rows in map_in_threads(self._as_csv, self._parts):
            output.write(rows)
            progress.advance(1 / len(self._parts))

    def _price(self, part: Part) -> list[WarningView]:
        read = self._reader.rows(self._settled, [part], self._options)
        prediction = read.predict(self._model, self._options)
        answers.added_frame(self._model, prediction, warns=True).write_ipc(self._file(part))
        return answers.warnings(prediction.notices, self._options)

    def _added(self, part: Part) -> pl.DataFrame:
        added = pl.read_ipc(self._file(part).read_bytes())
        return added if self.warnings else added.drop("warnings")

    def _as_csv(self, part: Part) -> bytes:
        comma = self._settled.decimal_comma
        return csv_rows(self._only(part), self._added(part), decimal_comma=comma)

    def _spool_typed(self, part: Part) -> list[Path]:
        """Text stays text here, since only a whole column shows whether it is all numbers."""
        frame = typed_frame(replace(self._only(part), is_text=False), self._added(part))
        frame.write_ipc(file := self._file(part))
        return [file]

    def _only(self, part: Part) -> Table:
        return replace(self._table, chunks=[part.chunk])

    def _file(self, part: Part) -> Path:
        return self._folder / f"priced-{part.number}"


def form_of(output: Path | None) -> TableFormat:
    if output and output.suffix.lower() not in _FORMS:
        raise bad_option(f"The output's name must end in one of {listing(list(_FORMS))}.")
    return _FORMS[output.suffix.lower()] if output else "csv"


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """An earlier file of that name stays until the new one is whole."""
    if not path.parent.is_dir():
        raise bad_option(f"There is no folder {quote(path.parent)} for the output.")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
