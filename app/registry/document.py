"""The stored format, which is also the export: JSON, with a format version."""

from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from ..core.errors import InvalidInputError, quote
from ..core.model import Model
from ..tables.options import Spelling

FORMAT = "slopewise-model"
FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Document:
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    name: str
    table_options: dict[str, str | bool | list[str]]
    spelling: Spelling
    model: Model

    def encode(self) -> bytes:
        return msgspec.json.encode(self, enc_hook=np.ndarray.tolist)

    def without_rows(self) -> "Document":
        return replace(self, model=replace(self.model, points=None))

    @staticmethod
    def decode(data: bytes | str) -> "Document":
        try:
            stamp = msgspec.json.decode(data, type=_Stamp)
            if stamp.format == FORMAT and stamp.format_version > FORMAT_VERSION:
                raise InvalidInputError(
                    f"The model has format version {quote(stamp.format_version)}, from a newer "
                    f"Slopewise. This one reads up to {FORMAT_VERSION}: upgrade it.",
                    "newer_format",
                )
            if stamp != _Stamp(FORMAT, FORMAT_VERSION):
                raise not_a_model("its format or format_version is unknown")
            return msgspec.json.decode(data, type=Document, dec_hook=_array)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            reason, _, path = str(error).partition(" - at ")
            raise not_a_model(f"{reason[:80]} {path[:60]}".strip()) from None


class _Stamp(msgspec.Struct):
    format: str
    format_version: int


def _array(_kind: type, values: Any) -> np.ndarray[Any, Any]:
    array = np.array(values)
    if not array.ndim or array.dtype.kind not in "fi":
        raise ValueError("Expected an array of numbers")
    return array.astype(float, copy=False)


def not_a_model(reason: str) -> InvalidInputError:
    return InvalidInputError(
        f"This is not a model as Slopewise exports it: {reason}. Export it again.", "invalid_model"
    )
