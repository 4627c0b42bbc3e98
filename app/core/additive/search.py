"""The rounds of an additive fit: curves, the target's transform, and then pairs."""

from dataclasses import replace

import numpy as np

from .. import progress
from ..families.links import TRANSFORMS
from ..options import FitOptions, Transform
from ..selection.search import Candidate
from .fit import Fit, Sample
from .pairs import Pairs
from .plan import Plan
from .response import Response

COLUMNS = 800
_BUDGETS = (0.4, 0.7, 1.0)
"""The share of the columns that the curves get alone, and then each round with pairs."""
_MOST_STEPS = 30
_LENIENCY_IN_A_SERIES = 2.0
"""There an odd row may be the first sign of a turn."""
_NARROWINGS = (0.5, 0.3, 0.2, 0.1, 0.1, 0.05, 0.05, 0.05, 0.05)


def search(
    sample: Sample, plan: Plan, options: FitOptions, transforms: list[Transform], weight: float
) -> tuple[Fit, Transform, list[Candidate]]:
    """`weight` is that of a typical row."""
    searches = options.searches
    levels = sum(axis.size for axis in plan.kinds if axis.feature.type == "category")
    budget = COLUMNS + min(max(levels - 300, 0), COLUMNS)
    exact = len(sample.plain) > 1 or not searches
    is_series = "trend" in plan.kinds.values() and sample.block.numbers.shape[1] <= 3
    fits = {}
    for transform in transforms:
        response = Response.of(sample.block, options.family, TRANSFORMS[transform], weight)
        response = response.with_limits(sample.block) if options.is_automatic else response
        if is_series and options.is_automatic and options.family.is_smooth:
            response = replace(response, leniency=_LENIENCY_IN_A_SERIES)
        fit = fits[transform] = Fit(sample, response, plan.components(), exact=exact)
        fit.allot(int(_BUDGETS[0] * budget))
        for updates in (1, 2) if options.family.is_additive else (0, 0, 1, 2):
            fit.step(updates)
        progress.advance(1 / len(transforms))
    scores = {transform: _expected_error(fit) for transform, fit in fits.items()}
    chosen = min(scores, key=lambda transform: np.nan_to_num(scores[transform], nan=np.inf))
    fit = fits.pop(chosen)
    fits.clear()

    pairs = Pairs(fit, plan, searches=searches)
    for share in _BUDGETS[1:] if fit.components else ():
        pairs.add_best()
        fit.allot(int(share * budget))
        fit.step(2)
        progress.advance(1)
    _converge(
        fit, steps=0 if searches and options.family.is_additive else 1 if searches else _MOST_STEPS
    )
    pairs.drop_negligible()
    candidates = [
        Candidate(degree=1, alpha=None, target_transform=transform, score=score)
        for transform, score in scores.items()
        if len(scores) > 1 and np.isfinite(score)
    ]
    return fit, chosen, candidates


def _expected_error(fit: Fit) -> float:
    """In y's units. Each residual is as if its row, of mean leverage, had been left out."""
    response, y = fit.response, fit.sample.block.y
    if not response.family.is_additive:
        return 0.0
    leverage = min(fit.posterior.freedom.sum() * fit.sample.redundancy / len(y), 0.9)
    left_out = response.restored(fit.y - (fit.y - fit.linear) / (1 - leverage))
    errors = response.family.validation_errors(y, left_out, response.transform.inverse(left_out))
    return float(np.average(errors, weights=fit.even_weights))


def _converge(fit: Fit, steps: int) -> None:
    """Reweighs the rows until the fit settles. The variances stay as they are."""
    family = fit.response.family
    if not family.is_smooth:  # Its corner was rounded off, and is now made ever sharper.
        for narrowing in _NARROWINGS:
            fit.step(0, narrowing=narrowing)
        return
    for _ in range(0 if family.is_quadratic else steps):
        before = fit.linear
        fit.step(0)
        if np.abs(fit.linear - before).max() < 1e-5 * np.sqrt(fit.noise):
            break
