"""A first look at a table, for someone who has yet to choose its target."""

from itertools import zip_longest
from typing import NotRequired, TypedDict

from ..core.data.blocks import FeatureType
from ..core.types import Label
from ..registry.description import WarningView, warning_view
from ..tables.options import ColumnOptions, ReadOptions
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
    skipped: dict[str, str]
    """The columns that training would leave out unless they are named, and why."""
    outcomes: dict[str, tuple[Label, Label]]
    """The columns that would be yes-or-no targets. The second outcome is the positive one."""
    counts: list[str]
    """The columns that look like counts."""
    header_line: int | None
    """From 1, in a CSV file or a sheet."""
    delimiter: str | None
    sheets: list[str]
    sheet: str | None
    """The one that was read."""
    warnings: list[WarningView]


def inspect(body: TableBody, reading: ReadOptions, chosen: ColumnOptions) -> Columns:
    table = body.open(reading, wanted=[chosen.target] if chosen.target else [])
    columns, notices = preview(table, reading, chosen.categorical)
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
        skipped={each.name: each.skipped for each in columns if each.skipped},
        outcomes={each.name: each.outcomes for each in columns if each.outcomes},
        counts=[each.name for each in columns if each.is_count],
        header_line=table.header_line,
        delimiter=table.delimiter if table.is_text and table.header_line else None,
        sheets=list(table.sheets),
        sheet=table.sheet,
        warnings=list(map(warning_view, notices)),
    )
