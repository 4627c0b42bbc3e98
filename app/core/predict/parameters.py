"""All that a prediction is made from."""

from dataclasses import dataclass

import numpy as np

from ..families.target import Target
from ..inference.intervals import Conformal, Uncertainty
from ..inference.relations import Relation
from ..terms.design import Design
from ..terms.smooth import Smooth, Smoothing
from ..types import Floats


@dataclass(frozen=True, eq=False)
class Parameters:
    design: Design
    target: Target
    beta: Floats
    """On the design's columns, which may be scaled. The model's `coefficients` are for people."""
    means: Floats
    """Of each column, over the training rows."""
    smearing: float
    """For a log target, the mean over the median (Duan 1983)."""
    lift: float
    """For a loss that resists outliers, the mean less the prediction."""
    uncertainty: Uncertainty
    conformal: Conformal | None
    relations: tuple[Relation, ...]
    smoothing: Smoothing | None = None

    @property
    def smooth_terms(self) -> tuple[Smooth, ...]:
        return self.smoothing.terms if self.smoothing else ()

    def limited(self, linear: Floats) -> Floats:
        """The same array, unless the model has a floor or a cap."""
        if self.smoothing is None or self.smoothing.limits == (None, None):
            return linear
        floor, cap = self.smoothing.limits
        linear = linear if floor is None else np.maximum(linear, floor)
        return linear if cap is None else np.minimum(linear, cap)

    def predictions(self, linear: Floats) -> Floats:
        """At a floor or a cap, the very value that training had, and not its round trip."""
        values = self.target.predictions(linear)
        if self.smoothing is not None:
            floor, cap = self.smoothing.limits
            values = values if floor is None else np.where(linear <= floor, self.target.min, values)
            values = values if cap is None else np.where(linear >= cap, self.target.max, values)
        return values

    @property
    def arrays(self) -> list[Floats]:
        calibration = vars(self.conformal).values() if self.conformal else ()
        combinations = (relation.combination for relation in self.relations)
        tables = self.smoothing.arrays if self.smoothing else ()
        levels = vars(self.uncertainty.levels).values() if self.uncertainty.levels else ()
        own = [self.beta, self.means, self.uncertainty.root]
        return [*own, *levels, *calibration, *combinations, *tables]

    @property
    def shares(self) -> dict[str, Floats]:
        """By feature, of the training rows: at each level of a category, and last at any gap."""
        found = (term.shares_of_rows(self.means[span]) for term, span in self.design.spans)
        axes = self.smoothing.axes if self.smoothing else ()
        of_axes = {axis.feature.name: axis.shares for axis in axes if not axis.season}
        return {name: each for some in found for name, each in some.items()} | of_axes

    @property
    def typical_levels(self) -> dict[str, str | None]:
        """The commonest level of each category, with None for a gap."""
        shares = self.shares
        known = (each for each in self.design.categories if each.name in shares)
        return {each.name: (*each.levels, None)[shares[each.name].argmax()] for each in known}
