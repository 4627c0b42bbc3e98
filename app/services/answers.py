"""A forecast as JSON, or as the caller's own table with columns added."""

from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from app.core.blocks import Label
from app.core.features import label_text
from app.core.model import Model
from app.core.prediction import Forecast
from app.registry.description import warning_view
from app.tables.table import Table

_encode = msgspec.json.Encoder().encode


class _Explanation(msgspec.Struct, gc=False):
    baseline: float
    contributions: Any


def as_json(identity: str, model: Model, forecast: Forecast) -> bytes:
    answer: dict[str, Any] = {"model": identity, "predictions": forecast.predictions.tolist()}
    if model.target.labels:
        answer["labels"] = _labels(model.target.labels, forecast)
    if forecast.lower is not None and forecast.upper is not None:
        answer["lower"], answer["upper"] = forecast.lower.tolist(), forecast.upper.tolist()
        answer["interval_method"] = forecast.interval_method
    if forecast.contributions is not None:
        record, baseline = _record_of(model.design.names), forecast.baseline
        rows = forecast.contributions.tolist()
        answer["explanations"] = [_Explanation(baseline, record(*row)) for row in rows]
    answer["warnings"] = [warning_view(doubt.notice()) for doubt in forecast.doubts]
    return _encode(answer)


@lru_cache(maxsize=256)
def _record_of(names: tuple[str, ...]) -> Any:
    """Makes a JSON object of these keys: as a struct, which is twice as fast, if they allow it."""
    fields = {f"field_{index}": name for index, name in enumerate(names)}
    try:
        return msgspec.defstruct("Contributions", list(fields), rename=fields, gc=False)
    except ValueError:
        return lambda *values: dict(zip(names, values, strict=True))


def as_csv(table: Table, model: Model, forecast: Forecast, *, decimal_comma: bool) -> bytes:
    from app.tables.csv_output import write_csv

    added: dict[str, Any] = {"prediction": forecast.predictions}
    if model.target.labels:
        added["label"] = list(map(label_text, _labels(model.target.labels, forecast)))
    if forecast.lower is not None:
        added |= {"lower": forecast.lower, "upper": forecast.upper}
    if forecast.contributions is not None:
        added["baseline"] = np.full(len(forecast.predictions), forecast.baseline)
        for name, amounts in zip(model.design.names, forecast.contributions.T, strict=True):
            added[f"contribution:{name}"] = np.ascontiguousarray(amounts)
    if forecast.doubts:
        notes: list[str | None] = [None] * len(forecast.predictions)
        for doubt in forecast.doubts:
            note = doubt.code if doubt.feature is None else f"{doubt.code}: {doubt.feature}"
            for row in doubt.rows.tolist():
                notes[row] = f"{notes[row]}; {note}" if notes[row] else note
        added["warnings"] = notes
    return write_csv(table, added, decimal_comma=decimal_comma)


def _labels(labels: tuple[Label, Label], forecast: Forecast) -> list[Label]:
    return [labels[positive] for positive in (forecast.linear >= 0).tolist()]
