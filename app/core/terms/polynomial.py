"""Powers of numbers and dates, and their products."""

import math
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, reduce
from itertools import combinations_with_replacement, groupby, pairwise, product
from typing import NamedTuple, Self

import numpy as np

from ..data.blocks import Rows
from ..data.features import Bounds, Feature, numbers_of
from ..expression import Expression, total
from ..linalg.double_double import DoubleDouble, exact_sum
from ..options import FitOptions
from ..types import EPSILON, Floats, Ints
from .term import Column, DenseTerm, Penalty

type Monomial = tuple[int, ...]
"""The features that are multiplied: (0, 0, 1) is the first squared, times the second."""


class _Step(NamedTuple):
    """The monomials of one degree, each an earlier monomial times one feature."""

    monomials: slice
    parents: Ints | slice
    factors: Ints | slice


@dataclass(frozen=True)
class Polynomial(DenseTerm):
    """Monomials of (x - centre) * scale, by degree. Each scale is a power of two, and so exact.

    One term holds all the features of a degree, so that a wide table takes one array operation.
    """

    kind = "polynomial"

    degree: int
    interactions: bool
    centre: tuple[float, ...]
    scale: tuple[float, ...]
    tangent_beyond: tuple[tuple[float, float], ...] | None = None
    """For each feature, the range outside which the curve goes on straight."""

    @classmethod
    def learn(cls, features: Sequence[Feature], options: FitOptions) -> Sequence[Self]:
        if not (numbers := tuple(f for f in numbers_of(features) if options.is_bare(f.name))):
            return []
        degree, scaling = int(options.degree), _scaling(numbers, options)
        return [cls(numbers, Penalty.of(options), degree, options.interactions, *scaling)]

    def agrees_with(self, options: FitOptions) -> bool:
        ranges = tuple((feature.min, feature.max) for feature in self.features)
        return (
            super().agrees_with(options)
            and (self.degree, self.interactions) == (options.degree, options.interactions)
            and len(self.centre) == len(self.scale) == len(self.features)
            and self.tangent_beyond == (ranges if options.extrapolate == "tangent" else None)
        )

    @property
    def width(self) -> int:
        count, degree = len(self.features), self.degree
        return math.comb(count + degree, degree) - 1 if self.interactions else count * degree

    @property
    def highest_power(self) -> int:
        return self.degree

    @property
    def proviso(self) -> str | None:
        if self.tangent_beyond is None or self.degree == 1:
            return None
        ranges = [f"{f.show(f.min)} <= {f.name} <= {f.show(f.max)}" for f in self.features]
        within = " and ".join(ranges) if len(ranges) <= 3 else "numbers in their training ranges"
        return f"for {within}, and along its tangent beyond"

    def columns(self) -> Sequence[Column]:
        columns = []
        for monomial in self._monomials:
            powers = {self.features[index].name: len(list(run)) for index, run in groupby(monomial)}
            name = "*".join(name if p == 1 else f"{name}^{p}" for name, p in powers.items())
            columns.append(Column(name, name, tuple(powers)))
        return columns

    def values(self, rows: Rows) -> Floats:
        numbers = self.numbers(rows)
        if self.degree == 1:
            return self._scaled(numbers)
        inside = numbers if self.tangent_beyond is None else numbers.clip(*self._bounds)
        values = self._expand(self._scaled(inside).T, np.empty((self.width, len(numbers))))
        if inside is not numbers and (beyond := (numbers != inside).any(axis=1)).any():
            excess = ((numbers[beyond] - inside[beyond]) * self._scale).T
            values[:, beyond] += self._change(values[:, beyond], excess)
        return values.T

    def exact_values(self, rows: Rows) -> DoubleDouble:
        shifted, scale = exact_sum(self.numbers(rows).T, -self._centre.T), self._scale.T
        scaled = DoubleDouble(shifted.high * scale, shifted.low * scale)
        return self._expand(scaled, DoubleDouble.of(np.empty((self.width, len(rows)))))

    def expression(self, beta: Floats, means: Floats) -> Expression:
        numbers = inside = np.array([feature.filled() for feature in self.features])
        if self.tangent_beyond and self.degree > 1:
            ranges = zip(numbers, self.tangent_beyond, strict=True)
            inside = np.array([number.clip(*ends) for number, ends in ranges])
        values = self._expand((inside - self.centre) * self.scale, np.empty(self.width, object))
        if inside is not numbers:
            values = values + self._change(values, (numbers - inside) * self.scale)
        return total(values * beta)

    def straight_beyond(self, bounds: Bounds) -> Self:
        low, high = (edge[self._slots].tolist() for edge in bounds)
        return replace(self, tangent_beyond=tuple(zip(low, high, strict=True)))

    def rounding(self, precision: float) -> Floats:
        rounding = np.zeros(self.width)
        rounding[: len(self.features)] = [
            16 * precision * max(-f.min, f.max) / (f.max - f.min) if f.max > f.min else 0
            for f in self.features
        ]
        return rounding

    def unscaling(self) -> Iterable[tuple[int | None, int, Fraction]]:
        """The binomial expansion of each monomial."""
        if self._is_raw:
            return
        place = {monomial: index for index, monomial in enumerate(self._monomials)}
        scales, shifts = list(map(Fraction, self.scale)), [-Fraction(c) for c in self.centre]

        def expansion(index: int, power: int) -> Iterator[tuple[Monomial, Fraction]]:
            for kept in range(power + 1):
                amount = math.comb(power, kept) * shifts[index] ** (power - kept)
                yield (index,) * kept, amount * scales[index] ** power

        for monomial, column in place.items():
            for choice in product(*(expansion(*each) for each in Counter(monomial).items())):
                raw = tuple(index for indices, _ in choice for index in indices)
                amount = reduce(operator.mul, (amount for _, amount in choice))
                yield place.get(raw), column, amount

    def _scaled(self, numbers: Floats) -> Floats:
        if self._is_raw:
            return numbers
        scaled = numbers - self._centre
        if self._rescales:
            scaled *= self._scale
        return scaled

    def _expand[Values: (Floats, DoubleDouble)](
        self, features: Values, monomials: Values
    ) -> Values:
        """Fills `monomials`, which like `features` has one to a row."""
        monomials[: len(self.features)] = features
        for step in self._steps:
            monomials[step.monomials] = monomials[step.parents] * monomials[step.factors]
        return monomials

    def _change(self, monomials: Floats, excess: Floats) -> Floats:
        """How far each monomial's tangent rises, by the product rule."""
        change = np.empty_like(monomials)
        change[: len(excess)] = excess
        for span, parents, factors in self._steps:
            change[span] = (
                change[parents] * monomials[factors] + monomials[parents] * change[factors]
            )
        return change

    @cached_property
    def _monomials(self) -> list[Monomial]:
        indices, degrees = range(len(self.features)), range(1, self.degree + 1)
        if self.interactions:
            return [m for d in degrees for m in combinations_with_replacement(indices, d)]
        return [(index,) * degree for degree in degrees for index in indices]

    @cached_property
    def _steps(self) -> list[_Step]:
        count = len(self.features)
        if not self.interactions:
            spans = [slice(start, start + count) for start in range(0, self.width, count)]
            return [_Step(span, before, spans[0]) for before, span in pairwise(spans)]
        place = {monomial: index for index, monomial in enumerate(self._monomials)}
        steps = []
        for _, same_degree in groupby(self._monomials[count:], len):
            monomials = list(same_degree)
            span = slice(place[monomials[0]], place[monomials[-1]] + 1)
            parents = np.array([place[monomial[:-1]] for monomial in monomials])
            steps.append(_Step(span, parents, np.array([monomial[-1] for monomial in monomials])))
        return steps

    @cached_property
    def _centre(self) -> Floats:
        return np.array([self.centre])

    @cached_property
    def _scale(self) -> Floats:
        return np.array([self.scale])

    @cached_property
    def _bounds(self) -> Floats:
        return np.array(self.tangent_beyond).T.copy()

    @cached_property
    def _is_raw(self) -> bool:
        return not (any(self.centre) or self._rescales)

    @cached_property
    def _rescales(self) -> bool:
        return set(self.scale) != {1}


def _scaling(
    features: Sequence[Feature], options: FitOptions
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """A centre and a scale for each feature, such that its powers keep their digits."""
    zeros, ones = (0.0,) * len(features), (1.0,) * len(features)
    if not options.standardize:
        return zeros, ones
    centre = tuple(feature.mean for feature in features) if options.fit_intercept else zeros
    scale, is_ordinary = [], True
    for feature, middle in zip(features, centre, strict=True):
        span, size = feature.max - feature.min, max(-feature.min, feature.max)
        exponent = math.frexp(max(feature.max - middle, middle - feature.min))[1]
        is_constant = options.fit_intercept and span <= 4 * EPSILON * size  # But for rounding.
        scale.append(0.0 if is_constant else 2.0 ** -min(max(exponent, -1000), 1000))
        is_ordinary &= span > 1e-30 and size < 1e30 and not is_constant
    if options.degree != 1 or not is_ordinary:
        return centre, tuple(scale)
    # Straight columns of ordinary size need no scaling, nor centring if they lie near zero.
    near_zero = all(abs(f.mean) <= 0.55 * (f.max - f.min) for f in features)
    return zeros if near_zero else centre, ones
