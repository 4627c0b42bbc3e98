"""A first look at a table, for someone who has yet to choose its target."""

from itertools import zip_longest
from typing import NotRequired, TypedDict

from ..core.data.blocks import FeatureType
from ..registry.description import WarningView, warning_view
from ..tables.options import ReadOptions
from ..tables.preview import Cell, preview
from .prediction import TableBody


class ColumnView(TypedDict):
    name: str
    type: FeatureType | None
    """None where training would refuse a cell of it."""
    unit: NotRequired[str]
    problem: NotRequired[str]
    """What that refusal would say."""


class Columns(TypedDict):
    columns: list[ColumnView]
    rows: list[dict[str, Cell]]
    """The first ones, as they were read. A cell that could not be is shown as it is written."""
    header_line: int | None
    """From 1, in a CSV file or a sheet."""
    delimiter: str | None
    sheets: list[str]
    sheet: str | None
    """The one that was read."""
    warnings: list[WarningView]


def inspect(body: TableBody, reading: ReadOptions, target: str | None) -> Columns:
    table = body.open(reading, wanted=[target] if target else [])
    columns, notices = preview(table, reading)
    views = []
    for column in columns:
        views.append(view := ColumnView(name=column.name, type=column.type))
        if column.unit:
            view["unit"] = column.unit
        if column.problem:
            view["problem"] = column.problem
    names = [column.name for column in columns]
    rows = zip_longest(*(column.cells for column in columns))
    return Columns(
        columns=views,
        rows=[dict(zip(names, row, strict=True)) for row in rows],
        header_line=table.header_line,
        delimiter=table.delimiter if table.is_text and table.header_line else None,
        sheets=list(table.sheets),
        sheet=table.sheet,
        warnings=list(map(warning_view, notices)),
    )
