"""One design and one target, fitted to each fold's training rows."""

import operator
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from ..data.blocks import Block
from ..data.features import numbers_of
from ..data.passes import Dataset, add_each
from ..data.profile import Profile
from ..errors import FitError, overflow
from ..families.links import TRANSFORMS, Link
from ..families.target import Target
from ..linalg.gram import EMPTY, Gram
from ..options import FitOptions
from ..solvers import solve
from ..solvers.one_outcome import beta_of, set_aside
from ..solvers.problem import Problem
from ..solvers.refinement import SMALL_CELLS
from ..terms.design import Design
from ..types import Floats, Mask
from .folds import Folds, is_trained_on
from .split import Split


@dataclass(frozen=True)
class HeldOut:
    """What fits that did not see a row predict for it. Each alpha has a column."""

    linear: Floats
    """For each row of the sample; NaN where its fold has no fit."""
    betas: dict[int, Floats]
    """By fold."""
    is_new: Mask
    """For each row, whether that fit had never seen its level of a wide category."""

    def column(self, index: int) -> HeldOut:
        betas = {fold: beta[:, index] for fold, beta in self.betas.items()}
        return HeldOut(self.linear[:, index].copy(), betas, self.is_new)


class CrossValidation:
    """The degree and the transform must be settled; alpha need not be."""

    def __init__(self, split: Split, options: FitOptions) -> None:
        self.split, self.options = split, options
        self.design = design = Design.learn(split.profile.features, options)
        self.target = target = _target(split.profile, options)
        # With y centred, its cross-products keep their digits.
        shifts = options.fit_intercept and target.family.is_additive
        self._shift = target.start if shifts else 0.0
        self._encode = partial(_transformed, target.transform, self._shift)
        self._data = split.data.map(self._encode)
        precision = split.profile.schema.precision
        self._rounding = design.by_column(lambda term: term.rounding(precision), 0.0)
        # Only a quadratic loss can fit its folds from Gram matrices; the others refit the sample.
        # A sample has too few rows for each of many levels, so then the folds have them all.
        self._by_fold = target.family.is_quadratic or not split.is_sampled or bool(design.wide)
        small = split.data.rows * design.width <= SMALL_CELLS and not design.wide
        self._sum_products(precise=small and not design.is_penalised)
        if self.problem.needs_qr:
            self._sum_products(precise=True)

    def _sum_products(self, *, precise: bool) -> None:
        folds = self.split.folds if self._by_fold else None
        self._grams = self._data.reduce(partial(_grams, self.design, folds, precise), add_each)
        whole = reduce(operator.add, self._grams)
        if not np.isfinite(whole.products.diagonal()).all():
            raise overflow("The squares of the data")
        self._on_all_rows = Problem(
            self._data, self.design, whole, self.target, self.options, self._shift, self._rounding
        )
        self.problem = set_aside(self._on_all_rows)

    @property
    def unshifted(self) -> Dataset:
        return self.split.data.map(partial(_transformed, self.target.transform, 0.0))

    def hold_out(self, alphas: list[float]) -> HeldOut:
        split, design = self.split, self.design
        linear = np.full((len(split.sample), len(alphas)), np.nan)
        betas, is_new = {}, np.zeros(len(split.sample), bool)
        for fold, problem in self._fold_problems():
            betas[fold] = np.full((design.width, len(alphas)), np.nan)
            with suppress(FitError):  # Its NaNs rule these alphas out.
                for index, solution in enumerate(solve(kept := set_aside(problem), alphas)):
                    betas[fold][:, index] = beta_of(kept, solution)
            for term, span in design.wide_spans:
                codes = term.codes(split.segment_blocks[fold])
                is_new[split.segments[fold]] |= problem.gram.sums[span][codes] == 0
            if self.options.extrapolate == "tangent":  # Judge it as it would extrapolate.
                design = self.design.straight_beyond(split.training_bounds(fold))
            linear[split.segments[fold]] = design.linear(split.segment_blocks[fold], betas[fold])
        return HeldOut(linear, betas, is_new)

    def _fold_problems(self) -> Iterator[tuple[int, Problem]]:
        """One at a time, since each holds a Gram matrix and its factors."""
        split, folds, segments = self.split, self.split.folds, self._grams
        if folds is None:
            return
        if not self._by_fold:
            precise = self.problem.gram.root is not None
            segments = _grams(self.design, folds, precise, self._encode(split.sample))
        options, data = self.options.for_refits(), self._data
        for fold, gram in enumerate(folds.training_grams(segments)):
            if gram.rows and segments[fold].rows:
                if self._by_fold and split.is_sampled and not self.target.family.is_quadratic:
                    data = self._data.where(partial(is_trained_on, folds, fold))
                elif not self.target.family.is_quadratic:
                    data = split.dataset(self._encode(split.training_rows(fold)))
                yield fold, replace(self._on_all_rows, data=data, gram=gram, options=options)

    def squared_error(self, held_out: HeldOut) -> tuple[Gram, float]:
        """The Gram matrix of every scored row of the table, and their held-out squared error."""
        scored, error = EMPTY, 0.0
        for fold, beta in held_out.betas.items():
            if np.isfinite(beta).all():
                scored += replace(self._grams[fold], root=None, absorbed=None)
                error += self._grams[fold].squared_error(np.append(beta[0] - self._shift, beta[1:]))
        return scored, error


def _target(profile: Profile, options: FitOptions) -> Target:
    ceiling = None
    if options.target_transform == "log" and options.extrapolate == "tangent":
        # The only number is often time. Among several, a far prediction more likely means a typo.
        ceiling = ceiling_of(profile, is_series=len(numbers_of(profile.features)) == 1)
    return replace(target_of(profile, options), ceiling=ceiling)


def target_of(profile: Profile, options: FitOptions) -> Target:
    y, schema, family = profile.target, profile.schema, options.family
    return Target(
        y.name,
        y.min,
        y.max,
        y.mean,
        family,
        TRANSFORMS[options.target_transform],
        schema.labels,
        exposure=schema.exposure,
        is_count=profile.is_count,
        null=float(np.log(profile.unit_mean)) * options.fit_intercept
        if family.variance_power
        else 0,
    )


def ceiling_of(profile: Profile, *, is_series: bool) -> float:
    """The ln y past which a log model's growth is held back."""
    y = profile.target
    # A series may well grow as much again as it has.
    growth = min(max(y.max / y.min, 2), 20) if is_series else 2
    return float(np.log(growth) + np.log(y.max))


def _transformed(transform: Link, shift: float, block: Block) -> Block:
    if transform.is_identity and not shift:
        return block
    return block.with_y(transform.apply(block.y) - shift, block.weights)


def _grams(design: Design, folds: Folds | None, precise: bool, block: Block) -> list[Gram]:
    if folds is None:
        return [design.gram(block, precise=precise)]
    return [
        design.gram(segment, precise=precise) if len(segment) else EMPTY
        for segment in block.deal(folds.segments(block))
    ]
