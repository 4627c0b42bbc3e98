"""The covariance of the coefficients, and so their standard errors."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..families.scores import ErrorSums
from ..linalg.decomposition import decompose
from ..linalg.elimination import ScaledProducts
from ..linalg.gram import Gram
from ..linalg.lapack import invert_upper, steady_cholesky
from ..linalg.vectors import row_lengths, square_root
from ..selection.split import Split
from ..solvers.objective import curvature_gram
from ..solvers.problem import Problem, Solution
from ..terms.unscaling import Unscaling
from ..types import Floats, Mask
from .distributions import critical_value
from .intervals import Uncertainty
from .inverse import Inverse
from .sandwich import clustered, hc3

COVERAGE = 0.95


@dataclass(frozen=True)
class Covariance:
    uncertainty: Uncertainty
    edf: float
    """Effective degrees of freedom: one for each column, and less for a penalised one."""
    freedom: Floats
    """The same for each column."""
    reported: Mask
    """The columns that have a standard error."""
    deviations: Floats | None = None
    """D, where DD' is the covariance of beta. None where that is not valid."""
    undetermined: tuple[Floats, Floats] | None = None
    """The same for directions that rest on one row, of which HC3 can say nothing; and for all."""
    level_errors: Floats | None = None
    """Of any absorbed levels, for which `deviations` has no rows."""

    def errors(self, unscaling: Unscaling | None = None) -> Floats:
        """Of beta, or of the coefficients in the caller's units. NaN where there is none."""
        if self.deviations is None:
            return np.full(len(self.reported), np.nan)
        lengths = unscaling.lengths if unscaling else row_lengths
        errors = lengths(self.deviations)
        if self.undetermined is not None:
            errors[lengths(self.undetermined[0]) > 1e-6 * lengths(self.undetermined[1])] = np.nan
        if self.level_errors is not None:
            errors = np.append(errors, self.level_errors)
        return np.where(self.reported, errors, np.nan)

    @property
    def reach(self) -> float:
        """Half of a 95% interval, in standard errors."""
        return critical_value(COVERAGE, self.uncertainty.degrees)


def covariance_of(
    problem: Problem, solution: Solution, sums: ErrorSums, split: Split
) -> Covariance:
    """It is dispersion · (X'WX + S)⁻¹, for the rows' curvatures W and the ridge penalties S.

    For the free terms, that is the covariance of a mixed model in which the penalised terms are
    random effects. Leverages are for a row of typical weight, since new rows come with none.
    """
    family, design, clusters = problem.family, problem.design, split.profile.clusters
    has_errors = family.has_standard_errors and problem.decomposition is not None
    # A probability or a rate has an interval even under a penalty: its posterior's.
    has_spread, weighted = has_errors or not family.is_additive, problem.gram
    if has_spread and not family.is_quadratic:
        of_rows = family.curvature if clusters and has_errors else family.information
        weighted = curvature_gram(problem, of_rows, solution.beta)
    freedom = np.abs(problem.aside.sides) if problem.aside else np.zeros(design.width)
    if design.is_penalised:
        inverse, freedom[problem.active] = _penalised_inverse(problem, weighted, exact=has_spread)
    else:
        inverse, freedom[problem.active] = _plain_inverse(problem, weighted), 1
    edf = float(freedom.sum()) if design.is_penalised else round(freedom.sum())
    reported = inverse.is_fitted & ~design.penalised

    weight, degrees = split.typical_weight, problem.whole_gram.rows - edf
    means = problem.whole_gram.means[:-1]
    if not (has_spread and solution.converged and (degrees >= 1 or design.is_penalised)):
        return Covariance(inverse.uncertainty(design, means, weight), edf, freedom, reported)
    degrees = max(degrees, 1)
    pearson = sums.own.get("pearson", sums.deviance) / degrees
    sigma, mixing = math.sqrt(family.dispersion or pearson), None
    covariance = Covariance(Uncertainty(inverse.root), edf, freedom, reported)
    if has_errors and clusters:
        sandwich = clustered(problem, solution.beta, inverse, clusters, edf)
        degrees, root = clusters - 1, square_root(sandwich.meat)
        mixing = interval_mixing(
            sandwich.meat, sigma, adds=bool(split.cluster_folds or design.wide)
        )
        errors = inverse.level_errors(root, sandwich.levels)
        covariance = replace(covariance, deviations=inverse.root @ root, level_errors=errors)
        # Where each cluster has a coefficient to itself, its scores are 0 and measure nothing.
        is_void = row_lengths(inverse.root @ root) < 1e-6 * sigma * row_lengths(inverse.root)
        reported[np.flatnonzero(is_void)] = False
    elif has_errors and problem.options.std_errors == "hc3":
        sandwich, alone = hc3(problem, solution.beta, inverse)
        root, lone_root = square_root(sandwich.meat), square_root(alone)
        covariance = replace(
            covariance,
            deviations=inverse.root @ root,
            undetermined=(inverse.root @ lone_root, inverse.root),
            level_errors=inverse.level_errors(root, sandwich.levels, lone_root),
        )
    elif has_errors:
        errors = inverse.classical_level_errors(sigma)
        covariance = replace(covariance, deviations=sigma * inverse.root, level_errors=errors)

    unit = 1.0 if family.dispersion else weight
    uncertainty = replace(
        inverse.uncertainty(design, means, unit, mixing),
        sigma=sigma / math.sqrt(unit),
        degrees=None if family.dispersion else degrees,
        dispersion=pearson / weight if family.variance_power else None,
    )
    return replace(covariance, uncertainty=with_set_aside(uncertainty, problem))


def with_set_aside(uncertainty: Uncertainty, problem: Problem) -> Uncertainty:
    """A level with one outcome has no standard error, but is unsure by a factor of about e."""
    if problem.aside is None or not uncertainty.sigma:
        return uncertainty
    root, levels = uncertainty.root, uncertainty.levels
    sizes = np.abs(problem.aside.sides) / max(uncertainty.sigma, 1e-100)
    own = np.diag(sizes[: len(root)])
    if levels:
        levels = replace(levels, squares=levels.squares + sizes[len(root) :] ** 2)
    return replace(uncertainty, root=np.hstack([root, own[:, own.any(axis=0)]]), levels=levels)


def interval_mixing(meat: Floats, sigma: float, *, adds: bool) -> Floats:
    """What turns the classical root into that of the clustered covariance, for intervals.

    A level within one cluster has no residual there, so then the classical one is added.
    """
    return square_root(meat / max(sigma**2, 1e-300) + adds * np.eye(len(meat)))


def _plain_inverse(problem: Problem, weighted: Gram) -> Inverse:
    decomposition = problem.decomposition
    if decomposition is None or weighted is not problem.gram:
        alive = problem.active[weighted.squares[problem.active] > 0]
        decomposition = decompose(weighted, alive, problem.rounding)
    return Inverse(decomposition.root(weighted.corner), decomposition.elimination)


def _penalised_inverse(problem: Problem, weighted: Gram, *, exact: bool) -> tuple[Inverse, Floats]:
    """And each fitted column's effective degrees of freedom."""
    coordinates, gram, penalty = problem.coordinates, problem.gram, problem.penalties.at(0)
    curvature, ridge = coordinates.curvature, penalty.l2
    if weighted is not gram:
        curvature = coordinates.curvature_of(weighted, gram.weight)
    if not (exact and penalty.smooth):
        # The lasso adds no curvature. One row's worth keeps the leverage of any new row finite.
        ridge = np.maximum(ridge, problem.design.penalised[problem.active] / gram.rows)
    if isinstance(curvature, ScaledProducts):
        elimination, head, upper = curvature.factorised(ridge)
        root = np.zeros((gram.corner, len(head)))
        root[head] = invert_upper(upper)
        inverse = Inverse(root, elimination)
        variances = inverse.diagonal[problem.active] / curvature.factors**2
        return inverse, (1 - ridge * variances).clip(0)
    root = invert_upper(steady_cholesky(curvature, ridge))
    freedom = 1 - ridge * np.vecdot(root, root)
    return Inverse(coordinates.to_beta @ root / math.sqrt(gram.weight), None), freedom
