"""What the families share in which y is the linear prediction plus an error."""

import math

import numpy as np

from ..linalg.vectors import weighted_squares
from ..types import Floats
from .family import Family
from .links import Identity
from .scores import FitFacts, Fitted, Statistics, finite


class LocationFamily(Family):
    """Whatever their loss, they are measured as least squares is, and so can be compared."""

    link = Identity()

    def deviance(self, rows: Fitted) -> float:
        return weighted_squares(rows.y - rows.linear, rows.weights)

    def validation_errors(self, y: Floats, linear: Floats, predictions: Floats) -> Floats:
        errors = y - predictions
        return np.abs(errors, out=errors)

    def statistics(self, fit: FitFacts) -> Statistics:
        unexplained = np.divide(fit.deviance, fit.null_squared_error)
        statistics = Statistics(
            r2=finite(1 - unexplained), adjusted_r2=None, sigma=None, aic=None, df_residual=None
        )
        if fit.is_likelihood and fit.rows > fit.edf:
            rows, degrees = fit.rows, fit.rows - fit.edf
            misfit = rows * (np.log(2 * np.pi * fit.deviance / rows) + 1) - fit.log_weights
            adjusted = unexplained * (rows - fit.has_intercept) / degrees
            statistics["adjusted_r2"] = finite(1 - adjusted)
            statistics["sigma"] = math.sqrt(fit.deviance / degrees)
            statistics["aic"] = finite(misfit + 2 * (fit.edf + 1))  # R counts sigma too.
        return statistics
