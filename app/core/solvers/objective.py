"""The mean loss and its derivatives at a position, for the solvers that iterate."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .. import progress
from ..data.blocks import Block, Floats, weighted_sum
from ..errors import FitError
from ..families.family import Huber, Logistic, RowLoss
from ..linalg.gram import Gram
from ..selection.folds import scatter
from ..terms.design import Design
from .problem import Problem
from .scale_search import ScaleSearch

_ROWS_FOR_SCALE = 1_000_000
Sizes = list[tuple[Floats, Floats | None]]
"""Absolute residuals, with their weights."""


class Point(NamedTuple):
    position: Floats
    value: float
    gradient: Floats
    sizes: Sizes | None = None


class SquaredObjective:
    """Half the mean squared error, which the gram gives without a pass."""

    most_curvature = 1.0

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
    """Huber's or the logistic loss, at the cost of a pass for each point."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.loss: RowLoss = Logistic()
        self._measured = _ROWS_FOR_SCALE / problem.data.rows
        if problem.options.loss == "huber":
            self.loss = Huber(problem.spread)
        elif not problem.gram.variances[-1]:
            raise FitError("The target has the same outcome in every row. It needs both.")
        self.most_curvature = self.loss.most_curvature
        self._noise = 1e-15 * (abs(problem.shift) + problem.spread)
        self._scales = ScaleSearch(least=100 * self._noise)

    @property
    def unit(self) -> float:
        """The size of a typical error, but never so small that rounding decides convergence."""
        return max(self.loss.scale, self._noise * 1e10)

    def at(self, position: Floats) -> Point:
        problem = self._problem
        to_beta, weight = problem.coordinates.to_beta, problem.gram.weight
        task = partial(_descend, problem.design, self.loss, to_beta @ position, self._measured)
        value, gradient, sizes = problem.data.reduce(task, _add_pairwise)
        return Point(position, value / weight, gradient @ to_beta / weight, sizes)

    def rescaled(self, point: Point, *, fitted: bool) -> Point:
        """The same position with Huber's scale estimated anew, or this very point once settled."""
        if not point.sizes:
            return point
        sizes, weights = zip(*point.sizes, strict=True)
        joined = None if weights[0] is None else np.concatenate(weights)
        estimate = Huber.scale_of(np.concatenate(sizes), joined)
        scale = self._scales.next(self.loss.scale, estimate, 1e-9 * self.unit, fitted=fitted)
        if scale == self.loss.scale:
            return point
        self.loss = Huber(scale)
        return self.at(point.position)

    def hessian(self, position: Floats) -> Floats:
        problem = self._problem
        weighted = curvature_gram(problem, self.loss, problem.coordinates.to_beta @ position)
        return problem.coordinates.curvature_of(weighted) / problem.gram.weight

    def separates(self, step: Floats) -> bool:
        """Whether the logistic loss falls without end along this step: no row opposes it."""
        problem = self._problem
        task = partial(_margins, problem.design, problem.coordinates.to_beta @ step)
        margins = problem.data.reduce(task)
        return min(margins) >= -1e-11 * max(margins)


def objective_of(problem: Problem) -> SquaredObjective | RowObjective:
    return SquaredObjective(problem) if problem.options.loss == "squared" else RowObjective(problem)


def curvature_gram(problem: Problem, loss: RowLoss, weights: Floats) -> Gram:
    """The gram of the rows, each weighted by its loss's curvature."""
    precise = problem.gram.root is not None
    return problem.data.reduce(partial(_curvature, problem.design, loss, weights, precise))


def _curvature(design: Design, loss: RowLoss, weights: Floats, precise: bool, block: Block) -> Gram:
    chunks = block.split(design.chunk_rows())
    linear = np.concatenate([design.terms(chunk).times(weights) for chunk in chunks])
    curvature = loss.curvature(block.y, linear)
    if block.weights is not None:
        curvature *= block.weights
    return Gram.of(design, block.with_y(block.y, curvature), precise=precise)


def _descend(
    design: Design, loss: RowLoss, weights: Floats, measured: float, block: Block
) -> tuple[float, Floats, Sizes]:
    value, gradient = 0.0, np.zeros(design.width)
    sizes: Sizes = []
    for chunk in block.split(design.chunk_rows()):
        terms = design.terms(chunk)
        linear = terms.times(weights)
        values, slopes = loss.value_and_slope(chunk.y, linear)
        value += weighted_sum(values, chunk.weights)
        gradient += terms.transposed_times(
            slopes if chunk.weights is None else slopes * chunk.weights
        )
        if isinstance(loss, Huber):
            rows = slice(None) if measured >= 1 else scatter(chunk.positions) < measured
            row_weights = None if chunk.weights is None else chunk.weights[rows]
            sizes.append((np.abs(linear - chunk.y)[rows], row_weights))
    return value, gradient, sizes


def _add_pairwise(
    left: tuple[float, Floats, Sizes], right: tuple[float, Floats, Sizes]
) -> tuple[float, Floats, Sizes]:
    return left[0] + right[0], left[1] + right[1], left[2] + right[2]


def _margins(design: Design, direction: Floats, block: Block) -> list[float]:
    chunks = block.split(design.chunk_rows())
    margins = np.concatenate([design.terms(c).times(direction) * (2 * c.y - 1) for c in chunks])
    return [float(margins.min()), float(margins.max())]
