"""Finds totals rows, each of which would otherwise count as one enormous house.

A label makes a row a suspect, and its numbers decide: Total Loss is a level like any other.
"""

import operator
import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.errors import Notice, counted
from ...core.types import Floats, Mask
from ..cache import Cache, Part
from ..parsing.conversion import to_numbers
from ..parsing.style import Style
from .locale import evidence
from .scan import TOTAL, Example, Scanner, is_total
from .strays import SKIP

_FEWEST_ROWS = 5
_LAST_ROWS = 6
_MOST_MEASURES = 8
# Figures are often rounded after they were added.
_ROUNDING = 3e-3
_ONLY_TOTAL = re.compile(rf"\W*(?:grand |overall )?(?:{TOTAL})\W*", re.IGNORECASE)
_STATISTIC = re.compile(
    r"\W*(?:grand |overall )?(?:average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|all|"
    r"overall|st(?:d|andard)?\.? ?dev(?:iation)?|std|mittelwert|durchschnitt|"
    r"moyenne|promedio)\W*",
    re.IGNORECASE,
)
_AS_TEXT = Style(type="category")


class _Found(NamedTuple):
    key: str
    cell: Example
    complaint: str


class _Suspects(NamedTuple):
    """Of one chunk. Figures are rows by measures, each as its value and as 1 if it has one."""

    labels: list[tuple[str, Example]]
    figures: Floats
    before: Floats
    """The sums of all the chunk's rows above each."""
    total: Floats


def settle_totals(
    scanner: Scanner, target: str, exempt: Collection[str], *, skips: bool
) -> list[Notice]:
    """Refuse the first such row, or leave them all out. In `exempt`, Total is a level."""
    measures = _measures(scanner, target)
    labelled = {key for key, stats in scanner.column_stats.items() if stats.count("total")}
    found: list[_Found] = []
    if measures and scanner.table.is_file:
        first, last = (_values(measures, scanner.cache, scanner.parts[end]) for end in (0, -1))
        sums = _column_sums(scanner, measures)
        if _ends_may_summarise(first, last, sums):
            labelled |= _columns_with_labels(scanner)
            found = _unlabelled(scanner, target, last, sums) if target in measures else []
    if keys := [key for key in scanner.table.header.keys if key in labelled and key not in exempt]:
        found = _labelled(scanner, keys, measures) or found
    if not found:
        return []
    key, cell, complaint = found[0]
    if not skips:
        remedy = f"Remove that row, or {SKIP}."
        if cell.text and key in scanner.styles and not scanner.column_stats[key].count("number"):
            remedy += " If it is a level like any other, name the column in categorical."
        raise scanner.refuse(key, cell, f"{complaint}. {remedy}", "totals_row")
    message = (
        f"{scanner.describe(key, cell)} {complaint}. Left out {counted(len(found), 'such row')}."
    )
    for chunk in {each.cell.chunk for each in found}:
        scanner.left_out[chunk] = np.array([f.cell.row for f in found if f.cell.chunk == chunk])
    scanner.scan(dict(scanner.styles))
    return [Notice("rows_dropped", message, total=len(found))]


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


def _values(measures: Mapping[str, Style], cache: Cache | None, part: Part) -> list[Floats]:
    columns = part.fetch(measures, cache)
    return [to_numbers(columns[key], style) for key, style in measures.items()]


def _column_sums(scanner: Scanner, measures: Mapping[str, Style]) -> Floats:
    """Each measure's sum, and how many numbers it has."""
    stats = {key: scanner.column_stats[key] for key in measures}
    sums = [stats[key].sums[int(style.decimal == ",")] for key, style in measures.items()]
    return np.array([sums, [each.count("number") for each in stats.values()]])


def _figures(values: Floats) -> Floats:
    known = np.isfinite(values)
    return np.stack([np.where(known, values, 0), known], axis=-2)


def _near(values: Floats, wanted: Floats, tolerance: float = _ROUNDING) -> Mask:
    return np.abs(values - wanted) < tolerance * np.abs(wanted)


def _last_rows(last: list[Floats], sums: Floats) -> tuple[Floats, Floats, Floats]:
    """The last few rows; and for each the sums and the means of all above it."""
    tail = np.array([column[-_LAST_ROWS:] for column in last]).T
    above = sums - _figures(tail)[::-1].cumsum(axis=0)[::-1]
    return tail, above[:, 0], above[:, 0] / np.maximum(above[:, 1], 1)


@np.errstate(all="ignore")
def _ends_may_summarise(first: list[Floats], last: list[Floats], sums: Floats) -> bool:
    """A quick look that spares most tables the reading of their unused columns."""
    tail, totals, means = _last_rows(last, sums)
    if _near(tail, totals).any() or _near(tail[:, 0], means[:, 0], 1e-3).any():
        return True
    if len(first[0]) and _near(2 * first[0][0], sums[0, 0]):
        return True
    # Subtotals end with the last group's, perhaps above a grand total; or begin with the first's.
    runs = (np.nan_to_num(run[:5_000]) for run in (last[0][::-1], last[0][-2::-1], first[0]))
    return any(len(run) > 2 and _near(run[1:].cumsum()[1:], run[0], 1e-4).any() for run in runs)


def _is_label(text: str) -> bool:
    return is_total(text) or bool(_STATISTIC.fullmatch(text))


def _columns_with_labels(scanner: Scanner) -> set[str]:
    """Among all the columns. Those not in use are read in the first and the last chunk only."""
    chunks = scanner.table.chunks
    column_stats = (
        scanner.column_stats | scanner.aside([*chunks[:1], *chunks[1:][-1:]]).column_stats
    )
    return {key for key, stats in column_stats.items() if any(map(_is_label, stats.spellings))}


@np.errstate(all="ignore")
def _unlabelled(scanner: Scanner, target: str, last: list[Floats], sums: Floats) -> list[_Found]:
    """A last row whose target is the sum above it, and whose other cells only summarise.

    A row of means may follow it.
    """
    tail, totals, means = _last_rows(last, sums)
    for row in range(len(tail))[-2:] if sums[1, 0] >= _FEWEST_ROWS else ():
        values, gaps = tail[row], np.isnan(tail[row])
        added = _near(values, totals[row], 1e-6)
        summarises = (
            gaps
            | (values == 0)
            | _near(values, totals[row], 1e-3)
            | _near(values, means[row], 1e-3)
        )
        is_last = row == len(tail) - 1 or _near(tail[-1, 0], means[row, 0])
        # Small counts can add up by chance, so those need another column's sum or gap to agree.
        is_no_chance = abs(values[0]) > 100 or (added | gaps)[1:].any()
        if added[0] and summarises.all() and is_last and is_no_chance:
            complaint = "is the sum of the cells above it, so this is a totals row"
            rows = range(len(last[0]) - len(tail) + row, len(last[0]))
            chunk = len(scanner.table.chunks) - 1
            return [_Found(target, Example(chunk, each, ""), complaint) for each in rows]
    return []


def _suspects(
    keys: list[str], measures: Mapping[str, Style], cache: Cache | None, part: Part
) -> list[_Suspects]:
    labels: dict[int, tuple[str, Example]] = {}
    columns = part.fetch(dict.fromkeys(keys, _AS_TEXT), None)
    for key, cells in reversed(columns.items()):
        for row in np.flatnonzero(cells.spread(list(map(_is_label, cells.texts)), False)).tolist():
            labels[row] = key, Example(part.number, row, cells.text_at(row))
    values = _values(measures, cache, part) or [np.zeros(columns[keys[0]].rows)]
    figures, rows = _figures(np.array(values).T), sorted(labels)
    before = figures.cumsum(axis=0)[rows] - figures[rows]
    return [_Suspects([labels[row] for row in rows], figures[rows], before, figures.sum(axis=0))]


@np.errstate(all="ignore")
def _labelled(scanner: Scanner, keys: list[str], measures: Mapping[str, Style]) -> list[_Found]:
    task = partial(_suspects, keys, measures, scanner.cache)
    chunks = scanner.runner.reduce(task, scanner.parts, operator.add, 1)
    *starts, total = np.cumsum([0 * chunks[0].total, *(each.total for each in chunks)], axis=0)
    labels = [label for each in chunks for label in each.labels]
    repeats = Counter((key, cell.text) for key, cell in labels)
    # Average is a common level. As a summary it stands once.
    kept = [is_total(cell.text) or repeats[key, cell.text] == 1 for key, cell in labels]
    labels = [label for label, keep in zip(labels, kept, strict=True) if keep]
    if not labels:
        return []
    figures = np.concatenate([each.figures for each in chunks])[kept]
    before = np.concatenate([c.before + s for c, s in zip(chunks, starts, strict=True)])[kept]
    verdicts = _judge(scanner, labels, _Evidence.of(figures, before, total))
    found = (label for label, verdict in zip(labels, verdicts, strict=True) if verdict)
    return [_Found(key, cell, "which marks a totals row") for key, cell in found]


class _Evidence(NamedTuple):
    """For each labelled row."""

    is_sum: Mask
    is_sure_sum: Mask
    """It adds up exactly, or its other numbers summarise the same rows."""
    is_mean: Mask
    is_first: Mask
    is_last: Mask
    """No row of data follows it."""

    @staticmethod
    def of(figures: Floats, before: Floats, total: Floats) -> "_Evidence":
        data = total - figures.sum(axis=0)
        data_above = before - (figures.cumsum(axis=0) - figures)
        between = np.diff(data_above, axis=0, prepend=0, append=data[None])
        # The rows that each may add up: the whole table, or those next to it on one side.
        whole = [np.broadcast_to(data, figures.shape), before, total - figures]
        runs = np.array([*whole, between[:-1], between[1:]])
        sums, counts = runs[:, :, 0], runs[:, :, 1]
        values, gaps = figures[:, 0], figures[:, 1] == 0
        added = _near(values, sums) & (counts > 1)
        exact = _near(values, sums, 1e-9) & (counts > 1)
        summarises = (gaps | added | _near(values, sums / counts))[..., 1:]
        agrees = (2 * summarises.sum(axis=-1) >= summarises.shape[-1]) & summarises.any(axis=-1)
        # A price may be averaged in the row where quantities are added.
        elsewhere = exact[0].any(axis=-1)
        return _Evidence(
            is_sum=added[..., 0].any(axis=0) | elsewhere,
            is_sure_sum=(exact[..., 0] | (added[..., 0] & agrees)).any(axis=0) | elsewhere,
            is_mean=_near(values[:, 0], data[0, 0] / data[1, 0], 1e-3),
            is_first=data_above[:, 1, 0] == 0,
            is_last=data_above[:, 1, 0] == data[1, 0],
        )


def _judge(scanner: Scanner, labels: list[tuple[str, Example]], evidence: _Evidence) -> Mask:
    """Rows with one label, or labelled in one column, stand or fall together."""
    by_label: dict[tuple[str, str], list[int]] = {}
    by_column: dict[str, list[int]] = {}
    for index, (key, cell) in enumerate(labels):
        by_label.setdefault((key, cell.text), []).append(index)
        if is_total(cell.text):
            by_column.setdefault(key, []).append(index)
    verdicts = np.zeros(len(labels), bool)
    at_an_end = evidence.is_first | evidence.is_last
    for rows in (*by_column.values(), *by_label.values()):
        sure = evidence.is_sure_sum[rows]
        if sure.mean() > 0.5 and (sure.sum() > 1 or at_an_end[rows][sure].all()):
            verdicts[rows] = True
    for (key, text), rows in by_label.items():
        if _ONLY_TOTAL.fullmatch(text):
            stats = scanner.column_stats.get(key)
            among_numbers = stats and 2 * stats.count("number", "date") > stats.filled
            adds_up = evidence.is_sum[rows].mean() > 0.5
            verdicts[rows] |= bool(among_numbers or adds_up or evidence.is_last[rows].all())
    is_statistic = np.array([not is_total(cell.text) for _, cell in labels]) & evidence.is_last
    if (verdicts & evidence.is_last).any() or (is_statistic & evidence.is_mean).any():
        verdicts |= is_statistic
    return verdicts
