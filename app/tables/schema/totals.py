"""Finds totals rows, each of which would otherwise count as one enormous house."""

import math
import operator
from collections.abc import Collection, Mapping
from functools import partial
from itertools import islice

import numpy as np

from ...core.errors import Notice, counted
from ...core.types import Floats
from ..cache import Cache, Part
from ..parsing.style import Style
from .column_stats import ColumnStats, Example, is_total
from .locale import evidence
from .scan import Scanner
from .strays import SKIP
from .total_labels import Found, figures_of, is_label, is_summary, labelled_totals, near, values_of

_FEWEST_ROWS = 5
_LAST_ROWS = 6
_LONGEST_GROUP = 2_000
_MOST_MEASURES = 8


def settle_totals(
    scanner: Scanner, target: str, exempt: Collection[str], *, skips: bool
) -> list[Notice]:
    """Refuse the first such row, or leave them all out. In `exempt`, Total is a level."""
    measures = _measures(scanner, target)
    labelled = {key for key, stats in scanner.column_stats.items() if _has_label(stats)}
    found: list[Found] = []
    if measures and scanner.table.is_file:
        parts = scanner.parts
        first = values_of(measures, scanner.cache, parts[0])
        last = values_of(measures, scanner.cache, parts[-1]) if len(parts) > 1 else first
        sums = _column_sums(scanner, measures)
        last_cells = (
            cell for row in scanner.table.last_rows[-3:] for cell in row if cell[:1].isalpha()
        )
        if any(map(is_total, last_cells)) or _ends_may_summarise(first, last, sums):
            labelled |= _columns_with_labels(scanner)
            if target in measures:
                found = _unlabelled(scanner, target, last, sums) or _rolled_up(
                    scanner, measures, last, sums
                )
    if keys := [key for key in scanner.table.header.keys if key in labelled and key not in exempt]:
        found = labelled_totals(scanner, keys, measures) or found
    if not found:
        return []
    key, cell, complaint = found[0]
    if not skips:
        remedy = f"Remove that row, or {SKIP}."
        if cell.text and _may_be_named(scanner, key, target):
            remedy += " If it is a level like any other, name the column in categorical."
        raise scanner.refuse(key, cell, f"{complaint}. {remedy}", "totals_row")
    message = (
        f"{scanner.describe(key, cell)} {complaint}. Left out {counted(len(found), 'such row')}."
    )
    for chunk in {each.cell.chunk for each in found}:
        rows = [each.cell.row for each in found if each.cell.chunk == chunk]
        scanner.left_out[chunk] = np.array([*scanner.left_out.get(chunk, ()), *rows])
    scanner.scan(dict(scanner.styles))
    return [Notice("rows_dropped", message, total=len(found))]


def _may_be_named(scanner: Scanner, key: str, target: str) -> bool:
    """Whether this is a training, in which the column is a feature of text."""
    is_open = key in scanner.styles and key != target and not scanner.styles[key].as_text
    return is_open and not scanner.column_stats[key].count("number")


def _has_label(stats: ColumnStats) -> bool:
    """A summary at a table's end is among the last spellings to appear."""
    latest = islice(reversed(stats.spellings.items()), _LAST_ROWS)
    return bool(stats.count("total")) or any(n == 1 and is_summary(text) for text, n in latest)


def _measures(scanner: Scanner, target: str) -> dict[str, Style]:
    """Some columns of numbers, the target first, each read as it seems to be written."""
    measures: dict[str, Style] = {}
    for key in (target, *scanner.styles):
        stats, style = scanner.column_stats[key], scanner.styles[key]
        if not style.as_text and 2 * stats.count("number") > stats.filled:
            reading = style.reading("number") or evidence(stats, "number")
            style = style.with_reading("number", reading) if reading else style
            measures[key] = style._replace(type="number")
        if len(measures) == _MOST_MEASURES:
            break
    return measures


def _column_sums(scanner: Scanner, measures: Mapping[str, Style]) -> Floats:
    """Each measure's sum, and how many numbers it has."""
    stats = {key: scanner.column_stats[key] for key in measures}
    sums = [stats[key].sums[int(style.decimal == ",")] for key, style in measures.items()]
    return np.array([sums, [each.count("number") for each in stats.values()]])


def _last_rows(last: list[Floats], sums: Floats) -> tuple[Floats, Floats, Floats]:
    """The last few rows; and for each the sums and the means of all above it."""
    tail = np.array([column[-_LAST_ROWS:] for column in last]).T
    above = sums - figures_of(tail)[::-1].cumsum(axis=0)[::-1]
    return tail, above[:, 0], above[:, 0] / np.maximum(above[:, 1], 1)


@np.errstate(all="ignore")
def _ends_may_summarise(first: list[Floats], last: list[Floats], sums: Floats) -> bool:
    """A quick look that spares most tables the reading of their unused columns."""
    tail, totals, means = _last_rows(last, sums)
    if (
        near(tail, totals).any()
        or near(tail[:, :1], means[:, 0], 1e-4).any()
        or near(tail[:, 0], means[:, 0], 1e-3).any()
    ):
        return True
    if _depth_of_rollup(last, sums):
        return True
    if len(first[0]) and near(2 * first[0][0], sums[0, 0]):
        return True
    # Subtotals end with the last group's, perhaps above a grand total; or begin with the first's.
    runs = (run[:_LONGEST_GROUP] for run in (last[0][::-1], last[0][-2::-1], first[0]))
    return any(len(run) > 2 and near(np.nancumsum(run[1:])[1:], run[0], 1e-4).any() for run in runs)


def _columns_with_labels(scanner: Scanner) -> set[str]:
    """Among all the columns. Those not in use are read in the first and the last chunk only."""
    chunks = scanner.table.chunks
    column_stats = (
        scanner.column_stats | scanner.aside([*chunks[:1], *chunks[1:][-1:]]).column_stats
    )
    return {key for key, stats in column_stats.items() if any(map(is_label, stats.spellings))}


@np.errstate(all="ignore")
def _unlabelled(scanner: Scanner, target: str, last: list[Floats], sums: Floats) -> list[Found]:
    """A last row whose target is the sum above it, and whose other cells only summarise.

    A row of means may follow it.
    """
    tail, totals, means = _last_rows(last, sums)
    for row in range(len(tail))[-2:] if sums[1, 0] >= _FEWEST_ROWS else ():
        values, gaps = tail[row], np.isnan(tail[row])
        added = near(values, totals[row], 1e-6)
        summarises = (
            gaps | (values == 0) | near(values, totals[row], 1e-3) | near(values, means[row], 1e-3)
        )
        is_last = row == len(tail) - 1 or near(tail[-1, 0], means[row, 0])
        # Small counts can add up by chance, so those need another column's sum or gap to agree.
        is_no_chance = abs(values[0]) > 100 or (added | gaps)[1:].any()
        if added[0] and summarises.all() and is_last and is_no_chance:
            complaint = "is the sum of the cells above it, so this is a totals row"
            rows = range(len(last[0]) - len(tail) + row, len(last[0]))
            chunk = len(scanner.table.chunks) - 1
            return [Found(target, Example(chunk, each, ""), complaint) for each in rows]
    return []


def _depth_of_rollup(last: list[Floats], sums: Floats) -> int | None:
    """How many times over the last row's target is counted, if subtotals repeat the rows too."""
    times = sums[0, 0] / last[0][-1] if len(last[0]) and sums[1, 0] > _FEWEST_ROWS else 0
    return next((depth for depth in range(3, 7) if abs(times - depth) < 1e-6), None)


@np.errstate(all="ignore")
def _rolled_up(
    scanner: Scanner, measures: Mapping[str, Style], last: list[Floats], sums: Floats
) -> list[Found]:
    """The subtotals and the total of SQL's ROLLUP, which all leave its innermost key empty."""
    if not _depth_of_rollup(last, sums):
        return []
    (target, style), part = next(iter(measures.items())), scanner.parts[-1]
    columns = part.fetch(scanner.styles, scanner.cache)
    for key in (key for key, cells in columns.items() if not cells.text_at(cells.rows - 1).strip()):
        task = partial(_without_key, key, {target: style}, scanner.cache)
        chunks = scanner.runner.reduce(task, scanner.parts, operator.add, 1)
        if math.isclose(sum(rest for _, rest in chunks), last[0][-1], rel_tol=1e-6):
            complaint = "is empty in a row that adds up others, so this is a totals row"
            rows = ((n, row) for n, (empty, _) in enumerate(chunks) for row in empty)
            return [Found(key, Example(*place, ""), complaint) for place in rows]
    return []


def _without_key(
    key: str, target: Mapping[str, Style], cache: Cache | None, part: Part
) -> list[tuple[list[int], float]]:
    """The rows in which the column is empty, and the sum of the target over the others."""
    cells = part.fetch({key: Style(type="category")}, None)[key]
    is_empty = cells.spread([not text.strip() for text in cells.texts], True)
    (values,) = values_of(target, cache, part)
    return [(np.flatnonzero(is_empty).tolist(), float(np.nansum(values[~is_empty])))]
