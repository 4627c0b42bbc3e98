"""A model's figures on new rows whose targets are known, alone or against another model."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict, cast

import numpy as np

from ..families.scores import Fitted, Scores, finite
from ..families.target import Target
from ..linalg.vectors import Mean
from ..types import Floats, Ints, Mask
from .distributions import critical_value


class Against(TypedDict):
    model: str
    rows: int
    """Those that both models price."""
    mae: float | None
    """The other model's."""
    difference: float | None
    """This model's absolute error less the other's, so it is below 0 if this one is better."""
    lower: float | None
    upper: float | None


class NewScores(Scores):
    bias: float | None
    """The mean prediction less the mean target."""
    mape: NotRequired[float | None]
    """As a share, over the rows whose target is not 0."""
    coverage: NotRequired[float]
    against: NotRequired[Against]


@dataclass(frozen=True)
class ScoredRows:
    y: Floats
    weights: Floats | None
    linear: Floats
    predictions: Floats
    lower: Floats | None = None
    upper: Floats | None = None
    others: Floats | None = None
    """Another model's predictions; NaN where it has none."""

    def take(self, rows: Ints | Mask) -> ScoredRows:
        taken: list[Any] = [each if each is None else each[rows] for each in vars(self).values()]
        return ScoredRows(*taken)

    @np.errstate(all="ignore")
    def scores(self, target: Target, other: str = "") -> NewScores:
        y, weights = self.y, self.weights
        weights = None if weights is None else weights / weights.max()
        errors = self.predictions - y
        scores = cast(NewScores, target.score(Fitted(y, self.linear, weights), self.predictions))
        scores["bias"] = _mean(errors, weights)
        if not target.labels:
            some = np.flatnonzero(y)
            shares = np.abs(errors[some] / y[some])
            scores["mape"] = _mean(shares, None if weights is None else weights[some])
        if self.lower is not None and self.upper is not None:
            scores["coverage"] = _mean((self.lower <= y) & (y <= self.upper), weights) or 0.0
        if self.others is not None:
            scores["against"] = self.take(~np.isnan(self.others))._against(other)
        return scores

    def _against(self, other: str) -> Against:
        """Row by row, so that the luck of the rows, which both share, cancels."""
        assert self.others is not None
        theirs, rows = np.abs(self.others - self.y), len(self.y)
        differences = np.abs(self.predictions - self.y) - theirs
        lower = upper = None
        if rows > 1:
            mean, error = Mean.of(differences, self.weights)
            reach = critical_value(0.95, rows - 1) * error
            lower, upper = finite(mean - reach), finite(mean + reach)
        mae, difference = (_mean(each, self.weights) for each in (theirs, differences))
        return Against(
            model=other, rows=rows, mae=mae, difference=difference, lower=lower, upper=upper
        )


def _mean(values: Floats | Mask, weights: Floats | None) -> float | None:
    return finite(float(np.average(values, weights=weights))) if len(values) else None
