"""A trained model: plain data, which never changes."""

from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from .data.blocks import Block
from .data.features import Feature
from .equation import write_equation
from .errors import Notice
from .families.target import Target
from .frozen import freeze, read_only, thaw
from .inference.metrics import LevelTable, Metrics
from .inference.summary import Effect, Importance, TermSummary
from .options import FitOptions, PredictOptions
from .points import Points
from .predict.parameters import Parameters
from .predict.predictor import Predictor
from .terms.design import Design
from .types import Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    options: FitOptions
    parameters: Parameters
    report: Metrics
    """Read-only throughout. `metrics` gives a copy in plain dicts and lists, with every level."""
    warnings: tuple[Notice, ...]
    effects: tuple[Effect, ...]
    terms: tuple[TermSummary, ...]
    importances: tuple[Importance, ...]
    """Empty in a model of format 1."""
    points: Points | None
    level_table: LevelTable | None = None
    """For the wide categories, whose levels `report` leaves out."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "report", freeze(self.report))
        for array in (
            *self.parameters.arrays,
            *(self.points.arrays if self.points else ()),
            self.level_table.errors if self.level_table else None,
        ):
            if array is not None:
                read_only(array)

    def __reduce__(self) -> tuple[Any, ...]:
        """Through the constructor, since a copied array is writable again."""
        return Model, (
            self.options,
            self.parameters,
            thaw(self.report),
            self.warnings,
            self.effects,
            self.terms,
            self.importances,
            self.points,
            self.level_table,
        )

    def __repr__(self) -> str:
        return f"<Model {self.equation}>"

    @property
    def design(self) -> Design:
        return self.parameters.design

    @property
    def target(self) -> Target:
        return self.parameters.target

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.design.features

    @property
    def metrics(self) -> Metrics:
        metrics: Metrics = thaw(self.report)
        if table := self.level_table:
            beta, degrees = self.parameters.beta, self.parameters.uncertainty.degrees
            metrics["coefficients"] += table.rows(self.design, beta, degrees)
        return metrics

    @property
    def intercept(self) -> float:
        return self.report["coefficients"][0]["estimate"] if self.options.fit_intercept else 0.0

    @property
    def narrow_coefficients(self) -> dict[str, float]:
        """Without those of the wide categories."""
        slopes = self.report["coefficients"][self.options.fit_intercept :]
        return {row["term"]: row["estimate"] for row in slopes}

    @property
    def coefficients(self) -> MappingProxyType[str, float]:
        coefficients = self.narrow_coefficients
        if table := self.level_table:
            names, estimates = table.estimates(self.design, self.parameters.beta)
            coefficients.update(zip(names, estimates.tolist(), strict=True))
        return MappingProxyType(coefficients)

    @property
    def equation(self) -> str:
        # A polynomial's raw terms cancel, so rounding them would change its curve.
        return self.format_equation(10 if self.design.highest_power == 1 else 15)

    def format_equation(self, digits: int) -> str:
        return write_equation(self.parameters, self.intercept, self.narrow_coefficients, digits)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.parameters)

    def predict(self, x: ArrayLike, *, exposure: ArrayLike | None = None, **options: Any) -> Floats:
        """Predict from rows of numbers. With several features, a flat list is one row."""
        predictor = self.predictor
        return predictor.predict(predictor.rows_of(x, exposure), PredictOptions(**options)).values


class Validated(NamedTuple):
    """The places in a block of the rows that were held out, and what the folds gave for each."""

    block: Block
    places: Ints
    linear: Floats


class Trained(NamedTuple):
    """A model, with some of the rows that it is from."""

    model: Model
    sample: Block
    validated: Validated | None
