"""The rounds of an additive fit: curves, the target's transform, and then pairs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .. import progress
from ..errors import FitError
from ..options import FitOptions, Transform
from ..selection.search import Candidate
from .fit import Fit, Sample
from .pairs import Pairs
from .plan import Plan
from .response import Response

_COLUMNS = 800
_BUDGETS = (0.4, 0.7, 1.0)
"""The share of the columns that the curves get alone, and then each round with pairs."""
_MOST_STEPS = 30
_FEW_ROWS, _FEW_AXES, _PROOF_OF_A_LOGARITHM = 100, 3, 2
_SEPARATED = 40
"""A range of log odds that plain terms reach only on their way to infinity."""
_LENIENCY_IN_A_SERIES = 2.0
"""There an odd row may be the first sign of a turn."""
_NARROWINGS = (0.5, 0.3, 0.2, 0.1, 0.1, 0.05, 0.05, 0.05, 0.05)


def search(
    sample: Sample,
    plan: Plan,
    options: FitOptions,
    responses: Mapping[Transform, Response],
    *,
    is_last: bool,
) -> tuple[Fit, Transform, list[Candidate]]:
    """Unless this `is_last`, steps on every row will follow."""
    levels = sum(axis.size for axis in plan.kinds if axis.feature.type == "category")
    budget = _COLUMNS + min(max(levels - 300, 0), _COLUMNS)
    fits = {}
    for transform, response in responses.items():
        fits[transform] = _fit_curves(sample, plan, options, response, int(_BUDGETS[0] * budget))
        progress.advance(1 / len(responses))
    scores = {transform: _expected_error(fit) for transform, fit in fits.items()}
    fit = fits.pop(chosen := _best_transform(fits, scores))
    fits.clear()

    pairs = Pairs(fit, plan, searches=options.searches)
    for share in _BUDGETS[1:] if fit.components else ():
        pairs.add_best()
        fit.allot(int(share * budget))
        fit.step(2)
        progress.advance(1)
    for _ in range(len(fit.levels)):
        fit.step(1)
    _converge(fit, searches=options.searches, is_last=is_last)
    pairs.drop_negligible()
    candidates = [
        Candidate(degree=1, alpha=None, target_transform=transform, score=score)
        for transform, score in scores.items()
        if len(scores) > 1 and np.isfinite(score)
    ]
    return fit, chosen, candidates


def _fit_curves(
    sample: Sample, plan: Plan, options: FitOptions, response: Response, budget: int
) -> Fit:
    if options.is_automatic:
        response = response.with_limits(sample.block)
        is_series = "trend" in plan.kinds.values() and sample.block.numbers.shape[1] <= 3
        if is_series and options.family.is_smooth:
            response = replace(response, leniency=_LENIENCY_IN_A_SERIES)
    exact = len(sample.plain) > 1 or not options.searches or any(e.is_plain for e in sample.levels)
    fit = Fit(sample, response, plan.first_components(), exact=exact)
    fit.allot(budget)
    if options.family.variance_power:
        _settle(fit, 0.2)
    is_near = options.family.is_additive or options.family.variance_power
    for updates in (1,) if is_near else (0, 0, 1):
        fit.step(updates)
    if deferred := plan.deferred_components(list(fit.signals())):
        fit.components += deferred
        fit.allot(budget + len(plan.kinds))
    fit.step(2)
    return fit


def _best_transform(fits: Mapping[Transform, Fit], scores: Mapping[Transform, float]) -> Transform:
    """With few rows and features, errors are too noisy to tell a line from a gentle exponential."""
    sample = next(iter(fits.values())).sample
    if len(fits) > 1 and len(sample.block) <= _FEW_ROWS and len(sample.spots) <= _FEW_AXES:
        scores = {transform: -_log_evidence(fit) for transform, fit in fits.items()}
        # Mistaking a line for an exponential forecasts far worse than the reverse.
        return "log" if scores["log"] < scores["none"] - _PROOF_OF_A_LOGARITHM else "none"
    return min(scores, key=lambda transform: np.nan_to_num(scores[transform], nan=np.inf))


def _log_evidence(fit: Fit) -> float:
    """The marginal likelihood of y in its own units, with the rows' weights taken as known."""
    posterior, response, rows = fit.posterior, fit.response, len(fit.y)
    squares = fit.fitted_weights @ (fit.fitted_targets - fit.linear) ** 2
    misfit = max(float(squares + posterior.ridge @ fit.beta**2), 1e-14 * rows)
    priors = np.log(posterior.ridge[posterior.plain :]).sum() + np.log(fit.fitted_weights).sum()
    evidence = priors / 2 - np.log(posterior.upper.diagonal()).sum() - rows * np.log(misfit) / 2
    stretch = 0 if response.transform.is_identity else np.log(fit.sample.block.y).sum()
    return float(evidence - rows * np.log(response.unit) - stretch)


def _expected_error(fit: Fit) -> float:
    """In y's units. Each residual is as if its row, of mean leverage, had been left out."""
    response, y = fit.response, fit.sample.block.y
    if not response.family.is_additive:
        return 0.0
    leverage = min(fit.freedom * fit.sample.redundancy / len(y), 0.9)
    left_out = response.restored(fit.y - (fit.y - fit.linear) / (1 - leverage))
    errors = response.family.validation_errors(y, left_out, response.transform.inverse(left_out))
    return float(np.average(errors, weights=fit.even_weights))


def _settle(fit: Fit, tolerance: float) -> None:
    """For counts and costs, whose weights are scaled so that a step is in their logarithm."""
    for _ in range(2 * _MOST_STEPS):
        fit.step(0)
        fit.converged = fit.lag < tolerance
        if fit.converged:
            break


def _converge(fit: Fit, *, searches: bool, is_last: bool) -> None:
    """Reweighs the rows until the fit settles. The variances stay as they are."""
    family = fit.response.family
    is_rough = searches and len(fit.sample.plain) == 1  # No coefficient needs its last digits.
    if not family.is_smooth:  # Its corner was rounded off, and is now made ever sharper.
        for narrowing in _NARROWINGS:
            fit.step(0, narrowing=narrowing)
    elif family.variance_power:
        _settle(fit, 1e-7 if is_last and not is_rough else 1e-3)
    elif is_rough:
        if not family.is_additive:
            fit.step(0)
    elif not family.is_quadratic:
        for _ in range(_MOST_STEPS):
            before = fit.linear
            fit.step(0)
            moved = np.abs(fit.linear - before)[fit.row_weights > 0].max()
            fit.converged = bool(moved < 1e-5 * np.sqrt(fit.noise))
            if fit.converged:
                break
    free = fit.beta[: len(fit.sample.plain)] @ fit.sample.plain
    if family.separation and np.ptp(free) > _SEPARATED and not fit.converged:
        raise FitError(family.separation, "separation")
