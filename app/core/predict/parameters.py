"""All that a prediction is made from."""

from dataclasses import dataclass

from ..families.target import Target
from ..inference.diagnostics import Relation
from ..inference.intervals import Conformal, Uncertainty
from ..terms.design import Design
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
    uncertainty: Uncertainty
    conformal: Conformal | None
    relations: tuple[Relation, ...]

    @property
    def arrays(self) -> list[Floats]:
        calibration = vars(self.conformal).values() if self.conformal else ()
        combinations = (relation.combination for relation in self.relations)
        return [self.beta, self.means, self.uncertainty.root, *calibration, *combinations]

    @property
    def typical_levels(self) -> dict[str, str | None]:
        """The commonest level of each category, with None for a gap."""
        found = (term.typical_levels(self.means[span]) for term, span in self.design.spans)
        return {name: level for levels in found for name, level in levels.items()}
