"""What a model reports of itself, and how predictions are scored."""

import math
from typing import NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from ..data.blocks import Floats, weighted_sum
from ..data.features import Target
from ..errors import overflow
from ..families.family import Logistic


class Scores(TypedDict):
    """In y's own units. Logistic models have the last four instead of the errors."""

    rows: int
    folds: NotRequired[int]
    mse: NotRequired[float]
    rmse: NotRequired[float]
    mae: NotRequired[float]
    r2: NotRequired[float | None]
    pinball: NotRequired[float]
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
    df_residual: int | None
    deviance: NotRequired[float]
    null_deviance: NotRequired[float]


class Coefficient(TypedDict):
    term: str
    estimate: float
    std_error: float | None
    statistic: float | None
    p_value: float | None
    lower: float | None
    upper: float | None


class SolverReport(TypedDict):
    name: str
    iterations: int
    converged: bool
    loss_history: list[float]
    loss_iterations: list[int]


class Candidate(TypedDict):
    degree: int
    alpha: float | None
    target_transform: str
    score: float


class Metrics(TypedDict):
    train: Scores
    validation: Scores | None
    statistics: Statistics
    coefficients: list[Coefficient]
    solver: SolverReport
    candidates: list[Candidate]


class ErrorSums(NamedTuple):
    """Weighted sums over rows, which add up across blocks."""

    rows: float
    weight: float
    deviation: float
    squared_deviation: float
    error: float
    absolute_error: float
    squared_error: float
    link_error: float
    """Squared on the scale of the fit; for logistic, the log loss."""
    tally: float
    """For a log target, of y over its prediction; for logistic, of the correct labels."""

    @staticmethod
    def of(
        target: Target, y: Floats, linear: Floats, weights: Floats | None, centre: float
    ) -> "ErrorSums":
        def squares(values: Floats) -> float:
            return float(np.dot(values, values if weights is None else values * weights))

        deviations, errors = y - centre, y - target.from_link(linear)
        squared_error = squares(errors)
        link_error, tally = squared_error, 0.0
        if target.link == "log":
            link_errors = np.log(y) - linear
            link_error, tally = squares(link_errors), weighted_sum(np.exp(link_errors), weights)
        elif target.link == "logit":
            link_error = weighted_sum(Logistic().value_and_slope(y, linear)[0], weights)
            tally = weighted_sum(((linear >= 0) == y).astype(float), weights)
        return ErrorSums(
            len(y),
            len(y) if weights is None else float(weights.sum()),
            weighted_sum(deviations, weights),
            squares(deviations),
            weighted_sum(errors, weights),
            weighted_sum(np.abs(errors), weights),
            squared_error,
            link_error,
            tally,
        )

    def plus(self, other: "ErrorSums") -> "ErrorSums":
        return ErrorSums(*(a + b for a, b in zip(self, other, strict=True)))

    def scores(self, quantile: float | None) -> Scores:
        mse, mae = self.squared_error / self.weight, self.absolute_error / self.weight
        if not math.isfinite(mse):
            raise overflow("The mean squared error")
        spread = self.squared_deviation - self.deviation * (self.deviation / self.weight)
        varies = spread > 1e-14 * self.squared_deviation
        r2 = finite(1 - self.squared_error / spread) if varies else None
        scores = Scores(rows=int(self.rows), mse=mse, rmse=math.sqrt(mse), mae=mae, r2=r2)
        if quantile is not None:
            scores["pinball"] = mae / 2 + (quantile - 0.5) * self.error / self.weight
        return scores

    def class_scores(self, auc: float | None) -> Scores:
        return Scores(
            rows=int(self.rows),
            log_loss=self.link_error / self.weight,
            accuracy=self.tally / self.weight,
            roc_auc=auc,
            brier=self.squared_error / self.weight,
        )


def score(
    target: Target, quantile: float | None, y: Floats, linear: Floats, weights: Floats | None
) -> Scores:
    sums = ErrorSums.of(target, y, linear, weights, float(y.mean()))
    if target.link == "logit":
        return sums.class_scores(roc_auc(y, linear, weights))
    return sums.scores(quantile)


def roc_auc(y: Floats, linear: Floats, weights: Floats | None) -> float | None:
    """The chance that a positive row outranks a negative one, with ties counting half."""
    ranks = np.unique(linear, return_inverse=True)[1]
    weights = np.ones(len(y)) if weights is None else weights
    positive, negative = np.bincount(ranks, weights * y), np.bincount(ranks, weights * (1 - y))
    pairs = positive.sum() * negative.sum()
    return float(positive @ (np.cumsum(negative) - negative / 2) / pairs) if pairs else None


def entropy(share: float) -> float:
    """The log loss of always answering with the share of positives."""
    return -sum(part * math.log(part) for part in (share, 1 - share) if part > 0)


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
