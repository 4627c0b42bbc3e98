"""What a plot is drawn from: a model, its units, and the rows that the caller may see."""

from dataclasses import dataclass

import numpy as np

from ..core.data.features import Feature
from ..core.model import Model
from ..core.points import Points, plotted_feature
from ..core.types import Floats
from ..registry.description import Units, units_of
from ..registry.document import Document

GROUP_ROWS = 10


@dataclass(frozen=True)
class Subject:
    model: Model
    units: Units
    dots: Points | None
    rows_each: int = 1
    """Over 1 for a caller who may not see single rows, and so gets averages of them."""

    @staticmethod
    def of(document: Document, *, shows_rows: bool) -> Subject:
        model, units = document.model, units_of(document)
        if shows_rows or model.points is None:
            return Subject(model, units, model.points)
        return Subject(
            model, units, _averaged(model.points, plotted_feature(model.design)), GROUP_ROWS
        )

    @property
    def dots_label(self) -> str:
        assert self.model.points is not None
        kept, rows = len(self.model.points.y), self.model.report["train"]["rows"]
        if self.rows_each > 1:
            return f"averages of {GROUP_ROWS} or more {'sampled ' * (kept < rows)}rows"
        return f"a sample of {kept:,} of {rows:,} rows" if kept < rows else "training rows"


def _averaged(points: Points, feature: Feature | None) -> Points:
    # Every plot has the same groups, or the difference between two could be one row.
    order = np.argsort(points.fitted if points.x is None else points.x, kind="stable")
    runs = [order]
    if points.x is not None and feature and feature.type == "category":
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
    return Points(x, averages(points.y), averages(points.fitted))
