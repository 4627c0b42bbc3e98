"""The model matrix of some rows, held without its column of ones or its indicator columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..data.blocks import end_to_end
from ..linalg.gram import Absorbed, Gram
from ..linalg.lapack import triangle
from ..linalg.tallies import DENSE_CELLS, Tallies, as_dense, sparse_sums
from ..linalg.vectors import product
from ..types import Floats, Ints
from .joint import joint_groups

_FEW_COLUMNS, _PAIRS_AT_ONCE = 4, 2**16
_MANY_ROWS = 16_000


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
            total += beta[group].take(codes, axis=0)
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

    def without_last(self, count: int) -> ModelMatrix:
        """Less so many groups."""
        if not count:
            return self
        width = self.groups[-count].start
        return ModelMatrix(self.dense, self.codes[:-count], self.groups[:-count], width)

    def sums_by(self, codes: Ints, count: int, values: Floats) -> Tallies:
        """For each of so many codes, the sum of its rows, each times its value."""
        end, pairs = 1 + self.dense.shape[1], list(zip(self.groups, self.codes, strict=True))
        sums = np.empty((count, end))
        sums[:, 0] = np.bincount(codes, values, count)
        if end > _FEW_COLUMNS:
            sums[:, 1:] = indicators(codes[:, None], count, values) @ self.dense
        for column in range(1, end) if end <= _FEW_COLUMNS else ():
            sums[:, column] = np.bincount(codes, values * self.dense[:, column - 1], count)
        if not pairs:
            return sums
        if count * (self.width - end) > DENSE_CELLS:
            from scipy.sparse import csr_array, hstack

            parts = (sparse_sums(codes, own, values, (count, g.stop - g.start)) for g, own in pairs)
            return hstack([csr_array(sums), *parts], "csr")
        (last, own), cells = pairs.pop(), codes * self.width
        cells += own
        cells += last.start
        table = np.bincount(cells, values, count * self.width).reshape(count, self.width)
        table[:, :end] = sums
        for group, own in pairs:
            size = group.stop - group.start
            table[:, group] = np.bincount(codes * size + own, values, count * size).reshape(
                -1, size
            )
        return table

    def level_sums(self, absorbed: int, codes: Ints, count: int, values: Floats) -> Tallies:
        """The same for just the last groups, and always sparse."""
        from scipy.sparse import hstack

        pairs = zip(self.groups[-absorbed:], self.codes[-absorbed:], strict=True)
        parts = [sparse_sums(codes, own, values, (count, g.stop - g.start)) for g, own in pairs]
        return hstack(parts, "csr")

    def absorbed(self, count: int, y: Floats, weights: Floats | None) -> Absorbed:
        """The products of so many of the last groups, which are not to fill a square."""
        y, weights = (y, np.ones(len(y))) if weights is None else (y * weights, weights)
        head, sizes = self.without_last(count), [g.stop - g.start for g in self.groups[-count:]]
        pairs = list(zip(self.codes[-count:], sizes, strict=True))
        borders = [head.sums_by(codes, size, weights) for codes, size in pairs]
        totals = np.concatenate([as_dense(border[:, :1])[:, 0] for border in borders])
        sums = [np.bincount(codes, y, size) for codes, size in pairs]
        moments = np.concatenate(sums).astype(float)
        if count == 1:
            return Absorbed((slice(0, *sizes),), totals, moments, borders[0], None)
        from scipy.sparse import block_array, csr_array, vstack

        links: list[list[Tallies]] = [[None] * count for _ in pairs]
        for (row, (one, height)), (column, (other, width)) in combinations(enumerate(pairs), 2):
            links[row][column] = sparse_sums(one, other, weights, (height, width))
            links[column][row] = links[row][column].T
        border = vstack(list(map(csr_array, borders)), "csr")
        groups = tuple(end_to_end(sizes))
        return Absorbed(groups, totals, moments, border, block_array(links, format="csr"))

    def gram(self, y: Floats, weights: Floats | None, *, precise: bool) -> Gram:
        if not precise and len(y) > _MANY_ROWS and (joint := joint_groups(self._edges)):
            codes = joint.codes(self.codes)
            fewer = ModelMatrix(self.dense, codes, joint.groups, joint.groups[-1].stop)
            return Gram(len(y), joint.spread(fewer._cross_products(y, weights)))
        if not precise:
            return Gram(len(y), self._cross_products(y, weights))
        matrix = np.column_stack([self.toarray(), y])
        if weights is not None:
            matrix *= np.sqrt(weights)[:, None]
        return Gram(len(y), np.dot(matrix.T, matrix), triangle(matrix))

    @property
    def _edges(self) -> tuple[int, ...]:
        return (*(group.start for group in self.groups), self.width)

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
        codes = np.array(self.codes).T
        end, levels = 1 + dense.shape[1], slice(self.groups[0].start, self.width)
        offsets = np.array([group.start - end for group in self.groups])
        ones = indicators(np.add(codes, offsets, order="C"), self.width - end, root)
        products[levels, 1:end] = ones @ dense
        products[levels, :: self.width] = ones @ border.T
        self._add_pairs(products, root * root)
        products[:end, levels] = products[levels, :end].T
        products[-1, levels] = products[levels, -1]

    def _add_pairs(self, products: Floats, weights: Floats) -> None:
        """Each group with the later ones: with several at once, if the rows are few."""
        groups, step = self.groups, max(_PAIRS_AT_ONCE // max(len(weights), 1), 1)
        columns = np.array([codes + g.start for g, codes in zip(groups, self.codes, strict=True)])
        repeated = np.tile(weights, min(step, len(groups)))
        for position, (group, codes) in enumerate(zip(groups, self.codes, strict=True)):
            products[group, group] = np.diag(products[group, 0])
            for first in range(position + 1, len(groups), step):
                later = slice(groups[first].start, groups[first : first + step][-1].stop)
                shape = group.stop - group.start, later.stop - later.start
                pairs = (columns[first : first + step] + (codes * shape[1] - later.start)).ravel()
                totals = np.bincount(pairs, repeated[: len(pairs)], shape[0] * shape[1])
                products[group, later] = totals.reshape(shape)
                products[later, group] = products[group, later].T


def indicators(codes: Ints, levels: int, values: Floats) -> Tallies:
    """A sparse matrix of levels by rows, with each row's value at each of its codes."""
    from scipy.sparse import csc_array

    rows, count = codes.shape
    entries = (np.repeat(values, count), codes.ravel(), np.arange(0, rows * count + 1, count))
    return csc_array(entries, shape=(levels, rows))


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
