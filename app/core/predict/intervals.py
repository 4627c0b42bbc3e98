"""Which kind of interval a model can give, and its bounds."""

import math

import numpy as np

from ..errors import InvalidInputError
from ..inference.distributions import critical_value
from ..inference.outcomes import Outcomes
from ..options import IntervalMethod, PredictOptions
from ..types import Floats
from .parameters import Parameters

_CONFORMAL_BY_DEFAULT_FROM = 50
_WIDEST_LOGARITHM = 50


def interval_method(parameters: Parameters, options: PredictOptions) -> IntervalMethod:
    method, coverage = options.interval_method, options.interval or 0.9
    conformal, classical = parameters.conformal, parameters.uncertainty.sigma is not None
    calibrated = len(conformal.scores) if conformal and conformal.tail_rank(coverage) else 0
    if not (family := parameters.target.family).has_outcome_intervals:
        if method in ("auto", "confidence") and classical:
            return "confidence"
        raise _no_interval(
            f"A {family.name} model has only the interval_method confidence, and only if it "
            "converged. One that release 0.1.0 trained with a penalty needs training again."
        )
    if method == "auto":
        few = calibrated < _CONFORMAL_BY_DEFAULT_FROM
        method = "prediction" if few and classical else "conformal"
    if method == "conformal" and not calibrated:
        raise _no_interval(
            f"A conformal interval of {coverage:g} needs the held-out errors of "
            f"{math.ceil(2 / (1 - coverage) - 1 - 1e-9):,} rows, and this model has "
            f"{len(conformal.scores) if conformal else 0:,}. Ask for a lower coverage, or "
            "train on more rows, with folds."
        )
    if method != "conformal" and not classical:
        raise _no_interval(
            f"A {method} interval needs a converged fit with more rows than parameters: by least "
            "squares with no penalty, or of counts or costs. Use interval_method: conformal."
        )
    return method


def interval_bounds(
    parameters: Parameters,
    linear: Floats,
    leverage: Floats,
    method: IntervalMethod,
    coverage: float,
    drift: Floats | None,
    spread: Floats | None,
) -> tuple[Floats, Floats]:
    """In y's units. `drift` is the variance that each row gains by being a forecast."""
    uncertainty = parameters.uncertainty
    if parameters.target.family.variance_power and method != "confidence":
        of_linear = uncertainty.variance(leverage) + (0 if drift is None else drift)
        return _of_outcomes(parameters, linear, of_linear, method, coverage)
    if method == "conformal" and parameters.conformal:
        lower, upper = parameters.conformal.bounds(linear, leverage, coverage)
    else:
        reach = critical_value(coverage, uncertainty.degrees) * (uncertainty.sigma or 0)
        margin = reach * np.sqrt(leverage + (method == "prediction"))
        if parameters.target.family.variance_power:  # A coefficient may have been on its way to 0.
            margin = margin.clip(max=_WIDEST_LOGARITHM)
        lower, upper = linear - margin, linear + margin
    if drift is not None:
        more = critical_value(coverage, None) * np.sqrt(drift)
        lower, upper = (
            linear - np.hypot(linear - lower, more),
            linear + np.hypot(upper - linear, more),
        )
    if spread is not None:
        lower, upper = linear + (lower - linear) * spread, linear + (upper - linear) * spread
    predictions, limited = parameters.predictions, parameters.limited
    return predictions(limited(lower)), predictions(limited(upper))


@np.errstate(all="ignore")
def _of_outcomes(
    parameters: Parameters, linear: Floats, of_linear: Floats, method: str, coverage: float
) -> tuple[Floats, Floats]:
    dispersion: Floats | float = parameters.uncertainty.dispersion or 0.0
    levels = (1 - coverage) / 2, (1 + coverage) / 2
    if method == "conformal" and (conformal := parameters.conformal):
        dispersion = np.interp(linear, conformal.knots, conformal.spreads)
        rank = conformal.tail_rank(coverage)
        levels = conformal.scores.item(rank - 1), conformal.scores.item(-rank)
    return Outcomes.of(parameters.target, linear, dispersion, of_linear).bounds(*levels)


def _no_interval(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, "interval_unavailable")
