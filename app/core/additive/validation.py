"""Fits that did not see some of the sample's rows."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

import numpy as np

from ..data.blocks import end_to_end
from ..data.passes import Threads
from ..linalg.lapack import solve_with, steady_cholesky
from ..selection.folds import Folds, is_trained_on
from ..types import Floats, Ints, Mask
from .credibility import by_level, credible_effects, experience
from .fit import Fit
from .monotone import Constraints
from .posterior import Products, cross_products

_SWEEPS, _WIDEST_ODDS = 10, 9.0
"""The second is a variance, which keeps a level finite if its other rows have one outcome."""
_SEARCH_GAIN = 4.0
"""How much further a variance would move if the search ran again, than by one update."""


@dataclass
class Refits:
    """Some fits, as columns: the whole sample's, one for each fold, and any others."""

    linear: Floats
    saw: Mask
    shuffled: Ints
    """For each row, the column of the fold's fit that did not see it."""
    reported: Ints
    """Likewise under any other folds: forward in time, or by cluster. 0 if there is none."""

    def held_out(self, columns: Ints) -> Floats:
        return np.take_along_axis(self.linear, columns[:, None], axis=1)[:, 0]


def refit(fit: Fit, constraints: Constraints, others: Folds | None) -> Refits:
    rows, folds = len(fit.y), fit.sample.folds
    betas = [fit.beta, *_fold_betas(fit, constraints)]
    shuffled = np.repeat(np.arange(1, len(folds) + 1), [each.stop - each.start for each in folds])
    saw = [np.ones(rows, bool), *(shuffled != column for column in range(1, len(betas)))]
    segments = others.segments(fit.sample.block) if others else []
    reported, parts = np.zeros(rows, np.intp), _products_of(fit, segments)
    for fold, segment in enumerate(segments):
        assert others is not None
        seen = [parts[each] for each in others.training_segments(fold) if parts[each].rows]
        if seen and len(segment):
            reported[segment] = len(betas)
            products = reduce(operator.add, seen)
            betas.append(constraints.nearest(*_solve(products, fit.posterior.ridge)))
            saw.append(is_trained_on(others, fold, fit.sample.block))
    linear = fit.predict(np.array(betas))
    for one, is_seen in zip(linear, saw, strict=True) if fit.levels else ():
        _add_levels(fit, one, is_seen)
    if fit.response.family.variance_power and not fit.levels:
        # Each refit is one step from the whole fit. Upward, a step is really a ratio less one.
        rises = (linear - fit.linear).clip(0)
        linear += np.log1p(rises) - rises
    return Refits(np.ascontiguousarray(linear.T), np.array(saw).T, shuffled, reported)


def _add_levels(fit: Fit, linear: Floats, is_seen: Mask) -> None:
    """Fitted afresh to these rows: the whole fit's weights would give the others away."""
    block, family, weights = fit.sample.block, fit.response.family, fit.row_weights * is_seen
    own = [replace(each, effects=0 * each.effects) for each in fit.levels]
    # Plain levels leave the intercept free, and a fold's could be anything.
    linear += np.average(fit.linear - linear, weights=fit.fitted_weights) * own[0].is_plain
    dispersion = fit.noise * fit.degrees_left / np.count_nonzero(fit.row_weights)
    is_exact = len(own) == 1 and (family.is_quadratic or family.variance_power)
    for sweep, levels in product(range(1 if is_exact else _SWEEPS), own):
        codes, before = levels.codes(block), levels.effects
        if family.variance_power:
            rows = experience(family, fit.y, linear - before.take(codes), weights)
            levels.effects = credible_effects(
                family, levels, by_level(levels, codes, rows), dispersion
            )
        else:
            working, targets = fit.response.working(fit.y, linear)
            if family.is_additive:  # From the mean, and in the units of the whole fit's weights.
                working = working if sweep else np.ones(len(working))
                working *= fit.fitted_weights.sum() / (working @ fit.row_weights)
            else:
                levels.variance = min(levels.variance, _WIDEST_ODDS)
            levels.improve(
                levels.sums(block, working * weights, targets - linear),
                is_linked=not family.is_additive,
            )
        linear += (levels.effects - before).take(codes)


def _products_of(fit: Fit, segments: Sequence[Ints]) -> list[Products]:
    if not segments:
        return []
    order, (columns, weights, targets) = np.concatenate(segments), fit.regression()
    slices = end_to_end(map(len, segments))
    return cross_products(columns.take(order, axis=1), weights[order], targets[order], slices)


def _solve(products: Products, ridge: Floats) -> tuple[Floats, Floats]:
    upper = steady_cholesky(products.gram, ridge)
    return upper, solve_with(upper, products.moment)


def _fold_betas(fit: Fit, constraints: Constraints) -> list[Floats]:
    """The variances were chosen on every row, which would flatter each fold's fit.

    So each fold moves them as its own rows would have, to first order.
    """
    posterior, parts = fit.posterior, fit.fold_products
    if len(parts) < 2:
        return [fit.beta]

    def without(fold: int) -> list[tuple[Floats, Floats]]:
        return [_solve(reduce(operator.add, parts[:fold] + parts[fold + 1 :]), posterior.ridge)]

    solved = Threads().reduce(without, range(len(parts)), operator.add, 0)
    if not fit.components:
        return [constraints.nearest(upper, beta) for upper, beta in solved]
    typical = posterior.typical_squares(fit.noise)
    logs = np.log([posterior.by_component(beta**2) + typical for _, beta in solved])
    betas = []
    for (upper, beta), moves in zip(solved, logs - logs.mean(axis=0), strict=True):
        easing = np.zeros(len(beta))
        easing[posterior.plain :] = (_SEARCH_GAIN * moves).clip(-1, 1)[posterior.owners]
        moved = beta + solve_with(upper, posterior.ridge * easing * beta)
        betas.append(constraints.nearest(upper, moved))
    return betas
