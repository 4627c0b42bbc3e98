"""The Open Inference Protocol's requests and answers."""

import io
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Literal, NotRequired, TypedDict

import msgspec
import numpy as np

from ..core.errors import InvalidInputError, listing, quote
from ..core.predict.predictor import Prediction
from ..services.answers import Answer, added_columns, encode
from ..services.prediction import PLAIN, Asked, Served
from ..services.requests import PREDICT_JSON
from ..services.scratch import Body, contents
from ..tables.formats.json_documents import parse_object
from . import tensors

_OUTPUT = "predict"
REQUEST_SCHEMA = {
    "type": "object",
    "required": ["inputs"],
    "properties": {
        "id": {"type": "string"},
        "parameters": {"type": "object", "description": "The options of a prediction."},
        "inputs": {"type": "array", "items": tensors.INPUT_SCHEMA},
        "outputs": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["name"],
                "properties": {"name": {"type": "string"}, "parameters": {"type": "object"}},
            },
        },
    },
}


class Tensor(TypedDict):
    name: str
    datatype: str
    shape: list[int]
    parameters: NotRequired[dict[str, int | str]]
    data: NotRequired[list[float | str | None]]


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


class _OutputParameters(msgspec.Struct):
    binary_data: bool | None = None
    content_type: Literal["np", "str"] | None = None
    classification: Literal[0] | None = None


class _Output(msgspec.Struct):
    name: str
    parameters: _OutputParameters | None = None


class _Request(msgspec.Struct):
    inputs: list[tensors.Input]
    id: str | None = None
    parameters: dict[str, Any] | None = None
    outputs: list[_Output] | None = None


def metadata(served: Served, versions: list[int]) -> ModelMetadata:
    """With no `versions`, as while the database is away, it lists the one that is loaded."""
    inputs = [
        Tensor(name=f.name, datatype="FP64" if f.type == "number" else "BYTES", shape=[-1, 1])
        for f in served.model.features
    ]
    return ModelMetadata(
        name=served.identity.name,
        versions=list(map(str, versions)) or [str(served.identity.version)],
        platform="slopewise",
        inputs=inputs,
        outputs=[Tensor(name=_OUTPUT, datatype="FP64", shape=[-1, 1])],
    )


def infer(served: Served, json_length: bytes, body: Body, room: int) -> Answer:
    """With binary tensors, the body is `json_length` bytes of JSON and then their data."""
    data = contents(body)
    if json_length and not (json_length.isdigit() and len(json_length) < 12):
        raise InvalidInputError("Inference-Header-Content-Length must be a number of bytes.")
    end = int(json_length or len(data))
    try:
        request = msgspec.convert(parse_object(data[:end]), _Request)
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"The request is malformed: {str(error)[:120]}.") from None
    parameters, binary = request.parameters or {}, io.BytesIO(data)
    binary.seek(end)
    content_type = parameters.get("content_type")
    x = tensors.as_x(request.inputs, binary, served, content_type)
    asked = _asked(parameters) if parameters else PLAIN
    prediction, priced = served.predict_x(x, asked, "tensors", room)

    outputs, packed = _outputs(request, served, prediction)
    name, version = served.identity
    answer = Inference(model_name=name, model_version=str(version), outputs=outputs)
    if request.id is not None:
        answer["id"] = request.id
    notes = {}
    if prediction.notices:
        notes["warnings"] = " ".join(f"{n.code}: {n.message}" for n in prediction.notices)
    if prediction.interval_method:
        notes["interval_method"] = prediction.interval_method
    if content_type:  # MLServer's client decodes by it, and as an array only a lone output.
        notes["content_type"] = "pd" if content_type == "pd" or len(outputs) > 1 else "np"
    if notes:
        answer["parameters"] = notes
    text = encode(answer)
    return Answer(b"".join([text, *packed]), priced, len(text) if packed else None)


def _asked(parameters: Mapping[str, Any]) -> Asked:
    """Clients and gateways add parameters of their own, so only a near miss is taken for a slip."""
    options = PREDICT_JSON.fields
    given = {
        name: value
        for name, value in parameters.items()
        if value is not None and (name in options or get_close_matches(name[:40], options, 1, 0.85))
    }
    # The protocol has no lists, and some of its clients send every value as text.
    texts = [(name, value) for name, value in given.items() if isinstance(value, str)]
    others = {name: value for name, value in given.items() if not isinstance(value, str)}
    return Asked.of(PREDICT_JSON.from_text(texts) | PREDICT_JSON.from_json(others))


def _outputs(
    request: _Request, served: Served, prediction: Prediction
) -> tuple[list[Tensor], list[bytes]]:
    """The tensors, and the data of those that are to be binary."""
    asked = {each.name: each.parameters for each in request.outputs or ()}
    # `label` comes only by name, so that a plain request has the one output that clients expect.
    columns = added_columns(served.model, prediction, with_labels="label" in asked)
    columns = {_OUTPUT: columns.pop("prediction"), **columns}
    all_binary = (request.parameters or {}).get("binary_data_output") in (True, "true")
    outputs, packed = [], []
    for name in asked or columns:
        if name not in columns:
            raise InvalidInputError(
                f"There is no output {quote(name)}. With these parameters there is "
                f"{listing(list(columns))}; interval and explain add more."
            )
        values, own = columns[name], asked.get(name)
        datatype = "FP64" if isinstance(values, np.ndarray) else "BYTES"
        tensor = Tensor(name=name, datatype=datatype, shape=[len(values), 1])
        if all_binary if own is None or own.binary_data is None else own.binary_data:
            packed.append(tensors.pack(values))
            tensor["parameters"] = {"binary_data_size": len(packed[-1])}
        else:
            tensor["data"] = values
        outputs.append(tensor)
    return outputs, packed
