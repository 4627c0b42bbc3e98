"""The plain terms of an additive model, as the free columns of its fit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data.blocks import Block, Rows
from ..errors import InvalidInputError, listing
from ..options import FitOptions
from ..selection.cross_validation import CrossValidation
from ..selection.split import Split
from ..solvers.one_outcome import is_kept
from ..solvers.problem import Problem
from ..terms.design import Design
from ..types import Floats, Mask
from .levels import Levels


@dataclass(frozen=True)
class Plain:
    design: Design
    to_beta: Floats
    """From coefficients of columns that are uncorrelated over the whole table, to the design's."""
    problem: Problem | None = None
    """Knows which columns were dropped, and why. None if there is only the intercept."""

    @staticmethod
    def of(split: Split, options: FitOptions) -> Plain:
        design = Design.learn(split.profile.features, options)
        if not design.terms:
            return Plain(design, np.ones((1, 1)))
        design.check_names()
        if design.absorbed > 1:
            names = [term.features[0].name for term, _ in design.wide_spans]
            raise InvalidInputError(
                f"Beside smooth terms, {listing(names)} have too many levels to be plain terms "
                "together. Put all but one of them in shrink.",
                "too_many_terms",
            )
        problem = CrossValidation(split.without_folds(), options.untransformed()).problem
        assert problem.decomposition is not None
        root = problem.decomposition.root(design.corner) * math.sqrt(problem.gram.weight)
        if design.absorbed:
            root[0, 0] = 1  # It was scaled for the reference level's rows alone.
        return Plain(design, root, problem)

    def columns(self, rows: Rows) -> Floats:
        return self.design.matrix(rows).without_last(self.design.absorbed).times(self.to_beta).T

    @property
    def levels(self) -> list[Levels]:
        """Of its absorbed category, if it has one."""
        absorbed = self.design.wide_spans[-1:]
        return [Levels.of(term.features[0], is_plain=True) for term, _ in absorbed]

    @property
    def is_kept(self) -> Callable[[Block], Mask] | None:
        """For rows, if some levels were set aside."""
        aside = self.problem and self.problem.aside
        return partial(is_kept, self.design, aside.sides) if aside else None

    def beta(self, coefficients: Floats, levels: Sequence[Levels] = ()) -> Floats:
        """The design's, from those of a whole fit."""
        beta = np.zeros(self.design.width)
        beta[: self.design.corner] = self.to_beta @ coefficients[: self.to_beta.shape[1]]
        if self.problem and levels and levels[0].is_plain:
            beta[self.design.corner :] = levels[0].effects
            reference, group = max(self.problem.references)
            beta[0] += beta[reference]
            beta[group] -= beta[reference]
        return self.problem.with_averages(beta) if self.problem else beta
