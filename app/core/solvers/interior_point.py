"""Quantile regression by Frisch-Newton (Portnoy and Koenker 1997), with Mehrotra's corrector.

It solves the dual programme: maximise y'a where X'a = (1 - quantile) X'1 and 0 <= a <= 1.
The coefficients are the multipliers of that equality.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import progress
from ..data.blocks import Block
from ..linalg.decomposition import Decomposition
from ..linalg.elimination import ScaledProducts, ridge_solver
from ..linalg.lapack import solve_with, steady_cholesky
from ..terms.design import Design
from ..types import Floats
from .coordinates import Coordinates
from .problem import Problem, Solution


class _State(NamedTuple):
    share: Floats
    """a."""
    room: Floats
    """1 - a."""
    below: Floats
    """The residual is above - below, and each is positive."""
    above: Floats
    position: Floats

    def moved(self, step: _State) -> _State:
        """As far along the step as keeps each pair strictly positive."""
        primal, dual = _reach(self[:2], step[:2]), _reach(self[2:4], step[2:4])
        lengths = (primal, primal, dual, dual, dual)
        return _State(*(v + t * d for v, t, d in zip(self, lengths, step, strict=True)))

    @property
    def gap(self) -> float:
        return float(self.share @ self.below + self.room @ self.above)


class _Square:
    """The rows in memory, as whitened columns."""

    def __init__(self, problem: Problem, whole: Decomposition, mean_weight: float) -> None:
        coordinates = Coordinates.whitened(problem.gram, whole)
        self.to_beta, self.least_squares = coordinates.to_beta, coordinates.moment
        task = partial(_weighted_rows, problem.design, self.to_beta, mean_weight)
        table = np.concatenate(problem.data.reduce(task))
        self._x, self.y = table[:, :-1], table[:, -1]

    def times(self, position: Floats) -> Floats:
        linear: Floats = self._x @ position
        return linear

    def transposed_times(self, values: Floats) -> Floats:
        sums: Floats = values @ self._x
        return sums

    def solver(self, weights: Floats) -> Callable[[Floats], Floats]:
        normal = np.zeros((self._x.shape[1],) * 2)
        for start in range(0, len(weights), 8_192):
            scaled = self._x[start : start + 8_192] * np.sqrt(weights[start : start + 8_192, None])
            normal += scaled.T @ scaled
        return partial(solve_with, steady_cholesky(normal))


class _Wide:
    """The same with absorbed levels, which stay codes."""

    def __init__(self, problem: Problem, _whole: Decomposition, mean_weight: float) -> None:
        coordinates, block = problem.coordinates, Block.join(problem.data.reduce(_listed))
        self._problem, self._block, self._matrix = problem, block, problem.design.matrix(block)
        self._sizes = 1.0 if block.weights is None else block.weights / mean_weight
        self.to_beta, self.y = coordinates.to_beta, block.y * self._sizes
        self.least_squares = ridge_solver(coordinates.curvature, 0)(coordinates.moment)

    def times(self, position: Floats) -> Floats:
        return self._matrix.times(self.to_beta @ position) * self._sizes

    def transposed_times(self, values: Floats) -> Floats:
        sums: Floats = self._matrix.transposed_times(values * self._sizes) @ self.to_beta
        return sums

    def solver(self, weights: Floats) -> Callable[[Floats], Floats]:
        weights = weights * self._sizes**2
        gram = self._problem.design.gram(self._block.with_y(self.y, weights), precise=False)
        return ScaledProducts(gram, self._problem.active, self.to_beta.sum(axis=0)).solver(0)


def interior_point(problem: Problem, _alphas: Sequence[float]) -> Iterator[Solution]:
    family, gram, whole = problem.family, problem.gram, problem.unpenalised
    assert whole is not None
    quantile = family.loss_and_slope(np.ones(1), np.zeros(1))[0].item()  # The loss 1 above the fit.
    stopping = problem.stopping(iterations=300, tolerance=1e-9 if gram.absorbed else 1e-11)
    x = (_Wide if gram.absorbed else _Square)(problem, whole, gram.weight / gram.rows)
    y, position = x.y / problem.spread, x.least_squares / problem.spread
    residuals = y - x.times(position)
    margin = np.abs(residuals).mean() + 1e-8
    below, above = np.maximum(-residuals, 0) + margin, np.maximum(residuals, 0) + margin
    state = _State(np.full(len(y), 1 - quantile), np.full(len(y), quantile), below, above, position)
    balance = x.transposed_times(state.share)
    losses: list[float] = []
    while True:
        progress.advance(problem.data.work)
        linear = x.times(state.position)
        loss = float(family.loss_and_slope(y, linear)[0].mean())
        losses.append(loss * problem.spread)
        converged = state.gap / len(y) <= stopping.tolerance * max(loss, 1e-4)
        # The matrix turns singular at the optimum, so there is no stepping on from there.
        if converged or len(losses) > stopping.iterations:
            break
        state = _iterate(x, y - linear, balance, state)
    beta = x.to_beta @ state.position * problem.spread
    yield Solution(beta, len(losses) - 1, converged, losses)


def _iterate(x: _Square | _Wide, residuals: Floats, balance: Floats, state: _State) -> _State:
    share, room, below, above, _ = state
    ease = 1 / (below / share + above / room)
    solve, imbalance = x.solver(ease), balance - x.transposed_times(share)

    def direction(lower_aim: Floats | float, upper_aim: Floats | float) -> _State:
        """Newton's step towards share * below = lower_aim and room * above = upper_aim."""
        pull = residuals + lower_aim / share - upper_aim / room
        position = solve(x.transposed_times(ease * pull) - imbalance)
        change = ease * (pull - x.times(position))
        below_change = (lower_aim - below * change) / share - below
        above_change = (upper_aim + above * change) / room - above
        return _State(change, -change, below_change, above_change, position)

    affine = direction(0.0, 0.0)
    aim = (state.moved(affine).gap / state.gap) ** 3 * state.gap / (2 * len(share))
    return state.moved(
        direction(aim - affine.share * affine.below, aim - affine.room * affine.above)
    )


def _reach(values: Sequence[Floats], steps: Sequence[Floats]) -> float:
    fastest = max(float((-step / value).max()) for value, step in zip(values, steps, strict=True))
    return 0.9995 / max(fastest, 0.9995)


def _listed(block: Block) -> list[Block]:
    return [block]


def _weighted_rows(
    design: Design, to_beta: Floats, mean_weight: float, block: Block
) -> list[Floats]:
    """The pinball loss scales with its row, so a weight can multiply x and y."""
    rows = np.column_stack([design.matrix(block).times(to_beta), block.y])
    return [rows if block.weights is None else rows * (block.weights / mean_weight)[:, None]]
