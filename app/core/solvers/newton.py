"""Proximal Newton for any smooth loss."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..errors import FitError
from ..linalg.lapack import solve_with, steady_cholesky
from ..types import Floats
from .coordinate_descent import Quadratic
from .objective import Point, RowObjective
from .penalties import ElasticNet
from .problem import Problem, Solution

# Below this many multiplications, a Hessian costs little more than a gradient.
_CHEAP_HESSIAN = 5e6


def newton(problem: Problem, alphas: Sequence[float]) -> Iterator[Solution]:
    search = _Search(problem)
    for alpha in alphas:
        yield search.minimise(problem.penalties.at(alpha))


class _Search:
    """On large data the Hessian is updated by BFGS, and computed only when progress slows."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._coordinates = problem, problem.coordinates
        self._objective = RowObjective(problem)
        curvature = self._coordinates.curvature
        self._point = self._objective.at(problem.start)
        if (most := problem.family.most_curvature) < math.inf:
            self._hessian = most * curvature
        else:
            self._hessian = self._objective.hessian(problem.start)
        self._always_exact = problem.data.rows * curvature.size < _CHEAP_HESSIAN

    def minimise(self, penalty: ElasticNet) -> Solution:
        stopping = self._problem.stopping(iterations=1_000, tolerance=1e-9)
        objective = self._objective
        losses = [self._point.value + penalty.value(self._point.position)]
        lengths = [np.inf] * 3
        while True:
            step = self._step(self._point, penalty, stopping.tolerance)
            converged = self._coordinates.length(step) <= stopping.tolerance * objective.unit
            start = objective.rescaled(self._point, fitted=converged)
            if start is not self._point:
                step, converged = self._step(start, penalty, stopping.tolerance), False
            lengths.append(self._coordinates.length(step))
            if self._problem.may_separate and not converged:
                self._check_separation(step)
            if stopping.now(len(losses) - 1, converged=converged):
                beta = self._coordinates.to_beta @ (start.position + step * converged)
                return Solution(beta, len(losses) - 1, converged, losses)
            self._point = self._line_search(start, step, penalty)
            losses.append(self._point.value + penalty.value(self._point.position))
            slow = len(losses) > 6 and lengths[-1] > lengths[-3] / 4
            if self._always_exact or slow:
                self._hessian = objective.hessian(self._point.position)
            else:
                self._update_hessian(start, self._point)

    def _step(self, point: Point, penalty: ElasticNet, tolerance: float) -> Floats:
        if penalty.smooth:
            slope = penalty.steepest(point.position, point.gradient)
            return -solve_with(steady_cholesky(self._hessian, penalty.l2), slope)
        model = Quadratic(self._hessian, self._hessian @ point.position - point.gradient, penalty)
        precision = tolerance * self._objective.unit / 100
        return model.minimise(point.position, precision) - point.position

    def _line_search(self, start: Point, step: Floats, penalty: ElasticNet) -> Point:
        before = penalty.value(start.position)
        for _ in range(40):
            point = self._objective.at(start.position + step)
            change = point.value - start.value
            if abs(change) < 1e-11 * start.value:  # Lost in rounding; the slopes still show it.
                change = float((start.gradient + point.gradient) @ step) / 2
            if change + penalty.value(point.position) - before <= 1e-14 * before:
                break
            step = step / 2
        return point

    def _update_hessian(self, start: Point, end: Point) -> None:
        step, turn = end.position - start.position, end.gradient - start.gradient
        expected = self._hessian @ step
        predicted, found = float(step @ expected), float(step @ turn)
        if found > 1e-3 * predicted > 0:
            # Scale down first (Oren and Luenberger 1974): flattening affects every direction.
            scale = min(found / predicted, 1.0) ** 0.5
            self._hessian = scale * (self._hessian - np.outer(expected, expected) / predicted)
            self._hessian += np.outer(turn, turn) / found

    def _check_separation(self, step: Floats) -> None:
        problem = self._problem
        step = step * ~problem.design.penalised[problem.active]  # A penalty keeps the rest finite.
        flat = step @ self._hessian @ step < 1e-5 * self._coordinates.length(step) ** 2
        if flat and self._objective.separates(step):
            raise FitError(str(problem.family.separation), "separation")
