"""Intervals for a count or a cost, from a distribution of its kind with the right two moments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.sampling import scatter
from ..families.target import Target
from ..types import Floats
from .intervals import Conformal

_EVENTS_IN_A_BIN, _MOST_BINS = 200, 10
_SUREST, _WIDEST_MEAN, _LARGEST_SHAPE = 1e-15, 25.0, 1e12


@dataclass(frozen=True)
class Outcomes:
    """Counts are negative binomial. A cost is 0 as often as Tweedie's is, and otherwise gamma."""

    target: Target
    mean: Floats
    relative_variance: Floats

    @staticmethod
    def of(
        target: Target, linear: Floats, dispersion: Floats | float, of_linear: Floats
    ) -> Outcomes:
        """`of_linear` is the variance of the linear prediction itself."""
        linear = linear.clip(-300, 300)
        own = dispersion / target.family.information(linear, linear)
        own = np.maximum(own, np.exp(-linear)) if target.is_count else own
        return Outcomes(target, np.exp(linear), own + of_linear.clip(max=_WIDEST_MEAN) + 1e-300)

    @cached_property
    def _size(self) -> Floats:
        excess = self.relative_variance - 1 / self.mean
        return 1 / np.maximum(excess, 1e-9 / np.maximum(self.mean, 1))

    def _counts_up_to(self, count: Floats) -> Floats:
        from scipy.special import betaincc

        share = betaincc(count + 1, self._size, self.mean / (self._size + self.mean))
        cumulative: Floats = np.where(count < 0, 0.0, share)
        return cumulative

    @cached_property
    def _costs(self) -> tuple[Floats, Floats, Floats]:
        """The chance of a cost, and then its shape and its scale."""
        power, some = self.target.family.variance_power or 2, np.ones(len(self.mean))
        if power < 2 and self.target.min == 0:
            some = -np.expm1(-1 / (self.relative_variance * (2 - power)))
        shape = 1 / np.maximum(some * self.relative_variance + (some - 1), 1 / _LARGEST_SHAPE)
        return some, shape, self.mean / some / shape

    def ranks(self, y: Floats) -> Floats:
        """Uniform if the distribution is right: a tie, as at 0, is broken at random."""
        from scipy.special import gammainc

        if self.target.is_count:
            below, up_to = self._counts_up_to(y - 1), self._counts_up_to(y)
        else:
            some, shape, scale = self._costs
            up_to = 1 - some + some * gammainc(shape, y / scale)
            below = np.where(y > 0, up_to, 0)
        return np.asarray(below + scatter(np.arange(len(y))) * (up_to - below))

    def quantile(self, level: float) -> Floats:
        from scipy.special import gammaincinv

        if not self.target.is_count:
            some, shape, scale = self._costs
            return np.asarray(scale * gammaincinv(shape, (1 - (1 - level) / some).clip(0)))
        # Bisection, between the bounds of Cantelli's inequality.
        deviation, odds = self.mean * np.sqrt(self.relative_variance), (level / (1 - level)) ** 0.5
        low = np.floor(self.mean - deviation / odds).clip(0) - 1
        high = np.ceil(self.mean + deviation * odds)
        while (high - low > np.maximum(1, 1e-12 * high)).any():
            middle = np.ceil((low + high) / 2)
            enough = self._counts_up_to(middle) >= level
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return np.asarray(high)

    def bounds(self, low: float, high: float) -> tuple[Floats, Floats]:
        """At these two levels, and wide enough to hold the mean."""
        least = most = self.mean
        if self.target.is_count:
            least, most = np.floor(self.mean), np.ceil(self.mean)
        lower, upper = map(self.quantile, np.clip([low, high], _SUREST, 1 - _SUREST).tolist())
        return np.minimum(lower, least), np.maximum(upper, most)


def calibrate_outcomes(target: Target, y: Floats, linear: Floats, of_linear: Floats) -> Conformal:
    """Its spreads are dispersions, and its scores the held-out targets' ranks."""
    linear = linear.clip(-100, 100)
    information = target.family.information(y, linear)
    squares = (information * (y * np.exp(-linear) - 1)) ** 2
    squares = np.minimum(squares, information * _largest_usual(squares / information, y > 0))
    # Each bin has as many events, so that none is all zeros.
    order = np.argsort(linear, kind="stable")
    events = np.flatnonzero(y[order] > 0)
    count = min(max(len(events) // _EVENTS_IN_A_BIN, 1), _MOST_BINS)
    bins = np.split(order, events[np.arange(1, count) * len(events) // count])
    knots = np.array([linear[rows[len(rows) // 2]] for rows in bins])
    spreads = np.array([squares[rows].sum() / information[rows].sum() for rows in bins]) + 1e-300
    ranks = Outcomes.of(target, linear, np.interp(linear, knots, spreads), of_linear).ranks(y)
    return Conformal(knots, spreads, np.sort(ranks))


def _largest_usual(squares: Floats, has_event: np.ndarray) -> float:
    """So that one mistyped cost widens no interval."""
    return float(np.quantile(squares[has_event], 0.99)) if has_event.sum() > 30 else np.inf
