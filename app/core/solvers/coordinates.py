"""The coordinates in which solvers move, and least squares as a quadratic in them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..linalg.decomposition import Decomposition
from ..linalg.elimination import Curvature, ScaledProducts
from ..linalg.gram import Gram
from ..types import Floats, Ints, Mask


@dataclass(frozen=True)
class Coordinates:
    """At position v, half the mean squared error is v'Qv/2 - q'v + mean(y²)/2."""

    to_beta: Floats
    """Sparse, if there are absorbed levels."""
    curvature: Curvature
    moment: Floats

    @staticmethod
    def standardised(gram: Gram, columns: Ints, scale: Mask, *, centre: bool) -> Coordinates:
        """Each at unit variance if its `scale`; at zero mean if `centre` and none is absorbed."""
        is_slope = columns != 0
        means, variances = gram.means, gram.variances[columns]
        spread = np.sqrt(np.where(variances > 0, variances, gram.mean_squares[columns]))
        spread = np.where(scale, spread, 1.0)
        if gram.absorbed:
            from scipy.sparse import csc_array

            entries = (1 / spread, columns, np.arange(len(columns) + 1))
            curvature = ScaledProducts(gram, columns, 1 / spread / math.sqrt(gram.weight))
            moment = gram.moments[columns] / gram.weight / spread
            return Coordinates(
                csc_array(entries, (len(means) - 1, len(columns))), curvature, moment
            )
        centred = centre and not is_slope[0]
        shift = means[columns] * is_slope * centred
        to_beta = np.zeros((len(means) - 1, len(columns)))
        to_beta[0] = -shift / spread
        to_beta[columns, np.arange(len(columns))] = 1 / spread
        square = gram.products.take(columns, axis=0).take(columns, axis=1) / gram.weight
        if centred:
            square -= np.outer(shift, shift)
            square[0, 1:] = square[1:, 0] = 0
        square /= np.outer(spread, spread)
        moment = (gram.products[columns, -1] / gram.weight - shift * means[-1]) / spread
        return Coordinates(to_beta, square, moment)

    @staticmethod
    def whitened(gram: Gram, decomposition: Decomposition) -> Coordinates:
        """Uncorrelated combinations of the columns. No penalty has its meaning in these."""
        count, root_weight = len(decomposition.columns), np.sqrt(gram.weight)
        to_beta = decomposition.root(len(gram.products) - 1) * root_weight
        moment = decomposition.projection / root_weight
        return Coordinates(to_beta, np.eye(count), moment)

    @property
    def square(self) -> Floats:
        """The curvature, for a solver that takes no absorbed levels."""
        assert isinstance(self.curvature, np.ndarray)
        return self.curvature

    def curvature_of(self, gram: Gram, weight: float) -> Curvature:
        """Another Gram matrix of rows of this weight in all, in these coordinates."""
        if isinstance(self.curvature, ScaledProducts):
            return replace(self.curvature, gram=gram)
        if gram.root is not None:
            root = gram.root[:, :-1] @ self.to_beta
            precise: Floats = root.T @ root / weight
            return precise
        products: Floats = self.to_beta.T @ gram.products[:-1, :-1] @ self.to_beta / weight
        return products

    def length(self, step: Floats) -> float:
        """How far a step moves the predictions, as a root mean square."""
        return math.sqrt(max(float(step @ (self.curvature @ step)), 0))
