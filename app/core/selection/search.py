"""Settles each `auto` by the error on held-out rows, in y's own units."""

from dataclasses import dataclass, replace
from itertools import accumulate, product
from typing import TypedDict

import numpy as np

from .. import progress
from ..data.features import Feature, numbers_of
from ..errors import FitError
from ..options import FitOptions, Limits, Transform
from ..solvers.objective import objective_of
from ..solvers.penalties import alpha_grid
from ..terms.design import Design
from ..types import Floats, Ints
from .cross_validation import CrossValidation, HeldOut
from .folds import ForwardFolds, most_folds
from .split import Split

HIGHEST_AUTO_DEGREE = 6
_SPAN_ERRORS = 3


class Candidate(TypedDict):
    degree: int
    alpha: float | None
    target_transform: str
    score: float


@dataclass(frozen=True)
class Choice:
    winner: CrossValidation
    options: FitOptions
    """With every `auto` settled."""
    held_out: HeldOut | None
    candidates: list[Candidate]


@dataclass(frozen=True)
class _Trial:
    """One degree and transform, at its best alpha."""

    options: FitOptions
    held_out: HeldOut
    errors: Floats
    path: list[Candidate]
    best: Candidate

    @property
    def score(self) -> float:
        return self.best["score"]


def choose(split: Split, options: FitOptions, limits: Limits) -> Choice:
    judge = _Judge(split, options)
    if not (options.chooses_shape or options.chooses_alpha):
        validation = CrossValidation(split, options)
        held_out = validation.hold_out([options.strength]).column(0) if split.folds else None
        return Choice(validation, options, held_out, [])

    rivals: list[_Trial] = []
    if options.chooses_shape:
        is_wide = design_at(split.profile.features, 1, options).wide
        rivals = _try_shapes(split if is_wide else split.on_sample(), options, limits, judge)
        chosen = _simplest_good(rivals, judge) if rivals else None
        rivals = [trial for trial in rivals if trial is not chosen]
        plainest = _shaped(options, *_shapes(split, options, limits)[0])
        options = replace(chosen.options, alpha=options.alpha) if chosen else plainest
    validation = CrossValidation(split, options)
    trial = judge.trial(validation)
    if trial is None and options.chooses_alpha:
        raise FitError(
            "There are too few rows to choose alpha by validation. Give it a value, such as 0.1.",
            "too_few_rows",
        )
    if trial is None:
        return Choice(validation, options, None, [])
    candidates = [rival.best for rival in rivals] + trial.path
    candidates.sort(key=lambda candidate: (candidate["degree"], candidate["target_transform"]))
    return Choice(validation, trial.options, trial.held_out, candidates)


def _shapes(split: Split, options: FitOptions, limits: Limits) -> list[tuple[int, Transform]]:
    features = split.profile.features
    degrees = [options.degree] if options.degree != "auto" else [1]
    if options.degree == "auto" and numbers_of(features):
        for degree in range(2, HIGHEST_AUTO_DEGREE + 1):
            design = design_at(features, degree, options)
            if design.term_count <= limits.terms and options.folds <= most_folds(design):
                degrees.append(degree)
    return list(product(degrees, transforms_to_try(split, options)))


def transforms_to_try(split: Split, options: FitOptions) -> list[Transform]:
    if options.target_transform != "auto":
        return [options.target_transform]
    return ["none", "log"] if split.profile.target.min > 0 else ["none"]


def design_at(features: tuple[Feature, ...], degree: int, options: FitOptions) -> Design:
    return Design.learn(features, options.at_degree(degree))


def count_coefficients(features: tuple[Feature, ...], degree: int, options: FitOptions) -> int:
    return design_at(features, degree, options).coefficient_count


def _shaped(options: FitOptions, degree: int, transform: Transform) -> FitOptions:
    return replace(options.at_degree(degree), target_transform=transform)


def _try_shapes(split: Split, options: FitOptions, limits: Limits, judge: _Judge) -> list[_Trial]:
    trials: list[_Trial] = []
    shapes = _shapes(split, options, limits)
    for index, (degree, transform) in enumerate(shapes):
        cheap = options.family.is_quadratic and degree * len(split.profile.features) <= 100
        leader = min(trials, key=lambda trial: trial.score).best["degree"] if trials else degree
        if degree > leader + 2 and not cheap:
            break
        passes = 1 if options.family.is_quadratic else 40
        progress.expect(3 + (len(shapes) - index + 1) * passes * split.data.work)
        try:
            trial = judge.trial(CrossValidation(split, _shaped(options, degree, transform)))
        except FitError:
            continue
        if trial is not None:
            trials.append(trial)
    return trials


def _simplest_good(trials: list[_Trial], judge: _Judge) -> _Trial:
    """The first that the best does not beat by more than a standard error of their difference."""
    best = min(trials, key=lambda trial: trial.score)
    # A polynomial that turns more than once forecasts wildly, so it needs far more proof.
    if tame := [trial for trial in trials if trial.best["degree"] <= 2]:
        rival = min(tame, key=lambda trial: trial.score)
        if rival.score <= best.score + judge.margin_over_time(rival.errors - best.errors):
            best = rival
    good = [t for t in trials if t.score <= best.score + judge.margin(t.errors - best.errors)]
    lowest = [trial for trial in good if trial.best["degree"] == good[0].best["degree"]]
    return min(lowest, key=lambda trial: trial.score)


class _Judge:
    """Scores every candidate on the same rows."""

    def __init__(self, split: Split, options: FitOptions) -> None:
        self._split = split
        self._rows: Ints | slice = slice(None)  # A slice, so that no predictions are copied.
        self._spans: Ints | None = None
        if isinstance(split.folds, ForwardFolds):
            rows = _rows_with_enough_before(split, options)
            if split.scored is not None and split.scored[rows].sum() > 1:
                rows = rows[split.scored[rows]]
            self._rows = rows
            self._spans = split.folds.spans(split.sample)[rows]
        # Between shapes, squares would let one or two odd rows decide.
        self._squares = options.family.is_quadratic and not options.chooses_shape

    def trial(self, validation: CrossValidation) -> _Trial | None:
        options = validation.options
        alphas = _alphas(validation) if options.chooses_alpha else [options.strength]
        held_out = validation.hold_out(alphas)
        if len(linear := held_out.linear[self._rows]) < 2:
            return None
        errors = self._errors(validation, linear)
        scores = self._shares() @ errors
        scores = np.sqrt(scores) if self._squares else scores
        path = {
            index: Candidate(
                degree=int(options.degree),
                alpha=None if options.penalty == "none" else alpha,
                target_transform=options.target_transform,
                score=score,
            )
            for index, (alpha, score) in enumerate(zip(alphas, scores.tolist(), strict=True))
            if np.isfinite(score)
        }
        if not path:
            return None
        best = min(path, key=lambda index: path[index]["score"])
        chosen = replace(options, alpha=path[best]["alpha"])
        column = held_out.column(best)
        return _Trial(chosen, column, errors[:, best].copy(), list(path.values()), path[best])

    def _errors(self, validation: CrossValidation, linear: Floats) -> Floats:
        y, target = self._split.sample.y[self._rows, None], validation.target
        errors = target.family.validation_errors(y, linear, target.predictions(linear))
        return np.square(errors, out=errors) if self._squares else errors

    def _shares(self) -> Floats:
        weights = self._split.even_weights
        weights = (np.ones(len(self._split.sample)) if weights is None else weights)[self._rows]
        return np.asarray(weights / weights.sum())

    def margin(self, differences: Floats) -> float:
        target = self._split.profile.target
        error = np.linalg.norm(self._deviations(differences))
        return float(error + 1e-10 * (target.max - target.min))

    def margin_over_time(self, differences: Floats) -> float:
        """A curve that meets a span of time by luck does so in all its rows, so they are as one."""
        if self._spans is None:
            return 0.0
        by_span = np.bincount(self._spans, self._deviations(differences))
        return _SPAN_ERRORS * float(np.linalg.norm(by_span))

    def _deviations(self, differences: Floats) -> Floats:
        shares = self._shares()
        return np.asarray(shares * (differences - shares @ differences))


def _rows_with_enough_before(split: Split, options: FitOptions) -> Ints:
    """The spans of time whose past is long enough to fit the candidates, or else the last."""
    degree = HIGHEST_AUTO_DEGREE if options.degree == "auto" else options.degree
    features, rows = split.profile.features, len(split.sample)
    plainest = count_coefficients(features, 1 if options.degree == "auto" else degree, options) + 1
    needed = (
        1
        if options.penalised
        else max(min(count_coefficients(features, degree, options) + 2, rows // 2), plainest)
    )
    if options.family.separation:  # A short past is apt to be separable.
        needed = min(10 * plainest, rows // 2)
    pasts = accumulate(map(len, split.segments), initial=0)
    spans = [span for span, past in zip(split.segments, pasts, strict=False) if past >= needed]
    return np.concatenate(spans or split.segments[-1:])


def _alphas(validation: CrossValidation) -> list[float]:
    problem, options = validation.problem, validation.options
    count = 12 if not options.family.is_quadratic else 40 if options.l1_share else 25
    if not options.l1_share:
        # A ridge acts in proportion to the loss's curvature, which for costs has their units.
        unit = (options.family.variance_power and problem.first_curvature) or 1
        return [unit * alpha for alpha in alpha_grid(0, 0, count)]
    objective = objective_of(problem)
    flat = objective.rescaled(objective.at(problem.start), fitted=False)
    slopes = np.abs(flat.gradient * problem.penalties.open)
    return alpha_grid(float(slopes.max()), options.l1_share, count)
