"""Least squares by back substitution, and ridge by Cholesky."""

from collections.abc import Iterator, Sequence

import numpy as np

from .. import progress
from ..linalg.lapack import solve_upper, solve_with, steady_cholesky
from .problem import Problem, Solution


def closed_form(problem: Problem, alphas: Sequence[float]) -> Iterator[Solution]:
    if not problem.options.penalised:
        factor = problem.factor
        weights = np.zeros(problem.design.width)
        weights[factor.terms] = solve_upper(factor.upper, factor.projection)
        yield Solution(weights)
        return
    coordinates = problem.coordinates
    for alpha in alphas:
        progress.advance()
        upper = steady_cholesky(coordinates.curvature, alpha * coordinates.penalised)
        yield Solution(coordinates.to_beta @ solve_with(upper, coordinates.moment))
