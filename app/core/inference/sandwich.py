"""The middle of a robust covariance: the products of the scores of rows, or of clusters."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.blocks import Block
from ..data.passes import add_each
from ..families.family import Family
from ..linalg.elimination import Elimination
from ..linalg.tallies import Tallies, as_dense, row_runs, scaled_products
from ..solvers.problem import Problem
from ..terms.design import Design
from ..types import Floats
from .inverse import Inverse


class Sandwich(NamedTuple):
    meat: Floats
    """In the coordinates of the inverse's root."""
    levels: Floats | None
    """What each absorbed level's variance gains from its own rows, if that can be told."""


def hc3(problem: Problem, beta: Floats, inverse: Inverse) -> tuple[Sandwich, Floats]:
    """By MacKinnon and White (1985); and the products of the rows of leverage 1, apart."""
    task = partial(_hc3, problem.design, problem.family, beta, inverse)
    meat, alone, levels = problem.data.reduce(task, add_each)
    return Sandwich(meat, levels), alone


def _hc3(
    design: Design, family: Family, beta: Floats, inverse: Inverse, block: Block
) -> list[Floats]:
    root, levels = inverse.root, inverse.elimination
    meat, lone = np.zeros((2, root.shape[1], root.shape[1]))
    own = np.zeros(design.width - design.corner)
    for batch, matrix in design.batches(block, with_indicators=True):
        linear = batch.with_offset(matrix.times(beta))
        whitened, reciprocals = matrix.without_last(design.absorbed).times(root), np.zeros(1)
        if levels:
            codes = matrix.codes[-1]
            whitened -= (means := levels.means_times(root, codes))
            reciprocals = levels.reciprocals[codes]
        weights = 1.0 if batch.weights is None else batch.weights
        variances = np.vecdot(whitened, whitened) + reciprocals
        slack = 1 - weights * family.information(batch.y, linear) * variances
        alone = slack < 1e-9
        sizes = np.where(alone, 0, weights * family.loss_and_slope(batch.y, linear)[1] / slack)
        scores = whitened * sizes[:, None]
        meat += scores.T @ scores
        lone += whitened[alone].T @ whitened[alone]
        if levels:
            gains = sizes**2 * reciprocals * (reciprocals - 2 * np.vecdot(whitened, means))
            own += np.bincount(codes, np.where(alone, np.nan, gains), len(own))
    return [meat, lone, own]


def small_sample_factor(clusters: int, rows: int, parameters: float) -> float:
    """As statsmodels and Stata have it."""
    return clusters / (clusters - 1) * (rows - 1) / max(rows - parameters, 1)


def clustered(
    problem: Problem, beta: Floats, inverse: Inverse, clusters: int, parameters: float
) -> Sandwich:
    """By Liang and Zeger (1986)."""
    design, root, levels = problem.design, inverse.root, inverse.elimination
    factor = small_sample_factor(clusters, problem.whole_gram.rows, parameters)
    task = partial(_cluster_scores, design, problem.family, beta, clusters)
    scores, *by_level = problem.data.reduce(task, add_each)
    # A level within one cluster has a score of 0 there, so it has no error and changes no other.
    if levels and np.bincount(by_level[0].indices, minlength=1).max() > 1:
        meat, own = _with_levels(scores, by_level[0], root, levels)
        return Sandwich(factor * meat, factor * own if levels.is_diagonal else None)
    if problem.gram.root is None:
        return Sandwich(factor * root.T @ scaled_products(scores, np.ones(clusters)) @ root, None)
    parts = (scores[rows] @ root for rows in row_runs(*scores.shape))
    return Sandwich(factor * np.sum([part.T @ part for part in parts], axis=0), None)


def _cluster_scores(
    design: Design, family: Family, beta: Floats, count: int, block: Block
) -> list[Tallies]:
    """By cluster, the scores of the columns that are not absorbed; and then of those that are."""
    totals: list[Tallies] = []
    for batch, matrix in design.large_batches(block):
        assert batch.clusters is not None
        slopes = family.loss_and_slope(batch.y, design.linear(batch, beta))[1]
        slopes = slopes if batch.weights is None else slopes * batch.weights
        sums = [matrix.without_last(design.absorbed).sums_by(batch.clusters, count, slopes)]
        if design.absorbed:
            sums.append(matrix.level_sums(design.absorbed, batch.clusters, count, slopes))
        totals = add_each(totals, sums) if totals else sums
    return totals


def _with_levels(
    scores: Tallies, by_level: Tallies, root: Floats, levels: Elimination
) -> tuple[Floats, Floats]:
    means = levels.means_times(root)
    whitened = as_dense(scores @ root) - by_level @ means
    own = levels.reciprocals * (by_level * by_level).sum(axis=0)
    own -= 2 * np.vecdot(by_level.T @ whitened, means)
    return whitened.T @ whitened, levels.reciprocals * own
