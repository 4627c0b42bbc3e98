"""One fit to make: the rows, their gram, and the terms that take part."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..data.blocks import Floats, Ints
from ..data.passes import Dataset
from ..errors import FitError, counted
from ..linalg.decomposition import Decomposition, decompose
from ..linalg.gram import Gram
from ..options import FitOptions
from ..terms.design import Design
from .coordinates import Coordinates
from .penalties import Penalty

# Past this variance inflation, cross-products keep fewer than about eleven digits.
ILL_CONDITIONED = 1e5


@dataclass(frozen=True)
class Solution:
    weights: Floats
    """One for each of the design's terms, for the shifted y."""
    iterations: int = 0
    converged: bool = True
    losses: list[float] = field(default_factory=list)
    """Before the first iteration, and after each."""


@dataclass(frozen=True)
class Problem:
    data: Dataset
    """Its y is on the scale of the fit, less `shift`."""
    design: Design
    gram: Gram
    options: FitOptions
    shift: float
    rounding: Floats

    @cached_property
    def references(self) -> list[int]:
        """The first level of each group that is present, where the group needs a reference."""
        if self.options.penalised:
            return []
        present = self.gram.products[0] > 0
        groups = self.design.groups[0 if self.options.fit_intercept else 1 :]
        return [group.start + int(present[group].argmax()) for group in groups]

    @cached_property
    def listed(self) -> Ints:
        """The terms that get a coefficient, in order."""
        wanted = np.ones(self.design.width, bool)
        wanted[0] = self.options.fit_intercept
        wanted[self.references] = False
        for group in self.design.groups:
            wanted[group] &= self.gram.products[0, group] > 0
        return self.design.order[wanted[self.design.order]]

    @cached_property
    def constant(self) -> Ints:
        # With no intercept, a constant other than zero is a term like any other.
        size = self.gram.variances if self.options.fit_intercept else self.gram.mean_squares
        return self.listed.compress((size[self.listed] == 0) & (self.listed != 0))

    @cached_property
    def one_sided(self) -> dict[int, int]:
        """Indicators of a few rows with one outcome, whose log odds have no finite estimate.

        Each maps to the term that is dropped for it: itself, unless it is a reference.
        """
        if self.options.loss != "logistic" or self.options.penalised:
            return {}
        gram, design = self.gram, self.design
        weight, positive = gram.products[0, :-1], gram.products[-1, :-1]
        pure = (weight > 0) & (np.minimum(positive, weight - positive) <= 1e-12 * weight)
        dropped = np.arange(design.width)
        pooled_with = np.full(design.width, gram.weight)
        for group in design.groups:
            commonest = group.start + int((weight[group] * ~pure[group]).argmax())
            for term in (t for t in self.references if group.start <= t < group.stop):
                dropped[term] = commonest
                pooled_with[group] = weight[commonest if pure[term] else term]
        # More rows than this would bias the level that they are pooled with.
        few = gram.weight / gram.rows * (min(10, gram.rows / 5) + 0.5)
        pure &= weight <= np.maximum(few, pooled_with / 20)
        pure[: 1 + len(design.monomials)] = False
        return {term: int(dropped[term]) for term in np.flatnonzero(pure).tolist()}

    @cached_property
    def _varying(self) -> Ints:
        left_out = np.zeros(self.design.width, bool)
        left_out[self.constant] = left_out[list(self.one_sided.values())] = True
        terms = self.listed[~left_out[self.listed]]
        if not terms.any():
            raise FitError(
                "No feature is usable: each is the same in every row. Add one that varies.",
                "no_usable_feature",
            )
        if len(terms) > self.gram.rows and not self.options.penalised:
            raise FitError(
                f"{counted(self.gram.rows, 'row')} cannot determine {len(terms):,} parameters. "
                "Add rows, lower the degree, use fewer features, or set penalty: ridge.",
                "too_few_rows",
            )
        return terms

    @cached_property
    def factor(self) -> Decomposition:
        return decompose(self.gram, self._varying, self.rounding)

    @property
    def terms(self) -> Ints:
        """The terms that are fitted."""
        return self._varying if self.options.penalised else self.factor.terms

    @property
    def needs_qr(self) -> bool:
        """Cross-products cannot tell a combination of terms from a near miss."""
        if self.options.penalised or self.gram.root is not None:
            return False
        return len(self.factor.dependent) > 0 or self.factor.inflation > ILL_CONDITIONED

    @cached_property
    def coordinates(self) -> Coordinates:
        options = self.options
        as_given = options.penalised or options.learning_rate or not options.standardize
        if not as_given and self.factor.inflation > 1e3:
            return Coordinates.whitened(self.gram, self.factor)
        # Centring moves only the intercept, so only raw textbook steps must do without it.
        centre = options.standardize or options.learning_rate is None
        return Coordinates.standardised(
            self.gram, self.terms, centre=centre, scale=options.standardize
        )

    @property
    def spread(self) -> float:
        """The size of y, against which tolerances are measured."""
        gram = self.gram
        return float(np.sqrt(gram.variances[-1] or gram.mean_squares[-1] or 1.0))

    def unshifted(self, solution: Solution) -> Floats:
        weights = solution.weights.copy()
        weights[0] += self.shift
        return weights

    def with_averages(self, weights: Floats) -> Floats:
        """A level that has no rows here gets its group's average effect."""
        weights = weights.copy()
        for group in self.design.groups:
            shares = self.gram.means[group]
            weights[group] = np.where(shares > 0, weights[group], shares @ weights[group])
        return weights

    def penalty(self, alpha: float) -> Penalty:
        return Penalty.of(alpha, self.options.l1_share, self.coordinates.penalised)

    def stopping(self, iterations: int, tolerance: float) -> "Stopping":
        """The caller's rule for stopping, or else the solver's own."""
        options = self.options
        return Stopping(
            options.max_iterations or iterations,
            options.tolerance or tolerance,
            early=options.tolerance != 0,
        )


@dataclass(frozen=True)
class Stopping:
    iterations: int
    tolerance: float
    early: bool

    def now(self, iterations: int, *, converged: bool) -> bool:
        return iterations >= self.iterations or (converged and self.early)
