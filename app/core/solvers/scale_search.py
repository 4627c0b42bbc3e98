"""The search for the scale at which a robust fit leaves residuals of that same scale."""

import math

from ..linalg.vectors import weighted_quantile
from ..types import Floats

_QUICK_ROUNDS = 40
_MEDIAN_OF_NORMAL = 0.6745


def robust_scale(sizes: Floats, weights: Floats | None) -> float:
    """From absolute residuals: the deviation of normal errors that have the same median."""
    return weighted_quantile(sizes, weights, 0.5) / _MEDIAN_OF_NORMAL


class ScaleSearch:
    """Re-estimating after every step is quickest, but under a penalty it can cycle or crawl.

    So after some rounds it becomes a search for a root in ln(scale), with a full fit at each try.
    """

    def __init__(self, least: float) -> None:
        self._least = least
        self._restart()

    def _restart(self) -> None:
        self._rounds = 0
        self._stride = 1.0
        self._ends: dict[bool, tuple[float, float]] = {}
        """The last try on either side of the root: ln(scale), and by how much it missed."""
        self._last_side: bool | None = None

    def next(self, scale: float, estimate: float, tolerance: float, *, fitted: bool) -> float:
        """The scale to go on with. It is the same one once settled, or while a fit is awaited."""
        estimate = max(estimate, self._least)
        if abs(estimate - scale) > tolerance:
            self._rounds += 1
            if self._rounds <= _QUICK_ROUNDS:
                return estimate
            if not fitted:
                return scale
            proposal = max(math.exp(self._propose(math.log(scale), estimate / scale)), self._least)
            if abs(proposal - scale) > tolerance:
                return proposal
        if fitted:
            self._restart()
        return scale

    def _propose(self, place: float, ratio: float) -> float:
        miss = math.log(ratio)
        side = miss > 0
        self._ends[side] = (place, miss)
        if (not side) not in self._ends:
            self._stride *= 2
            return place + max(min(self._stride * miss, 5), -5)
        # False position, in which an end that stays put counts for ever less (the Illinois rule).
        other_place, other_miss = self._ends[not side]
        if side == self._last_side:
            other_miss /= 2
            self._ends[not side] = (other_place, other_miss)
        self._last_side = side
        return place + (other_place - place) * miss / (miss - other_miss)
