"""Moves a fit to the sample toward the fit to every row, by Newton's method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.blocks import Block
from ..data.passes import add_each
from ..linalg.lapack import solve_with, steady_cholesky
from ..linalg.tallies import as_dense, scaled_products
from ..selection.split import Split
from ..terms.axes import Axis, Spots
from ..terms.lookup import Lookup, in_order
from ..terms.matrix import ModelMatrix
from ..types import Floats
from .credibility import by_level, credible_effects, experience
from .details import Detail
from .fit import Fit
from .levels import Levels, total
from .monotone import Constraints
from .plain import Plain
from .response import Response
from .tables import lookup_of, with_details

_MOST_SWEEPS, _MOST_STEPS, _MOST_GUARDED_STEPS = 12, 10, 30


class Batch(NamedTuple):
    rows: Block
    matrix: ModelMatrix
    """Of the plain terms."""
    spots: Spots
    linear: Floats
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
    def of(fit: Fit, plain: Plain, details: Sequence[Detail], levels: Sequence[Levels]) -> Current:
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
            yield Batch(
                rows, matrix, spots, linear, weights * response.weights(rows), targets - linear
            )

    def working(self, block: Block) -> tuple[Floats, Floats]:
        """The weights and residuals of the whole block."""
        parts = [(batch.weights, batch.residuals) for batch in self.batches(block)]
        weights, residuals = map(np.concatenate, zip(*parts, strict=True))
        return weights, residuals


def fit_all_rows(
    fit: Fit,
    split: Split,
    plain: Plain,
    details: Sequence[Detail],
    held: Constraints,
    *,
    is_rough: bool,
) -> tuple[Floats, list[Levels]]:
    """Changes the fit's coefficients. Gives the factor R of their precision R'R, and the levels.

    A step is one pass, since the sample's cross-products stand in for the whole table's.
    """
    noise, may_overshoot = fit.noise, bool(fit.response.family.variance_power)
    steps = 2 - (split.data.rows > 8 * len(fit.y)) if is_rough else _MOST_STEPS
    levels, tolerance = (
        list(map(replace, fit.levels)),
        np.sqrt(noise) * (0.02 if is_rough else 1e-4),
    )
    least, before, upper = np.inf, (fit.beta, levels), fit.posterior.upper
    for _ in range(_MOST_GUARDED_STEPS if may_overshoot else steps):
        current = Current.of(fit, plain, details, levels)
        _settle_levels(current, split, noise, tolerance)
        loss, gradient, precision = _derivatives(fit, split, current)
        if may_overshoot and not loss <= least * (1 + 1e-3):
            fit.adopt(before[0] + (fit.beta - before[0]) / 4)
            levels = list(map(replace, before[1]))
            continue
        least, before = loss, (fit.beta, list(map(replace, levels)))
        upper = steady_cholesky(precision, fit.posterior.ridge)
        fit.adopt(held.enforce(upper, fit.beta + solve_with(upper, gradient)))
        gain = np.linalg.norm(upper @ (fit.beta - before[0])) ** 2
        if gain < 1e-4 * (loss if is_rough and may_overshoot else noise):
            break
    else:
        if may_overshoot:  # The last step was not checked.
            fit.adopt(before[0])
            levels = before[1]
    _settle_levels(Current.of(fit, plain, details, levels), split, noise, tolerance)
    return upper, levels


def _derivatives(fit: Fit, split: Split, current: Current) -> tuple[float, Floats, Floats]:
    """The loss on every row, the way down from there, and about its curvature."""
    own, plain, times = fit.tables(fit.beta), current.plain, stands_for(fit, split)
    task = partial(_sums, current, cells := lookup_of(own))
    slopes, weights, on_plain, plain_gram, loss, *border = split.data.reduce(task, add_each)
    gradient = -fit.posterior.ridge * fit.beta
    penalised = float(loss.item() - gradient @ fit.beta / 2)
    by_axes = dict(zip(own, cells.by_term(slopes), strict=True))
    gradient[: len(fit.sample.plain)] += on_plain @ plain.to_beta
    for component, span in fit.spans:
        gradient[span] += component.project(by_axes[component.axes])
    missed = cells.by_term(np.maximum(weights - times * task(fit.sample.block)[1], 0))
    for levels, sums in zip(current.levels, border, strict=False):
        totals = as_dense(sums[:, :1])[:, 0] + 1 / levels.variance
        plain_gram -= scaled_products(sums, 1 / totals)
    plain_gram = plain.to_beta.T @ plain_gram @ plain.to_beta
    precision = _precision(fit, times, plain_gram, dict(zip(own, missed, strict=True)))
    if plain.design.absorbed:  # The levels make up for the intercept, so it stays as it is.
        gradient[0] = precision[0] = precision[:, 0] = 0
        precision[0, 0] = split.data.rows
    return penalised, gradient, precision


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
            # The sample had few rows for each level of any but the first.
            if sweep and levels is not current.levels[0] and not family.variance_power:
                levels.update_variance(noise)
            sums = split.data.reduce(partial(_level_sums, current, levels))
            step = levels.improve(sums, is_linked=not family.is_additive)
            moved += float(np.average(step**2, weights=levels.weights))
        if moved < tolerance**2 or (family.is_quadratic and len(current.levels) == 1):
            break


def make_credible(current: Current, split: Split, noise: float) -> None:
    """For counts and costs: from each shrunk level's likeliest effect to that of its mean."""
    shrunk = [each for each in current.levels if not each.is_plain]
    for levels in (
        shrunk * min(len(current.levels), 2) if current.response.family.variance_power else ()
    ):
        sums = split.data.reduce(partial(_experience, current, levels))
        levels.effects = credible_effects(current.response.family, levels, sums, noise)


def _experience(current: Current, levels: Levels, block: Block) -> Floats:
    base = np.concatenate([batch.linear for batch in current.batches(block)]) - levels.at(block)
    response = current.response
    rows = experience(response.family, response.target(block), base, response.weights(block))
    return by_level(levels, levels.codes(block), rows)


def _level_sums(current: Current, levels: Levels, block: Block) -> Floats:
    return levels.sums(block, *current.working(block))


def _sums(current: Current, cells: Lookup, block: Block) -> list[Floats]:
    """Slopes and weights by cell, and for the plain columns; the loss; and any sums by level."""
    totals: list[Floats] = []
    design, response, all_weights = current.plain.design, current.response, []
    for rows, matrix, spots, linear, weights, residuals in current.batches(block):
        slopes, matrix = weights * residuals, matrix.without_last(design.absorbed)
        spots = spots if cells.axes == current.lookup.axes else cells.locate(rows)
        sums = [
            cells.sums(spots, slopes),
            cells.sums(spots, weights, nearest=True),
            matrix.transposed_times(slopes),
            matrix.gram(residuals, weights, precise=False).products[:-1, :-1],
            np.array(response.loss(rows, linear) if response.family.variance_power else 0.0),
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
