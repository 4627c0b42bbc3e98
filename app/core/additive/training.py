"""An additive training from end to end: search, validate, refine on every row, and report."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .. import progress
from ..data.blocks import Block
from ..data.features import numbers_of
from ..errors import FitError, InvalidInputError
from ..families.links import TRANSFORMS
from ..families.target import Target
from ..frozen import thaw
from ..inference.relations import find_relations
from ..linalg.lapack import invert_upper
from ..model import Trained
from ..options import FitOptions, Limits, Unset
from ..predict.parameters import Parameters
from ..selection.cross_validation import ceiling_of, target_of
from ..selection.folds import ForwardFolds
from ..selection.search import transforms_to_try
from ..selection.split import Split
from ..solvers.one_outcome import completed, off_balance
from ..terms.lookup import Lookup
from ..terms.smooth import Smooth, Smoothing
from ..text import fold_text
from ..types import Floats
from .all_rows import Current, fit_all_rows, make_credible
from .confounding import Confounding, find_confounding
from .covariance import covariance_of
from .details import add_details
from .fit import Fit, Sample
from .levels import Levels, with_whole_levels
from .monotone import Constraints, on_plain_terms
from .plain import Plain
from .plan import Plan, wide_to_shrink
from .rare_outcomes import with_rare_outcome
from .report import Report
from .response import Response
from .search import search
from .tables import is_straight, smooth_terms
from .validation import refit

_MOST_CELLS = 500_000
_CEILING, _MOST = 1.1, 1.45
"""As multiples of the greatest target: where a log model is held back, and where it levels off."""


def train_additive(split: Split, options: FitOptions, limits: Limits) -> Trained:
    progress.expect(5 + 3 * split.is_sampled)
    options, features = _with_loss(options, split.sample), split.profile.features
    searches = options.searches
    plain, wide = Plain.of(split, options), wide_to_shrink(split.sample, features, options)
    if levels := plain.levels + [Levels.of(each, is_plain=False) for each in wide]:
        drawn = split = with_whole_levels(split, levels[0].feature)
    else:
        drawn = with_rare_outcome(split)
    block = replace(split.sample, weights=split.even_weights)
    plan, on_plain = Plan.of(block, features, options, wide), on_plain_terms(plain, options)
    _check_size(plan, plain, limits, has_levels=bool(levels))
    sample = Sample.of(drawn, options.folds or 5, plan, plain, levels)
    responses = {
        name: replace(
            Response.of(sample.block, options.family, TRANSFORMS[name], split.typical_weight),
            is_kept=plain.is_kept,
        )
        for name in transforms_to_try(split, options)
    }
    fit, transform, candidates = search(
        sample, plan, options, responses, is_last=not split.is_sampled
    )
    options = replace(options, target_transform=transform, solver=options.chosen_solver())

    held = Constraints(fit, plan.directions, on_plain)
    fit.adopt(held.enforce(fit.posterior.upper, fit.beta))
    forward = split.folds if isinstance(split.folds, ForwardFolds) else None
    refits = refit(fit, held, forward or split.cluster_folds)
    details = add_details(fit, plan, refits) if searches and len(sample.folds) > 1 else []
    root, levels = fit.posterior.root, list(map(replace, fit.levels))
    if split.is_sampled:
        is_rough = searches and not (options.family.variance_power and plain.problem)
        upper, levels = fit_all_rows(fit, split, plain, details, held, is_rough=is_rough)
        root = invert_upper(upper)
    current = Current.of(fit, plain, details, levels)
    make_credible(current, split, fit.noise)
    terms, shift = smooth_terms(fit, plan, details, root, levels)
    if options.is_automatic and _are_lines(terms, fit):
        names = (_quoted(term.features[0]) for term in terms)
        lines = train_additive(split, replace(options, terms=(*names, "auto")), limits)
        report = thaw(lines.model.report) | {"candidates": candidates}
        return lines._replace(model=replace(lines.model, options=options, report=report))

    confounded = find_confounding(fit, plain, terms)
    if unshrunk := _with_plain_levels(split, options, limits, confounded):
        return unshrunk

    covariance = covariance_of(
        fit, split, plain, current, root, is_held=held.bind, searched=searches
    )
    beta = plain.beta(fit.beta, levels) * fit.response.unit
    beta[0] += fit.response.centre + shift
    beta = _finished(beta, split, plain, terms, options)
    parameters = Parameters(
        design=plain.design,
        target=_target(split, options, plan, is_capped=fit.response.cap < math.inf),
        beta=_snapped(beta, plain, fit.response.unit) if held.bind else beta,
        means=plain.problem.whole_gram.means[:-1] if plain.problem else np.ones(1),
        smearing=1.0,
        lift=0.0,
        uncertainty=covariance.uncertainty,
        conformal=None,
        relations=find_relations(plain.problem) if plain.problem else (),
        smoothing=Smoothing(tuple(terms), fit.response.limits),
    )
    return Report(split, plain, fit, refits).trained(
        options, parameters, covariance, candidates, [each.notice for each in confounded]
    )


def _finished(
    beta: Floats, split: Split, plain: Plain, terms: Sequence[Smooth], options: FitOptions
) -> Floats:
    """With the levels that were set aside; and, where shrinking may have lost it, the total."""
    is_shrunk = options.searches or any(term.kind == "shrink" for term in terms)
    if plain.problem and plain.problem.aside:
        beta = completed(plain.problem, beta, Lookup(terms).total)
    if options.family.variance_power and is_shrunk:
        beta[0] += off_balance(split.data, plain.design, beta, Lookup(terms).total)
    return beta


def _quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def _with_plain_levels(
    split: Split, options: FitOptions, limits: Limits, confounded: Sequence[Confounding]
) -> Trained | None:
    """Where `auto` chose to shrink them, it must not spoil a coefficient that was asked for."""
    named = set(map(fold_text, options.formula.names if options.formula else ()))
    left_open = [
        each.category.name for each in confounded if fold_text(each.category.name) not in named
    ]
    with suppress(InvalidInputError):
        if left_open and not options.is_automatic:
            terms = (*options.terms, _quoted(left_open[0]))
            return train_additive(split, replace(options, terms=terms), limits)
    return None


def _with_loss(options: FitOptions, sample: Block) -> FitOptions:
    """Where most rows have one target, as with claims, Huber's loss would ignore all the others."""
    if not isinstance(options.loss, Unset):
        return options
    is_mostly_one = np.mean(sample.y == np.median(sample.y)) > 0.5
    return replace(options, loss="squared" if is_mostly_one else "huber")


def _are_lines(terms: Sequence[Smooth], fit: Fit) -> bool:
    """Whether the whole model is plainly straight, and so better told by coefficients."""
    response = fit.response
    if not response.family.is_additive or response.has_limits:
        return False
    for term in terms:
        if term.kind != "smooth" or not all(term.slopes) or term.axes[0].feature.has_gaps:
            return False
        if not is_straight(term.axes[0].knots, term.values):
            return False
    return True


def _check_size(plan: Plan, plain: Plain, limits: Limits, *, has_levels: bool) -> None:
    whole = plan.named | plan.directions.keys()
    width = sum(axis.size if axis in whole else 1 for axis in plan.kinds)
    if (width := width + plain.design.term_count) > limits.terms:
        raise InvalidInputError(
            f"The smooth terms would have {width:,} knots and levels, and the limit is "
            f"{limits.terms:,}. Name fewer of them, or use fewer features or a lower max_levels.",
            "too_many_terms",
        )
    if (cells := sum(first.size * second.size for first, second in plan.pairs)) > _MOST_CELLS:
        raise InvalidInputError(
            f"The surfaces would have {cells:,} cells, and the limit is {_MOST_CELLS:,}. "
            "Name fewer of them, or use a lower max_levels.",
            "too_many_terms",
        )
    if not (plain.problem or has_levels or plan.first_components()):
        raise FitError(
            "No feature is usable: each is the same in every row. Add one that varies.",
            "no_usable_feature",
        )


def _target(split: Split, options: FitOptions, plan: Plan, *, is_capped: bool) -> Target:
    profile, y = split.profile, split.profile.target
    target = target_of(profile, options)
    if target.transform.is_identity or is_capped or not options.searches:
        return target
    if "trend" in plan.kinds.values() or len(numbers_of(profile.features)) == 1:
        return replace(target, ceiling=ceiling_of(profile, is_series=True))
    # A row that is high in many features at once multiplies effects that no row showed together.
    return replace(target, ceiling=math.log(_CEILING * y.max), room=math.log(_MOST / _CEILING))


def _snapped(beta: Floats, plain: Plain, unit: float) -> Floats:
    """A coefficient that a constraint holds at zero is zero, and not its rounding."""
    if plain.problem is None:
        return beta
    sizes = np.abs(beta) * np.sqrt(plain.problem.gram.variances[:-1])
    return np.where((sizes > 0) & (sizes < 1e-10 * unit), 0.0, beta)
