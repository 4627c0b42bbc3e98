"""The covariance of the plain terms, which allows for the smooth ones being unsure too."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..data.blocks import Block
from ..data.passes import add_each
from ..inference.covariance import Covariance, interval_mixing, with_set_aside
from ..inference.intervals import Uncertainty
from ..inference.inverse import Inverse
from ..inference.sandwich import small_sample_factor
from ..linalg.decomposition import decompose
from ..linalg.gram import Gram
from ..linalg.lapack import triangle
from ..linalg.tallies import Tallies, sparse_sums
from ..linalg.vectors import square_root
from ..selection.split import Split
from ..terms.matrix import indicators
from ..types import Floats
from .all_rows import Current
from .components import Component, build_columns
from .fit import Fit
from .plain import Plain

_ROWS_AT_ONCE, _ROWS_SUMMED = 4_096, 32_768


def covariance_of(
    fit: Fit,
    split: Split,
    plain: Plain,
    current: Current,
    root: Floats,
    *,
    is_held: bool,
    searched: bool,
) -> Covariance:
    """`root` times its transpose is the covariance of the fit's coefficients, over the noise's."""
    response, design, count = fit.response, plain.design, len(fit.sample.plain)
    edf = float(fit.posterior.freedom.sum()) + sum(each.freedom for each in current.levels)
    degrees, clusters = split.data.rows - edf, split.profile.clusters
    if searched:  # Its sigma will come from held-out errors, of which every row gives one.
        degrees = max(degrees, len(fit.y) / 3)
    head = triangle(root[:count].T).T * math.sqrt(fit.sample.redundancy)
    own = plain.to_beta @ head
    freedom = np.zeros(design.width)
    freedom[plain.problem.active if plain.problem else 0] = 1
    reported = freedom > 0
    uncertainty, level_errors = Uncertainty(own), None
    if plain.problem and design.wide:
        uncertainty, reported[0] = _with_levels(split, plain, current), False
        level_errors = np.full(design.width - design.corner, np.nan)
    if degrees < 1 or not response.family.is_smooth:
        return Covariance(uncertainty, edf, freedom, reported)

    sigma = math.sqrt(fit.noise / fit.sample.redundancy) * response.unit
    deviations = sigma * own
    has_errors = response.family.has_standard_errors and not is_held
    if clusters and has_errors:
        influences = np.linalg.solve(head, root[:count]) @ root.T * response.unit
        scores = _cluster_scores(fit, split, current, influences)
        meat = small_sample_factor(clusters, split.data.rows, edf) * scores.T @ scores
        deviations, degrees = own @ square_root(meat), clusters - 1
        if not design.wide:
            uncertainty = Uncertainty(
                own @ interval_mixing(meat, sigma, adds=bool(split.cluster_folds))
            )
    uncertainty = replace(
        uncertainty, sigma=sigma, degrees=None if response.dispersion else degrees
    )
    uncertainty = with_set_aside(uncertainty, plain.problem) if plain.problem else uncertainty
    shown = deviations if has_errors else None
    return Covariance(uncertainty, edf, freedom, reported, shown, level_errors=level_errors)


def _with_levels(split: Split, plain: Plain, current: Current) -> Uncertainty:
    """As if the smooth terms were known. Their own variances are added to each row's."""
    assert plain.problem is not None
    gram, active = split.data.reduce(partial(_gram, current)), plain.problem.active
    found = decompose(gram, active[gram.squares[active] > 0], plain.problem.rounding)
    inverse = Inverse(found.root(gram.corner), found.elimination)
    return inverse.uncertainty(plain.design, plain.problem.whole_gram.means[:-1], 1.0)


def _gram(current: Current, block: Block) -> Gram:
    weights, _ = current.working(block)
    return current.plain.design.gram(block.with_y(block.y, weights), precise=False)


def _cluster_scores(fit: Fit, split: Split, current: Current, influences: Floats) -> Floats:
    """How far each cluster's residuals move the plain coefficients, in their root's coordinates."""
    task = partial(_scores, current, fit.components, influences, split.profile.clusters)
    scores, *by_level = split.data.reduce(task, add_each)
    if by_level:
        scores -= by_level[0] @ (by_level[1] * current.levels[0].reciprocals[:, None])
    return np.asarray(scores)


def _scores(
    current: Current, components: Sequence[Component], influences: Floats, count: int, block: Block
) -> list[Tallies]:
    """With any levels, also each cluster's slopes by level, and each level's sum of influences."""
    weights, residuals = current.working(block)
    slopes = weights * residuals
    levels, sums = current.levels[:1], list[Tallies]()
    for start in range(0, len(block), _ROWS_SUMMED):
        rows = block.take(some := slice(start, start + _ROWS_SUMMED))
        assert rows.clusters is not None
        runs = (_moves(current, components, influences, b) for b in rows.split(_ROWS_AT_ONCE))
        moves = np.concatenate(list(runs))
        more = [indicators(rows.clusters[:, None], count, slopes[some]) @ moves]
        for each in levels:
            codes, size = each.codes(rows), len(each.effects)
            more.append(sparse_sums(rows.clusters, codes, slopes[some], (count, size)))
            more.append(indicators(codes[:, None], size, weights[some]) @ moves)
        sums = add_each(sums, more) if sums else more
    return sums


def _moves(
    current: Current, components: Sequence[Component], influences: Floats, rows: Block
) -> Floats:
    spots = {axis: axis.locate(rows) for axis in {a for each in components for a in each.axes}}
    return np.asarray(
        build_columns(current.plain.columns(rows), components, spots, float).T @ influences.T
    )
