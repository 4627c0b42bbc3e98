"""All that least squares needs to know of some rows, in a size that does not grow with them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..types import Floats
from .lapack import triangle


@dataclass(frozen=True)
class Gram:
    rows: int
    products: Floats
    """The weighted cross-products of the columns, with y last."""
    root: Floats | None = None
    """Their factor R by QR, which keeps the digits that forming products loses."""

    def __add__(self, other: "Gram") -> "Gram":
        if not (self.rows and other.rows):
            return self if self.rows else other
        root = None
        if self.root is not None and other.root is not None:
            root = triangle(np.vstack([self.root, other.root]))
        return Gram(self.rows + other.rows, self.products + other.products, root)

    @property
    def weight(self) -> float:
        return float(self.products[0, 0])

    @cached_property
    def means(self) -> Floats:
        return self.products[0, :] / self.weight

    @cached_property
    def mean_squares(self) -> Floats:
        return self.products.diagonal() / self.weight

    @cached_property
    def variances(self) -> Floats:
        """Zero for whatever is constant, to within rounding."""
        variances = self.mean_squares - self.means**2
        return np.where(variances > 1e-13 * self.mean_squares, variances, 0.0)

    def squared_error(self, beta: Floats) -> float:
        combination = np.append(beta, -1.0)
        return max(float(combination @ self.products @ combination), 0.0)


EMPTY = Gram(0, np.zeros((1, 1)))
