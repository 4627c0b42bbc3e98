"""Fits that did not see some of the sample's rows."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise

import numpy as np

from ..data.blocks import end_to_end
from ..data.passes import Threads
from ..linalg.lapack import solve_with, steady_cholesky
from ..types import Floats, Ints, Mask
from .fit import Fit
from .monotone import Constraints
from .posterior import Products, cross_products

_SEARCH_GAIN = 4.0
"""How much further a variance would move if the search ran again, than by one update."""


@dataclass
class Refits:
    """Some fits, as columns: the whole sample's, one for each fold, and any forward in time."""

    linear: Floats
    saw: Mask
    shuffled: Ints
    """For each row, the column of the fold's fit that did not see it."""
    forward: Ints
    """Likewise of the fit to the times before it. 0 if there is none."""

    def held_out(self, columns: Ints) -> Floats:
        return np.take_along_axis(self.linear, columns[:, None], axis=1)[:, 0]


def refit(fit: Fit, constraints: Constraints, spans: Sequence[Ints]) -> Refits:
    """`spans` are the rows of each span of time, if validation is to run forward."""
    rows, folds = len(fit.y), fit.sample.folds
    betas = [fit.beta, *_fold_betas(fit, constraints)]
    shuffled = np.repeat(np.arange(1, len(folds) + 1), [each.stop - each.start for each in folds])
    saw = [np.ones(rows, bool), *(shuffled != column for column in range(1, len(betas)))]
    forward, past = np.zeros(rows, np.intp), np.zeros(rows, bool)
    pasts = accumulate(_products_of(fit, spans[:-1]))
    for (earlier, span), products in zip(pairwise(spans), pasts, strict=True):
        past[earlier] = True
        if products.rows and len(span):
            forward[span] = len(betas)
            betas.append(constraints.nearest(*_solve(products, fit.posterior.ridge)))
            saw.append(past.copy())
    return Refits(
        np.ascontiguousarray(fit.predict(np.array(betas)).T), np.array(saw).T, shuffled, forward
    )


def _products_of(fit: Fit, spans: Sequence[Ints]) -> list[Products]:
    if not spans:
        return []
    order, segments = np.concatenate(spans), end_to_end(map(len, spans))
    weights, targets = fit.fitted_weights[order], fit.fitted_targets[order]
    return cross_products(fit.columns.take(order, axis=1), weights, targets, segments)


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
