"""A trained model: plain data, which never changes."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .data.blocks import Floats
from .data.features import Feature, Target, label_text
from .errors import Notice
from .inference.intervals import Conformal, Uncertainty
from .inference.metrics import Metrics
from .options import FitOptions, PredictOptions
from .terms.design import Design

if TYPE_CHECKING:
    from .predict.predictor import Predictor


@dataclass(frozen=True)
class Relation:
    term: int
    """The term that was dropped because of it."""
    weights: Floats


@dataclass(frozen=True)
class Points:
    """A few training rows, for plots."""

    x: Floats | None
    """The value or level code of the feature, if there is only one."""
    y: Floats
    fitted: Floats


@dataclass(frozen=True)
class Effect:
    """What one standard deviation of a term adds, on the scale of the fit."""

    term: str
    size: float
    margin: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    options: FitOptions
    target: Target
    design: Design
    weights: Floats
    """On the design's terms. Predictions come from these; raw coefficients are for people."""
    term_means: Floats
    smearing: float
    """For a log target, the mean over the median (Duan 1983)."""
    uncertainty: Uncertainty
    conformal: Conformal | None
    relations: tuple[Relation, ...]
    report: Metrics
    warnings: tuple[Notice, ...]
    effects: tuple[Effect, ...]
    points: Points | None

    def __post_init__(self) -> None:
        design = self.design
        for array in (self.weights, self.term_means, design.centre, design.scale):
            array.flags.writeable = False

    def __repr__(self) -> str:
        return f"<Model {self.equation}>"

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.design.features

    @property
    def metrics(self) -> Metrics:
        return deepcopy(self.report)

    @property
    def intercept(self) -> float:
        return self.report["coefficients"][0]["estimate"] if self.options.fit_intercept else 0.0

    @property
    def coefficients(self) -> Mapping[str, float]:
        slopes = self.report["coefficients"][self.options.fit_intercept :]
        return MappingProxyType({row["term"]: row["estimate"] for row in slopes})

    @property
    def equation(self) -> str:
        # A polynomial's raw terms cancel, so rounding them would change its curve.
        return self.format_equation(10 if self.design.degree == 1 else 15)

    def format_equation(self, digits: int) -> str:
        target = self.target
        left = f"ln({target.name})" if target.link == "log" else target.name
        if target.labels:
            left = f"logit(P({target.name}={label_text(target.labels[1])}))"
        parts = [(self.intercept, "")] + [
            (value, f"*[{term}]" if "=" in term or term.endswith(":missing") else f"*{term}")
            for term, value in self.coefficients.items()
        ]
        signed = [f"{'-' if v < 0 else '+'} {abs(v):.{digits}g}{term}" for v, term in parts if v]
        right = " ".join(signed) or "+ 0"
        return f"{left} = {'-' * right.startswith('-')}{right[2:]}"

    @cached_property
    def predictor(self) -> "Predictor":
        from .predict.predictor import Predictor

        return Predictor(self)

    def predict(self, x: ArrayLike, **options: Any) -> Floats:
        """Predict from rows of numbers. With several features, a flat list is one row."""
        predictor = self.predictor
        return predictor.predict(predictor.rows_of(x), PredictOptions(**options)).predictions
