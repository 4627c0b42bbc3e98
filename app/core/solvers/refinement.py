"""Iterative refinement: wins back the digits that rounding takes from least squares."""

import operator
from functools import partial, reduce

import numpy as np

from ..data.blocks import EPSILON, Block, Floats
from ..data.passes import Dataset
from ..linalg.double_double import DoubleDouble, exact_sum
from ..linalg.lapack import solve_with
from ..terms.design import Design
from ..terms.unscaling import Unscaling
from .problem import Problem

SMALL_CELLS = 30_000
"""A problem with no more rows times terms gets every digit, since that costs next to nothing."""


def digits_at_risk(problem: Problem, weights: Floats, raw: Unscaling) -> bool:
    """Whether rounding may reach a raw coefficient's tenth digit, unless noise dwarfs it."""
    gram, factor = problem.gram, problem.factor
    if gram.rows * problem.design.width <= SMALL_CELLS:
        return True
    growth = factor.inflation if gram.root is None else np.sqrt(factor.inflation)
    sizes = np.sqrt(gram.mean_squares[factor.terms])
    errors = np.zeros(len(weights))
    errors[factor.terms] = EPSILON * growth * problem.spread / sizes
    raw_errors = raw.bound(errors)
    estimates = np.abs(raw.apply(weights))
    residual = max(gram.products[-1, -1] - factor.projection @ factor.projection, 0)
    noise = np.sqrt(residual / gram.rows) * raw.lengths(factor.root(len(weights)))
    nonzero = estimates > 100 * raw_errors
    return bool((nonzero & (raw_errors > np.maximum(1e-10 * estimates, 1e-8 * noise))).any())


def refine(problem: Problem, unshifted: Dataset, weights: Floats) -> DoubleDouble:
    """Correct the weights from residuals computed, like the terms themselves, to 32 digits."""
    factor, refined = problem.factor, DoubleDouble.of(weights)
    sizes = np.sqrt(problem.gram.mean_squares[:-1])
    size_of_y = problem.spread + abs(problem.shift)
    for _ in range(4):
        gradient = unshifted.reduce(partial(_gradient, problem.design, refined)).high
        correction = np.zeros(len(weights))
        correction[factor.terms] = solve_with(factor.upper, gradient[factor.terms])
        if not np.isfinite(correction).all():
            break
        refined += DoubleDouble.of(correction)
        # The next correction would be smaller by about the factor's own relative error.
        left = np.abs(correction * sizes).max() * EPSILON * factor.inflation
        if left < 1e-27 * size_of_y:
            break
    refined[np.abs(refined.high * sizes) < 1e-25 * size_of_y] = DoubleDouble.of(np.zeros(1))
    return refined


def _gradient(design: Design, weights: DoubleDouble, block: Block) -> DoubleDouble:
    chunks = block.split(max(SMALL_CELLS // design.width, 64))
    return reduce(operator.add, (_chunk_gradient(design, weights, chunk) for chunk in chunks))


def _chunk_gradient(design: Design, weights: DoubleDouble, block: Block) -> DoubleDouble:
    terms = DoubleDouble.of(np.ascontiguousarray(design.terms(block).matrix().T))
    numbers = np.where(np.isnan(block.numbers), design.means, block.numbers)
    shifted, scale = exact_sum(numbers.T, -design.centre[:, None]), design.scale[:, None]
    monomials = terms[1:]
    monomials[: len(scale)] = DoubleDouble(shifted.high * scale, shifted.low * scale)
    for step in design.steps:
        monomials[step.monomials] = monomials[step.parents] * monomials[step.factors]
    residuals = DoubleDouble.of(block.y) + -(terms * weights[:, None]).sum(axis=0)
    if block.weights is not None:
        residuals *= DoubleDouble.of(block.weights)
    return (terms * residuals).sum(axis=1)
