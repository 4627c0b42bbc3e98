"""A prediction as JSON, or as the caller's own table with columns added."""

from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import orjson

from ..core.model import Model
from ..core.predict.predictor import Prediction
from ..core.text import label_text
from ..core.types import Floats, Label
from ..registry.description import warning_view
from ..tables.table import Table


def _array_as_json(array: Floats) -> msgspec.Raw:
    """orjson writes an array without making Python floats, in a third of the time."""
    return msgspec.Raw(orjson.dumps(array, option=orjson.OPT_SERIALIZE_NUMPY))


encode = msgspec.json.Encoder(enc_hook=_array_as_json).encode


class _Explanation(msgspec.Struct, gc=False):
    baseline: float
    contributions: Any


def as_json(identity: str, model: Model, prediction: Prediction) -> bytes:
    predictions = prediction.values
    listed = predictions.tolist() if len(predictions) < 16 else predictions
    answer: dict[str, Any] = {"model": identity, "predictions": listed}
    if labels := model.parameters.target.labels:
        answer["labels"] = _labels(labels, prediction)
    if prediction.lower is not None and prediction.upper is not None:
        answer["lower"], answer["upper"] = prediction.lower, prediction.upper
        answer["interval_method"] = prediction.interval_method
    if prediction.contributions is not None:
        record, baseline = _record_of(model.design.names), prediction.baseline
        rows = prediction.contributions.tolist()
        answer["explanations"] = [_Explanation(baseline, record(*row)) for row in rows]
    answer["warnings"] = prediction.notices and list(map(warning_view, prediction.notices))
    return encode(answer)


@lru_cache(maxsize=256)
def _record_of(names: tuple[str, ...]) -> Any:
    """Makes a JSON object of these keys: as a struct, which is twice as fast, if they allow it."""
    fields = {f"field_{index}": name for index, name in enumerate(names)}
    try:
        return msgspec.defstruct("Contributions", list(fields), rename=fields, gc=False)
    except ValueError:
        return lambda *values: dict(zip(names, values, strict=True))


def as_csv(table: Table, model: Model, prediction: Prediction, *, decimal_comma: bool) -> bytes:
    from ..tables.formats.csv_output import write_csv

    added: dict[str, Any] = {"prediction": prediction.values}
    if model.target.labels:
        added["label"] = list(map(label_text, _labels(model.target.labels, prediction)))
    if prediction.lower is not None:
        added |= {"lower": prediction.lower, "upper": prediction.upper}
    if prediction.contributions is not None:
        added["baseline"] = np.full(len(prediction.values), prediction.baseline)
        for name, amounts in zip(model.design.names, prediction.contributions.T, strict=True):
            added[f"contribution:{name}"] = np.ascontiguousarray(amounts)
    if prediction.notices:
        notes: list[str | None] = [None] * len(prediction.values)
        for notice in prediction.notices:
            note = notice.code if notice.feature is None else f"{notice.code}: {notice.feature}"
            for row in () if notice.rows is None else notice.rows.tolist():
                notes[row] = f"{notes[row]}; {note}" if notes[row] else note
        added["warnings"] = notes
    return write_csv(table, added, decimal_comma=decimal_comma)


def _labels(labels: tuple[Label, Label], prediction: Prediction) -> list[Label]:
    return [labels[positive] for positive in (prediction.linear >= 0).tolist()]
