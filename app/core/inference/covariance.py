"""The covariance of the coefficients, and so their standard errors."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data.blocks import Block
from ..families.family import Family
from ..linalg.decomposition import decompose
from ..linalg.gram import Gram
from ..linalg.lapack import invert_upper, steady_cholesky
from ..linalg.vectors import row_lengths
from ..solvers.objective import curvature_gram
from ..solvers.problem import Problem, Solution
from ..terms.design import Design
from ..terms.unscaling import Unscaling
from ..types import Floats, Mask
from .distributions import critical_value
from .intervals import Uncertainty

_COVERAGE = 0.95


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
    undetermined: Floats | None = None
    """The same shape, for directions that rest on one row, of which HC3 can say nothing."""

    def errors(self, unscaling: Unscaling | None = None) -> Floats:
        """Of beta, or of the coefficients in the caller's units. NaN where there is none."""
        if self.deviations is None:
            return np.full(len(self.reported), np.nan)
        lengths = unscaling.lengths if unscaling else row_lengths
        errors = np.where(self.reported, lengths(self.deviations), np.nan)
        if self.undetermined is not None:
            errors[lengths(self.undetermined) > 1e-6 * lengths(self.uncertainty.root)] = np.nan
        return errors

    @property
    def reach(self) -> float:
        """Half of a 95% interval, in standard errors."""
        return critical_value(_COVERAGE, self.uncertainty.degrees)


def covariance_of(
    problem: Problem, solution: Solution, deviance: float, weight: float
) -> Covariance:
    """It is dispersion · (X'WX + S)⁻¹, for the rows' curvatures W and the ridge penalties S.

    For the free terms, that is the covariance of a mixed model in which the penalised terms are
    random effects. Leverages are for a row of this `weight`, since new rows come with none.
    """
    family, gram = problem.family, problem.gram
    has_errors = family.has_standard_errors and problem.decomposition is not None
    weighted = gram
    if has_errors and not family.is_quadratic:
        weighted = curvature_gram(problem, family, solution.beta)
    freedom = np.zeros(problem.design.width)
    edf: float = len(problem.active)
    if problem.design.is_penalised:
        root, freedom[problem.active] = _penalised_root(problem, weighted, exact=has_errors)
        edf = float(freedom.sum())
    else:
        root, freedom[problem.active] = _plain_root(problem, weighted), 1
    reported = root.any(axis=1) & ~problem.design.penalised

    root_weight, degrees = math.sqrt(weight), gram.rows - edf
    if not (has_errors and solution.converged and degrees >= 1):
        return Covariance(Uncertainty(root * root_weight), edf, freedom, reported)
    if family.dispersion is None:
        sigma = math.sqrt(deviance / degrees)
        uncertainty = Uncertainty(root * root_weight, sigma / root_weight, degrees)
    else:
        sigma = math.sqrt(family.dispersion)
        uncertainty = Uncertainty(root, sigma)
    if problem.options.std_errors == "classical":
        return Covariance(uncertainty, edf, freedom, reported, sigma * root)
    meat, alone = problem.data.reduce(partial(_hc3, problem.design, family, solution.beta, root))
    deviations, undetermined = root @ _square_root(meat), uncertainty.root @ _square_root(alone)
    return Covariance(uncertainty, edf, freedom, reported, deviations, undetermined)


def _plain_root(problem: Problem, weighted: Gram) -> Floats:
    """A root of (X'WX)⁻¹."""
    decomposition = problem.decomposition
    if decomposition is None or weighted is not problem.gram:
        alive = problem.active[weighted.products.diagonal()[problem.active] > 0]
        decomposition = decompose(weighted, alive, problem.rounding)
    return decomposition.root(problem.design.width)


def _penalised_root(problem: Problem, weighted: Gram, *, exact: bool) -> tuple[Floats, Floats]:
    """A root of (X'WX + S)⁻¹, and each fitted column's effective degrees of freedom."""
    coordinates, gram, penalty = problem.coordinates, problem.gram, problem.penalties.at(0)
    curvature, ridge = coordinates.curvature, penalty.l2
    if weighted is not gram:
        curvature = coordinates.curvature_of(weighted) / gram.weight
    if not (exact and penalty.smooth):
        # The lasso adds no curvature. One row's worth keeps the leverage of any new row finite.
        ridge = np.maximum(ridge, problem.design.penalised[problem.active] / gram.rows)
    inverse = invert_upper(steady_cholesky(curvature, ridge))
    freedom = 1 - ridge * np.vecdot(inverse, inverse)
    return coordinates.to_beta @ inverse / math.sqrt(gram.weight), freedom


def _hc3(design: Design, family: Family, beta: Floats, root: Floats, block: Block) -> Floats:
    """The sandwich's meat (MacKinnon and White 1985), and the rows of leverage 1 apart."""
    totals = np.zeros((2, root.shape[1], root.shape[1]))
    for batch, matrix in design.batches(block, with_indicators=True):
        whitened, linear = matrix.times(root), matrix.times(beta)
        slopes = family.loss_and_slope(batch.y, linear)[1]
        weights = 1.0 if batch.weights is None else batch.weights
        slack = 1 - weights * family.curvature(batch.y, linear) * np.vecdot(whitened, whitened)
        alone = slack < 1e-9
        scores = whitened * np.where(alone, 0, weights * slopes / slack)[:, None]
        totals[0] += scores.T @ scores
        totals[1] += whitened[alone].T @ whitened[alone]
    return totals


def _square_root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.sqrt(np.where(values > 1e-14 * values[-1], values, 0)))
