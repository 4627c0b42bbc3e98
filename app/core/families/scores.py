"""The figures that families report, and the sums over rows that those are made from."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from ..types import Floats, Ints, Mask


class Scores(TypedDict):
    """In y's own units. Logistic models have the last four instead of the errors."""

    rows: int
    folds: NotRequired[int]
    mse: NotRequired[float]
    rmse: NotRequired[float]
    mae: NotRequired[float]
    r2: NotRequired[float | None]
    pinball: NotRequired[float]
    deviance: NotRequired[float | None]
    """The mean over the rows."""
    log_loss: NotRequired[float]
    accuracy: NotRequired[float]
    roc_auc: NotRequired[float | None]
    brier: NotRequired[float]


class Statistics(TypedDict):
    """On the scale of the fit."""

    r2: float | None
    adjusted_r2: float | None
    sigma: float | None
    aic: float | None
    df_residual: int | float | None
    deviance: NotRequired[float]
    null_deviance: NotRequired[float]
    dispersion: NotRequired[float | None]
    """Pearson's estimate."""


class Fitted(NamedTuple):
    """Some rows' targets, and what a model gives for them on the scale of the fit."""

    y: Floats
    linear: Floats
    weights: Floats | None
    offset: Floats | None = None
    """The part of `linear` that is the logarithm of the exposure."""

    def take(self, rows: Ints | Mask) -> Fitted:
        weights, offset = (None if each is None else each[rows] for each in self[2:])
        return Fitted(self.y[rows], self.linear[rows], weights, offset)

    def at_constant(self, linear: float) -> Fitted:
        offset = np.zeros(len(self.y)) if self.offset is None else self.offset
        return self._replace(linear=offset + linear)


@dataclass
class ErrorSums:
    """Weighted sums over rows, which add up across blocks."""

    rows: int
    weight: float
    deviation: float
    squared_deviation: float
    error: float
    absolute_error: float
    squared_error: float
    deviance: float
    """On the scale of the fit; the sums above are in y's own units."""
    ratio: float
    """Of y over its prediction, if y is transformed."""
    own: dict[str, float]
    """The sums that only this family's scores need."""

    def __add__(self, other: ErrorSums) -> ErrorSums:
        def add(left: Any, right: Any) -> Any:
            if isinstance(left, dict):
                return {name: add(value, right[name]) for name, value in left.items()}
            return left + right

        return ErrorSums(**add(vars(self), vars(other)))


class FitFacts(NamedTuple):
    """What the statistics of a fit are made from. All are on the scale of the fit."""

    rows: int
    weight: float
    log_weights: float
    """The sum of the logarithms of the rows' weights."""
    mean: float
    null_squared_error: float
    """Of a model with no terms: about y's mean, or about 0 if there is no intercept."""
    has_intercept: bool
    edf: float
    """Effective degrees of freedom: one for each column, and less for a penalised one."""
    deviance: float
    own: dict[str, float]
    is_likelihood: bool
    """Whether the fit maximised a likelihood, as sigma and the AIC assume."""


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
