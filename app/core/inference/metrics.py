"""What a model reports of itself. The statistics and coefficients are as R's `summary` has them."""

from dataclasses import dataclass
from itertools import chain
from typing import TypedDict

import numpy as np

from ..data.profile import Profile
from ..families.scores import ErrorSums, FitFacts, Scores, Statistics
from ..selection.search import Candidate
from ..solvers.problem import Problem, Solution
from ..terms.design import Design
from ..terms.unscaling import Unscaling
from ..types import Floats, Ints
from .covariance import COVERAGE, Covariance
from .distributions import critical_value, two_sided_p

_MOST_LOSSES = 500


class Coefficient(TypedDict):
    term: str
    estimate: float
    std_error: float | None
    statistic: float | None
    p_value: float | None
    lower: float | None
    upper: float | None


class SolverReport(TypedDict):
    name: str
    iterations: int
    converged: bool
    loss_history: list[float]
    loss_iterations: list[int]


class Metrics(TypedDict):
    train: Scores
    validation: Scores | None
    statistics: Statistics
    coefficients: list[Coefficient]
    solver: SolverReport
    candidates: list[Candidate]


@dataclass(frozen=True)
class LevelTable:
    """The coefficients of wide categories, of which all else follows from their beta."""

    errors: Floats
    """-1 for a level that has none."""
    references: tuple[int, ...]
    """The levels that have no coefficient, counted from the first."""

    def rows(self, design: Design, beta: Floats, degrees: float | None) -> list[Coefficient]:
        names, estimates = self.estimates(design, beta)
        errors = np.delete(np.where(self.errors < 0, np.nan, self.errors), self.references)
        return _rows(names, estimates, errors, degrees)

    def estimates(self, design: Design, beta: Floats) -> tuple[list[str], Floats]:
        names = list(chain(*(term.features[0].level_names for term, _ in design.wide_spans)))
        for reference in reversed(self.references):
            del names[reference]
        return names, np.delete(beta[design.narrow.width :], self.references)


def coefficient_table(
    design: Design, listed: Ints, estimates: Floats, covariance: Covariance, unscaling: Unscaling
) -> tuple[list[Coefficient], LevelTable | None]:
    """Of the narrow columns, and of any others."""
    errors, start = covariance.errors(unscaling), design.narrow.width
    narrow = listed[listed < start]
    names = [design.narrow.columns[column].name for column in narrow.tolist()]
    rows = _rows(names, estimates[narrow], errors[narrow], covariance.uncertainty.degrees)
    if not design.wide:
        return rows, None
    references = np.delete(np.arange(design.width), listed) - start
    errors = np.where(np.isfinite(errors), errors, -1)[start:]
    return rows, LevelTable(errors, tuple(references[references >= 0].tolist()))


@np.errstate(all="ignore")
def _rows(
    names: list[str], estimates: Floats, errors: Floats, degrees: float | None
) -> list[Coefficient]:
    statistics, margins = estimates / errors, critical_value(COVERAGE, degrees) * errors
    p_values = two_sided_p(statistics, degrees)
    table = np.array([errors, statistics, p_values, estimates - margins, estimates + margins]).T
    cells = np.where(np.isfinite(table), table, None).tolist()  # type: ignore[call-overload]
    return [
        Coefficient(
            term=name,
            estimate=estimate,
            std_error=error,
            statistic=statistic,
            p_value=p_value,
            lower=lower,
            upper=upper,
        )
        for name, estimate, (error, statistic, p_value, lower, upper) in zip(
            names, estimates.tolist(), cells, strict=True
        )
    ]


def summary_statistics(
    problem: Problem, covariance: Covariance, sums: ErrorSums, profile: Profile
) -> Statistics:
    gram, has_intercept = problem.whole_gram, problem.options.fit_intercept
    spread = (gram.variances if has_intercept else gram.mean_squares)[-1]
    facts = FitFacts(
        rows=gram.rows,
        weight=gram.weight,
        log_weights=profile.log_weights,
        mean=float(gram.means[-1]) + problem.shift,
        null_squared_error=spread * gram.weight,
        has_intercept=has_intercept,
        edf=covariance.edf,
        deviance=sums.deviance,
        own=sums.own,
        is_likelihood=covariance.deviations is not None,
    )
    statistics = problem.family.statistics(facts)
    if problem.decomposition:
        statistics["df_residual"] = gram.rows - covariance.edf
    return statistics


def solver_report(name: str, solution: Solution) -> SolverReport:
    steps = list(range(len(solution.losses)))
    if len(steps) > _MOST_LOSSES:
        # Every early step, where the loss falls fastest, and then ever fewer.
        spaced = np.geomspace(100, steps[-1], _MOST_LOSSES - 100).round().astype(int)
        steps = sorted({*range(100), *spaced.tolist()})
    return SolverReport(
        name=name,
        iterations=solution.iterations,
        converged=solution.converged,
        loss_history=[solution.losses[step] for step in steps],
        loss_iterations=steps,
    )
