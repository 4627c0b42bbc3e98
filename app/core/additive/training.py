"""An additive training from end to end: search, validate, refine on every row, and report."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import progress
from ..data.blocks import Block
from ..data.features import numbers_of
from ..errors import FitError, InvalidInputError
from ..families.links import TRANSFORMS
from ..families.target import Target
from ..inference.covariance import Covariance
from ..inference.diagnostics import find_relations
from ..inference.intervals import Uncertainty
from ..linalg.lapack import invert_upper, triangle
from ..model import Model
from ..options import FitOptions, Limits, Unset
from ..predict.parameters import Parameters
from ..selection.cross_validation import ceiling_of
from ..selection.folds import ForwardFolds
from ..selection.search import transforms_to_try
from ..selection.split import Split
from ..terms.smooth import Smooth, Smoothing
from ..types import Floats
from .all_rows import fit_all_rows
from .details import add_details
from .fit import Fit, Sample
from .monotone import Constraints, on_plain_terms
from .plain import Plain
from .plan import Plan
from .rare_outcomes import with_rare_outcome
from .report import Report
from .search import search
from .tables import is_straight, smooth_terms
from .validation import refit

_MOST_PASSES, _MOST_CELLS = 10, 500_000
_CEILING, _MOST = 1.1, 1.45
"""As multiples of the greatest target: where a log model is held back, and where it levels off."""


def train_additive(split: Split, options: FitOptions, limits: Limits) -> Model:
    progress.expect(5 + 3 * split.is_sampled)
    options, features = _with_loss(options, split.sample), split.profile.features
    searches = options.searches
    plain, block = Plain.of(split, options), replace(split.sample, weights=split.even_weights)
    plan, on_plain = Plan.of(block, features, options), on_plain_terms(plain, options)
    _check_size(plan, plain, limits)
    sample = Sample.of(with_rare_outcome(split), options.folds or 5, plan, plain)
    transforms = transforms_to_try(split, options)
    fit, transform, candidates = search(sample, plan, options, transforms, split.typical_weight)
    options = replace(options, target_transform=transform, solver=options.chosen_solver())

    held, upper = Constraints(fit, plan.directions, on_plain), fit.posterior.upper
    fit.adopt(held.enforce(upper, fit.beta))
    spans = split.folds.segments(sample.block) if isinstance(split.folds, ForwardFolds) else []
    refits = refit(fit, held, spans)
    details = add_details(fit, plan, refits) if searches and len(sample.folds) > 1 else []
    if split.is_sampled:
        steps = 2 - (split.data.rows > 8 * len(block)) if searches else _MOST_PASSES
        upper = fit_all_rows(fit, split, plain, details, held, steps)
    root = invert_upper(upper) if split.is_sampled else fit.posterior.root
    terms, shift = smooth_terms(fit, plan, details, root)
    if options.is_automatic and _are_lines(terms, fit):
        names = (f"`{term.features[0].replace('`', '``')}`" for term in terms)
        model = train_additive(split, replace(options, terms=(*names, "auto")), limits)
        return replace(model, options=options, report=model.metrics | {"candidates": candidates})

    degrees = split.data.rows - float(fit.posterior.freedom.sum())
    covariance = _covariance(fit, plain, root, degrees, is_held=held.bind, searched=searches)
    beta = plain.beta(fit.beta) * fit.response.unit
    beta[0] += fit.response.centre + shift
    parameters = Parameters(
        design=plain.design,
        target=_target(split, options, plan, is_capped=fit.response.cap < math.inf),
        beta=_snapped(beta, plain, fit.response.unit) if held.bind else beta,
        means=plain.problem.gram.means[:-1] if plain.problem else np.ones(1),
        smearing=1.0,
        uncertainty=covariance.uncertainty,
        conformal=None,
        relations=find_relations(plain.problem) if plain.problem else (),
        smoothing=Smoothing(tuple(terms), fit.response.limits),
    )
    return Report(split, plain, fit, refits).model(options, parameters, covariance, candidates)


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


def _check_size(plan: Plan, plain: Plain, limits: Limits) -> None:
    whole = plan.named | plan.directions.keys()
    width = sum(axis.size if axis in whole else 1 for axis in plan.kinds)
    if (width := width + plain.design.coefficient_count) > limits.terms:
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
    if not plain.problem and not plan.first_components():
        raise FitError(
            "No feature is usable: each is the same in every row. Add one that varies.",
            "no_usable_feature",
        )


def _target(split: Split, options: FitOptions, plan: Plan, *, is_capped: bool) -> Target:
    profile, y = split.profile, split.profile.target
    transform, labels = TRANSFORMS[options.target_transform], profile.schema.labels
    target = Target(y.name, y.min, y.max, y.mean, options.family, transform, labels)
    if transform.is_identity or is_capped or not options.searches:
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


def _covariance(
    fit: Fit, plain: Plain, root: Floats, degrees: float, *, is_held: bool, searched: bool
) -> Covariance:
    """Of the plain terms, which allows for the smooth ones being unsure too."""
    family, count = fit.response.family, len(fit.sample.plain)
    root = plain.to_beta @ triangle(root[:count].T).T * math.sqrt(fit.sample.redundancy)
    reported, edf = np.asarray(root.any(axis=1)), float(fit.posterior.freedom.sum())
    if searched:  # Its sigma will come from held-out errors, of which every row gives one.
        degrees = max(degrees, len(fit.y) / 3)
    if degrees < 1 or not family.is_smooth:
        return Covariance(Uncertainty(root), edf, reported.astype(float), reported)
    sigma = math.sqrt(fit.noise / fit.sample.redundancy) * fit.response.unit
    uncertainty = Uncertainty(root, sigma, None if family.dispersion else degrees)
    has_errors = family.has_standard_errors and not is_held
    return Covariance(
        uncertainty, edf, reported.astype(float), reported, sigma * root if has_errors else None
    )
