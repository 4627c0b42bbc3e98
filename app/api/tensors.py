"""Between the Open Inference Protocol's tensors and the shapes that `x` takes."""

import base64
import io
import math
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from ..core.data.dates import iso_date
from ..core.data.features import by_key
from ..core.errors import InvalidInputError, listing, quote
from ..core.text import fold_text
from ..core.types import Floats
from ..services.prediction import Served

_DTYPES = {
    "BOOL": "?",
    **{f"FP{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"INT{bits}": f"<i{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)},
    "BYTES": "O",
}
INPUT_SCHEMA = {
    "type": "object",
    "required": ["name", "shape", "datatype"],
    "properties": {
        "name": {"type": "string"},
        "shape": {"type": "array", "items": {"type": "integer"}},
        "datatype": {"type": "string", "enum": list(_DTYPES)},
        "parameters": {"type": "object"},
        "data": {"type": "array", "items": {}},
    },
}
# MLServer's content types. Its client sends pd_json for a column of text that has a gap.
_DECODERS: dict[str, Callable[[str], Any]] = {
    "base64": lambda text: base64.b64decode(text, validate=True).decode(),
    "pd_json": msgspec.json.decode,
}
_OF_INPUTS, _OF_REQUESTS = ("np", "str", "datetime", *_DECODERS), ("np", "str", "pd")


class _Parameters(msgspec.Struct):
    binary_data_size: int | None = None
    content_type: str | None = None


class Input(msgspec.Struct):
    name: str
    shape: list[int]
    datatype: str
    data: Any = None
    parameters: _Parameters | None = None


def as_x(inputs: Sequence[Input], binary: io.BytesIO, served: Served, content_type: Any) -> Any:
    _check_content_type(content_type, _OF_REQUESTS, "The request")
    tensors = {each.name: _decoded(each, _values(each, binary)) for each in inputs}
    if binary.read(1) or len(tensors) < len(inputs):
        raise InvalidInputError("An input is given twice, or binary data belongs to no input.")
    return _arranged(tensors, served, is_frame=content_type == "pd")


def pack(values: Floats | Sequence[str | None]) -> bytes:
    if isinstance(values, np.ndarray):
        return values.astype(_DTYPES["FP64"], copy=False).tobytes()
    texts = ((value or "").encode() for value in values)
    return b"".join(struct.pack("<I", len(text)) + text for text in texts)


def _check_content_type(given: Any, known: Sequence[str], subject: str) -> None:
    if given and given not in known:
        raise InvalidInputError(
            f"{subject} has the content_type {quote(given)}. Use {listing(known)}, or none."
        )


def _decoded(tensor: Input, values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    if not (kind := tensor.parameters and tensor.parameters.content_type):
        return values
    subject = f"The input {quote(tensor.name)}"
    _check_content_type(kind, _OF_INPUTS, subject)
    if decode := _DECODERS.get(kind):
        try:
            cells = (None if each is None else decode(each) for each in values.flat)
            return np.fromiter(cells, object, values.size).reshape(values.shape)
        except ValueError, TypeError, BufferError, RecursionError:
            raise InvalidInputError(f"{subject} is not {kind}, as its content_type says.") from None
    return values


def _values(tensor: Input, binary: io.BytesIO) -> np.ndarray[Any, Any]:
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


def _arranged(tensors: dict[str, np.ndarray[Any, Any]], served: Served, *, is_frame: bool) -> Any:
    features = served.model.features
    known = by_key(features)
    if len(tensors) == 1 and not is_frame:
        ((name, values),) = tensors.items()
        named = len(features) > 1 and fold_text(name) in known and values.shape[1:] in ((), (1,))
        if not named:
            has_dates = any(feature.type == "date" for feature in features)
            if not has_dates or values.size % len(features):
                return values if values.dtype == float else values.tolist()
            rows = values.reshape(-1, len(features)) if values.ndim == 1 else values
            if rows.shape[1] != len(features):
                return rows.tolist()
            tensors = {feature.name: rows[:, index] for index, feature in enumerate(features)}
    dates = {key for key, feature in known.items() if served.counts_days(feature)}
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
