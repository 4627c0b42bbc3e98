"""What a model says of its terms: how flexible each is, and how much each feature matters."""

from dataclasses import dataclass

import numpy as np

from ..data.features import Dimension
from ..families.scores import finite
from ..solvers.problem import Problem
from ..terms.design import Design
from ..types import Floats
from .covariance import Covariance


@dataclass(frozen=True)
class TermSummary:
    term: str
    features: tuple[str, ...]
    degrees_of_freedom: float


@dataclass(frozen=True)
class Importance:
    """The standard deviation of what a feature or a pair adds, over the training rows."""

    dimensions: tuple[Dimension, ...]
    size: float


@dataclass(frozen=True)
class Effect:
    """What one standard deviation of a column adds, on the scale of the fit."""

    column: str
    size: float
    margin: float | None


def plain_terms(design: Design, freedom: Floats) -> tuple[TermSummary, ...]:
    """Given each column's degrees of freedom."""
    terms: dict[tuple[str, tuple[str, ...]], float] = {}
    amounts = freedom.tolist()
    for index in design.order[1:].tolist():
        column = design.columns[index]
        key = column.among or column.name, column.features
        terms[key] = terms.get(key, 0) + amounts[index]
    return tuple(TermSummary(*key, round(amount, 3)) for key, amount in terms.items())


def plain_importances(problem: Problem, beta: Floats) -> tuple[Importance, ...]:
    gram, importances = problem.gram, []
    alone = (np.abs(beta) * np.sqrt(gram.variances[:-1])).tolist()
    for dimensions, columns in problem.design.by_dimensions().items():
        size = alone[columns[0]]
        if len(columns) > 1:
            part = beta[columns] / (scale := np.abs(beta[columns]).max() or 1)
            square = part @ gram.products[np.ix_(columns, columns)] @ part / gram.weight
            size = scale * max(float(square - (gram.means[columns] @ part) ** 2), 0.0) ** 0.5
        importances.append(Importance(dimensions, finite(size) or 0.0))
    return tuple(importances)


def column_effects(problem: Problem, beta: Floats, covariance: Covariance) -> tuple[Effect, ...]:
    deviations = np.sqrt(problem.gram.variances[:-1])
    sizes = (beta * deviations).tolist()
    margins = (covariance.reach * covariance.errors() * deviations).tolist()
    return tuple(
        Effect(problem.design.columns[column].name, sizes[column], finite(margins[column]))
        for column in problem.listed.tolist()
        if column
    )
