"""Gradient descent: with momentum and its own steps, or just as the textbook has it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..errors import FitError
from ..linalg.lapack import invert_upper, steady_cholesky
from ..types import Floats
from .newton import newton
from .objective import Point, objective_of
from .penalties import ElasticNet
from .problem import Problem, Solution


def gradient_descent(problem: Problem, alphas: Sequence[float]) -> Iterator[Solution]:
    options = problem.options
    if problem.may_separate:
        # Descent on separable data just crawls for ever. Newton's method can tell, and raises.
        plain = replace(options, max_iterations=None, tolerance=None, learning_rate=None)
        next(newton(replace(problem, options=plain), alphas))
    for alpha in alphas:
        descent = _Descent(problem, problem.penalties.at(alpha))
        rate = options.learning_rate
        yield descent.accelerated() if rate is None else descent.textbook(rate)


class _Descent:
    def __init__(self, problem: Problem, penalty: ElasticNet) -> None:
        self._problem, self._penalty = problem, penalty
        self._objective = objective_of(problem)
        coordinates = problem.coordinates
        self._bound = problem.family.most_curvature * coordinates.square + np.diag(penalty.l2)
        """No Hessian of the loss and the ridge exceeds this matrix."""
        self._eigenvalues = np.linalg.eigvalsh(self._bound)
        self._sizes = np.sqrt(coordinates.square.diagonal())
        # The textbook descends the whole MSE, which is twice the loss.
        self._factor = 2.0 if problem.family.is_quadratic else 1.0
        self._losses: list[float] = []

    def textbook(self, rate: float) -> Solution:
        stopping = self._problem.stopping(iterations=100_000, tolerance=1e-8)
        step = self._factor * rate
        unsafe = step * self._eigenvalues[-1] >= 2
        if unsafe and self._problem.family.is_quadratic:
            raise self._diverged()
        # Every coefficient starts at zero, so for the shifted y the intercept starts below it.
        position = np.zeros(len(self._sizes))
        position[0] = -self._problem.shift
        while True:
            point, converged = self._visit(position, stopping.tolerance)
            if stopping.now(len(self._losses) - 1, converged=converged):
                break
            if unsafe and len(self._losses) % 1_000 == 0 and self._is_rising():
                raise self._diverged()
            gradient = point.gradient + self._penalty.l2 * position
            position = self._penalty.shrink(position - step * gradient, step)
        if unsafe and not converged and self._is_rising():
            raise self._diverged()
        return self._solution(position, converged=converged)

    def accelerated(self) -> Solution:
        """Nesterov's momentum, restarted when it points uphill (O'Donoghue and Candès 2015)."""
        stopping = self._problem.stopping(iterations=100_000, tolerance=1e-11)
        step, rescaling = 1 / self._eigenvalues[-1], self._rescaling()
        position = previous = self._problem.start
        run = 0
        while True:
            ahead = position + max(run - 1, 0) / (run + 2) * (position - previous)
            point, converged = self._visit(ahead, stopping.tolerance)
            if run > 1 and self._losses[-1] > self._losses[-2] + 1e-13 * self._losses[0]:
                self._losses.pop()  # Momentum overshot: take the plain step instead.
                ahead, run = position, 0
                point, converged = self._visit(ahead, stopping.tolerance)
            if stopping.now(len(self._losses) - 1, converged=converged):
                return self._solution(ahead if converged else position, converged=converged)
            gradient = point.gradient + self._penalty.l2 * ahead
            move = step * gradient if rescaling is None else rescaling @ gradient
            previous, position = position, self._penalty.shrink(ahead - move, step)
            slope = gradient if self._penalty.smooth else ahead - position
            run = 0 if slope @ (position - previous) > 0 else run + 1

    def _rescaling(self) -> Floats | None:
        """Undo the columns' correlation where steps would be very many, or each costs a pass."""
        narrow = self._eigenvalues[0] < 1e-4 * self._eigenvalues[-1]
        if not (self._penalty.smooth and (narrow or not self._problem.family.is_quadratic)):
            return None
        inverse = invert_upper(steady_cholesky(self._bound))
        whole: Floats = inverse @ inverse.T
        return whole

    def _visit(self, position: Floats, tolerance: float) -> tuple[Point, bool]:
        measured = self._objective.at(position)
        slope = np.abs(self._penalty.steepest(position, measured.gradient) / self._sizes).max()
        fitted = bool(slope <= tolerance * self._objective.unit)
        point = self._objective.rescaled(measured, fitted=fitted)
        self._losses.append(self._factor * (point.value + self._penalty.value(position)))
        return point, fitted and point is measured

    def _is_rising(self) -> bool:
        recent = np.array(self._losses[-50:])
        return not (np.diff(recent) <= 1e-9 * recent[1:]).all()

    def _diverged(self) -> FitError:
        safe = 1 / (self._factor * self._eigenvalues[-1])
        digit = 10.0 ** math.floor(math.log10(safe))
        advice = "" if self._problem.options.standardize else "set standardize to true, "
        return FitError(
            "Gradient descent diverged: at this learning_rate each step overshoots. Leave the "
            f"rate to be chosen, {advice}or use a safe learning_rate such as "
            f"{math.floor(safe / digit) * digit:.1g}.",
            "diverged",
        )

    def _solution(self, position: Floats, *, converged: bool) -> Solution:
        beta = self._problem.coordinates.to_beta @ position
        return Solution(beta, len(self._losses) - 1, converged, self._losses)
