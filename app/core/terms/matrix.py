"""The model matrix of some rows, held without its column of ones or its indicator columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..linalg.gram import Gram
from ..linalg.lapack import triangle
from ..linalg.vectors import product
from ..types import Floats, Ints


@dataclass(slots=True)
class ModelMatrix:
    """The columns are the intercept's, then `dense`, then each group's indicators."""

    dense: Floats
    codes: Sequence[Ints]
    groups: tuple[slice, ...]
    width: int

    def times(self, beta: Floats) -> Floats:
        """The product with a vector of coefficients, or with a matrix of such vectors."""
        total = product(self.dense, beta[1 : 1 + self.dense.shape[1]])
        total += beta[0]
        for group, codes in zip(self.groups, self.codes, strict=True):
            total += beta[group][codes]
        return total

    def transposed_times(self, values: Floats) -> Floats:
        counts = [
            np.bincount(codes, values, group.stop - group.start)
            for group, codes in zip(self.groups, self.codes, strict=True)
        ]
        return np.concatenate([[values.sum()], product(values, self.dense), *counts])

    def toarray(self) -> Floats:
        rows, dense = self.dense.shape
        matrix = np.zeros((rows, self.width))
        matrix[:, 0] = 1
        matrix[:, 1 : 1 + dense] = self.dense
        every_row = np.arange(rows)
        for group, codes in zip(self.groups, self.codes, strict=True):
            matrix[:, group][every_row, codes] = 1
        return matrix

    def gram(self, y: Floats, weights: Floats | None, *, precise: bool) -> Gram:
        if not precise:
            return Gram(len(y), self._cross_products(y, weights))
        matrix = np.column_stack([self.toarray(), y])
        if weights is not None:
            matrix *= np.sqrt(weights)[:, None]
        return Gram(len(y), np.dot(matrix.T, matrix), triangle(matrix))

    def _cross_products(self, y: Floats, weights: Floats | None) -> Floats:
        """[X y]' W [X y]."""
        dense, border = self.dense, np.ones((2, len(y)))
        border[1] = y
        root = border[0]
        if weights is not None:
            root = np.sqrt(weights)
            dense, border = dense * root[:, None], border * root
        end = 1 + dense.shape[1]
        products = np.empty((self.width + 1, self.width + 1))
        ends = slice(None, None, self.width)
        products[1:end, 1:end] = product(dense.T, dense)
        products[ends, 1:end] = product(border, dense)
        products[1:end, ends] = products[ends, 1:end].T
        products[ends, ends] = [[np.dot(a, b) for a in border] for b in border]
        if self.groups:
            self._add_indicators(products, dense, border, root)
        return products

    def _add_indicators(
        self, products: Floats, dense: Floats, border: Floats, root: Floats
    ) -> None:
        """A row has one level in each group, so its products are sums and counts by level."""
        from scipy.sparse import csc_array

        codes = np.array(self.codes).T
        rows, count = codes.shape
        end, levels = 1 + dense.shape[1], slice(self.groups[0].start, self.width)
        offsets = np.array([group.start - end for group in self.groups])
        indices = np.add(codes, offsets, order="C").ravel()
        entries = (np.repeat(root, count), indices, np.arange(0, rows * count + 1, count))
        indicators = csc_array(entries, shape=(self.width - end, rows))
        products[levels, 1:end] = indicators @ dense
        products[levels, :: self.width] = indicators @ border.T
        weights = root * root
        for position, group in enumerate(self.groups):
            # Pair this group's level with the level of each group from here on.
            size, later = group.stop - group.start, self.width - group.start
            pairs = codes[:, position:] + (offsets[position:] - offsets[position])
            pairs += codes[:, position, None] * later
            totals = np.bincount(pairs.ravel("F"), np.tile(weights, count - position), size * later)
            products[group, group.start : self.width] = totals.reshape(size, later)
            products[group.start : self.width, group] = products[group, group.start : self.width].T
        products[:end, levels] = products[levels, :end].T
        products[-1, levels] = products[levels, -1]


class LinearMap:
    """Coefficients made ready for new rows, in which NO_LEVEL counts as its group's average."""

    def __init__(self, beta: Floats, means: Floats, groups: tuple[slice, ...]) -> None:
        self._intercept = beta[:1]
        self._dense = np.ascontiguousarray(beta[1 : groups[0].start if groups else None])
        levels = (np.concatenate([beta[g], [means[g] @ beta[g]]]) for g in groups)
        self._levels = list(enumerate(levels))

    def __call__(self, matrix: ModelMatrix) -> Floats:
        if self._dense.ndim == 1:
            # Row by row, unlike BLAS, so that a row's result is the same in any batch.
            total: Floats = np.vecdot(np.ascontiguousarray(matrix.dense), self._dense)
        else:
            total = matrix.dense @ self._dense
        np.add(total, self._intercept, total)
        for index, levels in self._levels:
            np.add(total, levels.take(matrix.codes[index], 0), total)
        return total
