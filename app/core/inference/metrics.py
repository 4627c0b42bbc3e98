"""What a model reports of itself. The statistics and coefficients are as R's `summary` has them."""

import numpy as np
from typing_extensions import TypedDict

from ..families.scores import FitFacts, Scores, Statistics
from ..selection.search import Candidate
from ..solvers.problem import Problem, Solution
from ..terms.design import Design
from ..terms.unscaling import Unscaling
from ..types import Floats, Ints
from .covariance import Covariance
from .distributions import two_sided_p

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


def coefficient_table(
    design: Design, listed: Ints, estimates: Floats, covariance: Covariance, unscaling: Unscaling
) -> list[Coefficient]:
    errors = covariance.errors(unscaling)
    statistics = estimates / errors
    margins = covariance.reach * errors
    p_values = two_sided_p(statistics, covariance.uncertainty.degrees)
    table = np.array([errors, statistics, p_values, estimates - margins, estimates + margins]).T
    cells = np.where(np.isfinite(table), table, None).tolist()  # type: ignore[call-overload]
    return [
        Coefficient(
            term=design.columns[column].name,
            estimate=float(estimates[column]),
            std_error=error,
            statistic=statistic,
            p_value=p_value,
            lower=lower,
            upper=upper,
        )
        for column in listed.tolist()
        for error, statistic, p_value, lower, upper in [cells[column]]
    ]


def summary_statistics(
    problem: Problem, covariance: Covariance, deviance: float, log_weights: float
) -> Statistics:
    gram, has_intercept = problem.gram, problem.options.fit_intercept
    spread = (gram.variances if has_intercept else gram.mean_squares)[-1]
    facts = FitFacts(
        rows=gram.rows,
        weight=gram.weight,
        log_weights=log_weights,
        mean=float(gram.means[-1]) + problem.shift,
        null_squared_error=spread * gram.weight,
        has_intercept=has_intercept,
        edf=covariance.edf,
        deviance=deviance,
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
