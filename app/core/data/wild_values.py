"""Finds values far from the rest of their column, such as the -200 or 999999 that mean a gap."""

import operator
import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..errors import Notice, counted, quote
from ..families.family import Family
from ..text import label_text
from ..types import Floats, Ints
from .blocks import Block
from .dates import iso_date
from .features import Feature, numbers_of
from .passes import Dataset
from .profile import Profile

_FEWEST_ROWS = 8
_ROWS_GLANCED_AT = 256
_MOST_CODES = 3
_VALUES_KEPT = 12
_CODE = re.compile(r"-?(9+[789]|8{3,}|7{3,})(\.9+)?|-([19]|[1-9]0{2,})|32767|-3276[78]|65535")


def wild_values(profile: Profile, sample: Block, data: Dataset, family: Family) -> list[Notice]:
    """A few rows name the suspects, and only if there are any does a pass judge them."""
    if data.rows < _FEWEST_ROWS:
        return []
    columns = [*numbers_of(profile.features), profile.target]
    step = max(len(sample) // _ROWS_GLANCED_AT, 1)
    glance = np.empty((len(columns), 2 + len(sample.y[::step])))
    glance[:, :2] = [(column.min, column.max) for column in columns]
    glance[:-1, 2:], glance[-1, 2:] = sample.numbers[::step].T, sample.y[::step]
    if not (suspects := _suspects(glance)):
        return []
    ends = data.reduce(partial(_ends, suspects), operator.add)
    notices = []
    for place, index in enumerate(suspects):
        values, counts = _tally(*np.hstack(ends[place :: len(suspects)]))
        wild = _wild(values, counts)
        if columns[index] is profile.target and family.resists_outliers:
            wild = wild if any(map(is_code, values[wild].tolist())) else []
        if wild:
            notices.append(_notice(columns[index], values, counts, wild))
    return notices


def _suspects(glance: Floats) -> list[int]:
    ordered = np.sort(glance, axis=1)
    steps = np.diff(ordered, axis=1)
    ranges = np.fmax.reduce(ordered, axis=1) - ordered[:, 0]
    is_split = np.fmax.reduce(steps, axis=1) > 0.4 * ranges
    has_one_below_zero = (ordered[:, 0] <= -1) & ((ordered < 0) == (ordered == ordered[:, :1])).all(
        1
    )
    looked_at = np.flatnonzero((is_split | has_one_below_zero) & ((steps > 0).sum(axis=1) > 1))
    # The least and the greatest count twice, as they may stand for rows that the glance missed.
    doubled = np.hstack([glance[looked_at], glance[looked_at, :2]])
    tallies = (np.unique(values, return_counts=True) for values in doubled)
    return [index for index, each in zip(looked_at.tolist(), tallies, strict=True) if _wild(*each)]


def _tally(values: Floats, counts: Floats) -> tuple[Floats, Ints]:
    distinct, places = np.unique(values, return_inverse=True)
    return distinct, np.bincount(places, counts).astype(np.intp)


def _ends(columns: Sequence[int], block: Block) -> list[Floats]:
    """For each column, its least and its greatest few values, over how many rows have each."""
    ends = []
    for index in columns:
        column = block.y if index == block.numbers.shape[1] else block.numbers[:, index]
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        middle = slice(_VALUES_KEPT, max(len(values) - _VALUES_KEPT, _VALUES_KEPT))
        # The rows in the middle still count, as the last value that is kept below them.
        counts[_VALUES_KEPT - 1 : _VALUES_KEPT] += counts[middle].sum()
        ends.append(np.delete(np.array([values, counts], float), middle, axis=1))
    return ends


def _wild(values: Floats, counts: Ints) -> list[int]:
    """Of the distinct values, in order, the few at either end that are far from all the others."""
    size = int(np.count_nonzero(~np.isnan(values)))
    rows, spans = int(counts[:size].sum()), []
    numbers, repeats = values[:size].tolist(), counts[:size].tolist()
    for low in range(_MOST_CODES + 1):
        spans += [(low, size - high) for high in range(_MOST_CODES + 1) if size - high - low > 1]
    for low, high in sorted(spans, key=lambda span: span[1] - span[0]):
        outside = [*range(low), *range(high, size)]
        rest = numbers[low], numbers[high - 1], high - low
        if all(_is_far(numbers[n], repeats[n], rows, *rest) for n in outside):
            return outside
    return []


def is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:.7g}" if value % 1 else label_text(value)))


def _is_far(value: float, count: int, rows: int, low: float, high: float, distinct: int) -> bool:
    """From the rest, which has so many distinct values from `low` to `high`."""
    distance = max(low - value, value - high) / (high - low)
    if is_code(value):
        # Floors may well begin at -1.
        is_only_negative = value < 0 <= low and low - value > 4 and count > 1 and distinct >= 10
        return distance > (0.05 if is_only_negative else 2 if distinct >= 5 else 5)
    # A long tail has lone values far out, but seldom the same one twice.
    return distinct >= 5 and 2 * count < rows and distance > (5 if count > 1 else 10)


def _notice(column: Feature, values: Floats, counts: Ints, wild: list[int]) -> Notice:
    show = iso_date if column.type == "date" else label_text
    rest, rows = np.delete(values, wild), int(counts[wild].sum())
    message = (
        f"{quote(column.name)} is {' or '.join(map(show, values[wild].tolist()))} in "
        f"{counted(rows, 'row')}, far from its other values, {column.show(rest[0])} to "
        f"{column.show(rest[-1])}. That can decide the whole fit. If it means that the value is "
        "missing, empty those cells, or list it in na_values."
    )
    return Notice("wild_value", message, column.name, total=rows)
