"""Logistic regression, for a target that is yes or no."""

import math
from dataclasses import dataclass

import numpy as np

from ..linalg.vectors import weighted_sum
from ..types import Floats, Label
from .family import Family
from .links import Logit
from .scores import ErrorSums, FitFacts, Fitted, Scores, Statistics


@dataclass(frozen=True)
class Binomial(Family):
    name = "logistic"
    link = Logit()
    support = (0, 1)
    has_labels = True
    predicts_mean = True
    most_curvature = 0.25
    dispersion = 1.0
    separation = (
        "The features separate the two outcomes perfectly, at least in some rows, so the best "
        "coefficients are infinite. Use penalty: ridge, or leave out the feature that gives the "
        "outcome away."
    )

    positive_label: Label | None = None

    def loss_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        # In terms of the log odds against the observed outcome, nothing cancels in the tails.
        sign = 1 - 2 * y
        against = sign * linear
        small = np.exp(-np.abs(against))
        loss = np.maximum(against, 0) + np.log1p(small)
        return loss, sign * np.maximum(small, against > 0) / (1 + small)

    def curvature(self, y: Floats, linear: Floats) -> Floats:
        small = np.exp(-np.abs(linear))
        return np.asarray(small / (1 + small) ** 2)

    def start(self, mean: float) -> float:
        """At even odds the curvature is at its bound, so the first step cannot overshoot."""
        return 0.0

    def own_sums(self, rows: Fitted, null: float) -> dict[str, float]:
        return {"correct": weighted_sum(((rows.linear >= 0) == rows.y).astype(float), rows.weights)}

    def scores(self, sums: ErrorSums, sample: Fitted) -> Scores:
        return Scores(
            rows=sums.rows,
            log_loss=sums.deviance / 2 / sums.weight,
            accuracy=sums.own["correct"] / sums.weight,
            roc_auc=_roc_auc(sample.y, sample.linear, sample.weights),
            brier=sums.squared_error / sums.weight,
        )

    def statistics(self, fit: FitFacts) -> Statistics:
        share = fit.mean if fit.has_intercept else 0.5
        entropy = -sum(part * math.log(part) for part in (share, 1 - share) if part > 0)
        statistics = super().statistics(fit)
        statistics["null_deviance"] = 2 * fit.weight * entropy
        statistics["aic"] = fit.deviance + 2 * fit.edf if fit.is_likelihood else None
        return statistics


def _roc_auc(y: Floats, linear: Floats, weights: Floats | None) -> float | None:
    """The chance that a positive row outranks a negative one, with ties counting half."""
    ranks = np.unique(linear, return_inverse=True)[1]
    weights = np.ones(len(y)) if weights is None else weights
    positive, negative = np.bincount(ranks, weights * y), np.bincount(ranks, weights * (1 - y))
    pairs = positive.sum() * negative.sum()
    return float(positive @ (np.cumsum(negative) - negative / 2) / pairs) if pairs else None
