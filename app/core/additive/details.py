"""Detail too fine for the columns: cells of a surface, and values that repeat like levels."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from .. import progress
from ..terms.axes import Axis
from ..types import Floats
from .bases import KNOTS, distinct_values, make_axis
from .fit import Fit
from .pairs import MOST_CELLS
from .plan import Plan
from .validation import Refits

_SURFACES_TRIED, _SWEEPS = 8, 2
_MOST_VALUES, _CELLS_FOR_A_VALUE = 5_000, 8
_RIDGES = (0.1, 0.5, 2.0, 8.0, 30.0)
"""In rows of the mean weight."""
_LEAST_GAIN = 1.5
"""In standard errors."""


@dataclass
class Detail:
    axes: tuple[Axis, ...]
    values: Floats
    degrees_of_freedom: float = 0.0


def add_details(fit: Fit, plan: Plan, refits: Refits) -> list[Detail]:
    """Each is a shrunk mean of the residuals by cell, kept if the folds then predict better."""
    tried = {axes: _shares_by_cell(fit, axes) for axes in _candidates(fit, plan)}
    details: dict[tuple[Axis, ...], Detail] = {}
    for _ in range(_SWEEPS):
        for axes, cells in list(tried.items()):
            progress.advance()
            if (found := _improve(fit, refits, cells)) is None:
                del tried[axes]
                continue
            shape = [axis.size for axis in axes]
            detail = details.setdefault(axes, Detail(axes, np.zeros(shape)))
            detail.values += found[0].reshape(shape)
            detail.degrees_of_freedom = max(detail.degrees_of_freedom, found[1])
    return list(details.values())


def _candidates(fit: Fit, plan: Plan) -> Iterator[tuple[Axis, ...]]:
    block, freedom = fit.sample.block, fit.posterior.by_component(fit.posterior.freedom)
    surfaces = {each.axes for each in fit.components if len(each.axes) == 2}
    room = 1.2 * MOST_CELLS - sum(first.size * second.size for first, second in surfaces)
    for axis in plan.kinds:
        if len(axis.knots) >= KNOTS // 2 and axis not in plan.directions:
            values, _ = distinct_values(block, axis.feature)
            cells = _CELLS_FOR_A_VALUE * len(values)
            if len(values) < min(len(block) / 2, _MOST_VALUES) and cells <= room:
                room -= cells
                yield (make_axis(block, axis.feature, np.union1d(values, axis.knots)),)
    cut_short = [
        fit.components[index]
        for index in np.argsort(-freedom, kind="stable")
        if fit.components[index].width < len(fit.components[index].priors)
        and plan.directions.keys().isdisjoint(fit.components[index].axes)
    ]
    yield from (each.axes for each in cut_short if each.kind == "levels")
    yield from [each.axes for each in cut_short if len(each.axes) == 2][:_SURFACES_TRIED]


def _shares_by_cell(fit: Fit, axes: tuple[Axis, ...]) -> Any:
    """A sparse matrix of the rows by the cells."""
    from scipy.sparse import csr_array

    sides, shape = [], [axis.size for axis in axes]
    for axis in axes:
        places, parts = fit.sample.spots.get(axis) or axis.locate(fit.sample.block)
        sides.append([(places, 1 - parts), (places + (parts > 0), parts)][: 1 + parts.any()])
    corners = [list(zip(*corner, strict=True)) for corner in product(*sides)]
    cells = np.column_stack([np.ravel_multi_index(places, shape) for places, _ in corners])
    shares = np.column_stack([np.prod(parts, axis=0) for _, parts in corners])
    starts = np.arange(0, cells.size + 1, len(corners))
    return csr_array((shares.ravel(), cells.ravel(), starts), (len(cells), np.prod(shape)))


def _improve(fit: Fit, refits: Refits, cells: Any) -> tuple[Floats, float] | None:
    """Changes every refit, and gives the whole sample's values with their degrees of freedom."""
    held_out = refits.held_out(refits.shuffled)
    response = fit.response.rescaled(fit.y, held_out, fit.even_weights)
    weights, targets = response.working(fit.y[:, None], refits.linear)
    weights = weights * refits.saw * fit.even_weights[:, None]
    sums, counts = cells.T @ (weights * (targets - refits.linear)), cells.T @ weights

    own = cells.indices.reshape(len(held_out), -1).T * sums.shape[1] + refits.shuffled
    own_sums, own_counts = sums.take(own) * cells.data.reshape(own.T.shape).T, counts.take(own)
    before, ridges = fit.errors(held_out), np.multiply(_RIDGES, weights[:, 0].mean())
    after = (held_out + (own_sums / (own_counts + ridge)).sum(axis=0) for ridge in ridges)
    gains = np.array([fit.even_weights * (before - fit.errors(linear)) for linear in after])
    best = gains.sum(axis=1).argmax()
    if not gains[best].mean() > _LEAST_GAIN * gains[best].std() / np.sqrt(len(before)) + 1e-9:
        return None
    values = sums / (counts + ridges[best])
    refits.linear += cells @ values
    return values[:, 0], float((counts[:, 0] / (counts[:, 0] + ridges[best])).sum())
