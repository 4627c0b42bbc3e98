"""Predictions that skip the reading of whole columns: of plain numbers, and of a few clean rows."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.data.blocks import Rows, refuse_masked
from ..core.errors import InvalidInputError
from ..core.options import PredictOptions
from ..core.predict.predictor import Prediction
from ..core.text import label_text
from ..registry.document import Document
from ..tables.formats.python_values import is_simple, plain_cell, plain_values
from ..tables.new_data import NewDataReader

if TYPE_CHECKING:
    from ..tables.formats.frames import Frame

_FEW_ROWS = 200


class Shortcuts:
    def __init__(self, document: Document, reader: NewDataReader) -> None:
        model = document.model
        self._predictor, self._clean_rows = model.predictor, reader.clean_rows
        self._categories = [each.name for each in model.design.categories]
        self._dates = [each.name for each in model.features if each.type == "date"]

    def predict(self, x: Any, frame: Frame | None, options: PredictOptions) -> Prediction | None:
        """None if the rows must go the long way, which can also say where a fault is."""
        if frame is None:
            rows = self._of_values(x)
        elif len(frame) <= _FEW_ROWS and len(set(frame.names)) == len(frame.names):
            rows = self._of_records([dict(zip(frame.names, r, strict=True)) for r in frame.rows()])
        else:
            return None
        with suppress(InvalidInputError):
            return None if rows is None else self._predictor.predict(rows, options)
        return None

    def _of_values(self, x: Any) -> Rows | None:
        if type(x) is dict:
            return self._of_records([dict(x)])
        if type(x) is list and x and type(x[0]) is dict:
            return self._of_records(list(map(dict, x))) if set(map(type, x)) == {dict} else None
        if not isinstance(x, np.ndarray | Sequence | int | float):
            return None
        refuse_masked(x, "x")
        try:
            array = np.asarray(x)
        except ValueError:
            return None
        if array.dtype.kind not in "fiub" or array.ndim > 2:
            return None
        return self._clean_rows(np.atleast_1d(array.astype(float, copy=False)))

    def _of_records(self, records: Iterable[dict[str, Any]]) -> Rows | None:
        """Each level and date is first spelt as JSON would have it."""
        for record in records:
            for name in self._categories:
                if type(value := record.get(name, "")) is not str and is_simple(value):
                    value = plain_cell(value)
                    record[name] = None if value is None else label_text(value)
            for name in self._dates:
                if isinstance(value := record.get(name), date):
                    record[name] = plain_values(value, name)
        return self._clean_rows(records)
