"""Moves a fit to the sample toward the fit to every row, by Newton's method."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..data.blocks import Block
from ..data.passes import Dataset, add_each
from ..linalg.lapack import solve_with, steady_cholesky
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
    fit: Fit, data: Dataset, plain: Plain, details: Sequence[Detail], held: Constraints, steps: int
) -> Floats:
    """Changes the fit's coefficients, and gives the factor R of their precision R'R.

    A step is one pass, since the sample's cross-products stand in for the whole table's.
    """
    upper, ridge = None, fit.posterior.ridge
    for _ in range(steps):
        own = fit.tables(fit.beta)
        lookup, cells = lookup_of(with_details(own, details)), lookup_of(own)
        task = partial(
            _sums, fit.response, plain, plain.beta(fit.beta), lookup, cells, upper is None
        )
        on_plain, slopes, counts = data.reduce(task, add_each)
        gradient, by_axes = -ridge * fit.beta, dict(zip(own, cells.by_term(slopes), strict=True))
        gradient[: len(on_plain)] += on_plain
        for component, span in fit.spans:
            gradient[span] += component.project(by_axes[component.axes])
        if upper is None:
            times = data.rows / len(fit.y)
            missed = cells.by_term(np.maximum(counts - times * task(fit.sample.block)[2], 0))
            precision = _precision(fit, times, dict(zip(own, missed, strict=True)))
            upper = steady_cholesky(precision, ridge)
        before = fit.beta
        fit.adopt(held.enforce(upper, before + solve_with(upper, gradient)))
        if np.linalg.norm(upper @ (fit.beta - before)) < 0.01 * np.sqrt(fit.noise):
            break
    assert upper is not None
    return upper


def _sums(
    response: Response,
    plain: Plain,
    beta: Floats,
    lookup: Lookup,
    cells: Lookup,
    counts: bool,
    block: Block,
) -> list[Floats]:
    """The loss's slopes by plain column and by cell, and if asked the rows' weights by cell."""
    totals: list[Floats] = []
    for batch in block.split(min(lookup.batch_rows, plain.design.batch_rows())):
        matrix, spots = plain.design.matrix(batch), lookup.locate(batch)
        linear = matrix.times(beta) + in_order(lookup.values(batch, spots))
        weights, targets = response.working(response.target(batch), linear)
        weights = weights * response.weights(batch)
        slopes = weights * (targets - linear)
        spots = spots if cells.axes == lookup.axes else cells.locate(batch)
        sums = [matrix.transposed_times(slopes) @ plain.to_beta, cells.sums(spots, slopes)]
        sums.append(cells.sums(spots, weights, nearest=True) if counts else np.zeros(0))
        totals = add_each(totals, sums) if totals else sums
    return totals


def _precision(fit: Fit, times: float, missed: dict[tuple[Axis, ...], Floats]) -> Floats:
    """The sample's cross-products, scaled up. Where it had too few rows, a step would overshoot."""
    gram, count = times * fit.posterior.products.gram, len(fit.sample.plain)
    for axes, weights in missed.items():
        cells = np.nonzero(weights)
        parts = [(each, span) for each, span in fit.spans if each.axes == axes]
        columns = np.concatenate([np.arange(span.start, span.stop) for _, span in parts])
        scaled = np.vstack([each.at_cells(cells) for each, _ in parts]) * np.sqrt(weights[cells])
        gram[np.ix_(columns, columns)] += scaled @ scaled.T
    # Over the whole table, the plain columns are uncorrelated and of one size.
    sizes, vectors = np.linalg.eigh(gram[:count, :count])
    gram[:count, :count] += (vectors * np.maximum(0.5 * gram[0, 0] - sizes, 0)) @ vectors.T
    return gram
