"""Settles each `auto` by the error on held-out rows, in y's own units."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from .. import progress
from ..data.blocks import Floats, Ints
from ..errors import FitError
from ..families.family import Logistic, pinball
from ..inference.metrics import Candidate
from ..options import FitOptions, Limits, Transform
from ..solvers.objective import objective_of
from ..solvers.penalties import alpha_grid
from ..terms.design import count_terms
from .cross_validation import Experiment, HeldOut, Study
from .folds import ForwardFolds

HIGHEST_AUTO_DEGREE = 6


@dataclass(frozen=True)
class Choice:
    experiment: Experiment
    options: FitOptions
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


def choose(study: Study, options: FitOptions, limits: Limits) -> Choice:
    judge = _Judge(study, options)
    if not (options.chooses_shape or options.chooses_alpha):
        experiment = Experiment(study, options)
        held_out = experiment.hold_out([options.strength]).column(0) if study.folds else None
        return Choice(experiment, options, held_out, [])

    rivals: list[_Trial] = []
    if options.chooses_shape:
        rivals = _try_shapes(study.on_sample(), options, limits, judge)
        chosen = _simplest_good(rivals, judge) if rivals else None
        rivals = [trial for trial in rivals if trial is not chosen]
        plainest = _shaped(options, *_shapes(study, options, limits)[0])
        options = replace(chosen.options, alpha=options.alpha) if chosen else plainest
    experiment = Experiment(study, options)
    trial = judge.trial(experiment)
    if trial is None and options.chooses_alpha:
        raise FitError(
            "There are too few rows to choose alpha by validation. Give it a value, such as 0.1.",
            "too_few_rows",
        )
    if trial is None:
        return Choice(experiment, options, None, [])
    candidates = [rival.best for rival in rivals] + trial.path
    candidates.sort(key=lambda candidate: (candidate["degree"], candidate["target_transform"]))
    return Choice(experiment, trial.options, trial.held_out, candidates)


def _shapes(study: Study, options: FitOptions, limits: Limits) -> list[tuple[int, Transform]]:
    features = study.profile.features
    degrees = [options.degree] if options.degree != "auto" else [1]
    if options.degree == "auto" and any(feature.type != "category" for feature in features):
        higher = range(2, HIGHEST_AUTO_DEGREE + 1)
        degrees += [d for d in higher if count_terms(features, d, options) <= limits.terms]
    transforms: list[Transform] = ["none", "log"] if study.profile.target.min > 0 else ["none"]
    if options.target_transform != "auto":
        transforms = [options.target_transform]
    return [(degree, transform) for degree in degrees for transform in transforms]


def _shaped(options: FitOptions, degree: int, transform: Transform) -> FitOptions:
    interactions = options.interactions and degree > 1
    return replace(options, degree=degree, target_transform=transform, interactions=interactions)


def _try_shapes(study: Study, options: FitOptions, limits: Limits, judge: "_Judge") -> list[_Trial]:
    trials: list[_Trial] = []
    shapes = _shapes(study, options, limits)
    for index, (degree, transform) in enumerate(shapes):
        cheap = options.loss == "squared" and degree * len(study.profile.features) <= 100
        leader = min(trials, key=lambda trial: trial.score).best["degree"] if trials else degree
        if degree > leader + 2 and not cheap:
            break
        passes = 1 if options.loss == "squared" else 40
        progress.expect(3 + (len(shapes) - index + 1) * passes * study.data.work)
        try:
            trial = judge.trial(Experiment(study, _shaped(options, degree, transform)))
        except FitError:
            continue
        if trial is not None:
            trials.append(trial)
    return trials


def _simplest_good(trials: list[_Trial], judge: "_Judge") -> _Trial:
    """The first that the best does not beat by more than a standard error of their difference."""
    best = min(trials, key=lambda trial: trial.score)
    good = [t for t in trials if t.score <= best.score + judge.margin(t.errors - best.errors)]
    lowest = [trial for trial in good if trial.best["degree"] == good[0].best["degree"]]
    return min(lowest, key=lambda trial: trial.score)


class _Judge:
    """Scores every candidate on the same rows."""

    def __init__(self, study: Study, options: FitOptions) -> None:
        self._study = study
        self._rows = np.arange(len(study.sample))
        if isinstance(study.folds, ForwardFolds):
            self._rows = _rows_with_enough_before(study, options)
        # Between shapes, squares would let one or two odd rows decide.
        self._squares = options.loss == "squared" and not options.chooses_shape

    def trial(self, experiment: Experiment) -> _Trial | None:
        options = experiment.options
        alphas = _alphas(experiment) if options.chooses_alpha else [options.strength]
        held_out = experiment.hold_out(alphas)
        if len(self._rows) < 2:
            return None
        errors = self._errors(experiment, held_out.linear[self._rows])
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
        column = HeldOut(held_out.linear[:, best].copy(), held_out.column(best).weights)
        return _Trial(chosen, column, errors[:, best].copy(), list(path.values()), path[best])

    def _errors(self, experiment: Experiment, linear: Floats) -> Floats:
        y, options = self._study.sample.y[self._rows, None], experiment.options
        if options.loss == "logistic":
            return Logistic().value_and_slope(y, linear)[0]
        residuals = y - experiment.target.from_link(linear)
        if options.loss == "quantile":
            return pinball(residuals, options.quantile or 0.5)
        return (np.square if self._squares else np.abs)(residuals, out=residuals)

    def _shares(self) -> Floats:
        sample = self._study.sample
        weights = (np.ones(len(sample)) if sample.weights is None else sample.weights)[self._rows]
        return np.asarray(weights / weights.sum())

    def margin(self, differences: Floats) -> float:
        shares, target = self._shares(), self._study.profile.target
        error = np.linalg.norm(shares * (differences - shares @ differences))
        return float(error + 1e-10 * (target.max - target.min))


def _rows_with_enough_before(study: Study, options: FitOptions) -> Ints:
    """The spans of time whose past is long enough to fit the candidates, or else the last."""
    degree = HIGHEST_AUTO_DEGREE if options.degree == "auto" else options.degree
    features, rows = study.profile.features, len(study.sample)
    plainest = count_terms(features, 1 if options.degree == "auto" else degree, options) + 1
    needed = (
        1
        if options.penalised
        else max(min(count_terms(features, degree, options) + 2, rows // 2), plainest)
    )
    if options.loss == "logistic":  # A short past is apt to be separable.
        needed = min(10 * plainest, rows // 2)
    pasts = accumulate(map(len, study.segments), initial=0)
    spans = [span for span, past in zip(study.segments, pasts, strict=False) if past >= needed]
    return np.concatenate(spans or study.segments[-1:])


def _alphas(experiment: Experiment) -> list[float]:
    problem, options = experiment.problem, experiment.options
    count = 12 if options.loss != "squared" else 40 if options.l1_share else 25
    if not options.l1_share:
        return alpha_grid(0, 0, count)
    objective, penalised = objective_of(problem), problem.coordinates.penalised
    flat = objective.rescaled(objective.at(np.zeros(len(penalised))), fitted=False)
    return alpha_grid(float(np.abs(flat.gradient * penalised).max()), options.l1_share, count)
