"""A training from end to end: profile, choose, solve, evaluate."""

from dataclasses import replace

import numpy as np

from . import progress
from .data.passes import Dataset, Source, one_blas_thread
from .data.profile import profile
from .data.sampling import choose_rows
from .data.wild_values import wild_values
from .errors import InvalidInputError, overflow, quote
from .families.scores import finite
from .inference.covariance import Covariance, covariance_of
from .inference.diagnostics import find_relations, training_notices
from .inference.evaluation import Evaluation, calibrate, evaluate
from .inference.metrics import Metrics, coefficient_table, solver_report, summary_statistics
from .linalg.double_double import DoubleDouble
from .model import Effect, Model, Points
from .options import FitOptions, Limits
from .predict.parameters import Parameters
from .selection.cross_validation import CrossValidation
from .selection.resolution import resolve
from .selection.search import Choice, choose
from .selection.split import Split
from .solvers import solve
from .solvers.problem import Problem, Solution
from .solvers.refinement import digits_at_risk, refine
from .terms.design import Design
from .terms.unscaling import Unscaling
from .types import Floats

_MOST_POINTS = 500


def train(source: Source, options: FitOptions, limits: Limits) -> Model:
    with one_blas_thread(), np.errstate(all="ignore"):
        progress.expect(options.expected_passes)
        described, data = profile(source, options)
        options = resolve(options, described, data.rows, limits)
        return _finish(choose(Split.of(described, data, options), options, limits))


def _finish(choice: Choice) -> Model:
    winner, options = choice.winner, choice.options
    problem, described = winner.problem, winner.split.profile
    if winner.options.chooses_alpha:
        problem = replace(problem, design=problem.design.with_alpha(options.strength))
    design = problem.design
    _check_names(design)
    solution = next(solve(problem, [options.strength]))
    unscaling = Unscaling(design)
    beta, estimates = _beta_and_estimates(problem, winner.unshifted, solution, unscaling)

    evaluation = evaluate(choice, beta)
    sums = evaluation.sums
    covariance = covariance_of(problem, solution, sums.deviance)
    relations = find_relations(problem)
    parameters = Parameters(
        design=design.straight_beyond(design.bounds)
        if options.extrapolate == "tangent"
        else design,
        target=problem.target,
        beta=beta,
        means=problem.gram.means[:-1],
        smearing=1.0 if problem.target.transform.is_identity else sums.ratio / sums.weight,
        uncertainty=covariance.uncertainty,
        conformal=calibrate(choice, evaluation.validated_rows, covariance.uncertainty),
        relations=relations,
    )
    report = Metrics(
        train=evaluation.train,
        validation=evaluation.validation,
        statistics=summary_statistics(problem, covariance, sums.deviance, described.log_weights),
        coefficients=coefficient_table(problem, estimates, covariance, unscaling),
        solver=solver_report(problem.solver, solution),
        candidates=choice.candidates,
    )
    return Model(
        options=replace(options, solver=problem.solver),
        parameters=parameters,
        report=report,
        warnings=(
            *wild_values(described, winner.split.sample, winner.split.data, options.family),
            *training_notices(problem, described, solution, relations, poor=evaluation.poor),
        ),
        effects=_effects(problem, beta, covariance),
        points=_points(winner, evaluation),
    )


def _check_names(design: Design) -> None:
    if (name := design.repeated_name) is not None:
        raise InvalidInputError(
            f"Two terms would both be named {quote(name)}. Rename the column of that name."
        )


def _beta_and_estimates(
    problem: Problem, unshifted: Dataset, solution: Solution, unscaling: Unscaling
) -> tuple[Floats, Floats]:
    """The coefficients to predict with, and the same in the caller's units."""
    beta, whole = DoubleDouble.of(problem.unshifted(solution)), problem.unpenalised
    exact = problem.solver == "closed_form"
    if exact and whole and digits_at_risk(problem, whole, beta.high, unscaling):
        beta = refine(problem, whole, unshifted, beta.high)
    if not np.isfinite(beta.high).all():
        raise overflow("A coefficient")
    return problem.with_averages(beta.high), unscaling.exactly(beta)


def _effects(problem: Problem, beta: Floats, covariance: Covariance) -> tuple[Effect, ...]:
    deviations = np.sqrt(problem.gram.variances[:-1])
    sizes = (beta * deviations).tolist()
    margins = (covariance.reach * covariance.errors() * deviations).tolist()
    return tuple(
        Effect(problem.design.columns[column].name, sizes[column], finite(margins[column]))
        for column in problem.listed.tolist()
        if column
    )


def _points(winner: CrossValidation, evaluation: Evaluation) -> Points:
    sample, design = winner.split.sample, winner.design
    rows, x = choose_rows(len(sample), _MOST_POINTS), None
    if len(design.features) == 1:
        x = (sample.codes if design.categories else sample.numbers)[rows, 0].astype(float)
        rows, x = rows[~np.isnan(x)], x[~np.isnan(x)]
    return Points(x, sample.y[rows], winner.target.predictions(evaluation.fitted[rows]))
