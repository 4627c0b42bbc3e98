"""What a model remembers of its features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..types import Floats
from .blocks import FeatureType
from .dates import iso_date

OTHER = "(other)"
Bounds: TypeAlias = tuple[Floats, Floats]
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
    levels: tuple[str, ...] = ()
    """A gap's code comes after the last level's."""
    pooled: bool = False
    """Whether the last level is a pool, which stands for every level not listed."""

    def show(self, value: float) -> str:
        return iso_date(value) if self.type == "date" else f"{value:.10g}"


def numbers_of(features: Iterable[Feature]) -> tuple[Feature, ...]:
    """The numbers and dates, which are the features that `Rows.numbers` holds."""
    return tuple(feature for feature in features if feature.type != "category")


def bounds_of(numbers: Sequence[Feature]) -> Bounds:
    return np.array([f.min for f in numbers]), np.array([f.max for f in numbers])
