"""Between the Open Inference Protocol's tensors and the shapes that `x` takes."""

import io
import math
import struct
from contextlib import suppress
from typing import Any, NotRequired

import msgspec
import numpy as np
from typing_extensions import TypedDict

from ..core.data.dates import iso_date
from ..core.errors import InvalidInputError, quote
from ..core.text import fold_text
from ..services.answers import encode
from ..services.prediction import PLAIN, Served
from ..services.scratch import Body, contents
from ..tables.formats.json_documents import parse_object

_OUTPUT = "predict"
_DTYPES = {
    "BOOL": "?",
    **{f"FP{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"INT{bits}": f"<i{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)},
    "BYTES": "O",
}
REQUEST_SCHEMA = {
    "type": "object",
    "required": ["inputs"],
    "properties": {
        "id": {"type": "string"},
        "inputs": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["name", "shape", "datatype"],
                "properties": {
                    "name": {"type": "string"},
                    "shape": {"type": "array", "items": {"type": "integer"}},
                    "datatype": {"type": "string", "enum": list(_DTYPES)},
                    "data": {"type": "array", "items": {}},
                },
            },
        },
    },
}


class Tensor(TypedDict):
    name: str
    datatype: str
    shape: list[int]
    data: NotRequired[list[float]]


class ModelMetadata(TypedDict):
    name: str
    versions: list[str]
    platform: str
    inputs: list[Tensor]
    outputs: list[Tensor]


class Inference(TypedDict):
    model_name: str
    model_version: str
    id: NotRequired[str]
    parameters: NotRequired[dict[str, str]]
    outputs: list[Tensor]


class _Parameters(msgspec.Struct):
    binary_data_size: int | None = None


class _Input(msgspec.Struct):
    name: str
    shape: list[int]
    datatype: str
    data: Any = None
    parameters: _Parameters | None = None


class _Output(msgspec.Struct):
    name: str


class _Request(msgspec.Struct):
    inputs: list[_Input]
    id: str | None = None
    outputs: list[_Output] | None = None


def metadata(served: Served) -> ModelMetadata:
    inputs = [
        Tensor(name=f.name, datatype="FP64" if f.type == "number" else "BYTES", shape=[-1, 1])
        for f in served.model.features
    ]
    return ModelMetadata(
        name=served.identity.name,
        versions=[str(served.identity.version)],
        platform="slopewise",
        inputs=inputs,
        outputs=[Tensor(name=_OUTPUT, datatype="FP64", shape=[-1, 1])],
    )


def infer(served: Served, json_length: bytes, body: Body) -> bytes:
    """With binary tensors, the body is `json_length` bytes of JSON and then their data."""
    data = contents(body)
    if json_length and not (json_length.isdigit() and len(json_length) < 12):
        raise InvalidInputError("Inference-Header-Content-Length must be a number of bytes.")
    end = int(json_length or len(data))
    try:
        request = msgspec.convert(parse_object(data[:end]), _Request)
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"The request is malformed: {str(error)[:120]}.") from None
    for output in request.outputs or []:
        if output.name != _OUTPUT:
            raise InvalidInputError(f"There is no output {quote(output.name)}. Use '{_OUTPUT}'.")
    binary = io.BytesIO(data)
    binary.seek(end)
    tensors = {each.name: _values(each, binary) for each in request.inputs}
    if binary.read(1) or len(tensors) < len(request.inputs):
        raise InvalidInputError("An input is given twice, or binary data belongs to no input.")

    prediction = served.predict_x(_as_x(tensors, served), PLAIN)
    predictions: Any = prediction.values
    tensor = Tensor(name=_OUTPUT, datatype="FP64", shape=[len(predictions), 1], data=predictions)
    name, version = served.identity
    answer = Inference(model_name=name, model_version=str(version), outputs=[tensor])
    if request.id is not None:
        answer["id"] = request.id
    if prediction.notices:
        answer["parameters"] = {
            "warnings": " ".join(f"{n.code}: {n.message}" for n in prediction.notices)
        }
    return encode(answer)


def _values(tensor: _Input, binary: io.BytesIO) -> np.ndarray[Any, Any]:
    """As floats, or else as objects, in the tensor's shape."""
    name, size = quote(tensor.name), tensor.parameters and tensor.parameters.binary_data_size
    if tensor.datatype not in _DTYPES:
        raise InvalidInputError(
            f"The input {name} has the unknown datatype {quote(tensor.datatype)}."
        )
    values = tensor.data
    with suppress(ValueError, struct.error, OverflowError):
        if size:
            values = _unpack(binary.read(size), tensor.datatype)
        elif isinstance(values, list):
            values = np.array(values, object)
        if (
            isinstance(values, np.ndarray)
            and len(tensor.shape) <= 2
            and values.size == math.prod(tensor.shape) > 0
            and (values.ndim == 1 or list(values.shape) == tensor.shape)
        ):
            return values.reshape(tensor.shape or 1)
    raise InvalidInputError(
        f"The data of the input {name} does not fill its shape, {quote(tensor.shape)}. "
        "Give [rows, features], with at least one row."
    )


def _unpack(data: bytes, datatype: str) -> np.ndarray[Any, Any]:
    if datatype != "BYTES":
        return np.frombuffer(data, _DTYPES[datatype]).astype(
            object if datatype == "BOOL" else float
        )
    texts, place = [], 0
    while place < len(data):
        (length,) = struct.unpack_from("<I", data, place)
        (text,) = struct.unpack_from(f"{length}s", data, place + 4)
        texts.append(text.decode())
        place += 4 + length
    return np.array(texts, object)


def _as_x(tensors: dict[str, np.ndarray[Any, Any]], served: Served) -> Any:
    features = served.model.features
    by_key = {fold_text(feature.name): feature for feature in features}
    if len(tensors) == 1:
        ((name, values),) = tensors.items()
        named = len(features) > 1 and fold_text(name) in by_key and values.shape[1:] in ((), (1,))
        if not named:
            has_dates = any(feature.type == "date" for feature in features)
            if not has_dates or values.size % len(features):
                return values if values.dtype == float else values.tolist()
            rows = values.reshape(-1, len(features)) if values.ndim == 1 else values
            if rows.shape[1] != len(features):
                return rows.tolist()
            tensors = {feature.name: rows[:, index] for index, feature in enumerate(features)}
    dates = {key for key, feature in by_key.items() if served.counts_days(feature)}
    return {
        name: _column(values, as_days=fold_text(name) in dates) for name, values in tensors.items()
    }


def _column(values: np.ndarray[Any, Any], *, as_days: bool) -> Any:
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.dtype != float:
        return values.tolist()
    if as_days and values.ndim == 1:
        with suppress(OverflowError, ValueError):  # Then the rules for cells will name it.
            return [None if math.isnan(days) else iso_date(days) for days in values.tolist()]
    return values
