"""From a document's bytes, of any release, to the current format; and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
import orjson

from ...core.errors import InvalidInputError, quote
from . import format_1, format_2

FORMAT = "slopewise-model"


class _Stamp(msgspec.Struct):
    format: str
    format_version: int


def encode(document: format_2.Document) -> bytes:
    return msgspec.json.encode(document, enc_hook=array_as_json)


def array_as_json(array: format_2.Array) -> msgspec.Raw:
    """orjson writes an array without making Python floats, in a third of the time."""
    return msgspec.Raw(orjson.dumps(np.ascontiguousarray(array), option=orjson.OPT_SERIALIZE_NUMPY))


def decode(data: bytes | str) -> format_2.Document:
    with refusing_damage():
        stamp = msgspec.json.decode(data, type=_Stamp)
        if stamp == _Stamp(FORMAT, format_2.VERSION):
            return msgspec.json.decode(data, type=format_2.Document, dec_hook=_array)
        if stamp == _Stamp(FORMAT, format_1.VERSION):
            return msgspec.convert(format_1.upgrade(data), format_2.Document, dec_hook=_array)
    if stamp.format == FORMAT and stamp.format_version > format_2.VERSION:
        raise InvalidInputError(
            f"The model has format version {quote(stamp.format_version)}, from a newer "
            f"Slopewise. This one reads up to {format_2.VERSION}: upgrade it.",
            "newer_format",
        )
    raise not_a_model("its format or format_version is unknown")


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        reason, _, path = str(error).partition(" - at ")
        raise not_a_model(f"{reason[:80]} {path[:60]}".strip()) from None


def not_a_model(reason: str) -> InvalidInputError:
    return InvalidInputError(
        f"This is not a model as Slopewise exports it: {reason}. Export it again.", "invalid_model"
    )


def _array(_kind: type, values: Any) -> format_2.Array:
    array = np.array(values)
    if not array.ndim or array.dtype.kind not in "fi":
        raise ValueError("Expected an array of numbers")
    return array.astype(float, copy=False)
