"""All that least squares needs to know of some rows, in a size that does not grow with them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..types import Floats
from .lapack import triangle
from .tallies import Tallies


@dataclass(frozen=True)
class Absorbed:
    """The products of the last columns, which are the levels of categories too wide for a square.

    A row has one level of each, so a category's products with itself are just a diagonal.
    """

    groups: tuple[slice, ...]
    """Each category's levels, the widest last."""
    weights: Floats
    moments: Floats
    """With y."""
    border: Tallies
    """With the other columns."""
    links: Tallies
    """With the levels of the other such categories. None if there is no other."""

    def __add__(self, other: Absorbed) -> Absorbed:
        return replace(
            self,
            weights=self.weights + other.weights,
            moments=self.moments + other.moments,
            border=self.border + other.border,
            links=None if self.links is None else self.links + other.links,
        )


@dataclass(frozen=True)
class Gram:
    rows: int
    products: Floats
    """The weighted cross-products of the columns that are not absorbed, with y last."""
    root: Floats | None = None
    """Their factor R by QR, which keeps the digits that forming products loses."""
    absorbed: Absorbed | None = None

    def __add__(self, other: Gram) -> Gram:
        if not (self.rows and other.rows):
            return self if self.rows else other
        root = None
        if self.root is not None and other.root is not None:
            root = triangle(np.vstack([self.root, other.root]))
        absorbed = self.absorbed and other.absorbed and self.absorbed + other.absorbed
        return Gram(self.rows + other.rows, self.products + other.products, root, absorbed)

    @property
    def weight(self) -> float:
        return float(self.products[0, 0])

    @property
    def corner(self) -> int:
        """How many columns are not absorbed."""
        return len(self.products) - 1

    @cached_property
    def sums(self) -> Floats:
        """Like the vectors below, of every column and then of y."""
        return self._with_levels(self.products[0], "weights")

    @cached_property
    def moments(self) -> Floats:
        return self._with_levels(self.products[-1], "moments")

    @cached_property
    def squares(self) -> Floats:
        return self._with_levels(self.products.diagonal(), "weights")

    def _with_levels(self, values: Floats, name: str) -> Floats:
        if self.absorbed is None:
            return values
        return np.concatenate([values[:-1], getattr(self.absorbed, name), values[-1:]])

    @cached_property
    def means(self) -> Floats:
        return self.sums / self.weight

    @cached_property
    def mean_squares(self) -> Floats:
        return self.squares / self.weight

    @cached_property
    def variances(self) -> Floats:
        """Zero for whatever is constant, to within rounding."""
        variances = self.mean_squares - self.means**2
        return np.where(variances > 1e-13 * self.mean_squares, variances, 0.0)

    def times(self, beta: Floats) -> Floats:
        """X'WX·beta."""
        head, tail = beta[: self.corner], beta[self.corner :]
        product: Floats = self.products[:-1, :-1] @ head
        if (levels := self.absorbed) is None:
            return product
        own = levels.weights * tail + (0 if levels.links is None else levels.links @ tail)
        return np.concatenate([product + tail @ levels.border, levels.border @ head + own])

    def squared_error(self, beta: Floats) -> float:
        moments = self.moments
        return max(float(beta @ (self.times(beta) - 2 * moments[:-1]) + moments[-1]), 0.0)


EMPTY = Gram(0, np.zeros((1, 1)))
