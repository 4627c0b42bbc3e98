"""What the rest of the core may ask of a loss."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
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
    """If the best coefficients can be infinite, the error that says why."""

    has_standard_errors: ClassVar[bool] = True
    dispersion: ClassVar[float | None] = None
    """If it is known, a row's weight is a count. If not, only the weights' ratios matter."""

    scale: float = field(default=1.0, kw_only=True)
    """The size of a typical error, on the scale of the fit."""

    @abstractmethod
    def loss_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """Each row's loss, which is 0 at a perfect fit, and its derivative by `linear`."""

    @abstractmethod
    def curvature(self, y: Floats, linear: Floats) -> Floats:
        """The second derivative of each row's loss."""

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
        return 2 * weighted_sum(self.loss_and_slope(rows.y, rows.linear)[0], rows.weights)

    def validation_errors(self, y: Floats, linear: Floats, predictions: Floats) -> Floats:
        """For each held-out row, the error by which candidates are compared."""
        return self.loss_and_slope(y, linear)[0]

    def own_sums(self, rows: Fitted) -> dict[str, float]:
        """Any further sums over the rows that `scores` needs."""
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
        mean = np.average(held_out.y, weights=held_out.weights)
        constant = held_out._replace(linear=self.link.apply(np.full(len(held_out.y), mean)))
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
