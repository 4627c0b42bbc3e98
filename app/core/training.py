"""A training from end to end: profile, choose, solve, evaluate."""

from collections import Counter
from dataclasses import replace

import numpy as np

from . import progress
from .data.blocks import Floats
from .data.passes import Source, one_blas_thread
from .data.profile import profile
from .errors import InvalidInputError, overflow, quote
from .inference.covariance import Inference, coefficient_table, infer, summary_statistics
from .inference.diagnostics import find_relations, training_notices
from .inference.evaluation import Evaluation, evaluate
from .inference.intervals import CALIBRATION_ROWS, Conformal
from .inference.metrics import Metrics, SolverReport, finite
from .linalg.double_double import DoubleDouble
from .model import Effect, Model, Points
from .options import FitOptions, Limits
from .selection.cross_validation import Study
from .selection.folds import choose_rows
from .selection.resolution import resolve
from .selection.search import Choice, choose
from .solvers import solve
from .solvers.problem import Problem, Solution
from .solvers.refinement import digits_at_risk, refine
from .terms.unscaling import Unscaling

MOST_POINTS = 500


def train(source: Source, options: FitOptions, limits: Limits) -> Model:
    with one_blas_thread(), np.errstate(all="ignore"):
        progress.expect(options.expected_passes)
        described, data = profile(source, options)
        options = resolve(options, described, data.rows, limits)
        return _finish(choose(Study.of(described, data, options), options, limits))


def _finish(choice: Choice) -> Model:
    experiment, options = choice.experiment, choice.options
    problem = experiment.problem
    if options is not problem.options:
        problem = replace(problem, options=options)
    _check_names(problem)
    solution = next(solve(problem, [options.strength]))
    raw = Unscaling(problem.design)
    weights, estimates = _weights_and_estimates(choice, problem, solution, raw)

    evaluation = evaluate(choice, weights)
    inference = infer(problem, solution, evaluation.sums)
    described = experiment.study.profile
    relations = find_relations(problem)
    notices = training_notices(problem, described, solution, relations, poor=evaluation.poor)
    report = Metrics(
        train=evaluation.train,
        validation=evaluation.validation,
        statistics=summary_statistics(problem, inference, evaluation.sums, described.log_weights),
        coefficients=coefficient_table(problem, estimates, inference, raw),
        solver=_solver_report(options, solution),
        candidates=choice.candidates,
    )
    sums = evaluation.sums
    return Model(
        options=replace(options, solver=options.chosen_solver),
        target=experiment.target,
        design=problem.design,
        weights=weights,
        term_means=problem.gram.means[:-1],
        smearing=sums.tally / sums.weight if experiment.target.link == "log" else 1.0,
        uncertainty=inference.uncertainty,
        conformal=_calibrate(choice, evaluation, inference),
        relations=tuple(relations),
        report=report,
        warnings=tuple(notices),
        effects=_effects(problem, weights, inference),
        points=_points(choice, evaluation),
    )


def _check_names(problem: Problem) -> None:
    names = Counter(term.name for term in problem.design.catalogue[1:])
    if len(names) < problem.design.width - 1:
        raise InvalidInputError(
            f"Two terms would both be named {quote(names.most_common(1)[0][0])}. "
            "Rename the column of that name."
        )


def _weights_and_estimates(
    choice: Choice, problem: Problem, solution: Solution, raw: Unscaling
) -> tuple[Floats, Floats]:
    """The weights to predict with, and the same in the caller's units."""
    weights = DoubleDouble.of(problem.unshifted(solution))
    options = problem.options
    exact = options.chosen_solver == "closed_form" and not options.penalised
    if exact and digits_at_risk(problem, weights.high, raw):
        weights = refine(problem, choice.experiment.unshifted, weights.high)
    if not np.isfinite(weights.high).all():
        raise overflow("A coefficient")
    return problem.with_averages(weights.high), raw.exactly(weights)


def _solver_report(options: FitOptions, solution: Solution) -> SolverReport:
    steps = list(range(len(solution.losses)))
    if len(steps) > MOST_POINTS:
        # Every early step, where the loss falls fastest, and then ever fewer.
        spaced = np.geomspace(100, steps[-1], MOST_POINTS - 100).round().astype(int)
        steps = sorted({*range(100), *spaced.tolist()})
    return SolverReport(
        name=options.chosen_solver,
        iterations=solution.iterations,
        converged=solution.converged,
        loss_history=[solution.losses[step] for step in steps],
        loss_iterations=steps,
    )


def _calibrate(choice: Choice, evaluation: Evaluation, inference: Inference) -> Conformal | None:
    experiment, rows = choice.experiment, evaluation.validated_rows
    if choice.held_out is None or not len(rows) or experiment.target.link == "logit":
        return None
    rows = rows[choose_rows(len(rows), CALIBRATION_ROWS)]
    block, linear = experiment.study.sample.take(rows), choice.held_out.linear[rows]
    whitened = experiment.design.terms(block).times(inference.uncertainty.root)
    errors = experiment.target.to_link(block.y) - linear
    return Conformal.calibrate(linear, errors, np.vecdot(whitened, whitened))


def _effects(problem: Problem, weights: Floats, inference: Inference) -> tuple[Effect, ...]:
    deviations = np.sqrt(problem.gram.variances[:-1])
    sizes = (weights * deviations).tolist()
    margins = (inference.reach * inference.errors() * deviations).tolist()
    return tuple(
        Effect(problem.design.catalogue[term].name, sizes[term], finite(margins[term]))
        for term in problem.listed.tolist()
        if term
    )


def _points(choice: Choice, evaluation: Evaluation) -> Points:
    experiment = choice.experiment
    sample, design = experiment.study.sample, experiment.design
    rows, x = choose_rows(len(sample), MOST_POINTS), None
    if len(design.features) == 1:
        x = (sample.codes if design.categories else sample.numbers)[rows, 0].astype(float)
        rows, x = rows[~np.isnan(x)], x[~np.isnan(x)]
    return Points(x, sample.y[rows], experiment.target.from_link(evaluation.fitted[rows]))
