"""The lasso over absorbed levels, which are too many to let in or drop one at a time."""

import numpy as np

from .. import progress
from ..linalg.elimination import ScaledProducts
from ..types import Floats
from .penalties import ElasticNet

_LEAST_DAMPING, _MOST_DAMPING = 1e-10, 1.0


class WideSteps:
    """Lowers v'Qv/2 - q'v plus a penalty: by a sweep of coordinates, and then a Newton step."""

    most = 12
    """Steps on one quadratic model of a loss. A newer model is worth more than further ones."""

    def __init__(self, curvature: ScaledProducts, moment: Floats, penalty: ElasticNet) -> None:
        self._curvature, self._moment, self._penalty = curvature, moment, penalty
        self._diagonal, self._damping = curvature.diagonal(), 1e-3
        gram, levels = curvature.gram, curvature.columns - curvature.gram.corner
        assert gram.absorbed is not None
        self._head = np.flatnonzero(levels < 0)
        self._groups = [
            np.flatnonzero((group.start <= levels) & (levels < group.stop))
            for group in gram.absorbed.groups
        ]
        columns, factors = curvature.columns[self._head], curvature.factors[self._head]
        self._corner = gram.products[np.ix_(columns, columns)] * np.outer(factors, factors)

    def improve(self, position: Floats, _unsettled: list[int]) -> Floats:
        progress.advance()
        return self._newton(self._swept(position.copy()))

    def _slopes(self, position: Floats) -> Floats:
        return self._curvature @ position - self._moment

    def _best(self, places: np.ndarray | int, position: Floats, slopes: Floats) -> Floats:
        diagonal, l1 = self._diagonal[places], self._penalty.l1[places]
        pull = diagonal * position[places] - slopes
        return np.asarray((pull - np.clip(pull, -l1, l1)) / (diagonal + self._penalty.l2[places]))

    def _swept(self, position: Floats) -> Floats:
        slopes = self._slopes(position)[self._head]
        for row, place in enumerate(self._head.tolist()):
            best = self._best(place, position, slopes[row])
            slopes += self._corner[row] * (best - position[place])
            position[place] = best
        # A category's levels share no rows, so they can all move at once.
        for group in self._groups:
            position[group] = self._best(group, position, self._slopes(position)[group])
        return position

    def _newton(self, position: Floats) -> Floats:
        """For the present signs. At full damping it minimises a bound on the penalty."""
        penalty, slopes = self._penalty, self._slopes(position)
        if not len(active := np.flatnonzero((position != 0) | (penalty.l1 == 0))):
            return position
        start, l1, steepest = (
            position[active],
            penalty.l1[active],
            penalty.steepest(position, slopes),
        )
        bound = np.where(l1 > 0, l1 / np.abs(start), 0)
        while True:
            solve = self._curvature.only(active).solver(penalty.l2[active] + self._damping * bound)
            end, moved = start - solve(steepest[active]), position.copy()
            moved[active] = np.where((l1 > 0) & (start * end < 0), 0, end)
            step = moved - position
            change = step @ (
                slopes + self._curvature @ step / 2 + penalty.l2 * (position + step / 2)
            )
            if change + penalty.l1 @ (np.abs(moved) - np.abs(position)) <= 0:
                self._damping = max(self._damping / 30, _LEAST_DAMPING)
                return moved
            if self._damping >= _MOST_DAMPING:
                return position
            self._damping = min(self._damping * 100, _MOST_DAMPING)
