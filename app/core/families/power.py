"""Counts and costs: the families with a log link, whose variance is a power of their mean."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ..linalg.vectors import weighted_sum
from ..types import Floats
from .family import Family
from .links import Log
from .scores import ErrorSums, FitFacts, Fitted, Scores, Statistics, finite


class _PowerFamily(Family):
    link = Log()
    support = (0.0, math.inf)
    predicts_mean = True

    @property
    @abstractmethod
    def variance_power(self) -> float: ...

    def information(self, y: Floats, linear: Floats) -> Floats:
        return np.exp((2 - self.variance_power) * linear)

    def working(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return self.information(y, linear), linear + y * np.exp(-linear) - 1

    def own_sums(self, rows: Fitted, null: float) -> dict[str, float]:
        errors = rows.y * np.exp(-rows.linear) - 1
        pearson = self.information(rows.y, rows.linear) * errors * errors
        return {
            "pearson": weighted_sum(pearson, rows.weights),
            "null_deviance": self.deviance(rows.at_constant(null)),
        }

    def scores(self, sums: ErrorSums, sample: Fitted) -> Scores:
        scores = super().scores(sums, sample)
        scores["deviance"] = finite(sums.deviance / sums.weight)
        return scores

    def statistics(self, fit: FitFacts) -> Statistics:
        statistics, degrees = super().statistics(fit), fit.rows - fit.edf
        statistics["null_deviance"] = fit.own["null_deviance"]
        statistics["dispersion"] = fit.own["pearson"] / degrees if degrees >= 1 else None
        if fit.is_likelihood:
            statistics["aic"] = finite(self._misfit(fit) + 2 * fit.edf)
        return statistics

    def _misfit(self, fit: FitFacts) -> float:
        """Minus twice the log-likelihood, or NaN if that has no closed form."""
        return math.nan

    @property
    def loss_name(self) -> str:
        return f"half the mean {self.name} deviance"


class Poisson(_PowerFamily):
    name = "poisson"
    dispersion = 1.0
    variance_power = 1.0

    def loss_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        slope = np.exp(linear) - y
        return y * (np.log(y + (y == 0)) - linear) + slope, slope

    def curvature(self, y: Floats, linear: Floats) -> Floats:
        return np.exp(linear)

    def own_sums(self, rows: Fitted, null: float) -> dict[str, float]:
        from scipy.special import gammaln

        some = np.flatnonzero(rows.y > 0)
        y, weights = rows.y[some], None if rows.weights is None else rows.weights[some]
        saturated = weighted_sum(y * np.log(y) - y - gammaln(y + 1), weights)
        return super().own_sums(rows, null) | {"saturated": saturated}

    def _misfit(self, fit: FitFacts) -> float:
        return fit.deviance - 2 * fit.own["saturated"]


class Gamma(_PowerFamily):
    name = "gamma"
    support = (math.ulp(0.0), math.inf)
    variance_power = 2.0

    def loss_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        excess = np.log(y) - linear
        slope = 1 - np.exp(excess)
        return -slope - excess, slope

    def curvature(self, y: Floats, linear: Floats) -> Floats:
        return y * np.exp(-linear)

    def information(self, y: Floats, linear: Floats) -> Floats:
        return np.ones(linear.shape)

    def own_sums(self, rows: Fitted, null: float) -> dict[str, float]:
        return super().own_sums(rows, null) | {"log_y": weighted_sum(np.log(rows.y), rows.weights)}

    def _misfit(self, fit: FitFacts) -> float:
        """As R has it, with the mean deviance for the dispersion, which counts as a parameter."""
        if not fit.deviance > 0:
            return math.nan
        shape = fit.weight / fit.deviance
        each = shape * (math.log(shape) - 1) - math.lgamma(shape) - 0.5
        return 2 * (fit.own["log_y"] - fit.weight * each + 1)


@dataclass(frozen=True)
class Tweedie(_PowerFamily):
    name = "tweedie"

    power: float = 1.5

    @property
    def variance_power(self) -> float:
        return self.power

    def loss_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        p, (observed, expected) = self.power, self._parts(y, linear)
        # A power of 0 takes a slow path, and most targets may be 0.
        perfect = y * (y + (y == 0)) ** (1 - p) / ((p - 1) * (2 - p))
        return observed / (p - 1) + expected / (2 - p) - perfect, expected - observed

    def curvature(self, y: Floats, linear: Floats) -> Floats:
        observed, expected = self._parts(y, linear)
        return (self.power - 1) * observed + (2 - self.power) * expected

    def _parts(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return y * np.exp((1 - self.power) * linear), self.information(y, linear)
