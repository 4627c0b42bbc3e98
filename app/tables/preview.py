"""Every column of a table as training would read it, with no column's fault stopping the rest."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..core.data.blocks import FeatureType
from ..core.data.dates import iso_date
from ..core.data.passes import Threads
from ..core.errors import InvalidInputError, Notice
from ..core.options import Limits
from ..core.text import fold_text
from ..core.types import Label
from .options import ReadOptions
from .parsing.cells import Cells
from .parsing.conversion import to_numbers
from .parsing.levels import tidy_level
from .parsing.scalar import parse_cell
from .parsing.style import Readable, Style
from .schema import locale
from .schema.column_types import reason_to_skip
from .schema.features import accept, count_as_levels, judge
from .schema.names import is_postcode
from .schema.notation import fresh_style, learn_notation, with_options
from .schema.readings import typed_style
from .schema.scan import Scanner
from .schema.strays import Handling, settle_strays, skipped_lines
from .schema.targets import is_count, two_outcomes
from .table import Table

Cell = float | str | None
_ROWS_SHOWN = 10


@dataclass
class Column:
    name: str
    type: FeatureType | None = None
    unit: str | None = None
    problem: str | None = None
    skipped: str | None = None
    outcomes: tuple[Label, Label] | None = None
    is_count: bool = False
    cells: list[Cell] = field(default_factory=list)

    @contextmanager
    def noting_refusal(self) -> Iterator[None]:
        try:
            yield
        except InvalidInputError as error:
            self.problem = error.detail


def preview(
    table: Table, options: ReadOptions, categorical: Iterable[str]
) -> tuple[list[Column], list[Notice]]:
    header, start = table.header, with_options(fresh_style(), options)
    columns = {key: Column(header.names[key]) for key in header.keys if key not in header.unnamed}
    table.check_density(len(columns), Limits())
    scanner = Scanner(table, Threads(), None)
    as_levels = {*map(fold_text, categorical), *filter(is_postcode, columns)}
    styles = {key: start.as_category() if key in as_levels else start for key in columns}
    for key, error in scanner.scan_what_can_be(styles).items():
        columns[key].problem = error.detail
    keys = list(scanner.column_stats)
    learn_notation(scanner, keys, options)
    notices = [*table.notices, *skipped_lines(scanner, options)]

    kinds: dict[str, Readable] = {}
    for key in keys:
        with columns[key].noting_refusal():
            header.check_usable(key)
            verdict = judge(scanner, key, options)
            notices += accept(scanner, key, verdict, options)
            if verdict.type == "category":
                columns[key].type = "category"
            else:
                scanner.styles[key] = typed_style(scanner, key, verdict.type)
                kinds[key] = verdict.type
    locale.settle(scanner, kinds)
    for key, kind in kinds.items():
        with columns[key].noting_refusal():
            strays = locale.contrary_cells(scanner, key, kind, lenient=False)
            notices += settle_strays(scanner, key, strays, Handling(options.skips))
            columns[key].type, columns[key].unit = kind, scanner.styles[key].unit

    count_as_levels(scanner, [key for key in keys if columns[key].type == "category"])
    for key in keys:
        _note_uses(columns[key], scanner, key)

    shown = {
        key: scanner.styles[key] if columns[key].type in ("number", "date") else start.as_category()
        for key in keys
    }
    for key, cells in scanner.parts[0].fetch(shown, None).items():
        columns[key].cells = _first_cells(cells, shown[key])
    return list(columns.values()), notices


def _note_uses(column: Column, scanner: Scanner, key: str) -> None:
    if column.type is None:
        return
    stats, is_number = scanner.column_stats[key], column.type == "number"
    column.skipped = reason_to_skip(stats, column.type, scanner.table.header, key)
    if column.type != "date" and not column.skipped:
        column.outcomes = two_outcomes(stats, is_number=is_number)
    if is_number and not (column.skipped or column.outcomes):
        column.is_count = is_count(stats, scanner.styles[key], column.name)


def _first_cells(cells: Cells, style: Style) -> list[Cell]:
    if style.as_text:
        texts = map(cells.text_at, range(min(cells.rows, _ROWS_SHOWN)))
        return [None if parse_cell(t, style).kind == "blank" else tidy_level(t) for t in texts]
    values = to_numbers(cells, style)[:_ROWS_SHOWN].tolist()
    show = iso_date if style.type == "date" else float
    return [None if math.isnan(value) else show(value) for value in values]
