"""A training from end to end: profile, choose, solve, evaluate."""

from dataclasses import replace

import numpy as np

from . import progress
from .additive.training import train_additive
from .data.passes import Source, one_blas_thread
from .data.profile import profile
from .errors import overflow
from .inference.covariance import covariance_of
from .inference.diagnostics import dispersion_notices, plain_notices, solver_notices, table_notices
from .inference.evaluation import calibrate, evaluate
from .inference.metrics import Metrics, coefficient_table, solver_report, summary_statistics
from .inference.relations import find_relations
from .inference.summary import column_effects, plain_importances, plain_terms
from .inference.totals import to_mean
from .linalg.double_double import DoubleDouble
from .model import Model, Trained, Validated
from .options import FitOptions, Limits
from .predict.parameters import Parameters
from .selection.cross_validation import CrossValidation
from .selection.resolution import resolve
from .selection.search import Choice, choose
from .selection.split import Split
from .solvers import solve
from .solvers.one_outcome import completed
from .solvers.problem import Problem, Solution
from .solvers.refinement import digits_at_risk, refine
from .terms.unscaling import Unscaling
from .types import Floats


def train(source: Source, options: FitOptions, limits: Limits) -> Trained:
    with one_blas_thread(), np.errstate(all="ignore"):
        progress.expect(options.expected_passes)
        described, data = profile(source, options, limits)
        options = resolve(options, described, data.rows, limits)
        split = Split.of(described, data, options)
        if options.has_smoothing:
            # Its own sample may favour some rows, such as those of a rare outcome.
            return train_additive(split, options, limits)._replace(sample=split.sample)
        return _finish(choose(split, options, limits))


def _finish(choice: Choice) -> Trained:
    winner, options = choice.winner, choice.options
    problem, split = winner.problem, winner.split
    if winner.options.chooses_alpha:
        problem = replace(problem, design=problem.design.with_alpha(options.strength))
    design = problem.design
    design.check_names()
    solution = next(solve(problem, [options.strength]))
    unscaling = Unscaling(design)
    beta, estimates = _beta_and_estimates(problem, winner, solution, unscaling)

    evaluation = evaluate(choice, beta, solution.beta)
    covariance = covariance_of(problem, solution, evaluation.of_fit, split)
    relations, means = find_relations(problem), problem.whole_gram.means[:-1]
    smearing, lift = to_mean(problem.target, evaluation.sums)
    parameters = Parameters(
        design=design.straight_beyond(design.bounds)
        if options.extrapolate == "tangent"
        else design,
        target=problem.target,
        beta=beta,
        means=means,
        smearing=smearing,
        lift=lift,
        uncertainty=covariance.uncertainty,
        conformal=calibrate(choice, evaluation.validated_rows, covariance.uncertainty),
        relations=relations,
    )
    coefficients, level_table = coefficient_table(
        design, problem.listed, estimates, covariance, unscaling
    )
    report = Metrics(
        train=evaluation.train,
        validation=evaluation.validation,
        statistics=summary_statistics(problem, covariance, evaluation.of_fit, split.profile),
        coefficients=coefficients,
        solver=solver_report(problem.solver, solution),
        candidates=choice.candidates,
    )
    freedom = covariance.freedom * (beta != 0) if options.l1_share else covariance.freedom
    notices = plain_notices(problem, split.profile, relations) + solver_notices(problem, solution)
    notices += dispersion_notices(problem, split.profile, report["statistics"])
    model = Model(
        options=replace(options, solver=problem.solver),
        parameters=parameters,
        report=report,
        warnings=table_notices(split, options, notices + evaluation.notices, poor=evaluation.poor),
        effects=column_effects(problem, beta, covariance),
        terms=plain_terms(design, freedom),
        importances=plain_importances(problem, beta),
        points=evaluation.points,
        level_table=level_table,
    )
    if choice.held_out is None or not len(rows := evaluation.validated_rows):
        return Trained(model, split.sample, None)
    block = replace(split.sample, weights=split.even_weights)
    return Trained(model, split.sample, Validated(block, rows, choice.held_out.linear[rows]))


def _beta_and_estimates(
    problem: Problem, winner: CrossValidation, solution: Solution, unscaling: Unscaling
) -> tuple[Floats, Floats]:
    """The coefficients to predict with, and the same in the caller's units."""
    beta, whole = DoubleDouble.of(problem.unshifted(solution)), problem.unpenalised
    exact = problem.solver == "closed_form" and not problem.design.wide
    # The rounding of copied rows adds up, where that of others would cancel.
    adds_up = winner.split.copies and problem.gram.root is not None
    if exact and whole and (adds_up or digits_at_risk(problem, whole, beta.high, unscaling)):
        beta = refine(problem, whole, winner.unshifted, beta.high)
    if not np.isfinite(beta.high).all():
        raise overflow("A coefficient")
    beta.high = completed(problem, problem.with_averages(beta.high))
    return beta.high, unscaling.exactly(beta)
