"""A named power or logarithm, or a product of those and of categories."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from ..data.blocks import NO_LEVEL, Rows
from ..data.features import Feature, by_key
from ..expression import Expression, Spot, cell, read
from ..formula import MAX_DEGREE
from ..options import FitOptions
from ..types import Floats
from .term import Column, DenseTerm, Penalty


@dataclass(frozen=True)
class Product(DenseTerm):
    """A category has a column for each level but its first, which the other factors stand for."""

    kind = "product"

    logs: tuple[bool, ...]
    powers: tuple[int, ...]
    shares: tuple[tuple[float, ...], ...]
    """For a category, the share of the rows at each level. An unseen level is that mixture."""

    @classmethod
    def learn(cls, features: Sequence[Feature], options: FitOptions) -> Sequence[Self]:
        terms, named = [], by_key(features) if options.formula else {}
        for factors in options.formula.products if options.formula else ():
            if len(factors) > 1 or not factors[0].is_bare:
                keys, logs, powers = zip(*factors, strict=True)
                used = tuple(named[key] for key in keys)
                shares = tuple(() if f.shares is None else tuple(f.shares.tolist()) for f in used)
                terms.append(cls(used, Penalty.of(options), logs, powers, shares))
        return [term for term in terms if term.width]

    def agrees_with(self, options: FitOptions) -> bool:
        return (
            options.formula is not None
            and len(self.features) == len(self.logs) == len(self.powers)
            and [len(each) for each in self.shares] == [f.code_count for f in self.features]
            and all(1 <= power <= MAX_DEGREE for power in self.powers)
            and all(f.type == "number" and f.min > 0 for f in self.logged)
        )

    @property
    def width(self) -> int:
        return math.prod(f.code_count - 1 for f in self.features if f.type == "category")

    @property
    def highest_power(self) -> int:
        return max(self.powers)

    @property
    def logged(self) -> Sequence[Feature]:
        return [feature for feature, log in zip(self.features, self.logs, strict=True) if log]

    def columns(self) -> Sequence[Column]:
        labels, choices = [], []
        for feature, log, power in zip(self.features, self.logs, self.powers, strict=True):
            exponent = f"^{power}" * (power > 1)
            label, shown = (
                (f"{word}({feature.name})" if log else feature.name) + exponent
                for word in ("log", "ln")
            )
            labels.append(label)
            levels = [(name, f"[{name}]") for name in feature.level_names[1:]]
            choices.append(levels if feature.type == "category" else [(label, shown)])
        names = tuple(dict.fromkeys(feature.name for feature in self.features))
        parts = (zip(*choice, strict=True) for choice in product(*choices))
        return [Column("*".join(key), "*".join(by), names, "*".join(labels)) for key, by in parts]

    def values(self, rows: Rows) -> Floats:
        values = self._factor(0, rows)
        for place in range(1, len(self.features)):
            values = values[:, :, None] * self._factor(place, rows)[:, None, :]
            values = values.reshape(len(rows), values.shape[1] * values.shape[2])
        return values

    def expression(self, beta: Floats, means: Floats) -> Expression:
        categories = [feature for feature in self.features if feature.type == "category"]
        table = beta.reshape([feature.code_count - 1 for feature in categories])
        for side, shares in enumerate(filter(None, self.shares)):
            unseen = np.expand_dims(np.tensordot(shares[1:], table, (0, side)), side)
            table = np.concatenate([np.zeros(unseen.shape), table, unseen], side)
        value = read(table, *(Spot(cell(feature.name)) for feature in categories))
        for feature, log, power in zip(self.features, self.logs, self.powers, strict=True):
            if feature.type != "category":
                value *= (feature.filled().apply("ln") if log else feature.filled()) ** power
        return value

    def _factor(self, place: int, rows: Rows) -> Floats:
        feature = self.features[place]
        if feature.type == "category":
            codes = rows.codes[:, feature.slot, None]
            indicators = codes == np.arange(1, feature.code_count)
            return np.where(codes == NO_LEVEL, self.shares[place][1:], indicators)
        numbers = rows.numbers[:, feature.slot, None]
        if feature.has_gaps:
            numbers = np.where(np.isnan(numbers), feature.mean, numbers)
        return (np.log(numbers) if self.logs[place] else numbers) ** self.powers[place]
