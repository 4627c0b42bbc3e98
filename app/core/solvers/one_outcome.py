"""Levels whose targets all lie at one end of the range, as those with no claim do.

Their best coefficient is infinite, and in that limit their rows say nothing of the others. So the
rest is fitted without those rows, and each such level then gets a finite effect of its own.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..data.blocks import Block
from ..errors import FitError
from ..families.family import Family
from ..terms.design import Design
from ..types import Floats, Mask
from .problem import Problem, SetAside, Solution

_PRIOR_EVENTS = 0.5
Linear = Callable[[Block], Floats]


def set_aside(problem: Problem) -> Problem:
    """A logistic fit of few levels has its own rule, in `Problem.one_sided`."""
    family, design = problem.family, problem.design
    if not (family.variance_power or (family.separation and design.wide)):
        return problem
    whole, sides = problem, np.zeros(design.width)
    # With two outcomes, leaving out one level's rows can leave another with only one.
    while (more := problem.sides).any():
        sides += more
        data = whole.data.where(partial(is_kept, design, sides.copy()))
        if not data.rows:
            raise FitError(str(family.separation), "separation")
        gram = data.reduce(partial(design.gram, precise=whole.gram.root is not None))
        problem = replace(
            whole, data=data, gram=gram, aside=SetAside(sides, whole.data, whole.gram)
        )
    return problem


def is_kept(design: Design, sides: Floats, block: Block) -> Mask:
    return np.asarray(design.times(block, np.abs(sides)) == 0)


def beta_of(problem: Problem, solution: Solution) -> Floats:
    """With a value for every column."""
    return completed(problem, problem.with_averages(problem.unshifted(solution)))


def completed(problem: Problem, beta: Floats, more: Linear | None = None) -> Floats:
    """An average level would have expected E events there. Having had none, it gets ½/(½ + E) of
    the average rate, which is its posterior mean under a prior worth half an event.
    """
    if (aside := problem.aside) is None:
        return beta
    family = problem.family
    sums = aside.data.reduce(partial(_expected, problem.design, family, aside.sides, beta, more))
    expected = sums[:-1] / (family.dispersion or max(sums[-1] / problem.gram.rows, 1e-300))
    return np.asarray(beta + aside.sides * np.log1p(expected.clip(0, 1e300) / _PRIOR_EVENTS))


def _expected(
    design: Design, family: Family, sides: Floats, beta: Floats, more: Linear | None, block: Block
) -> Floats:
    """Each column's loss, which at a target of 0 is its expected events; then Pearson's sum."""
    sums = np.zeros(design.width + 1)
    for batch, matrix in design.batches(block):
        linear = batch.with_offset(matrix.times(beta)) + (more(batch) if more else 0)
        losses, slopes = family.loss_and_slope(batch.y, linear)
        weights = np.ones(len(batch)) if batch.weights is None else batch.weights
        sums[:-1] += matrix.transposed_times(weights * losses)
        pearson = weights * slopes**2 / family.information(batch.y, linear)
        sums[-1] += pearson[matrix.times(np.abs(sides)) == 0].sum()
    return sums
