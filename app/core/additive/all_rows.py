"""Moves a fit to the sample toward the fit to every row, by Newton's method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.blocks import Block
from ..data.passes import add_each
from ..linalg.lapack import solve_with, steady_cholesky
from ..linalg.tallies import scaled_products
from ..selection.split import Split
from ..terms.axes import Axis, Spots
from ..terms.lookup import Lookup, in_order
from ..terms.matrix import ModelMatrix
from ..types import Floats
from .details import Detail
from .fit import Fit
from .levels import Levels, total
from .monotone import Constraints
from .plain import Plain
from .response import Response
from .tables import lookup_of, with_details

_MOST_SWEEPS = 12


class Batch(NamedTuple):
    rows: Block
    matrix: ModelMatrix
    """Of the plain terms."""
    spots: Spots
    weights: Floats
    residuals: Floats
    """These two are for the next step of least squares."""


@dataclass(frozen=True)
class Current:
    """A fit as it stands, in a form that a pass can take to any rows."""

    response: Response
    plain: Plain
    beta: Floats
    lookup: Lookup
    levels: Sequence[Levels]

    @staticmethod
    def of(
        fit: Fit, plain: Plain, details: Sequence[Detail], levels: Sequence[Levels]
    ) -> "Current":
        lookup = lookup_of(with_details(fit.tables(fit.beta), details))
        return Current(
            fit.response, replace(plain, problem=None), plain.beta(fit.beta), lookup, levels
        )

    def batches(self, block: Block) -> Iterator[Batch]:
        design, lookup, response = self.plain.design, self.lookup, self.response
        for rows in block.split(min(lookup.batch_rows, design.batch_rows())):
            matrix, spots = design.matrix(rows), lookup.locate(rows)
            linear = matrix.times(self.beta) + in_order(lookup.values(rows, spots))
            linear += total(self.levels, rows)
            weights, targets = response.working(response.target(rows), linear)
            yield Batch(rows, matrix, spots, weights * response.weights(rows), targets - linear)


def fit_all_rows(
    fit: Fit, split: Split, plain: Plain, details: Sequence[Detail], held: Constraints, steps: int
) -> tuple[Floats, list[Levels]]:
    """Changes the fit's coefficients. Gives the factor R of their precision R'R, and the levels.

    A step is one pass, since the sample's cross-products stand in for the whole table's.
    """
    ridge, times, noise = fit.posterior.ridge, stands_for(fit, split), fit.noise
    levels, tolerance = (
        list(map(replace, fit.levels)),
        np.sqrt(noise) * (1e-4 if steps > 2 else 0.02),
    )
    for _ in range(steps):
        own, current = fit.tables(fit.beta), Current.of(fit, plain, details, levels)
        _settle_levels(current, split, noise, tolerance)
        task = partial(_sums, current, cells := lookup_of(own))
        slopes, weights, on_plain, plain_gram, *border = split.data.reduce(task, add_each)
        gradient, by_axes = -ridge * fit.beta, dict(zip(own, cells.by_term(slopes), strict=True))
        gradient[: len(fit.sample.plain)] += on_plain @ plain.to_beta
        for component, span in fit.spans:
            gradient[span] += component.project(by_axes[component.axes])
        missed = cells.by_term(np.maximum(weights - times * task(fit.sample.block)[1], 0))
        if levels:
            plain_gram -= scaled_products(border[0], levels[0].reciprocals)
        plain_gram = plain.to_beta.T @ plain_gram @ plain.to_beta
        precision = _precision(fit, times, plain_gram, dict(zip(own, missed, strict=True)))
        upper, before = steady_cholesky(precision, ridge), fit.beta
        if plain.design.absorbed:  # The levels make up for the intercept, whatever it is.
            gradient[0] = 0
        fit.adopt(held.enforce(upper, before + solve_with(upper, gradient)))
        if np.linalg.norm(upper @ (fit.beta - before)) < 0.01 * np.sqrt(noise):
            break
    _settle_levels(Current.of(fit, plain, details, levels), split, noise, tolerance)
    return upper, levels


def stands_for(fit: Fit, split: Split) -> float:
    """The whole table's weight, over the sample's."""
    if split.has_dominant_rows or fit.sample.block.weights is None:
        return split.data.rows / len(fit.y)
    return split.profile.mean_weight * split.data.rows / float(fit.sample.block.weights.sum())


def _settle_levels(current: Current, split: Split, noise: float, tolerance: float) -> None:
    family = current.response.family
    for sweep in range(_MOST_SWEEPS if current.levels else 0):
        moved = 0.0
        for levels in current.levels:
            if sweep and levels is not current.levels[0]:  # The sample had few rows for each.
                levels.update_variance(noise)
            sums = split.data.reduce(partial(_level_sums, current, levels))
            step = levels.improve(sums, is_linked=not family.is_additive)
            moved += float(np.average(step**2, weights=levels.weights))
        if moved < tolerance**2 or (family.is_quadratic and len(current.levels) == 1):
            break


def _level_sums(current: Current, levels: Levels, block: Block) -> Floats:
    parts = [(batch.weights, batch.residuals) for batch in current.batches(block)]
    return levels.sums(block, *map(np.concatenate, zip(*parts, strict=True)))


def _sums(current: Current, cells: Lookup, block: Block) -> list[Floats]:
    """The loss's slopes and the rows' weights: by cell, for the plain columns, and by level."""
    totals: list[Floats] = []
    design, all_weights = current.plain.design, []
    for rows, matrix, spots, weights, residuals in current.batches(block):
        slopes, matrix = weights * residuals, matrix.without_last(design.absorbed)
        spots = spots if cells.axes == current.lookup.axes else cells.locate(rows)
        sums = [
            cells.sums(spots, slopes),
            cells.sums(spots, weights, nearest=True),
            matrix.transposed_times(slopes),
            matrix.gram(residuals, weights, precise=False).products[:-1, :-1],
        ]
        totals = add_each(totals, sums) if totals else sums
        all_weights.append(weights)
    for levels in current.levels[:1]:
        matrix, weights = (
            design.matrix(block).without_last(design.absorbed),
            np.concatenate(all_weights),
        )
        totals.append(matrix.sums_by(levels.codes(block), len(levels.effects), weights))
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
