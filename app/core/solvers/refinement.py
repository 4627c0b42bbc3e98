"""Iterative refinement: wins back the digits that rounding takes from least squares."""

import operator
from functools import partial, reduce

import numpy as np

from ..data.blocks import Block
from ..data.passes import Dataset
from ..linalg.decomposition import Decomposition
from ..linalg.double_double import DoubleDouble
from ..linalg.lapack import solve_with
from ..terms.design import Design
from ..terms.unscaling import Unscaling
from ..types import EPSILON, Floats
from .problem import Problem

SMALL_CELLS = 30_000
"""A problem with no more rows times columns gets every digit, since that costs next to nothing."""


def digits_at_risk(
    problem: Problem, whole: Decomposition, beta: Floats, unscaling: Unscaling
) -> bool:
    """Whether rounding may reach a raw coefficient's tenth digit, unless noise dwarfs it."""
    gram = problem.gram
    if gram.rows * problem.design.width <= SMALL_CELLS:
        return True
    growth = whole.inflation if gram.root is None else np.sqrt(whole.inflation)
    sizes = np.sqrt(gram.mean_squares[whole.columns])
    errors = np.zeros(len(beta))
    errors[whole.columns] = EPSILON * growth * problem.spread / sizes
    raw_errors = unscaling.bound(errors)
    estimates = np.abs(unscaling.apply(beta))
    residual = max(gram.products[-1, -1] - whole.projection @ whole.projection, 0)
    noise = np.sqrt(residual / gram.rows) * unscaling.lengths(whole.root(len(beta)))
    nonzero = estimates > 100 * raw_errors
    return bool((nonzero & (raw_errors > np.maximum(1e-10 * estimates, 1e-8 * noise))).any())


def refine(
    problem: Problem, whole: Decomposition, unshifted: Dataset, beta: Floats
) -> DoubleDouble:
    """Correct beta from residuals computed, like the columns themselves, to 32 digits."""
    refined = DoubleDouble.of(beta)
    sizes = np.sqrt(problem.gram.mean_squares[:-1])
    size_of_y = problem.spread + abs(problem.shift)
    for _ in range(4):
        gradient = unshifted.reduce(partial(_gradient, problem.design, refined)).high
        correction = np.zeros(len(beta))
        correction[whole.columns] = solve_with(whole.upper, gradient[whole.columns])
        if not np.isfinite(correction).all():
            break
        refined += DoubleDouble.of(correction)
        # The next correction would be smaller by about the decomposition's own relative error.
        left = np.abs(correction * sizes).max() * EPSILON * whole.inflation
        if left < 1e-27 * size_of_y:
            break
    refined[np.abs(refined.high * sizes) < 1e-25 * size_of_y] = DoubleDouble.of(np.zeros(1))
    return refined


def _gradient(design: Design, beta: DoubleDouble, block: Block) -> DoubleDouble:
    batches = block.split(max(SMALL_CELLS // design.width, 64))
    return reduce(operator.add, (_batch_gradient(design, beta, batch) for batch in batches))


def _batch_gradient(design: Design, beta: DoubleDouble, block: Block) -> DoubleDouble:
    columns = design.exact_columns(block)
    residuals = DoubleDouble.of(block.y) + -(columns * beta[:, None]).sum(axis=0)
    if block.weights is not None:
        residuals *= DoubleDouble.of(block.weights)
    return (columns * residuals).sum(axis=1)
