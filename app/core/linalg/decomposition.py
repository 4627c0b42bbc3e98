"""Decomposes a Gram matrix, leaving out each column that is a combination of earlier ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import overflow
from ..types import Floats, Ints
from .elimination import Elimination, redundant_levels
from .gram import Gram
from .lapack import cholesky, invert_upper, solve_upper, solve_with, triangle

# Each is the least part of a column, by length, that earlier columns must leave unexplained.
# Being relative to the column's own length, neither depends on units or on the number of rows.
_RESOLUTION_OF_QR = 1e-10
_RESOLUTION_OF_PRODUCTS = 1e-5


@dataclass(frozen=True)
class Decomposition:
    columns: Ints
    upper: Floats
    """R, where R'R is the cross-products of those columns."""
    projection: Floats
    """Q'y."""
    dependent: Ints
    elimination: Elimination | None = None
    """Of any absorbed levels. `columns` are then the others, less what the levels explain."""

    def least_squares(self, gram: Gram) -> Floats:
        beta = np.zeros(gram.corner)
        beta[self.columns] = solve_upper(self.upper, self.projection)
        if (levels := self.elimination) is None:
            return beta
        return np.append(beta, levels.solve(levels.levels.moments) - levels.means_times(beta))

    @cached_property
    def inverse(self) -> Floats:
        return invert_upper(self.upper)

    def root(self, width: int) -> Floats:
        """The inverse, with a row for each column, kept or not."""
        root = np.zeros((width, len(self.columns)))
        root[self.columns] = self.inverse
        return root

    @cached_property
    def inflation(self) -> float:
        """The largest variance inflation factor: a cheap measure of the products' condition."""
        return float(((self.inverse**2).sum(axis=1) * (self.upper**2).sum(axis=0)).max(initial=1))

    def combinations(self, gram: Gram, columns: Ints) -> Floats:
        """For each of these columns, the combination of the kept ones that makes it up."""
        gram = self.elimination.reduced if self.elimination else gram
        if gram.root is None:
            return solve_with(self.upper, gram.products[self.columns][:, columns])
        count = len(self.columns)
        joint = triangle(gram.root[:, np.append(self.columns, columns)])
        return solve_upper(joint[:count, :count], joint[:count, count:])


def decompose(gram: Gram, columns: Ints, rounding: Floats) -> Decomposition:
    """`rounding` is how much of each column may be its inputs' rounding."""
    if gram.absorbed is None:
        return _decompose(gram, columns, rounding, np.sqrt(gram.squares[columns]))
    head, is_fitted = columns[columns < gram.corner], np.zeros(len(gram.absorbed.weights), bool)
    is_fitted[columns[columns >= gram.corner] - gram.corner] = True
    is_fitted[redundant := redundant_levels(gram.absorbed, is_fitted)] = False
    elimination = Elimination(gram, is_fitted)
    rest = _decompose(elimination.reduced, head, rounding, np.sqrt(gram.squares[head]))
    dependent = np.append(rest.dependent, gram.corner + redundant)
    return replace(rest, dependent=dependent, elimination=elimination)


def _decompose(gram: Gram, columns: Ints, rounding: Floats, lengths: Floats) -> Decomposition:
    floor = _RESOLUTION_OF_PRODUCTS if gram.root is None else _RESOLUTION_OF_QR
    resolution = np.clip(np.maximum.accumulate(rounding[columns]), floor, _RESOLUTION_OF_PRODUCTS)
    kept = np.ones(len(columns), bool)
    while True:
        upper = _triangle(gram, columns[kept], lengths[kept], nudge=0)
        if upper is not None and (np.abs(upper.diagonal()[:-1]) > resolution[kept]).all():
            break
        # A zero pivot spoils those after it. Nudged, each pivot speaks for its own column.
        nudged = _triangle(gram, columns[kept], lengths[kept], nudge=1e-13)
        if nudged is None:
            nudged = _triangle(gram, columns[kept], lengths[kept], nudge=1e-11)
        if nudged is None or not np.isfinite(nudged).all():
            raise overflow("The fit")
        margins = np.abs(nudged.diagonal()[:-1]) / resolution[kept]
        kept[np.flatnonzero(kept)[margins <= max(margins.min(), 1)]] = False
    return Decomposition(
        columns[kept], upper[:-1, :-1] * lengths[kept], upper[:-1, -1], columns[~kept]
    )


def _triangle(gram: Gram, columns: Ints, lengths: Floats, nudge: float) -> Floats | None:
    """The triangle R of these columns at unit length, with Q'y as one more column."""
    count = len(columns)
    if gram.root is not None:
        matrix = gram.root[:, np.append(columns, -1)]
        matrix[:, :-1] /= lengths
        return triangle(np.vstack([matrix, nudge * np.eye(count, count + 1)]) if nudge else matrix)
    products = gram.products.take(columns, axis=0).take(columns, axis=1)
    products /= np.outer(lengths, lengths)
    np.fill_diagonal(products, products.diagonal() + nudge)
    if (upper := cholesky(products.T)) is None:
        return None
    bordered = np.zeros((count + 1, count + 1))
    bordered[:-1, :-1] = upper
    bordered[:-1, -1] = solve_upper(upper, gram.products[columns, -1] / lengths, transposed=True)
    return bordered
