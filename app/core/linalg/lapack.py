"""Thin LAPACK calls. SciPy loads on first use, so a process that only predicts stays small."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..errors import overflow
from ..types import Floats, Mask


@cache
def _lapack() -> Any:
    from scipy.linalg import lapack

    return lapack


def cholesky(matrix: Floats) -> Floats | None:
    """The upper triangle R with R'R = matrix, if that is positive definite."""
    upper, failed = _lapack().dpotrf(matrix)
    return None if failed else upper


def steady_cholesky(
    matrix: Floats, ridge: Floats | float = 0.0, sizes: Floats | None = None
) -> Floats:
    """The same for matrix + diag(ridge), nudged by the least that makes it definite.

    If the diagonal is a difference, `sizes` is what its rounding is in proportion to.
    """
    diagonal = matrix.diagonal()
    sizes = diagonal if sizes is None else sizes
    for nudge in (0.0, 1e-14, 1e-12, 1e-9, 1e-6, 1e-4):
        raised = diagonal + nudge * (sizes + 1e-100) + ridge if nudge else diagonal + ridge
        nudged = matrix.copy()
        nudged.ravel()[:: len(matrix) + 1] = raised
        upper = cholesky(nudged.T)
        if upper is not None and (upper.diagonal() ** 2 > 4e-15 * sizes).all():
            return upper
    raise overflow("The fit")


def solve_with(upper: Floats, right: Floats) -> Floats:
    """Solve R'R x = right."""
    return np.asarray(_lapack().dpotrs(upper, right)[0]) if len(upper) else right


def solve_upper(upper: Floats, right: Floats, *, transposed: bool = False) -> Floats:
    if not len(upper):
        return right
    return np.asarray(_lapack().dtrtrs(upper, right, trans=int(transposed))[0])


def invert_upper(upper: Floats) -> Floats:
    return np.asarray(_lapack().dtrtri(upper)[0]) if len(upper) else upper


def triangle(matrix: Floats) -> Floats:
    """The square R of a QR factorisation, with zero rows if the matrix is short."""
    rows, columns = matrix.shape
    if rows < columns:
        matrix = np.vstack([matrix, np.zeros((columns - rows, columns))])
    # The recursive blocked form is several times faster than dgeqrf on tall matrices.
    packed: Floats = _lapack().dgeqrt(min(32, columns), matrix)[0]
    return np.where(_below_diagonal(columns), 0.0, packed[:columns])


@lru_cache(maxsize=2)
def _below_diagonal(size: int) -> Mask:
    """Kept, since for a small matrix `triu` spends longer on this than LAPACK on the QR."""
    return np.tri(size, k=-1, dtype=bool)
