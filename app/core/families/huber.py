"""Huber's loss: squared for small errors and straight for large ones, so outliers pull less."""

import numpy as np

from ..types import Floats
from .location import LocationFamily
from .scores import Fitted, Scores

_K = 1.345


class Huber(LocationFamily):
    name = "huber"
    resists_outliers = True
    most_curvature = 1.0
    needs_scale = True
    has_standard_errors = False

    def loss_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        error = linear - y
        slope = error.clip(-_K * self.scale, _K * self.scale)
        return slope * (error - slope / 2), slope

    def curvature(self, y: Floats, linear: Floats) -> Floats:
        # Truly zero past the corner; a little keeps Newton's matrix definite.
        share = _K * self.scale / np.abs(linear - y)
        return np.where(share < 1, 0.05 * share, 1.0)

    def working(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return _K * self.scale / np.maximum(np.abs(linear - y), _K * self.scale), y

    def is_poor(self, scores: Scores, held_out: Fitted) -> bool:
        y, weights = held_out.y, held_out.weights
        deviations = np.abs(y - np.average(y, weights=weights))
        return bool(scores["mae"] > np.average(deviations, weights=weights) > 0)
