"""The coordinates in which solvers move, and least squares as a quadratic in them."""

import math
from dataclasses import dataclass

import numpy as np

from ..linalg.decomposition import Decomposition
from ..linalg.gram import Gram
from ..types import Floats, Ints, Mask


@dataclass(frozen=True)
class Coordinates:
    """At position v, half the mean squared error is v'Qv/2 - q'v + mean(y²)/2."""

    to_beta: Floats
    curvature: Floats
    moment: Floats

    @staticmethod
    def standardised(gram: Gram, columns: Ints, scale: Mask, *, centre: bool) -> "Coordinates":
        """The columns at zero mean if `centre`, and each at unit variance if its `scale`."""
        is_slope = columns != 0
        means, variances = gram.means, gram.variances[columns]
        spread = np.sqrt(np.where(variances > 0, variances, gram.mean_squares[columns]))
        spread = np.where(scale, spread, 1.0)
        centred = centre and not is_slope[0]
        shift = means[columns] * is_slope * centred
        to_beta = np.zeros((len(means) - 1, len(columns)))
        to_beta[0] = -shift / spread
        to_beta[columns, np.arange(len(columns))] = 1 / spread
        curvature = gram.products.take(columns, axis=0).take(columns, axis=1) / gram.weight
        if centred:
            curvature -= np.outer(shift, shift)
            curvature[0, 1:] = curvature[1:, 0] = 0
        curvature /= np.outer(spread, spread)
        moment = (gram.products[columns, -1] / gram.weight - shift * means[-1]) / spread
        return Coordinates(to_beta, curvature, moment)

    @staticmethod
    def whitened(gram: Gram, decomposition: Decomposition) -> "Coordinates":
        """Uncorrelated combinations of the columns. No penalty has its meaning in these."""
        count, root_weight = len(decomposition.columns), np.sqrt(gram.weight)
        to_beta = decomposition.root(len(gram.products) - 1) * root_weight
        moment = decomposition.projection / root_weight
        return Coordinates(to_beta, np.eye(count), moment)

    def curvature_of(self, gram: Gram) -> Floats:
        """Another Gram matrix, in these coordinates."""
        if gram.root is not None:
            root = gram.root[:, :-1] @ self.to_beta
            return root.T @ root
        return self.to_beta.T @ gram.products[:-1, :-1] @ self.to_beta

    def length(self, step: Floats) -> float:
        """How far a step moves the predictions, as a root mean square."""
        return math.sqrt(max(float(step @ self.curvature @ step), 0))
