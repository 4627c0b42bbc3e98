"""The pinball loss, whose best fit has a given share of the rows below it."""

from dataclasses import dataclass

import numpy as np

from ..linalg.vectors import weighted_quantile
from ..types import Floats
from .location import LocationFamily
from .scores import ErrorSums, Fitted, Scores


@dataclass(frozen=True)
class Quantile(LocationFamily):
    name = "quantile"
    is_smooth = False
    resists_outliers = True
    has_standard_errors = False
    has_mean = False

    quantile: float = 0.5

    def _pinball(self, residuals: Floats) -> Floats:
        return np.maximum(self.quantile * residuals, (self.quantile - 1) * residuals)

    def loss_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return self._pinball(y - linear), np.subtract(linear > y, self.quantile)

    def curvature(self, y: Floats, linear: Floats) -> Floats:
        return np.zeros(len(y))

    def working(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """Within `scale` of its corner, the loss is rounded off to a parabola."""
        sides = 2 * np.abs(self.loss_and_slope(y, linear)[1])
        return sides * self.scale / np.maximum(np.abs(linear - y), self.scale), y

    def validation_errors(self, y: Floats, linear: Floats, predictions: Floats) -> Floats:
        return self._pinball(y - predictions)

    def scores(self, sums: ErrorSums, sample: Fitted) -> Scores:
        scores = super().scores(sums, sample)
        scores["pinball"] = scores["mae"] / 2 + (self.quantile - 0.5) * sums.error / sums.weight
        return scores

    def is_poor(self, scores: Scores, held_out: Fitted) -> bool:
        y, weights = held_out.y, held_out.weights
        constant = self._pinball(y - weighted_quantile(y, weights, self.quantile))
        return bool(scores["pinball"] > np.average(constant, weights=weights) > 0)

    @property
    def output(self) -> str:
        return super().output if self.quantile == 0.5 else f"the {self.quantile} quantile"
