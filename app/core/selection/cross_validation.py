"""The rows of one training, and the fits to them and to their folds."""

import operator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from ..data.blocks import Block, Floats, Ints
from ..data.features import Target
from ..data.passes import Dataset, add_each, rows_per_chunk
from ..data.profile import Profile
from ..errors import FitError, overflow
from ..linalg.gram import EMPTY, Gram
from ..options import FitOptions
from ..solvers import solve
from ..solvers.problem import Problem
from ..solvers.refinement import SMALL_CELLS
from ..terms.design import Bounds, Design
from .folds import Folds, ForwardFolds, ShuffledFolds, draw_sample

SAMPLE_ROWS = 50_000


@dataclass(frozen=True)
class Study:
    profile: Profile
    data: Dataset
    sample: Block
    """Every row, or past SAMPLE_ROWS a fixed choice of them."""
    folds: Folds | None

    @staticmethod
    def of(profile: Profile, data: Dataset, options: FitOptions) -> "Study":
        size = SAMPLE_ROWS
        chooses = options.chooses_shape or options.chooses_alpha
        if data.rows > size and not chooses and (not options.folds or grams_validate(options)):
            size = 20_000 if options.loss == "logistic" else 5_000
        sample = draw_sample(data, size)
        folds: Folds | None = None
        if options.folds and options.order_by not in (None, "none"):
            numbers = [f.name for f in profile.features if f.type != "category"]
            folds = ForwardFolds.over(sample, numbers.index(options.order_by), options.folds)
        elif options.folds:
            folds = ShuffledFolds(min(options.folds, data.rows))
        return Study(profile, data, sample, folds)

    @property
    def is_sampled(self) -> bool:
        return len(self.sample) < self.data.rows

    def on_sample(self) -> "Study":
        return replace(self, data=self.dataset(self.sample))

    def dataset(self, block: Block) -> Dataset:
        size = rows_per_chunk(len(block), len(self.profile.features))
        return Dataset.of(block.split(size), self.data.work * len(block) / self.data.rows)

    @cached_property
    def segments(self) -> list[Ints]:
        """The sample's rows in each fold."""
        return self.folds.segments(self.sample) if self.folds else []

    @cached_property
    def segment_blocks(self) -> list[Block]:
        return self.sample.deal(self.segments)


def grams_validate(options: FitOptions) -> bool:
    """Whether the folds' grams alone give the held-out squared error."""
    plain = options.target_transform == "none" and options.extrapolate != "tangent"
    return options.loss == "squared" and plain


@dataclass(frozen=True)
class HeldOut:
    """What fits that did not see a row predict for it. Each alpha has a column."""

    linear: Floats
    """For each row of the sample; NaN where its fold has no fit."""
    weights: dict[int, Floats]
    """By fold."""

    def column(self, index: int) -> "HeldOut":
        return HeldOut(self.linear[:, index], {f: w[:, index] for f, w in self.weights.items()})


class Experiment:
    """A study under one degree and one transform of the target."""

    def __init__(self, study: Study, options: FitOptions) -> None:
        self.study, self.options = study, options
        self.design = Design.learn(study.profile.features, options)
        self.target = _target(study.profile, options)
        self._shift = self.target.link_centre if options.fit_intercept else 0.0
        self._encode = partial(_on_link_scale, self.target, self._shift)
        self._data = study.data.map(self._encode)
        self._rounding = _rounding(self.design, study.profile.schema.precision)
        # Only the squared loss can fit its folds from grams; the others refit the sample.
        self._by_fold = options.loss == "squared" or not study.is_sampled
        small = study.data.rows * self.design.width <= SMALL_CELLS
        self._summarise(precise=small and not options.penalised)
        if self.problem.needs_qr:
            self._summarise(precise=True)

    def _summarise(self, *, precise: bool) -> None:
        folds = self.study.folds if self._by_fold else None
        task = partial(_grams, self.design, folds, precise)
        self.grams = self._data.reduce(task, add_each)
        whole = reduce(operator.add, self.grams)
        if not np.isfinite(whole.products.diagonal()).all():
            raise overflow("The squares of the data")
        self.problem = Problem(
            self._data, self.design, whole, self.options, self._shift, self._rounding
        )

    @property
    def unshifted(self) -> Dataset:
        return self.study.data.map(partial(_on_link_scale, self.target, 0.0))

    def hold_out(self, alphas: list[float]) -> HeldOut:
        study = self.study
        linear = np.full((len(study.sample), len(alphas)), np.nan)
        weights = {}
        for fold, problem in self._fold_problems().items():
            weights[fold] = np.full((self.design.width, len(alphas)), np.nan)
            try:
                for index, solution in enumerate(solve(problem, alphas)):
                    weights[fold][:, index] = problem.with_averages(problem.unshifted(solution))
            except FitError:
                pass  # Its NaNs rule these alphas out.
            bounds = self._bounds(fold) if self.options.extrapolate == "tangent" else None
            chunks = study.segment_blocks[fold].split(self.design.chunk_rows())
            predictions = [self.design.terms(c, bounds).times(weights[fold]) for c in chunks]
            linear[study.segments[fold]] = np.concatenate(predictions)
        return HeldOut(linear, weights)

    def _fold_problems(self) -> dict[int, Problem]:
        study, folds, segments = self.study, self.study.folds, self.grams
        if folds is None:
            return {}
        if not self._by_fold:
            precise = self.problem.gram.root is not None
            segments = _grams(self.design, folds, precise, self._encode(study.sample))
        options = self.options.for_refits()
        problems = {}
        for fold, gram in enumerate(folds.training_grams(segments)):
            if gram.rows and segments[fold].rows:
                data = self._data if options.loss == "squared" else self._training_rows(folds, fold)
                problems[fold] = replace(self.problem, data=data, gram=gram, options=options)
        return problems

    def _training_rows(self, folds: Folds, fold: int) -> Dataset:
        study = self.study
        rows = np.sort(np.concatenate([study.segments[s] for s in folds.training_segments(fold)]))
        return study.dataset(self._encode(study.sample.take(rows)))

    def _bounds(self, fold: int) -> Bounds:
        """The range that the fold's fit saw, so that it is judged as it would extrapolate."""
        assert self.study.folds is not None
        seen = [self.study.segment_blocks[s] for s in self.study.folds.training_segments(fold)]
        numbers = np.concatenate([block.numbers for block in seen])
        if self.design.flagged:
            numbers = np.where(np.isnan(numbers), self.design.means, numbers)
        return (numbers.min(axis=0), numbers.max(axis=0)) if len(numbers) else self.design.bounds

    def held_out_grams(self, held_out: HeldOut) -> tuple[Gram, float]:
        """The gram of every scored row of the table, and their squared error."""
        scored, error = EMPTY, 0.0
        for fold, weights in held_out.weights.items():
            if np.isfinite(weights).all():
                scored += replace(self.grams[fold], root=None)
                shifted = np.append(weights[0] - self._shift, weights[1:])
                error += self.grams[fold].squared_error(shifted)
        return scored, error


def _target(profile: Profile, options: FitOptions) -> Target:
    y = profile.target
    if options.loss == "logistic":
        return Target(y.name, "logit", y.min, y.max, y.mean, profile.schema.labels)
    if options.target_transform != "log":
        return Target(y.name, "identity", y.min, y.max, y.mean)
    # A lone number may be a trend, free to grow as much again. Among several, far is a slip.
    is_trend = sum(feature.type != "category" for feature in profile.features) == 1
    growth = min(max(y.max / y.min, 2), 20) if is_trend else 2
    ceiling = float(np.log(growth) + np.log(y.max)) if options.extrapolate == "tangent" else None
    return Target(y.name, "log", y.min, y.max, y.mean, ceiling=ceiling)


def _rounding(design: Design, precision: float) -> Floats:
    """How large each number's last digit is, beside its spread."""
    low, high = design.bounds
    rounding = np.zeros(design.width)
    spread = np.where(high > low, high - low, np.inf)
    rounding[1 : 1 + len(low)] = 16 * precision * np.maximum(-low, high) / spread
    return rounding


def _on_link_scale(target: Target, shift: float, block: Block) -> Block:
    return block.with_y(target.to_link(block.y) - shift, block.weights)


def _grams(design: Design, folds: Folds | None, precise: bool, block: Block) -> list[Gram]:
    if folds is None:
        return [Gram.of(design, block, precise=precise)]
    return [
        Gram.of(design, segment, precise=precise) if len(segment) else EMPTY
        for segment in block.deal(folds.segments(block))
    ]
