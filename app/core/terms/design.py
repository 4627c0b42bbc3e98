"""From features to terms: learnt once in training, kept as data, and replayed in prediction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, groupby
from typing import NamedTuple

import numpy as np

from ..data.blocks import EPSILON, Floats, Ints, Rows
from ..data.features import Feature
from ..options import FitOptions, Season
from .matrix import ModelMatrix

SEASONS: dict[Season, list[str]] = {
    "weekday": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(),
    "month": (
        "January February March April May June July August September October November December"
    ).split(),
}
Monomial = tuple[int, ...]
"""The numbers that are multiplied: (0, 0, 1) is the first squared, times the second."""
Bounds = tuple[Floats, Floats]


class Term(NamedTuple):
    name: str
    features: tuple[int, ...]


class Step(NamedTuple):
    """The monomials of one degree, each an earlier monomial times one number."""

    monomials: slice
    parents: Ints
    factors: Ints


def count_terms(features: Sequence[Feature], degree: int, options: FitOptions) -> int:
    """How many coefficients a model would have, without building any."""
    numbers = sum(feature.type != "category" for feature in features)
    dates = sum(feature.type == "date" for feature in features)
    powers = math.comb(numbers + degree, degree) - 1 if options.interactions else numbers * degree
    groups = [len(feature.levels) for feature in features if feature.type == "category"]
    groups += [len(SEASONS[season]) for season in set(options.seasonality)] * dates
    references = 0 if options.penalised else len(groups)
    return powers + sum(feature.has_gaps for feature in features) + sum(groups) - references


@dataclass(frozen=True)
class Design:
    """Terms are laid out as the constant, monomials by degree, gap flags, and groups of levels.

    Monomials are of (x - centre) * scale, where each scale is a power of two and so exact.
    """

    features: tuple[Feature, ...]
    degree: int
    interactions: bool
    seasonality: tuple[Season, ...]
    centre: Floats
    scale: Floats

    @staticmethod
    def learn(features: tuple[Feature, ...], options: FitOptions) -> "Design":
        degree = int(options.degree)
        facts = [(f.min, f.max, f.mean) for f in features if f.type != "category"]
        low, high, mean = np.array(facts).reshape(-1, 3).T
        span, size = high - low, np.maximum(-low, high)
        centre = mean if options.fit_intercept else np.zeros_like(mean)
        reach = np.maximum(high - centre, centre - low)
        scale = np.ldexp(1.0, -np.frexp(reach)[1].clip(-1000, 1000))
        if options.fit_intercept:
            scale[span <= 4 * EPSILON * size] = 0  # Constant, but for rounding.
        # Straight terms of ordinary size need no scaling, nor centring if they lie near zero.
        straight = degree == 1 and ((span > 1e-30) & (size < 1e30) & (scale > 0)).all()
        if straight or not options.standardize:
            scale = np.ones_like(mean)
        if (straight and (np.abs(mean) <= 0.55 * span).all()) or not options.standardize:
            centre = np.zeros_like(mean)
        seasonality = tuple(season for season in SEASONS if season in options.seasonality)
        return Design(features, degree, options.interactions, seasonality, centre.copy(), scale)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def numbers(self) -> list[Feature]:
        return [feature for feature in self.features if feature.type != "category"]

    @cached_property
    def categories(self) -> list[Feature]:
        return [feature for feature in self.features if feature.type == "category"]

    @cached_property
    def bounds(self) -> Bounds:
        return np.array([f.min for f in self.numbers]), np.array([f.max for f in self.numbers])

    @cached_property
    def means(self) -> Floats:
        return np.array([feature.mean for feature in self.numbers])

    @cached_property
    def is_raw(self) -> bool:
        return not (self.centre.any() or self._rescales)

    @cached_property
    def _rescales(self) -> bool:
        return bool((self.scale != 1).any())

    @cached_property
    def monomials(self) -> list[Monomial]:
        numbers, degrees = range(len(self.numbers)), range(1, self.degree + 1)
        if self.interactions:
            return [m for d in degrees for m in combinations_with_replacement(numbers, d)]
        return [(number,) * degree for degree in degrees for number in numbers]

    @cached_property
    def steps(self) -> list[Step]:
        index = {monomial: position for position, monomial in enumerate(self.monomials)}
        steps = []
        for _, same_degree in groupby(self.monomials[len(self.numbers) :], len):
            monomials = list(same_degree)
            span = slice(index[monomials[0]], index[monomials[-1]] + 1)
            parents = np.array([index[monomial[:-1]] for monomial in monomials])
            steps.append(Step(span, parents, np.array([monomial[-1] for monomial in monomials])))
        return steps

    @cached_property
    def flagged(self) -> list[int]:
        """The numbers that have a `:missing` term."""
        return [index for index, feature in enumerate(self.numbers) if feature.has_gaps]

    @cached_property
    def seasons(self) -> list[tuple[int, Season]]:
        dates = [index for index, feature in enumerate(self.numbers) if feature.type == "date"]
        return [(date, season) for date in dates for season in self.seasonality]

    @cached_property
    def groups(self) -> tuple[slice, ...]:
        sizes = [len(feature.levels) + feature.has_gaps for feature in self.categories]
        sizes += [len(SEASONS[season]) for _, season in self.seasons]
        edges = np.cumsum([1 + len(self.monomials) + len(self.flagged), *sizes]).tolist()
        return tuple(map(slice, edges, edges[1:]))

    @cached_property
    def width(self) -> int:
        return self.groups[-1].stop if self.groups else 1 + len(self.monomials) + len(self.flagged)

    @cached_property
    def catalogue(self) -> list[Term]:
        """Each term's name, and the features that it is made of."""
        place = {feature.name: index for index, feature in enumerate(self.features)}
        names = [feature.name for feature in self.numbers]
        terms = [Term("intercept", ())]
        for monomial in self.monomials:
            powers = [(names[number], len(list(run))) for number, run in groupby(monomial)]
            name = "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers)
            terms.append(Term(name, tuple(place[name] for name, _ in powers)))
        terms += [Term(f"{names[n]}:missing", (place[names[n]],)) for n in self.flagged]
        for feature in self.categories:
            suffixes = [f"={level}" for level in feature.levels] + [":missing"] * feature.has_gaps
            terms += [Term(feature.name + suffix, (place[feature.name],)) for suffix in suffixes]
        for date, season in self.seasons:
            name = names[date]
            terms += [Term(f"{name}:{season}={each}", (place[name],)) for each in SEASONS[season]]
        return terms

    @cached_property
    def order(self) -> Ints:
        """The terms as people read them: by feature with ascending powers, products last."""
        last = len(self.features)
        keys = [-1] + [t.features[0] if len(t.features) == 1 else last for t in self.catalogue[1:]]
        return np.argsort(keys, kind="stable")

    def terms(self, rows: Rows, tangent_beyond: Bounds | None = None) -> ModelMatrix:
        numbers, codes = rows.numbers, rows.codes
        if self.flagged:
            gaps = np.isnan(numbers)
            numbers = np.where(gaps, self.means, numbers)
        dense = self._polynomial(numbers, tangent_beyond)
        if self.flagged:
            dense = np.hstack([dense, gaps[:, self.flagged]])
        if self.seasons:
            derived = [season_codes(numbers[:, date], season) for date, season in self.seasons]
            codes = np.column_stack([codes, *derived])
        return ModelMatrix(dense, codes, self.groups, self.width)

    def _scaled(self, numbers: Floats) -> Floats:
        if self.is_raw:
            return numbers
        scaled = numbers - self.centre
        if self._rescales:
            scaled *= self.scale
        return scaled

    def _polynomial(self, numbers: Floats, tangent_beyond: Bounds | None) -> Floats:
        if not self.steps:
            return self._scaled(numbers)
        count = len(self.numbers)
        inside = numbers if tangent_beyond is None else numbers.clip(*tangent_beyond)
        values = np.empty((len(self.monomials), len(numbers)))
        values[:count] = self._scaled(inside).T
        for step in self.steps:
            np.multiply(values[step.parents], values[step.factors], out=values[step.monomials])
        if tangent_beyond is not None and (beyond := (numbers != inside).any(axis=1)).any():
            edge = values[:, beyond]
            change = np.empty_like(edge)
            change[:count] = ((numbers[beyond] - inside[beyond]) * self.scale).T
            for monomials, parents, factors in self.steps:  # The product rule.
                change[monomials] = (
                    change[parents] * edge[factors] + edge[parents] * change[factors]
                )
            values[:, beyond] += change
        return values.T

    def chunk_rows(self, with_indicators: bool = False) -> int:
        """How many rows' terms to build at once, so that memory stays bounded."""
        held = len(self.monomials) + len(self.flagged) + len(self.groups) + 4
        width = self.width if with_indicators else held
        return max(2_000_000 // width, 4 * width, 1_024)


def season_codes(days: Floats, season: Season) -> Ints:
    whole = np.floor(days).astype(np.intp)
    if season == "weekday":
        return (whole + 3) % 7  # 1970-01-01 was a Thursday.
    return whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.intp) % 12
