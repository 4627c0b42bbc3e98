"""Levels whose targets all lie at one end of the range, as those with no claim do.

Their best coefficient is infinite, and in that limit their rows say nothing of the others. So the
rest is fitted without those rows, and each such level then gets a finite effect of its own.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..data.blocks import Block
from ..data.passes import Dataset, add_each
from ..errors import FitError
from ..families.family import Family
from ..linalg.vectors import weighted_sum
from ..terms.design import Design
from ..types import Floats, Mask
from .problem import Problem, SetAside, Solution

PRIOR_EVENTS = 0.5
_FEW_LEVELS, _SHOWS = 5, 0.01
_FAR_OFF, _LARGEST = 100, 600
"""A multiple of the mean target, and a logarithm that does not overflow."""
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
    family, design = problem.family, problem.design
    task = partial(_expected, design, family, aside.sides, beta, more)
    losses, means, pearson = aside.data.reduce(task, add_each)
    expected = losses / (family.dispersion or max(pearson.item() / problem.gram.rows, 1e-300))
    shifts = np.log1p(expected.clip(0, 1e12) / PRIOR_EVENTS)
    if not family.variance_power:
        return np.asarray(beta + aside.sides * shifts)
    # The other terms were fitted without these rows, and may be far off in them.
    excess = np.log(means / aside.gram.sums[:-1] / (_FAR_OFF * problem.target.mean))
    beta = beta + np.where(aside.sides, -np.fmax(shifts, excess.clip(max=_LARGEST)), 0)
    # What they gain must come from the others, once it is enough to show in the total.
    if np.count_nonzero(aside.sides) > _FEW_LEVELS and problem.options.fit_intercept:
        shift = off_balance(aside.data, design, beta, more)
        beta[0] += shift if shift < -_SHOWS else 0
    return np.asarray(beta)


def _linear(design: Design, beta: Floats, more: Linear | None, block: Block) -> Floats:
    return design.linear(block, beta) + (more(block) if more else 0)


def _expected(
    design: Design, family: Family, sides: Floats, beta: Floats, more: Linear | None, block: Block
) -> list[Floats]:
    """By column, the loss, which at a target of 0 is the expected events, and the mean. Then
    Pearson's sum for the other rows.
    """
    linear = _linear(design, beta, more, block).clip(max=_LARGEST)
    losses, slopes = family.loss_and_slope(block.y, linear)
    weights = np.ones(len(block)) if block.weights is None else block.weights
    pearson = weights * slopes**2 / family.information(block.y, linear)
    matrix, kept = design.matrix(block), is_kept(design, sides, block)
    sums = (matrix.transposed_times(weights * each) for each in (losses, np.exp(linear)))
    return [*sums, np.array(np.nansum(pearson[kept]))]


def off_balance(data: Dataset, design: Design, beta: Floats, more: Linear | None) -> float:
    """What to add to a logarithm's intercept, for the predictions to meet the targets' total."""
    observed, predicted = data.reduce(partial(_totals, design, beta, more))
    return float(np.nan_to_num(np.log(observed / predicted), neginf=0))


def _totals(design: Design, beta: Floats, more: Linear | None, block: Block) -> Floats:
    means = np.exp(_linear(design, beta, more, block))
    return np.array([weighted_sum(each, block.weights) for each in (block.y, means)])
