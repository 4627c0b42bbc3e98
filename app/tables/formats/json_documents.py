"""Parses JSON, taking arrays of numbers straight to NumPy and never through Python floats."""

import json
import re
from codecs import BOM_UTF8
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import simdjson

from ...core.errors import InvalidInputError, quote
from ...core.types import Floats

AS_RECORDS = 'From pandas, use to_json(orient="records").'
_BULK_KEYS = {"x", "y", "weights", "inputs", "data"}
_MOST_KEYS = 4_096
# simdjson counts no further, and turning a longer array into a list crashes the process.
_MOST_ITEMS = 2**24 - 1
_BRACKET, _COLON, _QUOTE = b'[:"'
# Fresh buffers cost a large parse half as much again, so one parser is kept.
_idle: deque[_Lifter] = deque(maxlen=1)


def parse_object(body: bytes) -> dict[str, Any]:
    body = body.removeprefix(BOM_UTF8)
    try:
        lifter = _idle.pop()
    except IndexError:
        lifter = _Lifter()
    try:
        document = lifter.parse(body)
        _idle.append(lifter)
    except InvalidInputError:
        raise
    except ValueError, RuntimeError:
        document = None  # msgspec can say where it fails, and reads what simdjson cannot.
    if document is None:
        document = decode(body, "The body")
        refuse_repeated_keys(body)
    if not isinstance(document, dict):
        raise InvalidInputError('The body must be a JSON object, such as {"x": [90]}.')
    return document


def release_buffers() -> None:
    _idle.clear()


def decode(text: bytes, subject: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except RecursionError:
        reason = "it nests too deeply"
    except UnicodeDecodeError:
        reason = "it is not UTF-8"
    except msgspec.ValidationError as error:
        reason = f"a number{_place_of(error, text)} is too large to be finite"
    except msgspec.DecodeError as error:
        reason = str(error).removeprefix("JSON is malformed: ").lower() if text else "it is empty"
        if offset := re.search(r"byte (\d+)", reason):
            near = text[max(int(offset[1]) - 12, 0) : int(offset[1]) + 12]
            reason += f", near {quote(near.decode(errors='replace'))}"
            if b"NaN" in near or b"Infinity" in near:
                reason += ". Numbers must be finite, and a missing value is null"
    raise InvalidInputError(f"{subject} is not valid JSON: {reason}.", "malformed_json")


def may_repeat_keys(text: bytes, keys: int) -> bool:
    """Whether the text seems to have more keys than the so many that its decoding kept."""
    codes, found, step = np.frombuffer(text, np.uint8), 0, 2**18
    for start in range(0, len(codes), step):
        part = codes[start : start + step + 1]
        # Only a quote or white space stands before a key's colon, and they sort first.
        found += int(np.count_nonzero((part[1:] == _COLON) & (part[:-1] <= _QUOTE)))
    return found > keys


def refuse_repeated_keys(text: bytes, place: Callable[[], str] = str) -> None:
    """The fast parsers keep the last of two equal keys, in silence."""

    def check(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            raise _given_twice(Counter(key for key, _ in pairs).most_common(1)[0][0], place())

    with suppress(json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        json.loads(text, object_pairs_hook=check, parse_int=len)


def _given_twice(key: str, place: str = "") -> InvalidInputError:
    detail = f"The key {quote(key)} is given twice{place}. Remove one."
    return InvalidInputError(detail, "malformed_json")


def _place_of(error: msgspec.ValidationError, text: bytes) -> str:
    """msgspec leaves keys out of its path, so find the first one by decoding each value apart."""
    path = str(error).partition("`$")[2].strip("`")
    with suppress(ValueError, RecursionError):
        for key, value in msgspec.json.decode(text, type=dict[str, msgspec.Raw]).items():
            try:
                msgspec.json.decode(value)
            except msgspec.ValidationError:
                return f" at {key[:20]}{path.removeprefix('[...]')[:30]}"
    return ""


class _Records(msgspec.Struct):
    x: list[Any]


# msgspec shares the keys among records, which makes it twice as fast at them.
_RECORDS = msgspec.json.Decoder(_Records)


def _is_records(value: Any) -> bool:
    has_rows = type(value) is simdjson.Array and len(value) > 0
    return has_rows and type(value[0]) is simdjson.Object


class _Lifter:
    """simdjson flattens whatever it is given, so each array's shape is checked here."""

    def __init__(self) -> None:
        self._parser, self._brackets, self._body = simdjson.Parser(), 0, b""

    def parse(self, body: bytes) -> Any:
        """None if some array hides another, or may be too long."""
        if len(body) > 2 * _MOST_ITEMS and body.count(b",") >= _MOST_ITEMS:
            return None
        self._brackets, self._body = 0, body
        root = self._parser.parse(body)
        if not isinstance(root, simdjson.Object):
            return None
        self._own_keys = len(root)
        document = self._object(root, _BULK_KEYS)
        self._body = b""
        if self._brackets and self._brackets != (found := _count_brackets(body)):
            rest = msgspec.json.encode(document, enc_hook=lambda _array: None)
            if self._brackets + rest.count(b"[") != found:
                return None
        return document

    def _object(self, source: Any, bulk: set[str] | None) -> dict[str, Any]:
        document: dict[str, Any] = {}
        for key in source:
            if "\0" in key or len(document) > _MOST_KEYS:
                raise ValueError  # simdjson's lookup stops at a NUL, and scans every key.
            if key in document:
                raise _given_twice(key)
            value = source[key]
            lifts = bulk is None or key in bulk
            if key == "x" and bulk is _BULK_KEYS and _is_records(value):
                value = self._records(value)
            elif type(value) is simdjson.Array:
                value = self._array(value, key) if lifts else value.as_list()
            elif type(value) is simdjson.Object:
                value = self._object(value, None) if key == "x" and bulk else value.as_dict()
            document[key] = value
        return document

    def _records(self, array: Any) -> list[Any]:
        is_few = len(array) <= 8
        records: list[Any] = array.as_list() if is_few else _RECORDS.decode(self._body).x
        with suppress(TypeError):  # Some are no records, and will be refused for that.
            keys = sum(map(len, records))
            # simdjson counts a repeated key twice.
            if (is_few or may_repeat_keys(self._body, keys + self._own_keys)) and keys != sum(
                map(len, array)
            ):
                refuse_repeated_keys(self._body, lambda: " in a record of x")
        return records

    def _array(self, array: Any, key: str) -> Floats | list[Any]:
        if not (count := len(array)):
            return []
        first = array[0]
        if key == "inputs" and all(type(each) is simdjson.Object for each in array):
            return [self._object(each, {"data"}) for each in array]
        try:
            numbers = np.frombuffer(array.as_buffer(of_type="d"))
            if type(first) is not simdjson.Array:
                if numbers.size == count:
                    self._brackets += 1
                    return numbers
            elif numbers.size == count * (width := len(first)) > 0 and (
                count == 1 or set(map(len, array)) == {width}
            ):
                self._brackets += 1 + count
                return numbers.reshape(count, width)
        except TypeError:
            pass  # It holds more than numbers.
        return array.as_list()  # type: ignore[no-any-return]


def _count_brackets(body: bytes) -> int:
    if len(body) < 8_192:
        return body.count(b"[")
    codes, step = np.frombuffer(body, np.uint8), 2**18
    return sum(
        int(np.count_nonzero(codes[start : start + step] == _BRACKET))
        for start in range(0, len(codes), step)
    )
