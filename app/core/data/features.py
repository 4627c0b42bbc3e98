"""What a model remembers of its features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..expression import Expression, cell
from ..frozen import FrozenMap
from ..text import fold_text
from ..types import Floats
from .blocks import FeatureType
from .dates import iso_date

OTHER = "(other)"
ANY_LEVEL = ""
"""Among the levels that are carried, it stands for every one, as an earlier pool did."""
type Bounds = tuple[Floats, Floats]
"""The least and the greatest value of each number and date."""


@dataclass(frozen=True)
class Feature:
    name: str
    type: FeatureType
    slot: int
    """Its column in `Rows.numbers`, or for a category in `Rows.codes`."""
    has_gaps: bool = False
    min: float = 0.0
    max: float = 0.0
    mean: float = 0.0
    levels: tuple[str, ...] = field(default=(), hash=False)
    """A gap's code comes after the last level's."""
    pooled: bool = False
    """Whether the last level is a pool, which stands for every level not listed."""
    shares: Floats | None = field(default=None, compare=False)
    """Of the rows, for each code. Known only in training: a term that needs them keeps them."""
    carried: FrozenMap[str | None, float] = field(default_factory=FrozenMap, compare=False)
    """Levels, or None for a gap, that only earlier versions saw, with their effects."""

    @property
    def code_count(self) -> int:
        return len(self.levels) + self.has_gaps if self.type == "category" else 0

    @property
    def level_names(self) -> list[str]:
        """The coefficients' keys, for each code."""
        names = list(map(f"{self.name}=".__add__, self.levels))
        return names + [f"{self.name}:missing"] * self.has_gaps

    def filled(self) -> Expression:
        """A number or a date, with the training mean for a gap."""
        value = cell(self.name)
        return value.if_gap(self.mean, value) if self.has_gaps else value

    def show(self, value: float) -> str:
        return iso_date(value) if self.type == "date" else f"{value:.10g}"


class Dimension(NamedTuple):
    """What an effect varies with: a feature, or a date's season."""

    feature: str
    season: str | None = None

    @property
    def name(self) -> str:
        return f"{self.feature}:{self.season}" if self.season else self.feature


def by_key(features: Iterable[Feature]) -> dict[str, Feature]:
    """By folded name, which is how options name them."""
    return {fold_text(feature.name): feature for feature in features}


def numbers_of(features: Iterable[Feature]) -> tuple[Feature, ...]:
    """The numbers and dates, which are the features that `Rows.numbers` holds."""
    return tuple(feature for feature in features if feature.type != "category")


def bounds_of(numbers: Sequence[Feature]) -> Bounds:
    return np.array([f.min for f in numbers]), np.array([f.max for f in numbers])
