"""Factorise a gram, leaving out each term that is a combination of earlier ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.blocks import Floats, Ints
from ..errors import overflow
from .gram import Gram
from .lapack import cholesky, invert_upper, solve_upper, solve_with, triangle

# Each is the least part of a term, by length, that earlier terms must leave unexplained.
# Being relative to the term's own length, neither depends on units or on the number of rows.
_RESOLUTION_OF_QR = 1e-10
_RESOLUTION_OF_PRODUCTS = 1e-5


@dataclass(frozen=True)
class Decomposition:
    terms: Ints
    upper: Floats
    """R, where R'R is the cross-products of those terms."""
    projection: Floats
    """Q'y."""
    dependent: Ints

    @cached_property
    def inverse(self) -> Floats:
        return invert_upper(self.upper)

    def root(self, width: int) -> Floats:
        """The inverse, with a row for each of the design's terms."""
        root = np.zeros((width, len(self.terms)))
        root[self.terms] = self.inverse
        return root

    @cached_property
    def inflation(self) -> float:
        """The largest variance inflation factor: a cheap measure of the products' condition."""
        return float(((self.inverse**2).sum(axis=1) * (self.upper**2).sum(axis=0)).max())

    def combinations(self, gram: Gram, terms: Ints) -> Floats:
        """In each column, the weights on the kept terms that make up one of these terms."""
        if gram.root is None:
            return solve_with(self.upper, gram.products[self.terms][:, terms])
        count = len(self.terms)
        joint = triangle(gram.root[:, np.append(self.terms, terms)])
        return solve_upper(joint[:count, :count], joint[:count, count:])


def decompose(gram: Gram, terms: Ints, rounding: Floats) -> Decomposition:
    """`rounding` is how much of each of the design's terms may be its inputs' rounding."""
    floor = _RESOLUTION_OF_PRODUCTS if gram.root is None else _RESOLUTION_OF_QR
    resolution = np.clip(np.maximum.accumulate(rounding[terms]), floor, _RESOLUTION_OF_PRODUCTS)
    lengths = np.sqrt(gram.products.diagonal()[terms])
    kept = np.ones(len(terms), bool)
    while True:
        upper = _triangle(gram, terms[kept], lengths[kept], nudge=0)
        if upper is not None and (np.abs(upper.diagonal()[:-1]) > resolution[kept]).all():
            break
        # A zero pivot spoils those after it. Nudged, each pivot speaks for its own term.
        nudged = _triangle(gram, terms[kept], lengths[kept], nudge=1e-13)
        if nudged is None:
            nudged = _triangle(gram, terms[kept], lengths[kept], nudge=1e-11)
        if nudged is None or not np.isfinite(nudged).all():
            raise overflow("The fit")
        margins = np.abs(nudged.diagonal()[:-1]) / resolution[kept]
        kept[np.flatnonzero(kept)[margins <= max(margins.min(), 1)]] = False
    return Decomposition(terms[kept], upper[:-1, :-1] * lengths[kept], upper[:-1, -1], terms[~kept])


def _triangle(gram: Gram, terms: Ints, lengths: Floats, nudge: float) -> Floats | None:
    """The factor of these terms at unit length, with Q'y as one more column."""
    count = len(terms)
    if gram.root is not None:
        matrix = gram.root[:, np.append(terms, -1)]
        matrix[:, :-1] /= lengths
        return triangle(np.vstack([matrix, nudge * np.eye(count, count + 1)]) if nudge else matrix)
    products = gram.products.take(terms, axis=0).take(terms, axis=1)
    products /= np.outer(lengths, lengths)
    np.fill_diagonal(products, 1 + nudge)
    if (upper := cholesky(products.T)) is None:
        return None
    bordered = np.zeros((count + 1, count + 1))
    bordered[:-1, :-1] = upper
    bordered[:-1, -1] = solve_upper(upper, gram.products[terms, -1] / lengths, transposed=True)
    return bordered
