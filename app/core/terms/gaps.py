"""A flag for each number that had gaps in training, so that a gap has an effect of its own."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ..data.blocks import Rows
from ..data.features import Feature, numbers_of
from ..expression import Expression, cell, total
from ..options import FitOptions
from ..types import Floats
from .term import Column, DenseTerm, Penalty


class Gaps(DenseTerm):
    kind = "gaps"
    is_indicator = True

    @classmethod
    def learn(cls, features: Sequence[Feature], options: FitOptions) -> Sequence[Self]:
        flagged = tuple(f for f in numbers_of(features) if f.has_gaps and options.is_plain(f.name))
        return [cls(flagged, Penalty.of(options))] if flagged else []

    def columns(self) -> Sequence[Column]:
        return [Column.indicator(f"{feature.name}:missing", feature) for feature in self.features]

    def values(self, rows: Rows) -> Floats:
        return np.isnan(rows.numbers[:, self._slots]).astype(float)

    def expression(self, beta: Floats, means: Floats) -> Expression:
        effects = zip(self.features, beta.tolist(), strict=True)
        return total(cell(feature.name).if_gap(effect, 0) for feature, effect in effects if effect)

    def shares_of_rows(self, means: Floats) -> dict[str, Floats]:
        return dict(zip((each.name for each in self.features), means[:, None], strict=True))
