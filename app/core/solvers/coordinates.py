"""The coordinates in which solvers move, and least squares as a quadratic in them."""

import math
from dataclasses import dataclass

import numpy as np

from ..data.blocks import Floats, Ints
from ..linalg.decomposition import Decomposition
from ..linalg.gram import Gram


@dataclass(frozen=True)
class Coordinates:
    """At position v, half the mean squared error is v'Qv/2 - q'v + mean(y²)/2."""

    to_beta: Floats
    curvature: Floats
    moment: Floats
    penalised: Floats
    """1 for each coordinate but the intercept's."""

    @staticmethod
    def standardised(gram: Gram, terms: Ints, *, centre: bool, scale: bool) -> "Coordinates":
        """Terms at zero mean and unit variance, as far as asked."""
        is_slope = terms != 0
        means, variances = gram.means, gram.variances[terms]
        spread = np.sqrt(np.where(variances > 0, variances, gram.mean_squares[terms]))
        spread = spread if scale else np.ones(len(terms))
        centred = centre and not is_slope[0]
        shift = means[terms] * is_slope * centred
        to_beta = np.zeros((len(means) - 1, len(terms)))
        to_beta[0] = -shift / spread
        to_beta[terms, np.arange(len(terms))] = 1 / spread
        curvature = gram.products.take(terms, axis=0).take(terms, axis=1) / gram.weight
        if centred:
            curvature -= np.outer(shift, shift)
            curvature[0, 1:] = curvature[1:, 0] = 0
        curvature /= np.outer(spread, spread)
        moment = (gram.products[terms, -1] / gram.weight - shift * means[-1]) / spread
        return Coordinates(to_beta, curvature, moment, is_slope.astype(float))

    @staticmethod
    def whitened(gram: Gram, factor: Decomposition) -> "Coordinates":
        """Uncorrelated combinations of the terms. No penalty has its meaning in these."""
        count, root_weight = len(factor.terms), np.sqrt(gram.weight)
        to_beta = factor.root(len(gram.products) - 1) * root_weight
        moment = factor.projection / root_weight
        return Coordinates(to_beta, np.eye(count), moment, np.zeros(count))

    def curvature_of(self, gram: Gram) -> Floats:
        """Another gram's cross-products, in these coordinates."""
        if gram.root is not None:
            root = gram.root[:, :-1] @ self.to_beta
            return root.T @ root
        return self.to_beta.T @ gram.products[:-1, :-1] @ self.to_beta

    def length(self, step: Floats) -> float:
        """How far a step moves the predictions, as a root mean square."""
        return math.sqrt(max(float(step @ self.curvature @ step), 0))
