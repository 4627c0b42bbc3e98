"""Moves a fit to the sample toward the fit to every row, by Newton's method."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..data.blocks import Block
from ..data.passes import add_each
from ..linalg.lapack import solve_with, steady_cholesky
from ..selection.split import Split
from ..terms.axes import Axis
from ..terms.lookup import Lookup, in_order
from ..types import Floats
from .details import Detail
from .fit import Fit
from .monotone import Constraints
from .plain import Plain
from .response import Response
from .tables import lookup_of, with_details


def fit_all_rows(
    fit: Fit, split: Split, plain: Plain, details: Sequence[Detail], held: Constraints, steps: int
) -> Floats:
    """Changes the fit's coefficients, and gives the factor R of their precision R'R.

    A step is one pass, since the sample's cross-products stand in for the whole table's.
    """
    ridge, times = fit.posterior.ridge, stands_for(fit, split)
    for _ in range(steps):
        own = fit.tables(fit.beta)
        lookup, cells = lookup_of(with_details(own, details)), lookup_of(own)
        task = partial(_sums, fit.response, plain, plain.beta(fit.beta), lookup, cells)
        on_plain, plain_gram, slopes, weights = split.data.reduce(task, add_each)
        gradient, by_axes = -ridge * fit.beta, dict(zip(own, cells.by_term(slopes), strict=True))
        gradient[: len(fit.sample.plain)] += on_plain @ plain.to_beta
        for component, span in fit.spans:
            gradient[span] += component.project(by_axes[component.axes])
        missed = cells.by_term(np.maximum(weights - times * task(fit.sample.block)[-1], 0))
        plain_gram = plain.to_beta.T @ plain_gram @ plain.to_beta
        precision = _precision(fit, times, plain_gram, dict(zip(own, missed, strict=True)))
        upper, before = steady_cholesky(precision, ridge), fit.beta
        fit.adopt(held.enforce(upper, before + solve_with(upper, gradient)))
        if np.linalg.norm(upper @ (fit.beta - before)) < 0.01 * np.sqrt(fit.noise):
            break
    return upper


def stands_for(fit: Fit, split: Split) -> float:
    """The whole table's weight, over the sample's."""
    if split.has_dominant_rows or fit.sample.block.weights is None:
        return split.data.rows / len(fit.y)
    return split.profile.mean_weight * split.data.rows / float(fit.sample.block.weights.sum())


def _sums(
    response: Response, plain: Plain, beta: Floats, lookup: Lookup, cells: Lookup, block: Block
) -> list[Floats]:
    """The loss's slopes and the rows' weights, summed for the plain columns and then by cell."""
    totals: list[Floats] = []
    for batch in block.split(min(lookup.batch_rows, plain.design.batch_rows())):
        matrix, spots = plain.design.matrix(batch), lookup.locate(batch)
        linear = matrix.times(beta) + in_order(lookup.values(batch, spots))
        weights, targets = response.working(response.target(batch), linear)
        weights = weights * response.weights(batch)
        slopes = weights * (targets - linear)
        spots = spots if cells.axes == lookup.axes else cells.locate(batch)
        sums = [
            matrix.transposed_times(slopes),
            matrix.gram(targets, weights, precise=False).products[:-1, :-1],
            cells.sums(spots, slopes),
            cells.sums(spots, weights, nearest=True),
        ]
        totals = add_each(totals, sums) if totals else sums
    return totals


def _precision(
    fit: Fit, times: float, plain_gram: Floats, missed: dict[tuple[Axis, ...], Floats]
) -> Floats:
    """The sample's cross-products, scaled up. Where it had too few rows, a step would overshoot."""
    gram, count = times * fit.posterior.products.gram, len(fit.sample.plain)
    for axes, weights in missed.items():
        cells = np.nonzero(weights)
        parts = fit.spans_of(axes)
        columns = np.concatenate([np.arange(span.start, span.stop) for _, span in parts])
        scaled = np.vstack([each.at_cells(cells) for each, _ in parts]) * np.sqrt(weights[cells])
        gram[np.ix_(columns, columns)] += scaled @ scaled.T
    # The plain columns' own products are known exactly. The others keep their regression on them.
    regression = np.linalg.pinv(gram[:count, :count], 1e-10, hermitian=True) @ gram[:count]
    regression[:, :count] = np.eye(count)
    return np.asarray(gram + regression.T @ (plain_gram - gram[:count, :count]) @ regression)
