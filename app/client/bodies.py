"""A caller's rows and options, as the parts of a request."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any

import msgspec

from ..core.errors import bad_option
from ..library.model import frame_of
from ..library.options import plain_options, pop_lists
from ..registry.formats.encoding import array_as_json
from ..services.requests import OptionSet
from ..tables.formats.python_values import plain_values
from ..tables.parsing.style import CLUSTER, EXPOSURE, WEIGHTS, Y

ARROW = "application/vnd.apache.arrow.file"
ANY_TABLE = {"Content-Type": "text/csv"}
"""The server tells a table's format by its content."""
_LISTS = (Y, WEIGHTS, EXPOSURE, CLUSTER)


def is_table(x: Any) -> bool:
    return isinstance(x, str | PathLike) or frame_of(x) is not None


@contextmanager
def opened(table: Any) -> Iterator[tuple[str, IO[bytes]]]:
    """A path or a frame, as a file with its name."""
    if (frame := None if isinstance(table, str | PathLike) else frame_of(table)) is None:
        with Path(table).open("rb") as file:
            yield Path(table).name, file
    else:
        frame.as_polars().write_ipc(content := io.BytesIO())
        content.seek(0)
        yield "frame.arrow", content


def as_text(options: Mapping[str, Any], known: OptionSet) -> dict[str, Any]:
    """For a form or a query."""
    options = {name: value for name, value in options.items() if value is not None}
    for key in pop_lists(options, *_LISTS):
        name = "target" if key == Y else key.lower()
        raise bad_option(f"With a frame or a file, make {key.lower()} a column, named in {name}.")
    return {
        name: [_text(each) for each in value] if isinstance(value, list) else _text(value)
        for name, value in plain_options(options, known).items()
    }


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_json(x: Any, options: Mapping[str, Any], known: OptionSet) -> dict[str, Any]:
    options = {name: value for name, value in options.items() if value is not None}
    lists = {k.lower(): plain_values(v, k.lower()) for k, v in pop_lists(options, *_LISTS).items()}
    body = {"x": plain_values(x, "x"), **lists, **plain_options(options, known)}
    content = msgspec.json.encode(body, enc_hook=array_as_json)
    return {"content": content, "headers": {"Content-Type": "application/json"}}
