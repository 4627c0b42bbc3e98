"""One fit to make: the rows, their Gram matrix, and the columns that take part."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..data.passes import Dataset
from ..errors import FitError, bad_option, counted
from ..families.family import Family
from ..families.target import Target
from ..linalg.decomposition import Decomposition, decompose
from ..linalg.gram import Gram
from ..options import FitOptions, SolverName
from ..terms.design import Design
from ..types import Floats, Ints, Mask
from .coordinates import Coordinates
from .penalties import Penalties

# Past this variance inflation, cross-products keep fewer than about eleven digits.
ILL_CONDITIONED = 1e5


@dataclass(frozen=True)
class Solution:
    beta: Floats
    """A coefficient for each of the design's columns, for the shifted y."""
    iterations: int = 0
    converged: bool = True
    losses: list[float] = field(default_factory=list)
    """Before the first iteration, and after each."""
    endless: tuple[int, ...] = ()
    """The columns whose best coefficients are infinite. They stop where more would not show."""


@dataclass(frozen=True)
class SetAside:
    sides: Floats
    """For each column: -1 if all its targets are the least, 1 if all are the most, and else 0."""
    data: Dataset
    gram: Gram
    """Both of all the rows."""


@dataclass(frozen=True)
class Problem:
    """A free column is one whose term has no penalty, so that the data alone must determine it."""

    data: Dataset
    """Its y is transformed, and less `shift`."""
    design: Design
    gram: Gram
    target: Target
    options: FitOptions
    shift: float
    rounding: Floats
    aside: SetAside | None = None
    """The levels whose rows `data` and `gram` leave out."""

    @property
    def whole_gram(self) -> Gram:
        return self.aside.gram if self.aside else self.gram

    @property
    def family(self) -> Family:
        return self.target.family

    @property
    def solver(self) -> SolverName:
        """The options have checked their own penalty. A term's may differ, and must be heeded."""
        penalties = [term.penalty for term in self.design.terms if term.penalty]
        if penalties and not self.family.is_smooth:
            raise bad_option(
                f"The {self.family.name} loss takes no penalised term. Use loss: huber."
            )
        lasso = any(penalty.l1_ratio for penalty in penalties)
        if lasso and self.options.solver == "closed_form":
            raise bad_option("closed_form cannot fit a term with a lasso. Use coordinate_descent.")
        return self.options.chosen_solver(lasso=lasso)

    @cached_property
    def references(self) -> list[tuple[int, slice]]:
        """Each free group's reference, which is its first level that has rows; and the group."""
        present, free = self.gram.sums > 0, [s for s in self.design.level_spans if not s[0].penalty]
        free.sort(key=lambda s: (s[0].features[0].type != "category", s[0].features[0].slot))
        groups = [span for _, span in free[0 if self.options.fit_intercept else 1 :]]
        return [(group.start + int(present[group].argmax()), group) for group in groups]

    @cached_property
    def listed(self) -> Ints:
        """The columns that get a coefficient, in order."""
        wanted = np.ones(self.design.width, bool)
        wanted[0] = self.options.fit_intercept
        for group in self.design.groups:
            wanted[group] = self.whole_gram.sums[group] > 0
        for reference, _ in self.references:
            wanted[reference] = False
        return self.design.order[wanted[self.design.order]]

    @cached_property
    def constant(self) -> Ints:
        # With no intercept, a constant other than zero is a column like any other.
        size = self.gram.variances if self.options.fit_intercept else self.gram.mean_squares
        is_constant = (size[:-1] == 0) & (self.aside.sides == 0 if self.aside else True)
        return self.listed.compress(is_constant[self.listed] & (self.listed != 0))

    @property
    def sides(self) -> Floats:
        """-1 or 1 for each free indicator whose targets all lie at that end of their range."""
        (least, most), weight, total = self.family.support, self.gram.sums, self.gram.moments
        sides = 1.0 * (most * weight - total <= 1e-12 * weight) - (total <= least * weight)
        is_free = self.design.by_column(lambda term: term.is_indicator and not term.penalty, False)
        free: Floats = np.where(is_free & (weight[:-1] > 0), sides[:-1], 0.0)
        return free

    @cached_property
    def one_sided(self) -> dict[int, int]:
        """Free indicators of a few rows whose targets all lie at one end of the family's range.

        Those have no finite estimate. Each maps to the column that is dropped for it, which is
        itself unless it is a reference.
        """
        if not self.family.separation:
            return {}
        gram, design, weight, pure = self.gram, self.design, self.gram.sums[:-1], self.sides != 0
        dropped = np.arange(design.width)
        pooled_with = np.full(design.width, gram.weight)
        for reference, group in self.references:
            dropped[reference] = group.start + int((weight[group] * ~pure[group]).argmax())
            pooled_with[group] = weight[dropped[reference] if pure[reference] else reference]
        # More rows than this would bias the level that they are pooled with.
        few = gram.weight / gram.rows * (min(10, gram.rows / 5) + 0.5)
        pure &= weight <= np.maximum(few, pooled_with / 20)
        return {column: int(dropped[column]) for column in np.flatnonzero(pure).tolist()}

    @cached_property
    def _varying(self) -> Ints:
        left_out: Mask = self.aside.sides != 0 if self.aside else np.zeros(self.design.width, bool)
        left_out[self.constant] = left_out[list(self.one_sided.values())] = True
        columns = self.listed[~left_out[self.listed]]
        if not (columns.any() or (self.aside and len(columns))):
            raise FitError(
                "No feature is usable: each is the same in every row. Add one that varies.",
                "no_usable_feature",
            )
        return columns

    @cached_property
    def decomposition(self) -> Decomposition | None:
        """Of the free columns. None if there is none but the intercept's."""
        free = self._varying
        if self.design.is_penalised and not (free := free[~self.design.penalised[free]]).any():
            return None
        if len(free) > self.gram.rows and self.design.wide:
            raise FitError(
                f"{counted(self.gram.rows, 'row')} cannot determine {len(free):,} parameters, most "
                "of them levels. Leave out the widest category, or set penalty: ridge.",
                "too_few_rows",
            )
        if len(free) > self.gram.rows:
            raise FitError(
                f"{counted(self.gram.rows, 'row')} cannot determine {len(free):,} parameters. "
                "Add rows, lower the degree, use fewer features, or set penalty: ridge.",
                "too_few_rows",
            )
        return decompose(self.gram, free, self.rounding)

    @property
    def unpenalised(self) -> Decomposition | None:
        """The same, but only if no term has a penalty, so that it covers the whole fit."""
        return None if self.design.is_penalised else self.decomposition

    @cached_property
    def active(self) -> Ints:
        """The columns that are fitted."""
        if self.decomposition is None or not len(self.decomposition.dependent):
            return self._varying
        return np.setdiff1d(self._varying, self.decomposition.dependent, assume_unique=True)

    @property
    def needs_qr(self) -> bool:
        """Cross-products cannot tell a combination of columns from a near miss."""
        if self.gram.root is not None or self.gram.absorbed or (free := self.decomposition) is None:
            return False
        return len(free.dependent) > 0 or free.inflation > ILL_CONDITIONED

    @property
    def may_separate(self) -> bool:
        return bool(self.family.separation and self.decomposition)

    @cached_property
    def coordinates(self) -> Coordinates:
        options, whole = self.options, None if self.gram.absorbed else self.unpenalised
        if whole and options.standardize and not options.learning_rate and whole.inflation > 1e3:
            return Coordinates.whitened(self.gram, whole)
        # Centring moves only the intercept, so only raw textbook steps must do without it.
        centre = options.standardize or options.learning_rate is None
        scale = self.design.by_column(lambda term: (term.penalty or options).standardize, True)
        return Coordinates.standardised(self.gram, self.active, scale[self.active], centre=centre)

    @property
    def start(self) -> Floats:
        """The position at which every coefficient is zero but the intercept."""
        position = np.zeros(len(self.active))
        if self.options.fit_intercept:
            position[0] = (self.target.start - self.shift) / self.coordinates.to_beta[0, 0]
        return position

    @property
    def first_curvature(self) -> float | None:
        """Of a usual row's loss at the start, or a bound on it. None if that cannot be told."""
        family = self.family
        if family.most_curvature < np.inf:
            return family.most_curvature
        mean = np.array([self.target.mean])
        usual = family.information(mean, family.link.apply(mean)).item()
        return usual if self.options.fit_intercept else None

    @property
    def spread(self) -> float:
        """The size of y, against which tolerances are measured."""
        gram = self.gram
        return float(np.sqrt(gram.variances[-1] or gram.mean_squares[-1] or 1.0))

    def unshifted(self, solution: Solution) -> Floats:
        beta = solution.beta.copy()
        beta[0] += self.shift
        return beta

    def with_averages(self, beta: Floats) -> Floats:
        """A level that has no rows here gets its group's average effect."""
        if not self.design.groups:
            return beta
        beta, means = beta.copy(), self.gram.means
        for group in self.design.groups:
            beta[group] = np.where(means[group] > 0, beta[group], means[group] @ beta[group])
        return beta

    @cached_property
    def penalties(self) -> Penalties:
        return Penalties.of(self.design, self.active)

    def stopping(self, iterations: int, tolerance: float) -> Stopping:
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
