"""Solves with absorbed levels, by eliminating them first (the Frisch-Waugh-Lovell theorem)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from .. import progress
from ..errors import FitError
from ..types import Floats, Ints, Mask
from .gram import Absorbed, Gram
from .lapack import solve_with, steady_cholesky
from .tallies import Tallies, as_dense, row_runs, scaled_products

_MOST_ITERATIONS, _TOLERANCE, _COLUMNS_AT_ONCE = 20_000, 1e-11, 16


class Elimination:
    """Of some of the absorbed levels. A is their block of the products, and B its border."""

    def __init__(self, gram: Gram, is_fitted: Mask, ridge: Floats | float = 0.0) -> None:
        assert gram.absorbed is not None
        self._gram, self.levels = gram, gram.absorbed
        self._diagonal = gram.absorbed.weights + ridge
        self.is_fitted = is_fitted & (self._diagonal > 0)
        self.reciprocals = np.where(self.is_fitted, 1 / self._diagonal, 0)

    @property
    def is_diagonal(self) -> bool:
        return self.levels.links is None

    def solve(self, right: Floats) -> Floats:
        """A⁻¹·right."""
        if self.is_diagonal:
            return self.reciprocals * right
        return self._conjugate_gradients(right[:, None])[:, 0]

    def _conjugate_gradients(self, right: Floats) -> Floats:
        """For several columns at once, preconditioned by the diagonal."""
        reciprocals, diagonal = self.reciprocals[:, None], self._diagonal[:, None]
        solution, residual = np.zeros(right.shape), right.copy()
        direction = reciprocals * residual
        size = np.einsum("ij,ij->j", residual, direction)
        enough = _TOLERANCE**2 * size
        for _ in range(_MOST_ITERATIONS):
            if not (moving := size > enough).any():
                return solution
            progress.advance()
            turn = diagonal * direction + self.levels.links @ direction
            length = np.where(moving, size / np.einsum("ij,ij->j", direction, turn), 0)
            solution += length * direction
            residual -= length * turn
            scaled, before = reciprocals * residual, size
            size = np.einsum("ij,ij->j", residual, scaled)
            direction = scaled + np.where(moving, size / before, 0) * direction
        raise FitError(
            "The levels of the widest categories share too few rows to be told apart. "
            "Leave one of them out, or use penalty: ridge.",
            "not_converged",
        )

    @cached_property
    def _solved_border(self) -> Floats:
        border = self.levels.border
        starts = range(0, border.shape[1], _COLUMNS_AT_ONCE)
        parts = (as_dense(border[:, start : start + _COLUMNS_AT_ONCE]) for start in starts)
        return np.hstack([self._conjugate_gradients(part) for part in parts])

    def means(self, rows: Ints | slice = slice(None)) -> Tallies:
        """These rows of A⁻¹B. For one category, that is each level's mean of each other column."""
        if not self.is_diagonal:
            return self._solved_border[rows]
        return self.levels.border[rows] * self.reciprocals[rows, None]

    def means_times(self, matrix: Floats, rows: Ints | slice | None = None) -> Floats:
        table = self.levels.border if self.is_diagonal else self._solved_border
        product: Floats = (table if rows is None else table[rows]) @ matrix
        if self.is_diagonal:
            np.multiply(
                product.T, self.reciprocals[slice(None) if rows is None else rows], product.T
            )
        return product

    def squared_lengths(self, matrix: Floats) -> Floats:
        """Of each row of A⁻¹B·matrix."""
        runs = row_runs(len(self.reciprocals), matrix.shape[1])
        parts = (self.means_times(matrix, rows) for rows in runs)
        return np.concatenate([np.vecdot(part, part) for part in parts])

    @cached_property
    def reduced(self) -> Gram:
        """The products of the other columns and y, less what the levels explain of them."""
        levels, products = self.levels, self._gram.products.copy()
        if self.is_diagonal:
            products[:-1, :-1] -= scaled_products(levels.border, self.reciprocals)
        else:
            # In this form, the solver's error enters only squared.
            solved = self._solved_border
            left = self._diagonal[:, None] * solved + levels.links @ solved
            explained = 2 * (levels.border.T @ solved) - solved.T @ left
            products[:-1, :-1] -= (explained + explained.T) / 2
        effects = self.solve(levels.moments)
        products[-1] -= np.append(effects @ levels.border, effects @ levels.moments)
        products[:, -1] = products[-1]
        return Gram(self._gram.rows, products)


def components(levels: Absorbed, first: slice, second: slice) -> tuple[Ints, Ints]:
    """For the levels of two categories, a label that those share which rows connect."""
    from scipy.sparse import block_array
    from scipy.sparse.csgraph import connected_components

    assert levels.links is not None
    links = levels.links[first, second]
    labels = connected_components(block_array([[None, links], [links.T, None]]), directed=False)[1]
    return labels[: links.shape[0]], labels[links.shape[0] :]


def redundant_levels(levels: Absorbed, is_fitted: Mask) -> Ints:
    """Where rows do not connect all the levels of two categories, each part needs a reference."""
    is_fixed, found = (levels.weights > 0) & ~is_fitted, [np.empty(0, np.intp)]
    for place, group in enumerate(levels.groups[:-1]):
        choices = []
        for wider in levels.groups[place + 1 :]:
            own, other = components(levels, group, wider)
            anchored = own[is_fixed[group]] if is_fixed[group].any() else other[is_fixed[wider]]
            loose = np.flatnonzero(is_fitted[group] & ~np.isin(own, anchored))
            choices.append(group.start + loose[np.unique(own[loose], return_index=True)[1]])
        found.append(max(choices, key=len))
    return np.concatenate(found)


@dataclass(frozen=True)
class ScaledProducts:
    """Stands in for the matrix of the products of some columns, each times its factor."""

    gram: Gram
    columns: Ints
    factors: Floats

    def __matmul__(self, vector: Floats) -> Floats:
        return self.gram.times(self._spread(self.factors * vector))[self.columns] * self.factors

    def diagonal(self) -> Floats:
        return self.gram.squares[self.columns] * self.factors**2

    def _spread(self, values: Floats) -> Floats:
        spread = np.zeros(len(self.gram.sums) - 1)
        spread[self.columns] = values
        return spread

    def only(self, places: Ints) -> ScaledProducts:
        return ScaledProducts(self.gram, self.columns[places], self.factors[places])

    def factorised(self, ridge: Floats | float) -> tuple[Elimination, Ints, Floats]:
        """In the columns' own scale: the levels, the other columns, and those columns' factor R."""
        corner, ridges = self.gram.corner, self._spread(ridge / self.factors**2)
        is_fitted = self._spread(self.factors) != 0
        elimination = Elimination(self.gram, is_fitted[corner:], ridges[corner:])
        head = np.flatnonzero(is_fitted[:corner])
        products = elimination.reduced.products[np.ix_(head, head)]
        return elimination, head, steady_cholesky(products, ridges[head], self.gram.squares[head])

    def solver(self, ridge: Floats | float) -> Callable[[Floats], Floats]:
        elimination, head, upper = self.factorised(ridge)
        corner = self.gram.corner

        def solve(right: Floats) -> Floats:
            right, first = self._spread(right / self.factors), np.zeros(corner)
            effects = elimination.solve(right[corner:])
            left = right[:corner] - effects @ elimination.levels.border
            first[head] = solve_with(upper, left[head])
            whole = np.concatenate([first, effects - elimination.means_times(first)])
            scaled: Floats = whole[self.columns] / self.factors
            return scaled

        return solve


Curvature = Floats | ScaledProducts


def ridge_solver(curvature: Curvature, ridge: Floats | float) -> Callable[[Floats], Floats]:
    """Solves (curvature + diag(ridge))·x = right."""
    if isinstance(curvature, ScaledProducts):
        return curvature.solver(ridge)
    return partial(solve_with, steady_cholesky(curvature, ridge))
