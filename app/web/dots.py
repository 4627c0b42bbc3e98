"""The dots of a plot: training rows, or for a caller who may not see those, averages of them."""

from dataclasses import dataclass

import numpy as np

from ..core.model import Model
from ..core.types import Floats

GROUP_ROWS = 10


@dataclass(frozen=True)
class Dots:
    x: Floats | None
    y: Floats
    fitted: Floats
    rows_each: int = 1

    @property
    def label(self) -> str:
        return "training rows" if self.rows_each == 1 else f"averages of {GROUP_ROWS} or more rows"


def dots_of(model: Model, *, shows_rows: bool) -> Dots | None:
    if (points := model.points) is None:
        return None
    if shows_rows:
        return Dots(points.x, points.y, points.fitted)
    # Every plot has the same groups, or the difference between two could be one row.
    order = np.argsort(points.fitted if points.x is None else points.x, kind="stable")
    runs = [order]
    if points.x is not None and model.design.categories:
        runs = np.split(order, np.flatnonzero(np.diff(points.x[order])) + 1)
    groups = [
        group
        for run in runs
        if len(run) >= GROUP_ROWS
        for group in np.array_split(run, len(run) // GROUP_ROWS)
    ]

    def averages(values: Floats) -> Floats:
        return np.array([values[group].mean() for group in groups])

    x = None if points.x is None else averages(points.x)
    return Dots(x, averages(points.y), averages(points.fitted), GROUP_ROWS)
