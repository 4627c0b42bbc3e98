"""The shapes that `x` takes in JSON, each as a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from operator import itemgetter
from statistics import mode
from typing import Any, cast

import numpy as np

from ...core.data.blocks import default_names
from ...core.data.passes import rows_per_chunk
from ...core.errors import InvalidInputError, Notice, counted, listing, quote
from ...core.text import fold_text
from ..parsing.style import Y
from ..table import Header, RecordCounts, Table, Values
from .json_documents import AS_RECORDS

_LISTS = (list, np.ndarray)
Lists = Mapping[str, Any]


@dataclass
class _Shape:
    header: Header
    rows: int
    column: Callable[[str, slice], Values]
    path: Callable[[int, str], str]
    lists: dict[str, Any] = field(default_factory=dict)
    """Those that stand beside x, such as y."""
    records: RecordCounts | None = None


@dataclass(frozen=True)
class _JsonChunk:
    shape: _Shape
    rows: slice

    def read(self, keys: Sequence[str]) -> list[Values]:
        lists, column = self.shape.lists, self.shape.column
        return [lists[k][self.rows] if k in lists else column(k, self.rows) for k in keys]

    def locate(self, row: int, key: str) -> str:
        row += self.rows.start
        return f"{key.lower()}[{row}]" if key in self.shape.lists else self.shape.path(row, key)


def pop_lists(body: dict[str, Any], *keys: str) -> Lists:
    """Take out those of the lists that stand beside x. A column's name stays, as an option."""
    given = (key for key in keys if key == Y or not isinstance(body.get(key.lower()), str))
    return {key: values for key in given if (values := body.pop(key.lower(), None)) is not None}


def is_positional(x: Any) -> bool:
    return not isinstance(x, dict) and not (isinstance(x, list) and x and isinstance(x[0], dict))


def training_table(
    x: Any, names: Sequence[str], lists: Lists, target: str, *, skips: bool = False
) -> Table:
    """`names` is for the columns of a flat list or of rows. `skips` those of the wrong length."""
    misfits: list[int] = []
    _refuse_by_index(x)
    if isinstance(x, dict):
        shape = _columns(x, next((v for v in x.values() if isinstance(v, _LISTS)), None))
    elif not isinstance(x, _LISTS) or not len(x):
        raise InvalidInputError("x must be a list with at least one row, or an object of columns.")
    elif not is_positional(x):
        shape = _records(list(x))
    elif isinstance(x[0], _LISTS):
        width = len(x[0])
        if skips and isinstance(x, list):
            widths = [len(row) if isinstance(row, _LISTS) else 0 for row in x]
            width = len(names) or mode(widths)
            misfits = [row for row, each in enumerate(widths) if each != width]
            x = [
                row if each == width else [None] * width
                for row, each in zip(x, widths, strict=True)
            ]
        shape = _rows(x, names or default_names(width, flat=False))
    elif len(names) > 1:
        raise InvalidInputError(f"x is one flat list, but features names {len(names)} columns.")
    else:
        shape = _flat(x, names[0] if names else "x")
    table = _table(shape, lists, target)
    return _without(table, misfits) if misfits else table


def _without(table: Table, rows: list[int]) -> Table:
    chunks = cast(list[_JsonChunk], table.chunks)
    by_chunk = groupby(rows, lambda row: row // chunks[0].rows.stop)
    left_out = {n: np.array(list(each)) - chunks[n].rows.start for n, each in by_chunk}
    message = f"x[{rows[0]}] has the wrong length. Left out {counted(len(rows), 'such row')}."
    return replace(
        table, left_out=left_out, notices=[Notice("rows_dropped", message, total=len(rows))]
    )


def prediction_table(x: Any, names: Sequence[str], lists: Lists | None = None) -> Table:
    """`names` is the model's features. One record, one row or one value will also do."""
    if x is None or (isinstance(x, (*_LISTS, dict)) and not len(x)):
        raise InvalidInputError("x is required, with at least one row.")
    _refuse_by_index(x)
    if isinstance(x, dict):
        first = next((v for k, v in x.items() if fold_text(k) == fold_text(names[0])), None)
        is_record = not isinstance(first, _LISTS)
        shape = _records([x], required=names) if is_record else _columns(x, first)
    elif not is_positional(x):
        shape = _records(x, required=names)
    else:
        x = x if isinstance(x, _LISTS) else [x]
        if isinstance(x[0], _LISTS):
            shape = _rows(x, names)
        elif len(names) == 1:
            shape = _flat(x, names[0])
        else:
            shape = _rows([x], names, single=True)
    return _table(shape, lists or {}, "y")


def records_table(records: list[Any]) -> Table:
    """Of a file, whose records need not all have every key."""
    return replace(_table(_records(records, name="record"), {}, "y"), is_file=True)


def is_by_index(x: Any) -> bool:
    """Whether it is a frame as pandas' `to_json` writes one, in a form other than records."""
    if not isinstance(x, dict) or not x:
        return False
    is_split = x.keys() >= {"columns", "data"} or x.keys() == {"schema", "data"}
    return all(isinstance(each, dict) for each in x.values()) or (
        is_split and type(x["data"]) in _LISTS
    )


def _refuse_by_index(x: Any) -> None:
    if is_by_index(x):
        raise InvalidInputError(f"x is neither records nor an object of lists. {AS_RECORDS}")


def _table(shape: _Shape, lists: Lists, target: str) -> Table:
    for key, values in lists.items():
        if not isinstance(values, _LISTS) or (isinstance(values, np.ndarray) and values.ndim > 1):
            raise InvalidInputError(
                f"{key.lower()} must be a flat list, with a value for each row."
            )
        if len(values) != shape.rows:
            raise InvalidInputError(
                f"x has {counted(shape.rows, 'row')}, but {key.lower()} has "
                f"{counted(len(values), 'value')}. Give one for each row"
                f"{'.' if key == Y else ', or the name of one column.'}"
            )
        shape.header.names[key], shape.lists[key] = target if key == Y else key.lower(), values
    size = rows_per_chunk(shape.rows, len(shape.header.names))
    slices = [slice(start, start + size) for start in range(0, shape.rows, size)]
    chunks = [_JsonChunk(shape, rows) for rows in slices]
    return Table(shape.header, chunks, is_file=False, records=shape.records)


def _flat(x: Any, name: str) -> _Shape:
    return _Shape(Header.of([name], "x"), len(x), lambda _, rows: x[rows], lambda r, _: f"x[{r}]")


def _rows(x: Any, names: Sequence[str], *, single: bool = False) -> _Shape:
    header = Header.of(names, "x")
    for number, row in enumerate(x[:1] if isinstance(x, np.ndarray) else x):
        if not isinstance(row, _LISTS) or len(row) != len(names) or not names:
            found = f"has {counted(len(row), 'value')}" if isinstance(row, _LISTS) else "is no list"
            raise InvalidInputError(
                f"{'x' if single else f'x[{number}]'} {found}, but each row needs "
                f"{counted(max(len(names), 1), 'value')}: {listing(names, 4) or 'a feature'}."
            )
    place = {key: index for index, key in enumerate(header.names)}

    def column(key: str, rows: slice) -> Values:
        index = place[key]
        if isinstance(x, np.ndarray):
            return x[rows, index]
        values = [row[index] for row in x[rows]]
        return np.array(values) if single and isinstance(x[0], np.ndarray) else values

    def path(row: int, key: str) -> str:
        return f"x[{place[key]}]" if single else f"x[{row}][{place[key]}]"

    return _Shape(header, len(x), column, path)


def _columns(x: dict[str, Any], first: Any) -> _Shape:
    if first is None or not len(first):
        raise InvalidInputError("Each column of x must be a list with at least one value.")
    header = Header.of(list(x), "x")
    by_key = dict(zip(header.names, x.values(), strict=True))

    def column(key: str, rows: slice) -> Values:
        values = by_key[key]
        if not isinstance(values, _LISTS) or len(values) != len(first):
            raise InvalidInputError(
                f"x[{quote(header.names[key])}] must be a list of "
                f"{counted(len(first), 'value')}, like the other columns."
            )
        return list(values[rows]) if getattr(values, "ndim", 1) > 1 else values[rows]

    return _Shape(header, len(first), column, lambda r, k: f"x[{quote(header.names[k])}][{r}]")


def _records(x: list[Any], *, required: Sequence[str] = (), name: str = "x") -> _Shape:
    """Every record must have the `required` names."""
    if set(map(type, x)) != {dict}:
        row = next(row for row, record in enumerate(x) if not isinstance(record, dict))
        raise InvalidInputError(f"x[{row}] is not a record, as x[0] is. Use one shape throughout.")
    header, spellings = record_header(record_names(x), name if name == "x" else "The table")
    needed = set(map(fold_text, required))

    def path(row: int, key: str) -> str:
        return f"{name}[{row}][{quote(header.names[key])}]"

    def column(key: str, rows: slice) -> Values:
        def where(row: int) -> str:
            return path(rows.start + row, key)

        return record_column(x[rows], spellings[key], where, required=key in needed)

    return _Shape(header, len(x), column, path, records=RecordCounts(len(x), sum(map(len, x))))


def record_names(records: Sequence[Mapping[str, Any]]) -> list[str]:
    """Every key, in order of appearance."""
    if records and len(set().union(*records)) == len(records[0]):
        return list(records[0])
    return list(dict.fromkeys(chain.from_iterable(records)))


def record_header(names: Sequence[str], place: str) -> tuple[Header, dict[str, list[str]]]:
    """The header, and for each of its keys the ways in which records spell it."""
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(fold_text(name), []).append(name)
    header = Header.of([each[0] for each in spellings.values()], place)
    return header, dict(zip(header.names, spellings.values(), strict=True))


def record_column(
    records: Sequence[Mapping[str, Any]],
    spellings: list[str],
    where: Callable[[int], str],
    *,
    required: bool,
) -> list[Any]:
    if len(spellings) == 1:
        name = spellings[0]
        try:
            return list(map(itemgetter(name), records))
        except KeyError:
            if not required:
                return [record.get(name) for record in records]
    values = []
    for row, record in enumerate(records):
        given = [record[name] for name in spellings if name in record]
        if len(given) > 1:
            raise InvalidInputError(
                f"{where(row)} is given twice, in different spellings. Remove one.",
                "repeated_column",
            )
        if required and not given:
            raise InvalidInputError(
                f"{where(row)} is absent. Give each feature, with null for a gap.", "missing_column"
            )
        values.append(given[0] if given else None)
    return values
