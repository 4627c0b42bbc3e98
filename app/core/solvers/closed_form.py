"""Least squares by back substitution, and ridge by Cholesky."""

from collections.abc import Iterator, Sequence

import numpy as np

from .. import progress
from ..linalg.lapack import solve_upper, solve_with, steady_cholesky
from .problem import Problem, Solution


def closed_form(problem: Problem, alphas: Sequence[float]) -> Iterator[Solution]:
    if whole := problem.unpenalised:
        beta = np.zeros(problem.design.width)
        beta[whole.columns] = solve_upper(whole.upper, whole.projection)
        yield Solution(beta)
        return
    coordinates = problem.coordinates
    for alpha in alphas:
        progress.advance()
        upper = steady_cholesky(coordinates.curvature, problem.penalties.alphas(alpha))
        yield Solution(coordinates.to_beta @ solve_with(upper, coordinates.moment))
