"""The coordinates in which solvers move, and least squares as a quadratic in them."""

import math
from dataclasses import dataclass

import numpy as np

from .blocks import Floats, Ints
from .factor import Factor
from .summary import Summary


@dataclass(frozen=True)
class Coordinates:
    """At position v, half the mean squared error is v'Qv/2 - q'v + mean(y²)/2."""

    to_terms: Floats
    curvature: Floats
    moment: Floats
    penalised: Floats
    """1 for each coordinate but the intercept's."""

    @staticmethod
    def standardised(summary: Summary, terms: Ints, *, centre: bool, scale: bool) -> "Coordinates":
        """Terms at zero mean and unit variance, as far as asked."""
        is_slope = terms != 0
        means, variances = summary.means, summary.variances[terms]
        spread = np.sqrt(np.where(variances > 0, variances, summary.mean_squares[terms]))
        spread = spread if scale else np.ones(len(terms))
        centred = centre and not is_slope[0]
        shift = means[terms] * is_slope * centred
        to_terms = np.zeros((len(means) - 1, len(terms)))
        to_terms[0] = -shift / spread
        to_terms[terms, np.arange(len(terms))] = 1 / spread
        curvature = summary.products.take(terms, axis=0).take(terms, axis=1) / summary.weight
        if centred:
            curvature -= np.outer(shift, shift)
            curvature[0, 1:] = curvature[1:, 0] = 0
        curvature /= np.outer(spread, spread)
        moment = (summary.products[terms, -1] / summary.weight - shift * means[-1]) / spread
        return Coordinates(to_terms, curvature, moment, is_slope.astype(float))

    @staticmethod
    def whitened(summary: Summary, factor: Factor) -> "Coordinates":
        """Uncorrelated combinations of the terms. No penalty has its meaning in these."""
        count, root_weight = len(factor.terms), np.sqrt(summary.weight)
        to_terms = factor.root(len(summary.products) - 1) * root_weight
        moment = factor.projection / root_weight
        return Coordinates(to_terms, np.eye(count), moment, np.zeros(count))

    def curvature_of(self, summary: Summary) -> Floats:
        """Another summary's cross-products, in these coordinates."""
        if summary.root is not None:
            root = summary.root[:, :-1] @ self.to_terms
            return root.T @ root
        return self.to_terms.T @ summary.products[:-1, :-1] @ self.to_terms

    def length(self, step: Floats) -> float:
        """How far a step moves the predictions, as a root mean square."""
        return math.sqrt(max(float(step @ self.curvature @ step), 0))
