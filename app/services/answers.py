"""A forecast as JSON, or as the caller's own table with columns added."""

from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import orjson

from ..core.data.blocks import Floats, Label
from ..core.data.features import label_text
from ..core.model import Model
from ..core.predict.predictor import Prediction
from ..registry.description import warning_view
from ..tables.table import Table


def _array_as_json(array: Floats) -> msgspec.Raw:
    """orjson writes an array without making Python floats, in a third of the time."""
    return msgspec.Raw(orjson.dumps(array, option=orjson.OPT_SERIALIZE_NUMPY))


encode = msgspec.json.Encoder(enc_hook=_array_as_json).encode


class _Explanation(msgspec.Struct, gc=False):
    baseline: float
    contributions: Any


def as_json(identity: str, model: Model, forecast: Prediction) -> bytes:
    predictions = forecast.predictions
    listed = predictions.tolist() if len(predictions) < 16 else predictions
    answer: dict[str, Any] = {"model": identity, "predictions": listed}
    if model.target.labels:
        answer["labels"] = _labels(model.target.labels, forecast)
    if forecast.lower is not None and forecast.upper is not None:
        answer["lower"], answer["upper"] = forecast.lower, forecast.upper
        answer["interval_method"] = forecast.interval_method
    if forecast.contributions is not None:
        record, baseline = _record_of(model.design.names), forecast.baseline
        rows = forecast.contributions.tolist()
        answer["explanations"] = [_Explanation(baseline, record(*row)) for row in rows]
    answer["warnings"] = forecast.doubts and [warning_view(d.notice()) for d in forecast.doubts]
    return encode(answer)


@lru_cache(maxsize=256)
def _record_of(names: tuple[str, ...]) -> Any:
    """Makes a JSON object of these keys: as a struct, which is twice as fast, if they allow it."""
    fields = {f"field_{index}": name for index, name in enumerate(names)}
    try:
        return msgspec.defstruct("Contributions", list(fields), rename=fields, gc=False)
    except ValueError:
        return lambda *values: dict(zip(names, values, strict=True))


def as_csv(table: Table, model: Model, forecast: Prediction, *, decimal_comma: bool) -> bytes:
    from ..tables.formats.csv_output import write_csv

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


def _labels(labels: tuple[Label, Label], forecast: Prediction) -> list[Label]:
    return [labels[positive] for positive in (forecast.linear >= 0).tolist()]
