"""Arrays of about 32 digits, each number a sum of two floats (Dekker 1971; Knuth's two-sum)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..types import Floats


@dataclass(slots=True)
class DoubleDouble:
    high: Floats
    low: Floats

    @staticmethod
    def of(values: Floats) -> DoubleDouble:
        return DoubleDouble(values, np.zeros_like(values))

    def __getitem__(self, index: Any) -> DoubleDouble:
        return DoubleDouble(self.high[index], self.low[index])

    def __setitem__(self, index: Any, values: DoubleDouble) -> None:
        self.high[index], self.low[index] = values.high, values.low

    def __neg__(self) -> DoubleDouble:
        return DoubleDouble(-self.high, -self.low)

    def __add__(self, other: DoubleDouble) -> DoubleDouble:
        total = exact_sum(self.high, other.high)
        return exact_sum(total.high, total.low + self.low + other.low)

    def __mul__(self, other: DoubleDouble) -> DoubleDouble:
        product = self.high * other.high
        (a, b), (c, d) = _halves(self.high), _halves(other.high)
        error = ((a * c - product) + a * d + b * c) + b * d
        return DoubleDouble(product, error + (self.high * other.low + self.low * other.high))

    def sum(self, axis: int) -> DoubleDouble:
        """Rounded to a common grid, parts add without error (Rump, Ogita and Oishi 2008)."""
        rest, parts = self.high, []
        for _ in range(2):
            bound = np.abs(rest).max(axis, keepdims=True) * (rest.shape[axis] + 2)
            grid = np.ldexp(1.0, np.frexp(bound)[1])
            part = (rest + grid) - grid
            parts.append(part.sum(axis))
            rest = rest - part
        total = exact_sum(*parts)
        return exact_sum(total.high, total.low + (rest + self.low).sum(axis))


def exact_sum(left: Floats, right: Floats) -> DoubleDouble:
    total = left + right
    part = total - left
    return DoubleDouble(total, (left - (total - part)) + (right - part))


def _halves(values: Floats) -> tuple[Floats, Floats]:
    """Two parts of 26 bits, whose products are exact."""
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high
