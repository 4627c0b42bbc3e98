"""All that least squares needs to know of some rows, in a size that does not grow with them."""

import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..data.blocks import Block, Floats
from ..terms.design import Design
from .lapack import triangle


@dataclass(frozen=True)
class Gram:
    rows: int
    products: Floats
    """The weighted cross-products of the terms, with y last."""
    root: Floats | None = None
    """Their factor R by QR, which keeps the digits that forming products loses."""

    @staticmethod
    def of(design: Design, block: Block, *, precise: bool) -> "Gram":
        chunks = block.split(design.chunk_rows(with_indicators=precise))
        summarise = _by_qr if precise else _by_products
        return reduce(operator.add, (summarise(design, chunk) for chunk in chunks))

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

    @property
    def means(self) -> Floats:
        return self.products[0, :] / self.weight

    @property
    def mean_squares(self) -> Floats:
        return self.products.diagonal() / self.weight

    @property
    def variances(self) -> Floats:
        """Zero for whatever is constant, to within rounding."""
        variances = self.mean_squares - self.means**2
        return np.where(variances > 1e-13 * self.mean_squares, variances, 0.0)

    def squared_error(self, weights: Floats) -> float:
        combination = np.append(weights, -1.0)
        return max(float(combination @ self.products @ combination), 0.0)


EMPTY = Gram(0, np.zeros((1, 1)))


def _by_products(design: Design, block: Block) -> Gram:
    return Gram(len(block), design.terms(block).cross_products(block.y, block.weights))


def _by_qr(design: Design, block: Block) -> Gram:
    matrix = np.column_stack([design.terms(block).matrix(), block.y])
    if block.weights is not None:
        matrix *= np.sqrt(block.weights)[:, None]
    return Gram(len(block), np.dot(matrix.T, matrix), triangle(matrix))
