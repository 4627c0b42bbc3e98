"""The target as the additive fit sees it: any loss, as least squares with weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..data.blocks import Block
from ..families.family import Family
from ..families.links import Link
from ..linalg.vectors import weighted_quantile
from ..solvers.scale_search import robust_scale
from ..types import Floats, Mask

_PILE_SHARE, _PILE_ROWS = 0.01, 8
_STEADYING = 0.1


@dataclass(frozen=True)
class Response:
    """The fit is to (transform(y) - centre) / unit, so that its sums keep their digits."""

    family: Family
    transform: Link
    centre: float = 0.0
    unit: float = 1.0
    floor: float = -math.inf
    cap: float = math.inf
    weight_unit: float = 1.0
    leniency: float = 1.0
    """How many times further out than usual a row must lie to be held back."""
    is_kept: Callable[[Block], Mask] | None = None
    """The other rows have no weight."""

    @staticmethod
    def of(sample: Block, family: Family, transform: Link, typical_weight: float) -> Response:
        if family.variance_power:
            y, weights = family.per_unit(sample.y, sample.weights, sample.offset)
            mean = np.array([np.average(y, weights=weights) or 1.0])
            usual = family.information(mean, np.log(mean)).item()
            return Response(
                family,
                transform,
                weight_unit=usual * np.mean(1 if weights is None else weights).item(),
            )
        if not family.is_additive:
            return Response(family, transform)
        y = transform.apply(sample.y)
        centre = weighted_quantile(y, sample.weights, 0.5)
        unit = float(np.abs(y - centre).mean()) or 1.0
        return Response(family, transform, centre, unit, weight_unit=typical_weight)

    def with_limits(self, sample: Block) -> Response:
        """A floor or a cap where the targets pile up, as prices do that were cut off at a limit."""
        values, counts = np.unique(self.target(sample), return_counts=True)
        if len(values) < 3 or not self.family.is_additive:
            return self
        pile = max(_PILE_SHARE * len(sample), _PILE_ROWS, 3 * int(counts[1:-1].max()))
        floor = values.item(0) if counts[0] >= pile else -math.inf
        return replace(self, floor=floor, cap=values.item(-1) if counts[-1] >= pile else math.inf)

    def target(self, block: Block) -> Floats:
        """For one unit of any exposure, which the weights make up for."""
        y = self.family.per_unit(block.y, None, block.offset)[0]
        return (self.transform.apply(y) - self.centre) / self.unit

    def weights(self, block: Block) -> Floats:
        weights = self.family.per_unit(block.y, block.weights, block.offset)[1]
        weights = (np.ones(len(block)) if weights is None else weights) / self.weight_unit
        return weights * self.is_kept(block) if self.is_kept else weights

    @property
    def dispersion(self) -> float | None:
        """Counts often vary more than Poisson's do, and that would be taken for curves."""
        return None if self.family.variance_power else self.family.dispersion

    def start(self, sample: Block) -> Floats:
        if self.family.is_additive:
            return np.zeros(len(sample))
        y, weights = self.family.per_unit(sample.y, sample.weights, sample.offset)
        mean = np.average(y, weights=weights)
        if self.family.variance_power:  # The fewer zeros there are, the more a row says alone.
            zeros = max(np.mean(y == 0), 1e-3)
            return np.asarray(np.log(((1 - zeros) * y + zeros * mean).clip(1e-300)))
        return self.family.link.apply(np.full(len(sample), mean)).clip(-20, 20)

    def rescaled(self, y: Floats, linear: Floats, weights: Floats, times: float = 1) -> Response:
        """With the size of a typical error measured anew."""
        if not self.family.is_additive:
            return self
        sizes = np.abs(y - self.limited(linear))
        off = sizes > 0  # Rows that sit on a limit say nothing of the noise.
        scale = robust_scale(sizes[off], weights[off]) if off.any() else 0.0
        scale = max(scale, 0.05 * np.quantile(sizes, 0.95), 1e-7)
        return replace(self, family=replace(self.family, scale=times * self.leniency * scale))

    def working(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """Each row's weight and target for the next step of least squares."""
        if not self.has_limits:
            return self.family.working(y, linear)
        # A row at a limit may truly lie anywhere beyond it, and there it only steadies the step.
        limited = self.limited(linear)
        beyond = (limited == y) & (limited != linear)
        weights, targets = self.family.working(np.where(beyond, linear, y), linear)
        return np.where(beyond, _STEADYING * weights, weights), targets

    @property
    def has_limits(self) -> bool:
        return self.floor > -math.inf or self.cap < math.inf

    @property
    def limits(self) -> tuple[float | None, float | None]:
        """The floor and the cap, on the model's own scale."""
        floor, cap = self.restored(np.array([self.floor, self.cap])).tolist()
        return floor if floor > -math.inf else None, cap if cap < math.inf else None

    def limited(self, linear: Floats) -> Floats:
        return linear.clip(self.floor, self.cap)

    def restored(self, linear: Floats) -> Floats:
        """On the model's own scale."""
        return self.limited(linear) * self.unit + self.centre

    def loss(self, block: Block, linear: Floats) -> float:
        return float(self.weights(block) @ self.errors(self.target(block), linear))

    def errors(self, y: Floats, linear: Floats) -> Floats:
        linear = self.limited(linear)
        return self.family.validation_errors(y, linear, linear)
