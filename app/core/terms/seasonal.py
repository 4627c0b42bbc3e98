"""A column for each weekday or month that a date can fall in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..data.blocks import Rows
from ..data.dates import SEASONS
from ..data.features import Feature
from ..expression import Expression
from ..options import FitOptions, Season
from ..types import Ints
from .term import Column, LevelTerm, Penalty


@dataclass(frozen=True)
class Seasonal(LevelTerm):
    kind = "seasonal"

    season: Season

    @classmethod
    def learn(cls, features: Sequence[Feature], options: FitOptions) -> Sequence[Self]:
        seasons = [season for season in SEASONS if season in options.seasonality]
        dates = (feature for feature in features if feature.type == "date")
        return [cls((date,), Penalty.of(options), season) for date in dates for season in seasons]

    def agrees_with(self, options: FitOptions) -> bool:
        return [f.type for f in self.features] == ["date"] and self.season in options.seasonality

    def columns(self) -> Sequence[Column]:
        date, names = self.features[0], SEASONS[self.season].names
        term = f"{date.name}:{self.season}"
        columns = (Column.indicator(f"{term}={name}", date, term) for name in names)
        return [column._replace(season=self.season) for column in columns]

    def codes(self, rows: Rows) -> Ints:
        return SEASONS[self.season].code_of(self.numbers(rows)[:, 0])

    def code_expression(self) -> Expression:
        return SEASONS[self.season].code_expression(self.features[0].filled())

    @property
    def noun(self) -> str:
        return self.season
