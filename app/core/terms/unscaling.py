"""From coefficients on shifted, scaled columns to coefficients in the caller's own units."""

from fractions import Fraction

import numpy as np

from ..errors import overflow
from ..linalg.double_double import DoubleDouble
from ..linalg.vectors import row_lengths
from ..types import Floats
from .design import Design


class Unscaling:
    """A linear map, whose entries the terms give as exact fractions."""

    def __init__(self, design: Design) -> None:
        self._entries = [
            (0 if raw is None else span.start + raw, span.start + column, amount)
            for term, span in design.spans
            for raw, column, amount in term.unscaling()
        ]
        self._matrix = None
        if self._entries:
            self._entries.append((0, 0, Fraction(1)))
            self._matrix = np.eye(1 + max(column for _, column, _ in self._entries))
            for raw, column, amount in self._entries:
                self._matrix[raw, column] = _rounded(amount)

    def exactly(self, beta: DoubleDouble) -> Floats:
        """The expansion cancels, by 15 digits for a polynomial in years, so nothing is rounded."""
        exact = {
            column: Fraction(beta.high[column]) + Fraction(beta.low[column])
            for column in {column for _, column, _ in self._entries}
        }
        totals = dict.fromkeys(exact, Fraction(0))
        for raw, column, amount in self._entries:
            totals[raw] += amount * exact[column]
        coefficients = beta.high.copy()
        coefficients[list(totals)] = [_rounded(total) for total in totals.values()]
        coefficients[np.abs(coefficients) < 1e-25 * self.bound(beta.high)] = 0
        return coefficients + 0.0  # No negative zeros.

    def apply(self, beta: Floats) -> Floats:
        return beta if self._matrix is None else _on_first(self._matrix, beta)

    def bound(self, beta: Floats) -> Floats:
        """What `apply` would give if nothing cancelled."""
        sizes = np.abs(beta)
        return sizes if self._matrix is None else _on_first(np.abs(self._matrix), sizes)

    def lengths(self, root: Floats) -> Floats:
        """Each raw coefficient's deviation, given a root of beta's covariance."""
        return row_lengths(self.apply(root))


def _on_first(matrix: Floats, beta: Floats) -> Floats:
    """The later columns are not scaled."""
    return np.concatenate([matrix @ beta[: len(matrix)], beta[len(matrix) :]])


def _rounded(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        raise overflow("A coefficient") from None
