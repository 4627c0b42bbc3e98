"""Coordinate descent that finds which columns are in, and then solves for those exactly."""

from collections.abc import Iterator, Sequence

import numpy as np

from .. import progress
from ..linalg.elimination import Curvature, ScaledProducts
from ..linalg.lapack import solve_with, steady_cholesky
from ..types import Floats
from .objective import QuadraticObjective
from .penalties import ElasticNet
from .problem import Problem, Solution
from .wide_lasso import WideSteps

_ROUNDING = 1e-14


def coordinate_descent(problem: Problem, alphas: Sequence[float]) -> Iterator[Solution]:
    coordinates, objective = problem.coordinates, QuadraticObjective(problem)
    stopping = problem.stopping(iterations=1_000, tolerance=1e-11)
    position = problem.start
    for alpha in alphas:
        penalty = problem.penalties.at(alpha)
        quadratic = Quadratic(coordinates.curvature, coordinates.moment, penalty)
        tolerance = stopping.tolerance * objective.unit
        losses: list[float] = []
        while True:
            losses.append(2 * (objective.at(position).value + penalty.value(position)))
            unsettled = quadratic.unsettled(position, tolerance)
            if stopping.now(len(losses) - 1, converged=not unsettled):
                break
            position = quadratic.improve(position, unsettled)
        yield Solution(coordinates.to_beta @ position, len(losses) - 1, not unsettled, losses)


class Quadratic:
    """v'Qv/2 - q'v plus a penalty."""

    def __init__(self, curvature: Curvature, moment: Floats, penalty: ElasticNet) -> None:
        self._curvature, self._moment, self._penalty = curvature, moment, penalty
        self._sizes = np.sqrt(curvature.diagonal() + penalty.l2)
        self._steps = (
            WideSteps(curvature, moment, penalty)
            if isinstance(curvature, ScaledProducts)
            else _Steps(curvature + np.diag(penalty.l2), moment, penalty.l1)
        )

    def minimise(self, position: Floats, tolerance: float) -> Floats:
        for _ in range(self._steps.most):
            if not (unsettled := self.unsettled(position, tolerance)):
                break
            before, position = position, self.improve(position, unsettled)
            if np.abs(position - before).max() <= _ROUNDING * np.abs(position).max():
                break
        return position

    def unsettled(self, position: Floats, tolerance: float) -> list[int]:
        """The coordinates that break the conditions of optimality."""
        slopes = self._penalty.steepest(position, self._curvature @ position - self._moment)
        settled = np.abs(slopes) <= tolerance * self._sizes + _ROUNDING * np.abs(self._moment)
        return np.flatnonzero(~settled).tolist()

    def improve(self, position: Floats, unsettled: list[int]) -> Floats:
        return self._steps.improve(position, unsettled)


class _Steps:
    """The curvature includes the ridge."""

    most = 200

    def __init__(self, curvature: Floats, moment: Floats, l1: Floats) -> None:
        self._curvature, self._moment, self._l1 = curvature, moment, l1
        self._diagonal = curvature.diagonal()

    def improve(self, position: Floats, unsettled: list[int]) -> Floats:
        position, l1 = position.copy(), self._l1
        for index in unsettled:
            if position[index] == 0:  # The exact solve below moves the others.
                pull = self._moment[index] - self._curvature[index] @ position
                shrunk = pull - min(max(pull, -l1[index]), l1[index])
                position[index] = shrunk / self._diagonal[index]
        while position.any() and not self._solve_active(position):
            progress.advance()
        return position

    def _solve_active(self, position: Floats) -> bool:
        """Move to the optimum for these signs; or, if a sign would change, drop its coordinate."""
        active = np.flatnonzero(position)
        start, l1 = position[active], self._l1[active]
        curvature = self._curvature.take(active, axis=0).take(active, axis=1)
        slopes = curvature @ start - self._moment[active] + l1 * np.sign(start)
        step = -solve_with(steady_cholesky(curvature), slopes)
        crossing = (l1 > 0) & (start * (start + step) <= 0)
        if not crossing.any():
            position[active] += step
            return True
        # Dropping every crossing coordinate at once saves many solves, when it is downhill.
        leap = np.where(crossing, -start, step)
        if leap @ (slopes + curvature @ leap / 2) < 0:
            position[active] += leap
            return False
        reach = np.where(crossing, -start / step, np.inf)
        position[active] += reach.min() * step
        position[active[reach.argmin()]] = 0
        return False
