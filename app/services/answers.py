"""A prediction as JSON, or as the caller's own table with columns added."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import numpy as np

from ..core.data.blocks import Rows
from ..core.data.sampling import choose_rows
from ..core.errors import Notice
from ..core.model import Model
from ..core.options import PredictOptions
from ..core.predict.predictor import Prediction
from ..core.text import label_text
from ..core.types import Floats, Ints, Label
from ..registry.description import WarningView, warning_view
from ..registry.formats.encoding import array_as_json
from ..tables.table import Table
from .scratch import Body

if TYPE_CHECKING:
    import polars as pl

TableFormat = Literal["csv", "parquet", "arrow file", "arrow stream"]
AnswerFormat = Literal["json", "report"] | TableFormat
MOST_COUNTED = 1_024
_NUMBERS_AT_ONCE = 50_000
_LARGE_BYTES = 2**20
_LARGEST_EXPONENT = 709


class Priced(msgspec.Struct, gc=False):
    """What one request priced, to be counted."""

    rows: int
    sample: Rows
    """Up to MOST_COUNTED of them."""
    warnings: Sequence[tuple[str, int]]
    options: PredictOptions
    skipped: int = 0
    """Those of the rows that got no price, but are still evidence of drift."""

    @staticmethod
    def of(rows: Rows, prediction: Prediction, options: PredictOptions) -> Priced:
        count, skipped = len(rows.numbers), 0
        if options.unknown == "skip":
            skipped = int(np.isnan(prediction.values).sum())
        sample = rows.take(_some_of(count)) if count > MOST_COUNTED else rows
        warnings = [(n.code, len(n.rows)) for n in prediction.notices if n.rows is not None]
        return Priced(count, sample, warnings, options, skipped)


@lru_cache(maxsize=16)
def _some_of(count: int) -> Ints:
    return choose_rows(count, MOST_COUNTED)


class Answer(msgspec.Struct, gc=False):
    content: Body
    priced: Priced | None = None
    json_length: int | None = None
    """Where binary data follows the JSON, how long that is."""
    content_type: bytes | None = None
    """Where that depends on the content."""


def to_file_if_large(work: Callable[[int], Answer], room: int, file: Path) -> Answer:
    """For a worker process, so that its server never holds a large answer whole."""
    answer = work(room)
    if isinstance(answer.content, bytes) and len(answer.content) > _LARGE_BYTES:
        file.write_bytes(answer.content)
        answer.content = file
    return answer


encode = msgspec.json.Encoder(enc_hook=array_as_json).encode


class _Explanation(msgspec.Struct, gc=False):
    baseline: float
    contributions: Any


class _Product(_Explanation, gc=False):
    """The same explanation, as a product."""

    base: float
    multipliers: Any


def as_json(identity: str, model: Model, prediction: Prediction, options: PredictOptions) -> bytes:
    predictions = prediction.values
    listed = predictions.tolist() if len(predictions) < 16 else predictions
    answer: dict[str, Any] = {"model": identity, "predictions": listed}
    if labels := model.parameters.target.labels:
        answer["labels"] = _labels(labels, prediction)
    if prediction.lower is not None and prediction.upper is not None:
        answer["lower"], answer["upper"] = prediction.lower, prediction.upper
        answer["interval_method"] = prediction.interval_method
    if prediction.contributions is not None:
        answer["explanations"] = _explanations(model, prediction, options.unknown == "skip")
    answer["warnings"] = prediction.notices and warnings(prediction.notices, options)
    return encode(answer)


def _explanations(model: Model, prediction: Prediction, has_skipped: bool) -> object:
    """Many rows are encoded a few at a time, since their objects take far more than their text."""
    assert prediction.contributions is not None
    amounts, record = prediction.contributions, _record_of(model.predictor.parts)
    baseline, step = prediction.baseline, 1 + _NUMBERS_AT_ONCE // amounts.shape[1]

    def of(rows: slice) -> list[_Explanation | None]:
        made: list[Any] = [_Explanation(baseline, record(*row)) for row in amounts[rows].tolist()]
        if model.target.family.variance_power:
            base, factors = _multipliers(baseline).item(), _multipliers(amounts[rows]).tolist()
            pairs = zip(made, factors, strict=True)
            made = [
                _Product(baseline, sums.contributions, base, record(*row)) for sums, row in pairs
            ]
        for row in np.flatnonzero(np.isnan(prediction.values[rows])) if has_skipped else ():
            made[row] = None
        return made

    if len(amounts) <= step:
        return of(slice(None))
    text = bytearray(b"[")
    for start in range(0, len(amounts), step):
        text += memoryview(encode(of(slice(start, start + step))))[1:]
        text[-1:] = b","
    text[-1:] = b"]"
    return msgspec.Raw(text)


def _multipliers(amounts: Floats | float) -> Floats:
    factors: Floats = np.exp(np.minimum(amounts, _LARGEST_EXPONENT))
    return factors


def warnings(notices: list[Notice], options: PredictOptions) -> list[WarningView]:
    return [warning_view(notice, options.warning_rows) for notice in notices]


@lru_cache(maxsize=256)
def _record_of(names: tuple[str, ...]) -> Any:
    """Makes a JSON object of these keys: as a struct, which is twice as fast, if they allow it."""
    fields = {f"field_{index}": name for index, name in enumerate(names)}
    try:
        return msgspec.defstruct("Contributions", list(fields), rename=fields, gc=False)
    except ValueError:
        return lambda *values: dict(zip(names, values, strict=True))


def added_columns(
    model: Model, prediction: Prediction, *, with_labels: bool = True
) -> dict[str, Any]:
    added: dict[str, Any] = {"prediction": prediction.values}
    if with_labels and model.target.labels:
        added["label"] = _labels([label_text(label) for label in model.target.labels], prediction)
    if prediction.lower is not None:
        added |= {"lower": prediction.lower, "upper": prediction.upper}
    if prediction.contributions is not None:
        added["baseline"] = np.where(np.isnan(prediction.values), np.nan, prediction.baseline)
        parts = dict(zip(model.predictor.parts, prediction.contributions.T.copy(), strict=True))
        added |= {f"contribution:{name}": amounts for name, amounts in parts.items()}
        if model.target.family.variance_power:
            added["base"] = _multipliers(added["baseline"])
            added |= {
                f"multiplier:{name}": _multipliers(amounts) for name, amounts in parts.items()
            }
    return added


def added_frame(model: Model, prediction: Prediction, *, warns: bool = False) -> pl.DataFrame:
    """It has the column `warnings` if there are any, or if it always `warns`."""
    from ..tables.formats.output import frame_of_columns, warning_column

    added = added_columns(model, prediction)
    if prediction.notices or warns:
        added["warnings"] = warning_column(prediction.notices, len(prediction.values))
    return frame_of_columns(added)


def as_table(
    table: Table,
    model: Model,
    prediction: Prediction,
    options: PredictOptions,
    form: TableFormat,
    check_size: Callable[[int], None],
    *,
    decimal_comma: bool,
) -> bytes:
    """`check_size` is given the bytes of the table's own cells, before they are written."""
    from ..tables.formats.output import csv_rows, csv_titles, typed_frame, write_typed

    added = added_frame(model, prediction)
    if form == "csv":
        rows = csv_rows(table, added, check_size, decimal_comma=decimal_comma)
        return csv_titles(table, added.columns) + rows
    metadata = {"warnings": encode(warnings(prediction.notices, options)).decode()}
    frame = typed_frame(table, added, check_size)
    return write_typed(frame, form, metadata if form == "parquet" or not table.chunks else {})


def _labels(labels: Sequence[Label], prediction: Prediction) -> list[Label | None]:
    """None for a row that was skipped, whose NaN is neither below 0 nor above."""
    negative, positive = labels
    sides = prediction.linear.tolist()
    return [positive if side >= 0 else negative if side < 0 else None for side in sides]
