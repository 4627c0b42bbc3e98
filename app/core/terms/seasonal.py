"""A column for each weekday or month that a date can fall in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..data.blocks import Rows
from ..data.dates import MONTHS, WEEKDAYS
from ..data.features import Feature
from ..options import FitOptions, Season
from ..types import Ints
from .term import Column, LevelTerm, Penalty


def _weekday(days: Ints) -> Ints:
    return (days + 3) % 7  # 1970-01-01 was a Thursday.


def _month(days: Ints) -> Ints:
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.intp) % 12


_SEASONS: dict[Season, tuple[Sequence[str], Callable[[Ints], Ints]]] = {
    "weekday": (WEEKDAYS, _weekday),
    "month": (MONTHS, _month),
}


@dataclass(frozen=True)
class Seasonal(LevelTerm):
    kind = "seasonal"

    season: Season

    @classmethod
    def learn(cls, features: Sequence[Feature], options: FitOptions) -> Sequence[Self]:
        seasons = [season for season in _SEASONS if season in options.seasonality]
        dates = (feature for feature in features if feature.type == "date")
        return [cls((date,), Penalty.of(options), season) for date in dates for season in seasons]

    def agrees_with(self, options: FitOptions) -> bool:
        return [f.type for f in self.features] == ["date"] and self.season in options.seasonality

    def columns(self) -> Sequence[Column]:
        date, (names, _) = self.features[0], _SEASONS[self.season]
        return [Column.indicator(f"{date.name}:{self.season}={name}", date) for name in names]

    def codes(self, rows: Rows) -> Ints:
        _, code_of = _SEASONS[self.season]
        return code_of(np.floor(self.numbers(rows)[:, 0]).astype(np.intp))

    @property
    def noun(self) -> str:
        return self.season
