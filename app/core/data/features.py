"""What a model remembers of its features."""

from dataclasses import dataclass

from .blocks import FeatureType
from .dates import iso_date

OTHER = "(other)"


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
