"""The Hessian of Huber's loss, which is the Gram matrix of the rows within its corners."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.blocks import Block
from ..families.family import Family
from ..terms.design import Design
from ..types import Floats
from .objective import RowObjective, curvature_gram
from .problem import Problem

_FIRST_DAMPING, _LEAST_DAMPING = 0.01, 1e-6
"""With less, the gradient's rounding would keep moving a level whose rows pull both ways."""
_CHEAP_UPDATE = 2e7
"""In multiplications."""


class _Fit(NamedTuple):
    family: Family
    """With the scale that it had then."""
    beta: Floats


class InlierHessian:
    """From one step to the next, only the few rows that cross a corner are added or taken away.

    A rare level may have no row within the corners, and so no curvature. Some of every row's is
    therefore added (Levenberg and Marquardt): less after a whole step, and more after a cut one.
    """

    def __init__(self, problem: Problem, objective: RowObjective) -> None:
        self._objective = objective
        self._problem, self._coordinates = problem, problem.coordinates
        width = problem.design.width
        self._most_crossing = int(max(2 * width, _CHEAP_UPDATE / width**2))
        self._of_inliers = self._coordinates.square
        self._fit: _Fit | None = None
        self._damping = _FIRST_DAMPING

    def after_step(self, position: Floats, share: float) -> Floats:
        """`share` is how much of Newton's step was taken to get here."""
        family = self._objective.family
        # In a nearly exact fit the scale falls below the tolerance's unit, as does that rounding.
        least = _LEAST_DAMPING * family.scale / self._objective.unit
        damping = self._damping / (10 if share == 1 else share)
        self._damping = damping = min(max(damping, least), 1)
        before, self._fit = self._fit, _Fit(family, self._coordinates.to_beta @ position)
        change = self._change(before, self._fit) if before else None
        self._of_inliers = self._afresh(self._fit) if change is None else self._of_inliers + change
        return (1 - damping) * self._of_inliers + damping * self._coordinates.square

    def _change(self, before: _Fit, now: _Fit) -> Floats | None:
        """None if so many rows have crossed that starting afresh is cheaper."""
        problem, most = self._problem, self._most_crossing
        task = partial(_crossing, problem.design, before, now)
        rows = Block.join(problem.data.reduce(task, partial(_until_too_many, most)))
        if len(rows) > most:
            return None
        columns = problem.design.matrix(rows).toarray() @ self._coordinates.to_beta
        change: Floats = (columns.T * rows.weights) @ columns / problem.gram.weight
        return change

    def _afresh(self, fit: _Fit) -> Floats:
        gram = curvature_gram(self._problem, partial(_within, fit.family), fit.beta)
        square = self._coordinates.curvature_of(gram, self._problem.gram.weight)
        assert isinstance(square, np.ndarray)
        return square


def _within(family: Family, y: Floats, linear: Floats) -> Floats:
    return (family.curvature(y, linear) == 1).astype(float)


def _crossing(design: Design, before: _Fit, now: _Fit, block: Block) -> list[Block]:
    """A row that has left has a negative weight."""
    earlier, later = design.linear(block, np.column_stack([before.beta, now.beta])).T
    signs = _within(now.family, block.y, later) - _within(before.family, block.y, earlier)
    weights = signs if block.weights is None else signs * block.weights
    return [block.with_y(block.y, weights).take(np.flatnonzero(weights))]


def _until_too_many(most: int, found: list[Block], more: list[Block]) -> list[Block]:
    return found if sum(map(len, found)) > most else found + more
