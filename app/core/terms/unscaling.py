"""From weights on shifted, scaled terms to coefficients in the caller's own units."""

import math
from collections import Counter
from fractions import Fraction
from itertools import product

import numpy as np

from ..data.blocks import Floats
from ..errors import overflow
from ..linalg.double_double import DoubleDouble
from .design import Design


class Unscaling:
    """The binomial expansion of each monomial of (x - centre) * scale, in exact fractions."""

    def __init__(self, design: Design) -> None:
        self._entries = [] if design.is_raw else _expand(design)
        self._matrix = None
        if self._entries:
            self._matrix = np.eye(design.width)
            for raw, term, amount in self._entries:
                self._matrix[raw, term] = _rounded(amount)

    def exactly(self, weights: DoubleDouble) -> Floats:
        """The expansion cancels, by 15 digits for a polynomial in years, so nothing is rounded."""
        exact = {
            term: Fraction(weights.high[term]) + Fraction(weights.low[term])
            for term in {term for _, term, _ in self._entries}
        }
        totals = dict.fromkeys(exact, Fraction(0))
        for raw, term, amount in self._entries:
            totals[raw] += amount * exact[term]
        coefficients = weights.high.copy()
        coefficients[list(totals)] = [_rounded(total) for total in totals.values()]
        coefficients[np.abs(coefficients) < 1e-25 * self.bound(weights.high)] = 0
        return coefficients + 0.0  # No negative zeros.

    def apply(self, weights: Floats) -> Floats:
        return weights if self._matrix is None else self._matrix @ weights

    def bound(self, weights: Floats) -> Floats:
        """What `apply` would give if nothing cancelled."""
        return np.abs(weights) if self._matrix is None else np.abs(self._matrix) @ np.abs(weights)

    def lengths(self, root: Floats) -> Floats:
        """Each raw coefficient's deviation, given a root of the weights' covariance."""
        return row_lengths(self.apply(root))


def row_lengths(rows: Floats) -> Floats:
    """Without squaring anything that could overflow."""
    largest = np.abs(rows).max(axis=1, keepdims=True, initial=1e-300)
    return np.asarray(largest[:, 0] * np.linalg.norm(rows / largest, axis=1))


def _expand(design: Design) -> list[tuple[int, int, Fraction]]:
    """Triples of a raw term, a design term, and how much of the first is in the second."""
    place = {monomial: index for index, monomial in enumerate([(), *design.monomials])}
    scales = [Fraction(scale) for scale in design.scale.tolist()]
    shifts = [-Fraction(centre) for centre in design.centre.tolist()]
    entries = []
    for monomial, term in place.items():
        factors = [
            [
                (
                    (number,) * kept,
                    math.comb(power, kept) * scale * shifts[number] ** (power - kept),
                )
                for kept in range(power + 1)
            ]
            for number, power in Counter(monomial).items()
            for scale in [scales[number] ** power]
        ]
        for choice in product(*factors):
            raw = tuple(number for numbers, _ in choice for number in numbers)
            amount = math.prod((amount for _, amount in choice), start=Fraction(1))
            entries.append((place[raw], term, amount))
    return entries


def _rounded(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        raise overflow("A coefficient") from None
