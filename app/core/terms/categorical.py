"""A column for each level of a category, and one more if it had gaps in training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from ..data.blocks import Rows
from ..data.features import Feature
from ..expression import Expression, cell
from ..options import FitOptions
from ..types import Floats, Ints
from .term import Column, LevelTerm, Penalty


class Categorical(LevelTerm):
    kind = "categorical"

    @classmethod
    def learn(cls, features: Sequence[Feature], options: FitOptions) -> Sequence[Self]:
        categories = (f for f in features if f.type == "category" and options.is_bare(f.name))
        return [cls((feature,), Penalty.of(options)) for feature in categories]

    def agrees_with(self, options: FitOptions) -> bool:
        return [feature.type for feature in self.features] == ["category"]

    @property
    def width(self) -> int:
        return self.features[0].code_count

    def columns(self) -> Sequence[Column]:
        (feature,) = self.features
        return [Column.indicator(name, feature, feature.name) for name in feature.level_names]

    def column(self, code: int) -> Column:
        (feature,) = self.features
        alone = replace(feature, levels=feature.levels[code : code + 1])
        return Column.indicator(alone.level_names[0], feature, feature.name)

    def codes(self, rows: Rows) -> Ints:
        return rows.codes[:, self.features[0].slot]

    def code_expression(self) -> Expression:
        return cell(self.features[0].name)

    def shares_of_rows(self, means: Floats) -> dict[str, Floats]:
        return {self.features[0].name: means}
