"""Axes for the training rows, and the shapes that a prior allows along them."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.blocks import Block
from ..data.dates import SEASONS
from ..data.features import Feature
from ..terms.axes import Axis, sums_by_place
from ..types import Floats

KNOTS = 64
_CHANCE_SKEW = 0.08
_FEW_LEVELS = 250
NO_KNOTS = np.empty(0)


def make_axis(sample: Block, feature: Feature, knots: Floats, season: str | None = None) -> Axis:
    axis = Axis(feature, season, knots, np.zeros(Axis.count_places(feature, season, knots)))
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    shares = sums_by_place(axis.locate(sample), weights / weights.sum(), axis.size)
    if (
        feature.shares is not None
    ):  # A level that the sample lacks still needs a function of its own.
        shares = np.where(shares > 0, shares, feature.shares)
    return replace(axis, shares=shares / shares.sum())


def distinct_values(sample: Block, feature: Feature) -> tuple[Floats, Floats]:
    """With the rows at each. The ends of the whole table's range are among them."""
    x = sample.numbers[:, feature.slot]
    x = np.append(x[~np.isnan(x)], [feature.min, feature.max])
    values, counts = np.unique(x, return_counts=True)
    return values, counts.astype(float)


def choose_knots(values: Floats, counts: Floats, most: int = KNOTS) -> Floats:
    """Mostly at quantiles, with a few more where the values are spread thin."""
    if len(values) <= most:
        return values
    wanted = np.linspace(0, 1, most)
    chosen = _positions(values, counts, 0.1).searchsorted(wanted).clip(max=len(values) - 1)
    return values.take(np.unique([*chosen, len(values) - 1]))


def _positions(values: Floats, counts: Floats, by_value: float) -> Floats:
    """From 0 to 1: partly by value, and for the rest by rank."""
    ranks = np.cumsum(counts + 1e-9) - counts / 2
    return (1 - by_value) * _stretched(ranks) + by_value * _stretched(values)


def _stretched(values: Floats) -> Floats:
    return np.asarray((values - values[0]) / (values[-1] - values[0] or 1))


@dataclass(frozen=True, eq=False)
class Basis:
    """A prior's eigenfunctions under the training rows, scaled to a total variance of 1.

    Independent standard normal coefficients on them give that prior. The first few hold most of it.
    """

    axis: Axis
    functions: Floats
    """Functions by places. Each averages zero."""
    variances: Floats
    whole: Floats
    """The prior's variance at each place, of which the functions hold what the rows can see."""

    def first(self, count: int) -> Basis:
        """Only its slowest functions."""
        functions = self.functions[:count]
        return Basis(self.axis, functions, self.variances[:count], (functions**2).sum(axis=0))

    @staticmethod
    def of_shape(axis: Axis, shape: Floats) -> Basis:
        """A single function of the knots, which is 0 for a gap."""
        shares, function = axis.shares[: len(shape)], np.zeros(axis.size)
        function[: len(shape)] = shape - shares @ shape / max(shares.sum(), 1e-300)
        return Basis.of_function(axis, function)

    @staticmethod
    def of_function(axis: Axis, function: Floats) -> Basis:
        function = function - axis.shares @ function
        if (variance := axis.shares @ function**2) < 1e-20:
            return Basis(axis, np.empty((0, axis.size)), np.empty(0), np.zeros(axis.size))
        function = function / np.sqrt(variance)
        return Basis(axis, function[None], np.ones(1), function**2)

    @staticmethod
    def of_kernel(axis: Axis, kernel: Floats, most: int | None = None) -> Basis:
        roots, kernel = np.sqrt(axis.shares), normalised(kernel, axis.shares)
        variances, vectors = np.linalg.eigh(kernel * roots * roots[:, None])
        kept = np.flatnonzero(variances > 1e-9)[::-1][:most]
        # Through the kernel, so that places without rows get the values that the others imply.
        functions = (vectors[:, kept].T * roots) @ kernel / np.sqrt(variances[kept, None])
        return Basis(axis, functions, variances[kept], kernel.diagonal().copy())


def normalised(kernel: Floats, shares: Floats) -> Floats:
    """The covariance of the same random function, centred and at unit variance over the rows."""
    shares = shares / max(shares.sum(), 1e-300)
    means = kernel @ shares
    centred = kernel - means - means[:, None] + shares @ means
    variance = shares @ centred.diagonal()
    return np.asarray(centred / variance if variance > 1e-14 else 0 * centred)


def on_knots(axis: Axis, kernel: Floats) -> Floats:
    """A kernel of the knots as one of all the places, in which a gap takes no part."""
    count = len(axis.knots)
    return np.pad(normalised(kernel, axis.shares[:count]), (0, axis.size - count))


def _distances(axis: Axis) -> Floats:
    values = _stretched(axis.knots)
    skew = _positions(axis.knots, axis.shares[: len(values)], 0.3) - values
    # Ranks that differ little from the values differ by chance, and would only add wiggles.
    positions = values + skew * max(1 - (_CHANCE_SKEW / (np.abs(skew).max() or 1)) ** 2, 0)
    return np.asarray(np.abs(positions - positions[:, None]))


def _gentle(distances: Floats) -> Floats:
    """Matérn's kernel of order 3/2, whose functions have a slope everywhere."""
    return (1 + 3 * distances) * np.exp(-3 * distances)


def _broad(distances: Floats) -> Floats:
    """The Gaussian kernel, whose functions turn only once or twice."""
    return np.exp(-((distances / 0.35) ** 2) / 2)


def gap_basis(axis: Axis) -> Basis:
    return Basis.of_function(axis, (np.arange(axis.size) == len(axis.knots)).astype(float))


def curve_bases(axis: Axis, *, fine: bool) -> dict[str, Basis]:
    """A number's curve is the sum of these parts, and the data sets how much there is of each.

    A `fine` curve has more. That pays for a few curves, and among many only adds noise.
    """
    count, line = len(axis.knots), _stretched(axis.knots)
    ranks = np.cumsum(axis.shares[:count]) / max(axis.shares[:count].sum(), 1e-300)
    low, high = ranks.searchsorted([0.01, 0.99]).clip(max=count - 1)
    # A line's few far rows would hang on its slope, so they need evidence of their own.
    body = line.clip(line[low], line[high]) if low < high else line
    distances = _distances(axis)
    bases = {"line": Basis.of_shape(axis, body), "gap": gap_basis(axis)}
    if (body != line).any():
        bases["whole line"] = Basis.of_shape(axis, line)
    if count > 2:
        bases["rough"] = Basis.of_kernel(axis, on_knots(axis, -distances))
    if count > 4:
        bases["gentle"] = Basis.of_kernel(axis, on_knots(axis, _gentle(distances)), 12 + 12 * fine)
    if count > 8 and fine:
        bases["broad"] = Basis.of_kernel(axis, on_knots(axis, _broad(distances)), 8)
    return bases


def _independent(axis: Axis) -> Floats:
    places = np.arange(axis.size) % (len(SEASONS[axis.season].names) if axis.season else axis.size)
    return np.asarray(places == places[:, None], float)


def level_basis(axis: Axis) -> Basis:
    if axis.size <= _FEW_LEVELS:
        return Basis.of_kernel(axis, _independent(axis))
    # Indicators give the same prior, nearly uncorrelated, with no costly decomposition.
    order, variances = np.argsort(-axis.shares, kind="stable"), axis.shares * (1 - axis.shares)
    functions = (np.eye(axis.size) - axis.shares[:, None])[order] / np.sqrt(variances.sum())
    return Basis(axis, functions, variances[order] / variances.sum(), (functions**2).sum(axis=0))


def pair_basis(axis: Axis, effect: Floats) -> Basis:
    """For one side of a surface. Places that are alike in their own effect are alike here too."""
    shape = Basis.of_function(axis, effect / (np.abs(effect).max() or 1))
    if axis.size > _FEW_LEVELS:
        return _sum_of(shape, level_basis(axis))
    kernel = _independent(axis)
    if count := len(axis.knots):
        distances = _distances(axis)
        kernel[:count, :count] = 0
        kernel += on_knots(axis, -distances) + on_knots(axis, _gentle(distances))
    else:
        kernel = normalised(kernel, axis.shares)
    return Basis.of_kernel(axis, kernel + shape.functions.T @ shape.functions)


def _sum_of(first: Basis, second: Basis) -> Basis:
    functions = np.vstack([first.functions, second.functions]) / np.sqrt(2)
    variances = np.append(first.variances, second.variances) / 2
    return Basis(first.axis, functions, variances, (first.whole + second.whole) / 2)
