"""A priced table together with an account of it, as the two parts of one form."""

from collections.abc import Sequence
from typing import TypedDict
from uuid import uuid4

import numpy as np

from ..core.options import PredictOptions
from ..core.predict.predictor import Prediction
from ..registry.description import WarningView
from ..tables.new_columns import NewColumns
from .answers import encode, warnings

_MOST_FLAGGED = 100
_PART = b"--%s\r\nContent-Disposition: form-data; name=%s\r\nContent-Type: %s\r\n\r\n"


class FlaggedRow(TypedDict):
    row: int
    prediction: float | None
    cells: dict[str, str]
    """Those that its warnings are about, as they are written."""


class Report(TypedDict):
    model: str
    rows: int
    priced: int
    flagged: int
    """The rows with a warning, whether priced or not."""
    first_flagged: list[FlaggedRow]
    sheets: Sequence[str]
    sheet: str | None
    warnings: list[WarningView]


def report_of(
    identity: str, columns: NewColumns, prediction: Prediction, options: PredictOptions
) -> Report:
    values, table = prediction.values, columns.scanner.table
    marks = [(each.feature, each.rows) for each in prediction.notices if each.rows is not None]
    is_flagged = np.zeros(len(values), bool)
    for _, rows in marks:
        is_flagged[rows] = True
    flagged = np.flatnonzero(is_flagged)
    # Rows with no price come first, since those are the ones to mend.
    shown = flagged[np.argsort(~np.isnan(values[flagged]), kind="stable")[:_MOST_FLAGGED]]
    listed = {
        row: FlaggedRow(row=row, prediction=values.item(row), cells={}) for row in shown.tolist()
    }
    for feature, rows in marks:
        for row in np.intersect1d(rows, shown).tolist() if feature else ():
            listed[row]["cells"] |= columns.cell_of(row, str(feature))
    return Report(
        model=identity,
        rows=len(values),
        priced=int(np.count_nonzero(~np.isnan(values))),
        flagged=len(flagged),
        first_flagged=list(listed.values()),
        sheets=table.sheets,
        sheet=table.sheet,
        warnings=warnings(prediction.notices, options),
    )


def as_form(report: Report, csv: bytes) -> tuple[bytes, bytes]:
    """The body, and its Content-Type. The boundary is random, so that no cell can hold it."""
    boundary = uuid4().hex.encode()
    parts = [
        _PART % (boundary, b'"report"', b"application/json"),
        encode(report),
        b"\r\n",
        _PART % (boundary, b'"file"; filename="priced.csv"', b"text/csv; charset=utf-8"),
        csv,
        b"\r\n--%s--\r\n" % boundary,
    ]
    return b"".join(parts), b"multipart/form-data; boundary=" + boundary
