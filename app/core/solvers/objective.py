"""The mean loss and its derivatives at a position, for the solvers that iterate."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import progress
from ..data.blocks import Block
from ..data.sampling import scatter
from ..errors import FitError
from ..families.family import Family
from ..linalg.elimination import Curvature
from ..linalg.gram import Gram
from ..linalg.vectors import weighted_sum
from ..terms.design import Design
from ..types import Floats
from .problem import Problem
from .scale_search import ScaleSearch, robust_scale

_ROWS_FOR_SCALE = 1_000_000
OfRows = Callable[[Floats, Floats], Floats]
"""A family's curvature, or its information."""
Sizes = list[tuple[Floats, Floats | None]]
"""Absolute residuals, with their weights."""


class Point(NamedTuple):
    position: Floats
    value: float
    gradient: Floats
    sizes: Sizes | None = None


class QuadraticObjective:
    """Half the mean squared error, which the Gram matrix gives without a pass."""

    def __init__(self, problem: Problem) -> None:
        self._coordinates = problem.coordinates
        self._mean_square = float(problem.gram.mean_squares[-1])
        self.unit = problem.spread

    def at(self, position: Floats) -> Point:
        progress.advance()
        moment = self._coordinates.moment
        gradient = self._coordinates.curvature @ position - moment
        value = (float(position @ (gradient - moment)) + self._mean_square) / 2
        return Point(position, max(value, 0.0), gradient)

    def rescaled(self, point: Point, *, fitted: bool) -> Point:
        return point


class RowObjective:
    """Any smooth loss, at the cost of a pass for each point."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.family = problem, problem.family
        if self.family.needs_scale:
            self.family = replace(self.family, scale=problem.spread)
        if self.family.has_labels and not problem.gram.variances[-1]:
            raise FitError("The target has the same outcome in every row. It needs both.")
        self._measured = _ROWS_FOR_SCALE / problem.data.rows
        size = abs(problem.shift) + problem.spread if self.family.is_additive else 0.0
        self._noise = 1e-15 * size
        self._scales = ScaleSearch(least=100 * self._noise)

    @property
    def unit(self) -> float:
        """The size of a typical error, but never so small that rounding decides convergence."""
        return max(self.family.scale, self._noise * 1e10)

    def at(self, position: Floats) -> Point:
        problem = self._problem
        to_beta, weight = problem.coordinates.to_beta, problem.gram.weight
        task = partial(_descend, problem.design, self.family, to_beta @ position, self._measured)
        value, gradient, sizes = problem.data.reduce(task, _add_pairwise)
        return Point(position, value / weight, gradient @ to_beta / weight, sizes)

    def rescaled(self, point: Point, *, fitted: bool) -> Point:
        """The same position with the scale estimated anew, or this very point once settled."""
        if not point.sizes:
            return point
        sizes, weights = zip(*point.sizes, strict=True)
        joined = None if weights[0] is None else np.concatenate(weights)
        estimate = robust_scale(np.concatenate(sizes), joined)
        scale = self._scales.next(self.family.scale, estimate, 1e-9 * self.unit, fitted=fitted)
        if scale == self.family.scale:
            return point
        self.family = replace(self.family, scale=scale)
        return self.at(point.position)

    def hessian(self, position: Floats) -> Curvature:
        problem = self._problem
        weighted = curvature_gram(
            problem, self.family.curvature, problem.coordinates.to_beta @ position
        )
        return problem.coordinates.curvature_of(weighted, problem.gram.weight)

    def separates(self, step: Floats) -> bool:
        """Whether the loss falls without end along this step, since no row opposes it."""
        margins = self.margins(step)
        return min(margins) >= -1e-11 * max(margins)

    def margins(self, step: Floats) -> list[float]:
        problem = self._problem
        direction = problem.coordinates.to_beta @ step
        return problem.data.reduce(partial(_margins, problem.design, self.family, direction))


def objective_of(problem: Problem) -> QuadraticObjective | RowObjective:
    return QuadraticObjective(problem) if problem.family.is_quadratic else RowObjective(problem)


def curvature_gram(problem: Problem, of_rows: OfRows, beta: Floats) -> Gram:
    """The Gram matrix of the rows, each weighted by its loss's curvature."""
    precise = problem.gram.root is not None
    return problem.data.reduce(partial(_curvature, problem.design, of_rows, beta, precise))


def _curvature(design: Design, of_rows: OfRows, beta: Floats, precise: bool, block: Block) -> Gram:
    curvature = of_rows(block.y, design.linear(block, beta))
    if block.weights is not None:
        curvature *= block.weights
    return design.gram(block.with_y(block.y, curvature), precise=precise)


def _descend(
    design: Design, family: Family, beta: Floats, measured: float, block: Block
) -> tuple[float, Floats, Sizes]:
    value, gradient = 0.0, np.zeros(design.width)
    sizes: Sizes = []
    for batch, matrix in design.batches(block):
        linear, weights = batch.with_offset(matrix.times(beta)), batch.weights
        losses, slopes = family.loss_and_slope(batch.y, linear)
        value += weighted_sum(losses, weights)
        gradient += matrix.transposed_times(slopes if weights is None else slopes * weights)
        if family.needs_scale:
            rows = slice(None) if measured >= 1 else scatter(batch.positions) < measured
            weights = None if weights is None else weights[rows]
            sizes.append((np.abs(linear - batch.y)[rows], weights))
    return value, gradient, sizes


def _add_pairwise(
    left: tuple[float, Floats, Sizes], right: tuple[float, Floats, Sizes]
) -> tuple[float, Floats, Sizes]:
    return left[0] + right[0], left[1] + right[1], left[2] + right[2]


def _margins(design: Design, family: Family, direction: Floats, block: Block) -> list[float]:
    """Only a row at an end of the family's range gains by moving for ever, toward that end."""
    moves, (least, most) = design.times(block, direction), family.support
    margins = np.select([block.y == least, block.y == most], [-moves, moves], -np.abs(moves))
    return [float(margins.min()), float(margins.max())]
