"""Standard errors and summary statistics, as R's `summary` gives them."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data.blocks import Block, Floats
from ..families.family import Logistic
from ..linalg.decomposition import decompose
from ..linalg.lapack import invert_upper, steady_cholesky
from ..solvers.objective import curvature_gram
from ..solvers.problem import Problem, Solution
from ..terms.design import Design
from ..terms.unscaling import Unscaling, row_lengths
from .distributions import critical_value, two_sided_p
from .intervals import Uncertainty
from .metrics import Coefficient, ErrorSums, Statistics, entropy, finite

_COVERAGE = 0.95


@dataclass(frozen=True)
class Inference:
    uncertainty: Uncertainty
    deviations: Floats | None = None
    """D, where DD' is the covariance of the weights. None where that is not valid."""
    undetermined: Floats | None = None
    """The same shape, for directions that rest on one row, of which HC3 can say nothing."""

    def errors(self, raw: Unscaling | None = None) -> Floats:
        """The standard error of each weight or raw coefficient; NaN where there is none."""
        if self.deviations is None:
            return np.full(len(self.uncertainty.root), np.nan)
        lengths = raw.lengths if raw else row_lengths
        errors = lengths(self.deviations)
        errors[~self.uncertainty.root.any(axis=1)] = np.nan
        if self.undetermined is not None:
            errors[lengths(self.undetermined) > 1e-6 * lengths(self.uncertainty.root)] = np.nan
        return errors

    @property
    def reach(self) -> float:
        """Half of a 95% interval, in standard errors."""
        return critical_value(_COVERAGE, self.uncertainty.degrees)


def infer(problem: Problem, solution: Solution, sums: ErrorSums) -> Inference:
    options, gram = problem.options, problem.gram
    mean_weight = gram.weight / gram.rows
    if options.penalised:
        coordinates = problem.coordinates
        ridge = max(options.strength * (1 - options.l1_share), 1 / gram.rows)
        upper = steady_cholesky(coordinates.curvature, ridge * coordinates.penalised)
        root = coordinates.to_beta @ invert_upper(upper) / math.sqrt(gram.rows)
        return Inference(Uncertainty(root))

    factor = problem.factor
    if options.loss == "logistic":
        weighted = curvature_gram(problem, Logistic(), solution.weights)
        alive = factor.terms[weighted.products.diagonal()[factor.terms] > 0]
        factor = decompose(weighted, alive, problem.rounding)
    root = factor.root(problem.design.width)
    degrees = gram.rows - len(factor.terms)
    if not (options.has_inference and solution.converged and degrees):
        return Inference(Uncertainty(root * math.sqrt(mean_weight)))
    if options.loss == "logistic":
        sigma, uncertainty = 1.0, Uncertainty(root, sigma=1.0)
    else:
        sigma = math.sqrt(sums.link_error / degrees)
        row_sigma = sigma / math.sqrt(mean_weight)
        uncertainty = Uncertainty(root * math.sqrt(mean_weight), row_sigma, degrees)
    if options.std_errors == "classical":
        return Inference(uncertainty, sigma * root)
    task = partial(_hc3, problem.design, options.loss == "logistic", solution.weights, root)
    meat, alone = problem.data.reduce(task)
    return Inference(uncertainty, root @ _square_root(meat), uncertainty.root @ _square_root(alone))


def _hc3(design: Design, logistic: bool, weights: Floats, root: Floats, block: Block) -> Floats:
    """The sandwich's meat (MacKinnon and White 1985), and the rows of leverage 1 apart."""
    totals = np.zeros((2, root.shape[1], root.shape[1]))
    for chunk in block.split(design.chunk_rows(with_indicators=True)):
        terms = design.terms(chunk)
        whitened, linear = terms.times(root), terms.times(weights)
        slopes, curvatures = linear - chunk.y, np.ones(len(chunk))
        if logistic:
            slopes = Logistic().value_and_slope(chunk.y, linear)[1]
            curvatures = Logistic().curvature(chunk.y, linear)
        row_weights = 1.0 if chunk.weights is None else chunk.weights
        slack = 1 - row_weights * curvatures * np.vecdot(whitened, whitened)
        alone = slack < 1e-9
        scores = whitened * np.where(alone, 0, row_weights * slopes / slack)[:, None]
        totals[0] += scores.T @ scores
        totals[1] += whitened[alone].T @ whitened[alone]
    return totals


def _square_root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.sqrt(np.where(values > 1e-14 * values[-1], values, 0)))


def coefficient_table(
    problem: Problem, estimates: Floats, inference: Inference, raw: Unscaling
) -> list[Coefficient]:
    errors = inference.errors(raw)
    statistics = estimates / errors
    margins = inference.reach * errors
    p_values = two_sided_p(statistics, inference.uncertainty.degrees)
    table = np.array([errors, statistics, p_values, estimates - margins, estimates + margins]).T
    cells = np.where(np.isfinite(table), table, None).tolist()  # type: ignore[call-overload]
    return [
        Coefficient(
            term=problem.design.catalogue[term].name,
            estimate=float(estimates[term]),
            std_error=error,
            statistic=statistic,
            p_value=p_value,
            lower=lower,
            upper=upper,
        )
        for term in problem.listed.tolist()
        for error, statistic, p_value, lower, upper in [cells[term]]
    ]


def summary_statistics(
    problem: Problem, inference: Inference, sums: ErrorSums, log_weights: float
) -> Statistics:
    gram, options = problem.gram, problem.options
    rows, parameters = gram.rows, len(problem.terms)
    statistics = Statistics(r2=None, adjusted_r2=None, sigma=None, aic=None, df_residual=None)
    if not options.penalised:
        statistics["df_residual"] = rows - parameters
    valid = inference.deviations is not None
    if options.loss == "logistic":
        share = float(gram.means[-1]) if options.fit_intercept else 0.5
        statistics["deviance"] = 2 * sums.link_error
        statistics["null_deviance"] = 2 * gram.weight * entropy(share)
        statistics["aic"] = 2 * sums.link_error + 2 * parameters if valid else None
        return statistics

    spread = (gram.variances if options.fit_intercept else gram.mean_squares)[-1]
    unexplained = sums.link_error / (spread * gram.weight)
    statistics["r2"] = finite(1 - unexplained)
    if valid:
        degrees = rows - parameters
        deviance = rows * (np.log(2 * np.pi * sums.link_error / rows) + 1) - log_weights
        statistics["adjusted_r2"] = finite(
            1 - unexplained * (rows - options.fit_intercept) / degrees
        )
        statistics["sigma"] = math.sqrt(sums.link_error / degrees)
        statistics["aic"] = finite(deviance + 2 * (parameters + 1))
    return statistics
