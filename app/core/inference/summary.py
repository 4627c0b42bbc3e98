"""What a model says of its terms: how flexible each is, and how much each feature matters."""

from collections.abc import Iterator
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
    narrow = design.narrow
    amounts = freedom[: narrow.width].tolist()
    for index in narrow.order[1:].tolist():
        column = narrow.columns[index]
        key = column.among or column.name, column.features
        terms[key] = terms.get(key, 0) + amounts[index]
    for term, span in design.wide_spans:
        terms[term.features[0].name, (term.features[0].name,)] = float(freedom[span].sum())
    return tuple(TermSummary(*key, round(amount, 3)) for key, amount in terms.items())


def plain_importances(problem: Problem, beta: Floats) -> tuple[Importance, ...]:
    gram, narrow, importances = problem.whole_gram, problem.design.narrow, []
    alone = (np.abs(beta) * np.sqrt(gram.variances[:-1]))[: narrow.width].tolist()
    for dimensions, columns in narrow.by_dimensions().items():
        size = alone[columns[0]]
        if len(columns) > 1:
            part = beta[columns] / (scale := np.abs(beta[columns]).max() or 1)
            square = part @ gram.products[np.ix_(columns, columns)] @ part / gram.weight
            size = scale * max(float(square - (gram.means[columns] @ part) ** 2), 0.0) ** 0.5
        importances.append(Importance(dimensions, finite(size) or 0.0))
    return (*importances, *wide_importances(problem.design, beta, gram.means))


def wide_importances(design: Design, beta: Floats, means: Floats) -> Iterator[Importance]:
    for term, span in design.wide_spans:
        size = np.linalg.norm((beta[span] - means[span] @ beta[span]) * np.sqrt(means[span]))
        yield Importance((Dimension(term.features[0].name),), finite(float(size)) or 0.0)


def column_effects(problem: Problem, beta: Floats, covariance: Covariance) -> tuple[Effect, ...]:
    """Of the narrow columns."""
    narrow, listed = problem.design.narrow, problem.listed
    deviations = np.sqrt(problem.whole_gram.variances[:-1])
    sizes = (beta * deviations)[: narrow.width].tolist()
    margins = (covariance.reach * covariance.errors() * deviations)[: narrow.width].tolist()
    return tuple(
        Effect(narrow.columns[column].name, sizes[column], finite(margins[column]))
        for column in listed[listed < narrow.width].tolist()
        if column
    )
