"""Coefficients, and each component's prior variance, from cross-products alone."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import progress
from ..data.passes import Threads
from ..linalg.lapack import invert_upper, solve_with, steady_cholesky
from ..types import Floats, Ints
from .components import Component

_ROWS_AT_ONCE = 2_048
_POOLING = 2.0
"""How many degrees of freedom the typical variance of its kind counts for, in each component's."""
_VARIANCES = (1e-9, 1e13)
_FREE = 1e-14
"""The ridge on a plain column, for each unit of weight. A sample may have none of its rows."""


@dataclass(frozen=True)
class Products:
    """X'WX and X'Wz, for some rows' columns X, weights W and working targets z."""

    gram: Floats
    moment: Floats
    rows: int

    def __add__(self, other: Products) -> Products:
        return Products(*map(operator.add, vars(self).values(), vars(other).values(), strict=True))

    def of(self, columns: Ints) -> Products:
        gram = self.gram.take(columns, axis=0).take(columns, axis=1)
        return Products(gram, self.moment[columns], self.rows)


def cross_products(
    columns: NDArray[Any], weights: Floats, targets: Floats, segments: Sequence[slice]
) -> list[Products]:
    """For each segment of the rows. Its pieces are fixed, so that the threads change no digit."""
    task = partial(_of_piece, columns, np.sqrt(weights).astype(columns.dtype), targets)
    pieces = [
        (index, slice(start, min(start + _ROWS_AT_ONCE, rows.stop)))
        for index, rows in enumerate(segments)
        for start in range(rows.start, max(rows.stop, rows.start + 1), _ROWS_AT_ONCE)
    ]
    return list(Threads().reduce(task, pieces, _merge, 0).values())


def _of_piece(
    columns: NDArray[Any], roots: NDArray[Any], targets: Floats, piece: tuple[int, slice]
) -> dict[int, Products]:
    index, rows = piece
    scaled, z = columns[:, rows] * roots[rows], targets[rows] * roots[rows]
    gram, moment = np.dot(scaled, scaled.T), np.dot(scaled, z.astype(scaled.dtype))
    return {index: Products(gram.astype(float), moment.astype(float), len(z))}


def _merge(total: dict[int, Products], piece: dict[int, Products]) -> dict[int, Products]:
    return total | {k: total[k] + part if k in total else part for k, part in piece.items()}


class Posterior:
    """Of the coefficients, under the components' variances as they are now."""

    def __init__(
        self, products: Products, components: Sequence[Component], rounding: float
    ) -> None:
        """`rounding` is the relative error of the products."""
        self.products, self.components = products, components
        widths = [each.width for each in components]
        self.plain = len(products.gram) - sum(widths)
        self.owners = np.repeat(np.arange(len(components)), widths)
        """Of each column after the plain ones."""
        priors = 1 / np.array([each.variance for each in components], float)[self.owners]
        self.ridge = np.concatenate([np.full(self.plain, _FREE * products.gram[0, 0]), priors])
        self.ridge += 10 * rounding * products.gram.diagonal()
        self.upper = steady_cholesky(products.gram, self.ridge)
        self.beta = solve_with(self.upper, products.moment)
        progress.advance()

    @cached_property
    def root(self) -> Floats:
        """Times its transpose and the noise's variance, it is the covariance of `beta`."""
        return invert_upper(self.upper)

    @cached_property
    def freedom(self) -> Floats:
        """Each column's effective degrees of freedom."""
        return np.asarray((1 - self.ridge * np.einsum("ij,ij->i", self.root, self.root)).clip(0))

    def by_component(self, values: Floats) -> Floats:
        return np.bincount(self.owners, values[self.plain :], len(self.components)).astype(float)

    def typical_squares(self, noise: float) -> Floats:
        """What the other components of its kind add to each one's sum of squares."""
        kinds = self._kinds
        say = self.by_component(self.freedom).clip(1e-9, 1)
        logs = np.log([each.variance for each in self.components])
        typical = np.exp(np.bincount(kinds, say * logs) / np.bincount(kinds, say))[kinds]
        return np.asarray(self._pooling * noise * typical)

    @cached_property
    def _pooling(self) -> Floats:
        """A component that is alone of its kind has no others to lean on."""
        return np.asarray(np.minimum(np.bincount(self._kinds) - 0.9, _POOLING)[self._kinds])

    @cached_property
    def _kinds(self) -> Ints:
        return np.unique([each.kind for each in self.components], return_inverse=True)[1]

    def update_variances(self, noise: float) -> None:
        """A step up the marginal likelihood, by MacKay's (1992) rule."""
        squares = self.by_component(self.beta**2) + self.typical_squares(noise)
        variances = squares / noise / (self.by_component(self.freedom) + self._pooling)
        # A kind that explains nothing would fade only slowly, so its members move further together.
        kinds = self._kinds
        found = np.bincount(kinds, self.by_component(self.ridge * self.beta**2)) / noise
        expected = np.bincount(kinds, self.by_component(self.freedom))
        variances *= ((found + 1) / (expected + 1)).clip(0.3, 1)[kinds]
        for component, variance in zip(self.components, variances.clip(*_VARIANCES), strict=True):
            component.variance = float(variance)
