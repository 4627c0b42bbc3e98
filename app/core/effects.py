"""What each feature and pair adds to a prediction: a curve, levels or a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from .data.blocks import Rows
from .data.dates import SEASONS
from .data.features import Dimension, Feature
from .errors import bad_option, listing, quote
from .inference.distributions import critical_value
from .inference.summary import Importance
from .model import Model
from .terms.axes import interpolate
from .terms.smooth import Smooth
from .text import fold_text
from .types import Floats

BAND = 0.95
_POINTS, _POINTS_OF_A_GRID = 60, 15
HORIZON = 0.25
"""How far ahead a trend is shown, as a share of its past."""


@dataclass(frozen=True)
class Side:
    """The values of one feature, or of its season, at which an effect is given."""

    feature: Feature
    season: str | None
    values: Floats
    """Numbers, days, or a category's codes."""

    @property
    def names(self) -> list[str | None] | None:
        """Of its levels or seasons, if it has them. None is a gap."""
        if self.season:
            return list(SEASONS[self.season].names)
        feature = self.feature
        return [*feature.levels, *[None] * feature.has_gaps] if feature.code_count else None


@dataclass(frozen=True)
class Shape:
    """On the scale of the fit, and about its average over the training rows."""

    sides: tuple[Side, ...]
    values: Floats
    margins: Floats | None = None
    """Half the width of a curve's or its levels' confidence band."""
    missing: float | None = None
    """What a gap adds, for a number that had gaps in training."""


class Effects:
    def __init__(self, model: Model) -> None:
        self._model, self._parameters, self._design = model, model.parameters, model.design
        self._features = {feature.name: feature for feature in model.features}
        self._columns = model.design.by_dimensions()

    @cached_property
    def ranked(self) -> list[Importance]:
        importances = self._model.importances or self._estimated_importances()
        return sorted(importances, key=lambda each: -each.size)

    def _estimated_importances(self) -> list[Importance]:
        """A model of format 1 kept only each column's own, so these ignore their correlation."""
        sizes = {effect.column: effect.size for effect in self._model.effects}
        names = [column.name for column in self._design.columns]
        return [
            Importance(key, float(np.linalg.norm([sizes.get(names[c], 0) for c in columns])))
            for key, columns in self._columns.items()
        ]

    def by_feature(self) -> dict[str, float]:
        """The most important first. A pair's variance is shared equally between its features."""
        variances, unit = dict.fromkeys(self._features, 0.0), self.ranked[0].size or 1
        for each in self.ranked:
            for dimension in each.dimensions:
                variances[dimension.feature] += (each.size / unit) ** 2 / len(each.dimensions)
        ranked = sorted(variances.items(), key=lambda item: -item[1])
        return {name: unit * variance**0.5 for name, variance in ranked}

    @cached_property
    def dimensions(self) -> list[Dimension]:
        """The features by importance, and then the seasons."""
        seasons = (d for each in self.ranked for d in each.dimensions if d.season)
        return [*map(Dimension, self.by_feature()), *dict.fromkeys(seasons)]

    def named(self, names: Sequence[str]) -> list[Dimension]:
        """One or two, as a caller spells them. With none, the most important."""
        known = {fold_text(each.name): each for each in reversed(self.dimensions)}
        for name in (name for name in names if fold_text(name) not in known):
            choices = listing([each.name for each in self.dimensions], 12)
            raise bad_option(f"The model has no feature {quote(name)}. Use one of {choices}.")
        chosen = list(dict.fromkeys(known[fold_text(name)] for name in names))
        if len(chosen) > 2:
            raise bad_option("An effect is of one feature or of two. Name fewer.")
        return chosen or self.dimensions[:1]

    @np.errstate(all="ignore")
    def together(self, pair: Sequence[Dimension]) -> Shape:
        """A pair's effect, with each one's own."""
        own = [self._terms_of([each]) for each in pair]
        terms = self._terms_of(pair)
        first, second = (self._side(d, terms or t, False) for d, t in zip(pair, own, strict=True))
        values = self._at([first, second], terms)[0]
        values += self._at([first], own[0])[0][:, None] + self._at([second], own[1])[0]
        return Shape((first, second), values)

    def _terms_of(self, dimensions: Sequence[Dimension]) -> list[Smooth]:
        return [t for t in self._parameters.smooth_terms if {*t.dimensions} == {*dimensions}]

    @np.errstate(all="ignore")
    def shape(self, dimensions: Sequence[Dimension]) -> Shape:
        """Of one dimension or two."""
        terms = self._terms_of(dimensions)
        sides = tuple(self._side(each, terms, len(dimensions) == 1) for each in dimensions)
        values, margins = self._at(sides, terms)
        missing, (side, *others) = None, sides
        if not others and side.feature.has_gaps and side.names is None:
            missing = self._at([Side(side.feature, None, np.array([np.nan]))], terms)[0].item()
        return Shape(sides, values, margins, missing)

    def _side(self, dimension: Dimension, terms: Sequence[Smooth], alone: bool) -> Side:
        feature, season = self._features[dimension.feature], dimension.season
        if season:
            return Side(feature, season, SEASONS[season].examples)
        if feature.type == "category":
            return Side(feature, None, np.arange(feature.code_count, dtype=float))
        knots = [axis.knots for term in terms for axis in term.axes if axis.dimension == dimension]
        if not knots:
            count = _POINTS if alone else _POINTS_OF_A_GRID
            space: Any = np.geomspace if feature in self._design.logged else np.linspace
            return Side(feature, None, np.unique(space(feature.min, feature.max, count)))
        end = min(knots[0][-1], feature.max + alone * HORIZON * (feature.max - feature.min))
        return Side(feature, None, np.append(knots[0][knots[0] < end], end))

    def _at(self, sides: Sequence[Side], terms: Sequence[Smooth]) -> tuple[Floats, Floats | None]:
        parameters, uncertainty = self._parameters, self._parameters.uncertainty
        by_dimension = {Dimension(side.feature.name, side.season): side for side in sides}
        values = np.zeros([len(side.values) for side in sides])
        variances, sigma = np.zeros(len(values)), uncertainty.sigma or 0
        columns, narrow = (
            self._columns.get(self._design.in_order(by_dimension)),
            self._design.narrow,
        )
        if columns and columns[0] >= narrow.width and (levels := uncertainty.levels):
            own, beta = np.subtract(columns, narrow.width), parameters.beta[columns]
            values += beta - parameters.means[columns] @ beta
            variances = sigma**2 * (levels.squares[own] + (levels.shifts[:, own] ** 2).sum(axis=0))
        elif columns:
            matrix = narrow.matrix(self._rows(sides)).toarray()[:, columns]
            matrix -= parameters.means[columns]
            values += (matrix @ parameters.beta[columns]).reshape(values.shape)
            variances = np.square(sigma * matrix @ uncertainty.root[columns]).sum(axis=1)
        for term in terms:
            spots = [axis.locate(self._rows([by_dimension[axis.dimension]])) for axis in term.axes]
            table = term.values
            for each in reversed(spots):
                table = interpolate(table, each).T
            values += table if term.dimensions == tuple(by_dimension) else table.T
            if term.variances is not None:
                variances += interpolate(term.variances, spots[0])
            if term.drift is not None:
                variances += interpolate(np.append(term.drift, 0), spots[0]) ** 2
        if len(sides) > 1 or uncertainty.sigma is None:
            return values, None
        return values, critical_value(BAND, uncertainty.degrees) * np.sqrt(variances)

    def _rows(self, sides: Sequence[Side]) -> Rows:
        """Every combination of these, with the other features anywhere."""
        grid = np.array(list(product(*(side.values for side in sides))))
        rows = self._design.average_rows(len(grid))
        for side, values in zip(sides, grid.T, strict=True):
            cells = rows.codes if side.feature.type == "category" else rows.numbers
            cells[:, side.feature.slot] = values
        return rows
