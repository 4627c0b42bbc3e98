"""The plain terms of an additive model, as the free columns of its fit."""

import math
from dataclasses import dataclass

import numpy as np

from ..data.blocks import Rows
from ..options import FitOptions
from ..selection.cross_validation import CrossValidation
from ..selection.split import Split
from ..solvers.problem import Problem
from ..terms.design import Design
from ..types import Floats


@dataclass(frozen=True)
class Plain:
    design: Design
    to_beta: Floats
    """From coefficients of columns that are uncorrelated over the whole table, to the design's."""
    problem: Problem | None = None
    """Knows which columns were dropped, and why. None if there is only the intercept."""

    @staticmethod
    def of(split: Split, options: FitOptions) -> "Plain":
        design = Design.learn(split.profile.features, options)
        if not design.terms:
            return Plain(design, np.ones((1, 1)))
        design.check_names()
        problem = CrossValidation(split.without_folds(), options.untransformed()).problem
        assert problem.decomposition is not None
        root = problem.decomposition.root(design.width) * math.sqrt(problem.gram.weight)
        return Plain(design, root, problem)

    def columns(self, rows: Rows) -> Floats:
        return self.design.matrix(rows).times(self.to_beta).T

    def beta(self, coefficients: Floats) -> Floats:
        """The design's, from those of a whole fit."""
        beta = self.to_beta @ coefficients[: self.to_beta.shape[1]]
        return self.problem.with_averages(beta) if self.problem else beta
