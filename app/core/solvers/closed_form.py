"""Least squares by back substitution, and ridge by Cholesky."""

from collections.abc import Iterator, Sequence

from .. import progress
from ..linalg.elimination import ridge_solver
from .problem import Problem, Solution


def closed_form(problem: Problem, alphas: Sequence[float]) -> Iterator[Solution]:
    if whole := problem.unpenalised:
        yield Solution(whole.least_squares(problem.gram))
        return
    coordinates = problem.coordinates
    for alpha in alphas:
        progress.advance()
        solve = ridge_solver(coordinates.curvature, problem.penalties.alphas(alpha))
        yield Solution(coordinates.to_beta @ solve(coordinates.moment))
