"""Proximal Newton for any smooth loss."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..errors import FitError
from ..linalg.elimination import Curvature, ridge_solver
from ..types import Floats
from .coordinate_descent import Quadratic
from .inliers import InlierHessian
from .objective import Point, RowObjective
from .penalties import ElasticNet
from .problem import Problem, Solution

# Below this many multiplications, a Hessian costs little more than a gradient.
_CHEAP_HESSIAN = 5e6
_NEAR = 0.05
"""The length of a step, from which on the Hessian hardly changes."""
_ALIKE = 4
"""How many times further than Newton's usual step toward 0 the rows of one cell may move."""


def newton(problem: Problem, alphas: Sequence[float]) -> Iterator[Solution]:
    search = _Search(problem)
    for alpha in alphas:
        yield search.minimise(problem.penalties.at(alpha))


class _Search:
    """On large data the Hessian is updated by BFGS, and computed only when progress slows."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._coordinates = problem, problem.coordinates
        self._objective = RowObjective(problem)
        self._point = self._objective.at(problem.start)
        self._is_wide = bool(problem.design.absorbed)
        self._always_exact = problem.data.rows * len(problem.active) ** 2 < _CHEAP_HESSIAN
        self._is_unbounded = problem.family.most_curvature == np.inf
        self._solver: Callable[[Floats], Floats] | None = None
        self._inliers: InlierHessian | None = None
        self._hessian: Curvature
        if self._is_wide or not problem.first_curvature:
            self._hessian = self._objective.hessian(problem.start)
        else:
            self._hessian = problem.first_curvature * self._coordinates.square

    def minimise(self, penalty: ElasticNet) -> Solution:
        stopping = self._problem.stopping(
            iterations=1_000, tolerance=1e-8 if self._is_unbounded else 1e-9
        )
        objective = self._objective
        losses = [self._point.value + penalty.value(self._point.position)]
        lengths, self._solver = [np.inf] * 3, None
        while True:
            step = self._step(self._point, penalty, stopping.tolerance)
            converged = self._coordinates.length(step) <= stopping.tolerance * objective.unit
            start = objective.rescaled(self._point, fitted=converged)
            if start is not self._point:
                step, converged = self._step(start, penalty, stopping.tolerance), False
            lengths.append(self._coordinates.length(step))
            if self._problem.may_separate and not converged:
                self._check_separation(step)
            drift = () if converged else self._endless_drift(step)
            if stopping.now(len(losses) - 1, converged=(converged := converged or bool(drift))):
                beta = self._coordinates.to_beta @ (start.position + step * converged)
                return Solution(beta, len(losses) - 1, converged, losses, drift)
            self._point, share = self._line_search(start, step, penalty)
            losses.append(self._point.value + penalty.value(self._point.position))
            if self._inliers or self._needs_hessian(lengths):
                self._hessian, self._solver = self._exact_hessian(share), None
            elif not self._is_wide:
                self._update_hessian(start, self._point)

    def _exact_hessian(self, share: float) -> Curvature:
        """Once Huber's has been computed, it is cheap to keep exact."""
        objective, position = self._objective, self._point.position
        if self._is_wide or not objective.family.needs_scale:
            return objective.hessian(position)
        self._inliers = self._inliers or InlierHessian(self._problem, objective)
        return self._inliers.after_step(position, share)

    def _needs_hessian(self, lengths: list[float]) -> bool:
        """Given the lengths of the steps so far, after three infinite ones."""
        if self._is_wide:
            return lengths[-1] > _NEAR / 5 * self._objective.unit or len(lengths) % 4 == 0
        slow = len(lengths) > 8 and lengths[-1] > lengths[-3] / 4
        is_near = self._is_unbounded and lengths[-1] < _NEAR <= min(lengths[:-1])
        return self._always_exact or slow or is_near

    def _step(self, point: Point, penalty: ElasticNet, tolerance: float) -> Floats:
        if penalty.smooth:
            slope = penalty.steepest(point.position, point.gradient)
            if self._solver is None or not self._is_wide:
                self._solver = ridge_solver(self._hessian, penalty.l2)
            return -self._solver(slope)
        model = Quadratic(self._hessian, self._hessian @ point.position - point.gradient, penalty)
        precision = tolerance * self._objective.unit / 100
        return model.minimise(point.position, precision) - point.position

    def _line_search(self, start: Point, step: Floats, penalty: ElasticNet) -> tuple[Point, float]:
        """And the share of the step that leads there."""
        before = penalty.value(start.position)
        for share in (0.5**halvings for halvings in range(40)):
            point = self._objective.at(start.position + (taken := share * step))
            change = point.value - start.value
            is_short = self._is_unbounded and self._coordinates.length(taken) < 1e-6
            if is_short or abs(change) < 1e-11 * start.value:  # Lost in rounding; slopes show it.
                change = float((start.gradient + point.gradient) @ taken) / 2
            if change + penalty.value(point.position) - before <= 1e-14 * before:
                break
        return point, share

    def _update_hessian(self, start: Point, end: Point) -> None:
        assert isinstance(self._hessian, np.ndarray)
        step, turn = end.position - start.position, end.gradient - start.gradient
        expected = self._hessian @ step
        predicted, found = float(step @ expected), float(step @ turn)
        if found > 1e-3 * predicted > 0:
            # Scale down first (Oren and Luenberger 1974): flattening affects every direction.
            scale = min(found / predicted, 1.0) ** 0.5
            self._hessian = scale * (self._hessian - np.outer(expected, expected) / predicted)
            self._hessian += np.outer(turn, turn) / found

    def _endless_drift(self, step: Floats) -> tuple[int, ...]:
        """The columns that would go on for ever, to lower some rows that are already next to 0."""
        problem = self._problem
        if not problem.family.variance_power or problem.design.is_penalised:
            return ()
        gain = step @ (self._hessian @ step) / self._hessian.diagonal().mean()
        if gain > min(1e-12, 1e-6 * self._coordinates.length(step) ** 2):
            return ()
        # A cell's rows all move alike. Along a slope, new rows could be raised without end.
        if max(self._objective.margins(step)) * (2 - problem.family.variance_power) > _ALIKE:
            raise FitError(
                "The features set the rows with a target above 0 apart from all the others, so the "
                "best coefficients are infinite. Use penalty: ridge, or fewer features.",
                "separation",
            )
        moves = np.abs(self._coordinates.to_beta @ step) * np.sqrt(problem.gram.variances[:-1])
        return tuple(np.flatnonzero(moves > 1e-3 * moves.max()).tolist())

    def _check_separation(self, step: Floats) -> None:
        problem = self._problem
        step = step * ~problem.design.penalised[problem.active]  # A penalty keeps the rest finite.
        flat = step @ (self._hessian @ step) < 1e-5 * self._coordinates.length(step) ** 2
        if flat and self._objective.separates(step):
            raise FitError(str(problem.family.separation), "separation")
