"""Judges rows labelled like totals. Their numbers decide: Total Loss is a level like any other."""

import operator
import re
from collections import Counter
from collections.abc import Mapping
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...core.types import Floats, Mask
from ..cache import Cache, Part
from ..parsing.conversion import to_numbers
from ..parsing.style import Style
from .column_stats import TOTAL, Example, is_total
from .scan import Scanner

# Figures are often rounded after they were added.
_ROUNDING = 3e-3
_ONLY_TOTAL = re.compile(rf"\W*(?:grand |overall )?(?:{TOTAL})\W*", re.IGNORECASE)
_SUMMARY = (
    "average|avg|mean|median|min(?:imum)?|max(?:imum)?|mittelwert|durchschnitt|moyenne|promedio"
)
_PLAIN_SUMMARY = re.compile(rf"\W*(?:grand |overall )?(?:{_SUMMARY})\W*", re.IGNORECASE)
# These are summaries only beside another, since SD is also South Dakota.
_STATISTIC = re.compile(
    r"\W*(?:count|n|all|overall|mode|range|var(?:iance)?|s\.?[de]|std|q[13]|(?:25|50|75)%|"
    r"st(?:d|andard)?\.? ?(?:dev(?:iation)?|err(?:or)?))\W*",
    re.IGNORECASE,
)
_AS_TEXT = Style(type="category")


class Found(NamedTuple):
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


def values_of(measures: Mapping[str, Style], cache: Cache | None, part: Part) -> list[Floats]:
    columns = part.fetch(measures, cache)
    return [to_numbers(columns[key], style) for key, style in measures.items()]


def figures_of(values: Floats) -> Floats:
    known = np.isfinite(values)
    return np.stack([np.where(known, values, 0), known], axis=-2)


def near(values: Floats, wanted: Floats, tolerance: float = _ROUNDING) -> Mask:
    return np.abs(values - wanted) < tolerance * np.abs(wanted)


def is_label(text: str) -> bool:
    return is_total(text) or is_summary(text) or bool(_STATISTIC.fullmatch(text))


def is_summary(text: str) -> bool:
    return bool(_PLAIN_SUMMARY.fullmatch(text))


def _suspects(
    keys: list[str], measures: Mapping[str, Style], cache: Cache | None, part: Part
) -> list[_Suspects]:
    labels: dict[int, tuple[str, Example]] = {}
    columns = part.fetch(dict.fromkeys(keys, _AS_TEXT), None)
    for key, cells in reversed(columns.items()):
        for row in np.flatnonzero(cells.spread(list(map(is_label, cells.texts)), False)).tolist():
            labels[row] = key, Example(part.number, row, cells.text_at(row))
    values = values_of(measures, cache, part) or [np.zeros(columns[keys[0]].rows)]
    figures, rows = figures_of(np.array(values).T), sorted(labels)
    before = figures.cumsum(axis=0)[rows] - figures[rows]
    return [_Suspects([labels[row] for row in rows], figures[rows], before, figures.sum(axis=0))]


@np.errstate(all="ignore")
def labelled_totals(
    scanner: Scanner, keys: list[str], measures: Mapping[str, Style]
) -> list[Found]:
    task = partial(_suspects, keys, measures, scanner.cache)
    chunks = scanner.runner.reduce(task, scanner.parts, operator.add, 1)
    *starts, total = np.cumsum([0 * chunks[0].total, *(each.total for each in chunks)], axis=0)
    labels = [label for each in chunks for label in each.labels]
    figures = np.concatenate([each.figures for each in chunks])
    before = np.concatenate([c.before + s for c, s in zip(chunks, starts, strict=True)])
    # Average is a common level. As a summary it stands once, below all the data.
    repeats = Counter((key, cell.text) for key, cell in labels)
    totals = np.array([is_total(cell.text) for _, cell in labels], bool)
    kept = totals | np.array([repeats[key, cell.text] == 1 for key, cell in labels], bool)
    if kept.any():
        kept[kept] = totals[kept] | _Evidence.of(figures[kept], before[kept], total).is_last
    if not kept.any():
        return []
    labels = list(compress(labels, kept))
    verdicts = _judge(scanner, labels, _Evidence.of(figures[kept], before[kept], total))
    found = (label for label, verdict in zip(labels, verdicts, strict=True) if verdict)
    return [Found(key, cell, "which marks a totals row") for key, cell in found]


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
    def of(figures: Floats, before: Floats, total: Floats) -> _Evidence:
        data = total - figures.sum(axis=0)
        data_above = before - (figures.cumsum(axis=0) - figures)
        between = np.diff(data_above, axis=0, prepend=0, append=data[None])
        # The rows that each may add up: the whole table, or those next to it on one side.
        whole = [np.broadcast_to(data, figures.shape), before, total - figures]
        runs = np.array([*whole, between[:-1], between[1:]])
        sums, counts = runs[:, :, 0], runs[:, :, 1]
        values, gaps = figures[:, 0], figures[:, 1] == 0
        added = near(values, sums) & (counts > 1)
        exact = near(values, sums, 1e-9) & (counts > 1)
        summarises = (gaps | added | near(values, sums / counts))[..., 1:]
        agrees = (2 * summarises.sum(axis=-1) >= summarises.shape[-1]) & summarises.any(axis=-1)
        # A price may be averaged in the row where quantities are added.
        elsewhere = exact[0].any(axis=-1)
        return _Evidence(
            is_sum=added[..., 0].any(axis=0) | elsewhere,
            is_sure_sum=(exact[..., 0] | (added[..., 0] & agrees)).any(axis=0) | elsewhere,
            is_mean=near(values[:, 0], data[0, 0] / data[1, 0], 1e-3),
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
    summaries = is_statistic & [is_summary(cell.text) for _, cell in labels]
    has_mean = (summaries & evidence.is_mean).any()
    if (verdicts & evidence.is_last).any() or has_mean or summaries.sum() > 1:
        verdicts |= is_statistic
    return verdicts
