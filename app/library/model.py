"""A model as Python callers hold it."""

import sys
from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core import model as core
from ..core.errors import bad_option
from ..core.options import Limits
from ..core.predict.predictor import Prediction
from ..core.types import Floats
from ..registry.document import Document
from ..registry.verification import read_import
from ..services import answers
from ..services.prediction import PLAIN, Asked
from ..services.requests import PREDICT_JSON, SQL
from ..sql.options import SqlOptions
from ..tables.formats.json_tables import prediction_table
from ..tables.formats.python_values import plain_values, refuse_path
from ..tables.new_data import NewDataReader
from ..tables.parsing.style import EXPOSURE
from ..tables.table import Table
from .inputs import by_name, frame_of, refuse_misaligned
from .options import plain_options, pop_lists
from .shortcuts import Shortcuts
from .warnings import warn

if TYPE_CHECKING:
    from ..tables.formats.frames import Frame

_ANY_SIZE = Limits(terms=sys.maxsize, levels=sys.maxsize)


class Model(core.Model):
    """It reads new rows as its training table was read, just as the service does."""

    document: Document

    def __init__(self, document: Document) -> None:
        vars(self).update(vars(document.model), document=document)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.document,)

    def predict(self, x: Any, **options: Any) -> Floats:
        """One number for each row. A frame's columns and a record's keys are matched by name."""
        if options.get("interval") is not None or options.get("explain"):
            raise bad_option(
                "predict gives one number for each row. For interval and explain, use "
                "predict_frame."
            )
        return self._predict(*self._rows_in(x), options).values

    def predict_frame(self, x: Any, **options: Any) -> Any:
        """The same kind of frame, with the columns of a CSV answer. Other rows give polars'."""
        from ..tables.formats.output import typed_frame

        x, frame = self._rows_in(x)
        added = answers.added_frame(self, self._predict(x, frame, options))
        if frame is not None:
            return frame.with_columns(added)
        return typed_frame(self._table(x, {}), added)

    def to_sql(self, dialect: str = "postgresql", table: str | None = None, **options: Any) -> str:
        """One SELECT that adds the column `prediction` to that table."""
        from ..sql.query import write_sql

        values = plain_options({"dialect": dialect, "table": table, **options}, SQL)
        return write_sql(self.document, self.document.name, SqlOptions(**values))

    def export(self) -> bytes:
        """In the service's format, which holds no training rows."""
        return self.document.without_rows().encode()

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.export())

    def _repr_html_(self) -> str:
        from .display import as_html

        return as_html(self)

    @cached_property
    def _reader(self) -> NewDataReader:
        return NewDataReader(self.document.model, self.document.styles)

    @cached_property
    def _shortcuts(self) -> Shortcuts:
        return Shortcuts(self.document, self._reader)

    def _rows_in(self, x: Any) -> tuple[Any, Frame | None]:
        frame = frame_of(x)
        return (by_name(x, self._reader.names) if frame is None else x), frame

    def _predict(self, x: Any, frame: Frame | None, options: dict[str, Any]) -> Prediction:
        asked, lists = PLAIN, {}
        if options:
            lists = pop_lists(options, EXPOSURE)
            asked = Asked.of(plain_options(options, PREDICT_JSON))
            refuse_misaligned(x, lists)
        prediction = None
        if frame is not None and not len(frame):
            header = frame.table({}).header
            for name in self._reader.names:
                header.find(name, "a feature")
            prediction = self.predictor.predict(self.design.average_rows(0), asked.predicting)
        elif asked.allows_shortcut and not lists:
            prediction = self._shortcuts.predict(x, frame, asked.predicting)
        if prediction is None:
            table = self._table(x, lists) if frame is None else frame.table(lists)
            read = self._reader.read(table, asked.reading, asked.predicting, asked.columns.exposure)
            prediction = read.predict(self, asked.predicting)
        if prediction.notices:
            warn(answers.warnings(prediction.notices, asked.predicting))
        return prediction

    def _table(self, x: Any, lists: Mapping[str, Any]) -> Table:
        if isinstance(x, PathLike):
            refuse_path(x)
        beside = {key: plain_values(each, key.lower()) for key, each in lists.items()}
        return prediction_table(plain_values(x, "x"), self._reader.names, beside)


def from_export(content: bytes) -> Model:
    return Model(read_import(content, _ANY_SIZE))


def load(path: str | PathLike[str]) -> Model:
    """A model that was saved, or exported from the service."""
    return from_export(Path(path).read_bytes())
