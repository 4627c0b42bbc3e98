"""A term that is a table of values: a curve, a surface, shrunk levels or a trend."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..data.blocks import Rows
from ..data.features import Dimension
from ..expression import Expression, Spot, cell, read
from ..formula import SmoothKind
from ..types import Floats
from .axes import Axis


@dataclass(frozen=True, eq=False)
class Smooth:
    """It runs straight between knots, and averages zero over the training rows."""

    kind: SmoothKind
    axes: tuple[Axis, ...]
    """One for a curve or levels, and two for a surface."""
    values: Floats
    degrees_of_freedom: float
    variances: Floats | None = None
    """Of each value of a curve."""
    slopes: tuple[float, float] = (0.0, 0.0)
    """Of a curve, below its first knot and above its last. A surface is level there."""
    drift: Floats | None = None
    """For a trend, whose knots go on into the future: the deviation that a forecast gains."""

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        return tuple(axis.dimension for axis in self.axes)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(axis.feature.name for axis in self.axes))

    @property
    def name(self) -> str:
        return f"{self.kind}({', '.join(each.name for each in self.dimensions)})"

    @property
    def ends(self) -> tuple[float, float, float, float]:
        """Of a curve: its first and last knots, and its slopes beyond them."""
        knots = self.axes[0].knots
        return knots.item(0), knots.item(-1), *self.slopes

    def padded(self) -> Floats:
        """Each axis gains its average, for an unseen level, and a place to step toward."""
        values = self.values
        for side, axis in enumerate(self.axes):
            average = np.expand_dims(np.tensordot(axis.shares, values, (0, side)), side)
            values = np.concatenate([values, average, average], side)
        return values

    def expression(self, spots: Mapping[Axis, Spot]) -> Expression:
        inside = read(self.padded(), *(spots[axis] for axis in self.axes))
        if not any(self.slopes):
            return inside
        (axis,), (first, last, below, above) = self.axes, self.ends
        x = cell(axis.feature.name)
        beyond = x.piecewise([first, last], [(x - first) * below, 0, (x - last) * above])
        return inside + (x.if_gap(0, beyond) if axis.feature.has_gaps else beyond)


def beyond_ends(x: Floats, *ends: Floats | float) -> Floats:
    first, last, below, above = ends
    return np.asarray(np.fmin(x - first, 0) * below + np.fmax(x - last, 0) * above)


@dataclass(frozen=True, eq=False)
class Spread:
    """By what factor each level of one category widens an interval."""

    axis: Axis
    factors: Floats

    def of(self, rows: Rows) -> Floats:
        factors: Floats = np.append(self.factors, 1.0).take(rows.codes[:, self.axis.feature.slot])
        return factors


@dataclass(frozen=True, eq=False)
class Smoothing:
    """What a model with smooth terms has beside its plain ones."""

    terms: tuple[Smooth, ...]
    """Those of one axis come first."""
    limits: tuple[float | None, float | None] = (None, None)
    """On the scale of the fit: a floor and a cap at which the training targets piled up."""
    leverage_rate: float = 0.0
    """A row's leverage gains this times the variances of its curves."""
    spread: Spread | None = None

    @property
    def axes(self) -> list[Axis]:
        return list(dict.fromkeys(axis for term in self.terms for axis in term.axes))

    @property
    def arrays(self) -> list[Floats]:
        parts = [(term.values, term.variances, term.drift) for term in self.terms]
        of_terms = [array for part in parts for array in part if array is not None]
        of_terms += [self.spread.factors] if self.spread else []
        return of_terms + [array for axis in self.axes for array in (axis.knots, axis.shares)]
