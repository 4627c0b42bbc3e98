"""The elastic net, of which ridge, the lasso and no penalty are the corners."""

from dataclasses import dataclass

import numpy as np

from ..terms.design import Design
from ..types import Floats, Ints


@dataclass(frozen=True)
class ElasticNet:
    """Σ l1·|w| + l2·w²/2, with a strength for each coordinate."""

    l1: Floats
    l2: Floats
    smooth: bool

    def value(self, position: Floats) -> float:
        return float(self.l1 @ np.abs(position) + (self.l2 * position) @ position / 2)

    def shrink(self, position: Floats, step: float) -> Floats:
        """Soft thresholding: the proximal step of the L1 part."""
        if self.smooth:
            return position
        return np.asarray(position - position.clip(-step * self.l1, step * self.l1))

    def steepest(self, position: Floats, gradient: Floats) -> Floats:
        """The shortest subgradient of loss plus penalty, which is zero just at the optimum."""
        slope = gradient + self.l2 * position
        if self.smooth:
            return slope
        pull = np.where(position == 0, -slope.clip(-self.l1, self.l1), self.l1 * np.sign(position))
        return slope + pull


@dataclass(frozen=True)
class Penalties:
    """The terms' penalties, column by column."""

    settled: Floats
    """Each column's alpha; 0 if it has none, or none yet."""
    open: Floats
    """1 for each column whose alpha is left to validation, and 0 for the others."""
    l1_ratio: Floats

    @staticmethod
    def of(design: Design, columns: Ints) -> Penalties:
        table = np.zeros((design.width, 3))
        for term, span in design.spans:
            if penalty := term.penalty:
                table[span] = penalty.alpha or 0, penalty.alpha is None, penalty.l1_ratio
        return Penalties(*table[columns].T.copy())

    def alphas(self, alpha: float) -> Floats:
        """With this alpha wherever it was left open."""
        return self.settled + alpha * self.open

    def at(self, alpha: float) -> ElasticNet:
        alphas = self.alphas(alpha)
        l1 = alphas * self.l1_ratio
        return ElasticNet(l1, alphas - l1, smooth=not l1.any())


def alpha_grid(largest_slope: float, l1_share: float, count: int) -> list[float]:
    """Strengths to try, from one that flattens the model to one that hardly acts."""
    if l1_share == 0 or not largest_slope > 0:
        strongest, weakest = 1e2, 1e-6
    else:
        strongest = largest_slope / max(l1_share, 1e-3)
        weakest = largest_slope * 1e-4
        if l1_share < 1:  # The ridge part acts on its own scale, whatever y's units.
            weakest = min(weakest, 1e-5 / (1 - l1_share))
    return list(np.geomspace(strongest, weakest, count).tolist())
