"""Least squares."""

import numpy as np

from ..types import Floats
from .location import LocationFamily
from .scores import Fitted, Scores


class Gaussian(LocationFamily):
    name = "squared"
    is_quadratic = True
    predicts_mean = True
    most_curvature = 1.0

    def loss_and_slope(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        error = linear - y
        return error * error / 2, error

    def curvature(self, y: Floats, linear: Floats) -> Floats:
        return np.ones(linear.shape)

    def working(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return self.curvature(y, linear), y

    def is_poor(self, scores: Scores, held_out: Fitted) -> bool:
        return (scores["r2"] or 0) < 0

    @property
    def loss_name(self) -> str:
        return "mean squared error"
