"""A caller's rows and options, as the parts of a request."""

import io
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import msgspec

from ..core.errors import bad_option
from ..core.text import fold_text
from ..library.inputs import LIST_KEYS, frame_of, pop_checked_lists, target_name
from ..library.options import plain_options, pop_lists
from ..registry.formats.encoding import array_as_json
from ..services.requests import OptionSet
from ..tables.formats.python_values import plain_values
from ..tables.parsing.style import Y

if TYPE_CHECKING:
    import polars as pl

    from ..tables.formats.frames import Frame

ARROW = "application/vnd.apache.arrow.file"
ANY_TABLE = {"Content-Type": "text/csv"}
"""The server tells a table's format by its content."""


def table_of(x: Any) -> Path | Frame | None:
    """None for rows that go as JSON."""
    return Path(x) if isinstance(x, str | PathLike) else frame_of(x)


def with_lists(
    frame: Frame, options: dict[str, Any], wanted: Collection[str] | None = None
) -> pl.DataFrame:
    """Values such as y become columns, which `options` is changed to name."""
    rows, lists = frame.as_polars(wanted), pop_checked_lists(frame.native, options)
    for key, values in lists.items():
        name = key.lower()
        while name in map(fold_text, frame.names):
            name += "_given"
        if key == Y:
            name = options.get("target") or target_name(values, frame) or name
        rows = rows.with_columns(frame.beside(values, key.lower()).alias(name))
        options["target" if key == Y else key.lower()] = name
    return rows


@contextmanager
def opened(
    table: Path | Frame, options: Mapping[str, Any], known: OptionSet
) -> Iterator[tuple[tuple[str, IO[bytes]], dict[str, Any]]]:
    """As a file with its name, and the options as text."""
    options = dict(options)
    if isinstance(table, Path):
        with table.open("rb") as file:
            yield (table.name, file), as_text(options, known)
    else:
        with_lists(table, options).write_ipc(content := io.BytesIO())
        yield ("frame.arrow", content), as_text(options, known)


def as_text(options: Mapping[str, Any], known: OptionSet) -> dict[str, Any]:
    """For a form or a query."""
    for key in pop_lists(options := dict(options), *LIST_KEYS):
        name = "target" if key == Y else key.lower()
        raise bad_option(f"With a file, {key.lower()} must be a column of it, named in {name}.")
    return {
        name: [_text(each) for each in value] if isinstance(value, list) else _text(value)
        for name, value in plain_options(options, known).items()
    }


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_json(x: Any, options: Mapping[str, Any], known: OptionSet) -> dict[str, Any]:
    lists = pop_checked_lists(x, options := dict(options))
    plain = {key.lower(): plain_values(values, key.lower()) for key, values in lists.items()}
    body = {"x": plain_values(x, "x"), **plain, **plain_options(options, known)}
    content = msgspec.json.encode(body, enc_hook=array_as_json)
    return {"content": content, "headers": {"Content-Type": "application/json"}}
