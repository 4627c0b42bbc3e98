"""What a model predicts, and the way between its units and the scale of the fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..expression import Expression
from ..linalg.vectors import weighted_squares, weighted_sum
from ..text import label_text
from ..types import Floats, Label
from .family import Family
from .links import Link
from .scores import ErrorSums, Fitted, Scores


@dataclass(frozen=True)
class Target:
    name: str
    min: float
    max: float
    mean: float
    family: Family
    transform: Link
    """Applied to y before the fit. It is the identity unless the family's link is."""
    labels: tuple[Label, Label] | None = None
    """What y's 0 and 1 stand for."""
    ceiling: float | None = None
    """The ln y past which predictions grow only as a logarithm."""
    room: float | None = None
    """If given, they instead level off, at so much above the ceiling."""
    exposure: str | None = None
    """The name of the column that the mean is in proportion to."""
    is_count: bool = False
    null: float = 0.0
    """For counts and costs, the best linear prediction with no terms. Known only in training."""

    @cached_property
    def scale(self) -> Link:
        """The scale of the fit, on which the terms add up."""
        return self.transform if self.family.is_additive else self.family.link

    @cached_property
    def start(self) -> float:
        """The intercept that solvers start from."""
        if self.family.variance_power:
            return self.null
        return self.family.start(self.transform.apply(np.array(self.mean)).item())

    @property
    def expression(self) -> str:
        """The left side of the equation."""
        name = f"P({self.name}={label_text(self.labels[1])})" if self.labels else self.name
        return self.scale.expression(f"{name}/{self.exposure}" if self.exposure else name)

    @cached_property
    def predicts_mean(self) -> bool:
        return self.family.predicts_mean and self.transform.is_identity

    def predictions(self, linear: Floats) -> Floats:
        return self.scale.inverse(linear if self.ceiling is None else self.damp(linear))

    def damp(self, linear: Floats) -> Floats:
        """A straight line in ln y still explodes in y, so far above the data it is bent."""
        if self.ceiling is None or not (linear > self.ceiling).any():
            return linear
        excess = np.maximum(linear - self.ceiling, 0)
        kept = self.room * np.tanh(excess / self.room) if self.room else np.log1p(np.log1p(excess))
        return np.asarray(np.minimum(linear, self.ceiling) + kept)

    def prediction_expression(self, linear: Expression) -> Expression:
        if self.ceiling is not None:
            excess = linear - self.ceiling
            if self.room:
                kept = self.room * (excess / self.room).apply("tanh")
            else:
                kept = ((excess + 1).apply("ln") + 1).apply("ln")
            linear = linear.piecewise([self.ceiling], [linear, kept + self.ceiling])
        return self.scale.inverse_expression(linear)

    def error_sums(
        self, rows: Fitted, centre: float, predictions: Floats | None = None
    ) -> ErrorSums:
        """Deviations are from `centre`, which should be near y's mean so that little cancels."""
        y, linear, weights, _ = rows
        # One buffer serves twice, since a fresh one costs more than the arithmetic on it.
        buffer = y - centre
        deviation = weighted_sum(buffer, weights), weighted_squares(buffer, weights)
        np.subtract(y, self.predictions(linear) if predictions is None else predictions, buffer)
        squared_error = weighted_squares(buffer, weights)
        as_fitted, ratio = rows._replace(y=self.transform.apply(y)), 0.0
        if not self.transform.is_identity:
            ratio = weighted_sum(self.transform.inverse(as_fitted.y - linear), weights)
        return ErrorSums(
            len(y),
            len(y) if weights is None else float(weights.sum()),
            *deviation,
            error=weighted_sum(buffer, weights),
            absolute_error=weighted_sum(np.abs(buffer, out=buffer), weights),
            squared_error=squared_error,
            deviance=squared_error if self.scale.is_identity else self.family.deviance(as_fitted),
            ratio=ratio,
            own=self.family.own_sums(as_fitted, self.null),
        )

    def score(self, rows: Fitted, predictions: Floats | None = None) -> Scores:
        """Give `predictions` if they are not the usual ones, as a log target's means are not."""
        return self.family.scores(self.error_sums(rows, float(rows.y.mean()), predictions), rows)
