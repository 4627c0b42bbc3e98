"""What the rest of the core may ask of a loss."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, ClassVar

import numpy as np

from ..errors import overflow
from ..linalg.vectors import weighted_sum
from ..types import Floats
from .links import Link
from .scores import ErrorSums, FitFacts, Fitted, Scores, Statistics, finite


@dataclass(frozen=True)
class Family(ABC):
    """The defaults are a generalised linear model's. Added fields are options of `FitOptions`."""

    name: ClassVar[str]
    """The value of the option `loss`."""
    link: ClassVar[Link]
    support: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    """The least and the greatest valid target."""
    has_labels: ClassVar[bool] = False
    """Whether the target is one of two labels, which the fit sees as 0 and 1."""

    is_quadratic: ClassVar[bool] = False
    """If so, a Gram matrix holds all that a fit needs to know of the rows."""
    is_smooth: ClassVar[bool] = True
    """If not, the loss is two straight lines that meet where the residual is zero."""
    resists_outliers: ClassVar[bool] = False
    """Whether one target, however far out, leaves the fit much as it was."""
    most_curvature: ClassVar[float] = math.inf
    needs_scale: ClassVar[bool] = False
    """Whether the loss depends on `scale`, which the solver then estimates as it goes."""
    separation: ClassVar[str | None] = None
    """If infinite coefficients are an error, the message that says why."""
    predicts_mean: ClassVar[bool] = False
    has_mean: ClassVar[bool] = True
    """Whether a prediction can be made into a mean, if it is not one."""

    has_standard_errors: ClassVar[bool] = True
    dispersion: ClassVar[float | None] = None
    """If it is known, a row's weight is a count. If not, only the weights' ratios matter."""

    scale: float = field(default=1.0, kw_only=True)
    """The size of a typical error, on the scale of the fit."""

    @property
    def variance_power(self) -> float | None:
        """For counts and costs, which take an exposure: y's variance goes as its mean to this."""
        return None

    @abstractmethod
    def loss_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """Each row's loss, which is 0 at a perfect fit, and its derivative by `linear`."""

    @abstractmethod
    def curvature(self, y: Floats, linear: Floats) -> Floats:
        """The second derivative of each row's loss."""

    def information(self, y: Floats, linear: Floats) -> Floats:
        """The curvature's expected value, from which classical standard errors come."""
        return self.curvature(y, linear)

    def per_unit(
        self, y: Floats, weights: Floats | None, offset: Floats | None
    ) -> tuple[Floats, Floats | None]:
        """Targets and weights that have the same loss with no offset."""
        if offset is None:
            return y, weights
        factors = self.information(y, offset)
        return y * np.exp(-offset), factors if weights is None else weights * factors

    def working(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """A weight and a target for each row, such that least squares steps toward the best fit."""
        slopes = self.loss_and_slope(y, linear)[1]
        # Where the loss is steep but nearly straight, a whole Newton step would overshoot.
        weights = np.maximum(self.curvature(y, linear), np.abs(slopes) / 4 + 1e-12)
        return weights, linear - slopes / weights

    def start(self, mean: float) -> float:
        """The intercept that solvers start from, given the target's mean."""
        return self.link.apply(np.array(mean)).item()

    def deviance(self, rows: Fitted) -> float:
        """With the identity link, this must be the squared error."""
        return max(2 * weighted_sum(self.loss_and_slope(rows.y, rows.linear)[0], rows.weights), 0)

    def validation_errors(self, y: Floats, linear: Floats, predictions: Floats) -> Floats:
        """For each held-out row, the error by which candidates are compared."""
        return self.loss_and_slope(y, linear)[0]

    def has_same_errors(self, other: Family) -> bool:
        """Whether the two families' `validation_errors` can be compared."""
        alike = type(self).validation_errors is type(other).validation_errors
        return alike and (self.is_additive or replace(other, scale=self.scale) == self)

    def own_sums(self, rows: Fitted, null: float) -> dict[str, float]:
        """Any further sums that its figures need. A model with no terms predicts `null`."""
        return {}

    def scores(self, sums: ErrorSums, sample: Fitted) -> Scores:
        """The sample is for scores that are not sums. Of a large table, it is only a part."""
        mse, mae = sums.squared_error / sums.weight, sums.absolute_error / sums.weight
        if not math.isfinite(mse):
            raise overflow("The mean squared error")
        spread = sums.squared_deviation - sums.deviation * (sums.deviation / sums.weight)
        varies = spread > 1e-14 * sums.squared_deviation
        r2 = finite(1 - sums.squared_error / spread) if varies else None
        return Scores(rows=sums.rows, mse=mse, rmse=math.sqrt(mse), mae=mae, r2=r2)

    def is_poor(self, scores: Scores, held_out: Fitted) -> bool:
        """Whether a constant would predict these rows better than the model, which scored so."""
        y, weights = self.per_unit(held_out.y, held_out.weights, held_out.offset)
        constant = held_out.at_constant(
            self.link.apply(np.asarray(np.average(y, weights=weights))).item()
        )
        return self.deviance(held_out) > self.deviance(constant)

    def statistics(self, fit: FitFacts) -> Statistics:
        return Statistics(
            r2=None, adjusted_r2=None, sigma=None, aic=None, df_residual=None, deviance=fit.deviance
        )

    @property
    def is_additive(self) -> bool:
        """Whether y is the linear prediction plus an error, and so can be shifted or logged."""
        return self.link.is_identity

    @property
    def has_outcome_intervals(self) -> bool:
        """If not, there is an interval only for the mean."""
        return self.is_additive or self.variance_power is not None

    @property
    def loss_name(self) -> str:
        """What a solver's history records."""
        return f"{self.name} loss"

    @property
    def output(self) -> str:
        """What a prediction is. Versions that differ in it cannot stand in for each other."""
        return "a typical value"

    @classmethod
    @cache
    def option_names(cls) -> tuple[str, ...]:
        return tuple(each.name for each in fields(cls) if not each.kw_only)

    @property
    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.option_names()}


def outside_support(family: Family) -> str:
    """What is said of a target that the family cannot have."""
    least, most = family.support
    span = f"{least:g} to {most:g}" if most < math.inf else "above 0" if least else "0 or more"
    other = "loss: tweedie if targets can be 0" if least > 0 else "another loss"
    return f"is outside the range of the {family.name} loss, {span}. Correct it, or use {other}."
