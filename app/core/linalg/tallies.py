"""Sums for each pair of codes, of which there may be too many to hold them all."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..types import Floats, Ints

type Tallies = Any
"""A NumPy matrix, or past DENSE_CELLS a sparse one of SciPy's."""
DENSE_CELLS = 4_000_000
_CELLS_AT_ONCE = 2**17


def sparse_sums(rows: Ints, columns: Ints, values: Floats, shape: tuple[int, int]) -> Tallies:
    from scipy.sparse import csr_array

    owners = np.zeros(shape[1], np.intp)
    owners[columns] = rows
    if np.array_equal(owners.take(columns), rows):  # Then there is nothing to sort.
        totals = np.bincount(columns, values, shape[1]).astype(float)
        columns = np.flatnonzero(totals)
        rows, values = owners[columns], totals[columns]
    return csr_array((values, (rows, columns)), shape)


def as_dense(tallies: Tallies) -> Floats:
    dense: Floats = tallies if isinstance(tallies, np.ndarray) else tallies.toarray()
    return dense


def row_runs(rows: int, columns: int) -> Iterator[slice]:
    """Runs of a tall matrix's rows that stay in the processor's cache."""
    step = max(_CELLS_AT_ONCE // max(columns, 1), 256)
    return (slice(start, start + step) for start in range(0, rows, step))


def scaled_products(tallies: Tallies, weights: Floats) -> Floats:
    """T'·diag(weights)·T."""
    roots = np.sqrt(weights)[:, None]
    # BLAS does some hundreds of products in the time that a sparse product takes for one.
    if not isinstance(tallies, np.ndarray) and 20 * tallies.nnz < np.prod(tallies.shape):
        scaled = (tallies * roots).tocsr()
        return as_dense(scaled.T @ scaled)
    total = np.zeros((tallies.shape[1],) * 2)
    for rows in row_runs(*tallies.shape):
        scaled = as_dense(tallies[rows]) * roots[rows]
        total += np.dot(scaled.T, scaled)
    return total
