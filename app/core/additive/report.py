"""Measures an additive fit, calibrates its intervals, and makes the model of it."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from ..data.blocks import Block
from ..data.features import Dimension
from ..data.sampling import choose_rows
from ..errors import Notice
from ..families.scores import ErrorSums, FitFacts, Fitted, Scores, Statistics
from ..families.target import Target
from ..inference.covariance import Covariance
from ..inference.diagnostics import plain_notices, table_notices
from ..inference.evaluation import FEWEST_VALIDATED_ROWS
from ..inference.intervals import CALIBRATION_ROWS, Conformal, Leverage
from ..inference.metrics import Metrics, SolverReport, coefficient_table
from ..inference.outcomes import calibrate_outcomes
from ..inference.summary import (
    Importance,
    TermSummary,
    column_effects,
    plain_terms,
    wide_importances,
)
from ..inference.totals import biased_total, to_mean
from ..inference.training_errors import training_errors
from ..model import Model, Trained, Validated
from ..options import FitOptions
from ..predict.parameters import Parameters
from ..selection.folds import ForwardFolds
from ..selection.search import Candidate
from ..selection.split import Split
from ..terms.lookup import Lookup
from ..terms.unscaling import Unscaling
from ..types import Floats, Ints
from .all_rows import stands_for
from .fit import Fit
from .plain import Plain
from .spreads import find_spread
from .trends import stray_times
from .validation import Refits

_ROWS_FOR_IMPORTANCE = 8_000


class Report:
    def __init__(self, split: Split, plain: Plain, fit: Fit, refits: Refits) -> None:
        self._split, self._plain, self._fit, self._refits = split, plain, fit, refits
        self._block = replace(fit.sample.block, weights=fit.sample.even_weights)

    def trained(
        self,
        options: FitOptions,
        parameters: Parameters,
        covariance: Covariance,
        candidates: list[Candidate],
        notices: list[Notice],
    ) -> Trained:
        split, fit, problem, target = self._split, self._fit, self._plain.problem, parameters.target
        block, design, beta = fit.sample.block, parameters.design, parameters.beta
        lookup = Lookup(parameters.smooth_terms)
        fitted = block.fitted(_linear(parameters, lookup, block))
        linear = partial(_linear, parameters, lookup)
        sample = split.sample.fitted(linear(split.sample))
        sums, points = training_errors(split, design, target, sample, linear)
        smearing, lift = to_mean(target, sums)
        parameters = replace(parameters, smearing=smearing, lift=lift)
        validation, about_totals, poor, validated = self._judge(target, fitted)
        unscaling, listed = Unscaling(design), problem.listed if problem else np.zeros(1, np.intp)
        coefficients, level_table = coefficient_table(
            design, listed, unscaling.apply(beta), covariance, unscaling
        )
        report = Metrics(
            train=target.family.scores(sums, fitted),
            validation=validation,
            statistics=self._statistics(target, sums, covariance),
            coefficients=coefficients,
            solver=SolverReport(
                name=options.solver,
                iterations=len(fit.losses),
                converged=fit.converged,
                loss_history=[loss * fit.response.unit for loss in fit.losses],
                loss_iterations=list(range(1, len(fit.losses) + 1)),
            ),
            candidates=candidates,
        )
        notices += plain_notices(problem, split.profile, parameters.relations) if problem else []
        smooth = (
            TermSummary(term.name, term.features, round(term.degrees_of_freedom, 3))
            for term in parameters.smooth_terms
        )
        notices += [*stray_times(parameters.smooth_terms, block), *about_totals]
        if dispersion := report["statistics"].get("dispersion"):
            uncertainty = replace(
                covariance.uncertainty, dispersion=dispersion / split.typical_weight
            )
            parameters = replace(parameters, uncertainty=uncertainty)
        model = Model(
            options=options,
            parameters=self._with_intervals(parameters, lookup, fitted, options.searches),
            report=report,
            warnings=table_notices(split, options, notices, poor=poor),
            effects=column_effects(problem, beta, covariance) if problem else (),
            terms=(*plain_terms(design, covariance.freedom), *smooth),
            importances=self._importances(parameters, lookup),
            points=points,
            level_table=level_table,
        )
        return Trained(model, split.sample, validated)

    def _held_out(self, columns: Ints, fitted: Fitted) -> Fitted:
        """The rows of a level with one outcome would get much the same in any fold."""
        response, block = self._fit.response, self._block
        linear = block.with_offset(response.restored(self._refits.held_out(columns)))
        if response.family.variance_power and not self._split.is_sampled:
            # The whole fit's intercept has since been moved to meet the total.
            moves = fitted.linear - block.with_offset(self._refits.linear[:, 0].copy())
            linear += np.median(moves[self._fit.row_weights > 0])
        if response.is_kept:
            linear = np.where(response.is_kept(block), linear, fitted.linear)
        return block.fitted(linear)

    def _validation(
        self, target: Target, columns: Ints, fitted: Fitted
    ) -> tuple[Scores | None, Fitted]:
        """And the rows that it is of. With none, the sample stands in for those."""
        rows = np.flatnonzero(columns)
        if len(self._block) < FEWEST_VALIDATED_ROWS or not (len(rows) and self._split.folds):
            return None, fitted
        scores = target.score(held_out := self._held_out(columns, fitted).take(rows))
        scores["folds"] = len(np.unique(columns[rows]))
        return scores, held_out

    def _judge(
        self, target: Target, fitted: Fitted
    ) -> tuple[Scores | None, list[Notice], bool, Validated | None]:
        """The scores on held-out rows, their warnings, and whether a constant would do better."""
        refits, folds = self._refits, self._split.folds
        columns, forward = refits.shuffled, isinstance(folds, ForwardFolds)
        if isinstance(folds, ForwardFolds):
            columns = refits.reported * folds.scored(self._block)
        scores, rows = self._validation(target, columns, fitted)
        poor = bool(scores and target.family.is_poor(scores, rows))
        notices = biased_total(target, rows, held_out=bool(scores), forward=forward)
        validated = Validated(self._block, np.flatnonzero(columns), rows.linear) if scores else None
        if self._split.cluster_folds:
            scores = self._validation(target, refits.reported, fitted)[0]
        return scores, notices, poor, validated

    def _statistics(self, target: Target, sums: ErrorSums, covariance: Covariance) -> Statistics:
        split, block = self._split, self._fit.sample.block
        y = target.transform.apply(block.y)
        mean = float(np.average(y, weights=block.weights))
        facts = FitFacts(
            rows=sums.rows,
            weight=sums.weight,
            log_weights=split.profile.log_weights,
            mean=target.mean if target.labels else mean,
            null_squared_error=np.average((y - mean) ** 2, weights=block.weights) * sums.weight,
            has_intercept=True,
            edf=covariance.edf,
            deviance=sums.deviance,
            own=sums.own,
            is_likelihood=covariance.deviations is not None,
        )
        statistics = target.family.statistics(facts)
        statistics["df_residual"] = max(sums.rows - covariance.edf, 0)
        return statistics

    def _with_intervals(
        self, parameters: Parameters, lookup: Lookup, fitted: Fitted, searched: bool
    ) -> Parameters:
        """The curves' variances ignore how they offset each other, so their mean is set aright."""
        fit, rows = self._fit, choose_rows(len(self._block), CALIBRATION_ROWS)
        block, split = self._block.take(rows), self._split
        weight = fit.information * stands_for(fit, split) / split.data.rows
        variances = lookup.variance(lookup.locate(block))
        wanted = fit.posterior.freedom[fit.posterior.plain :].sum()
        shrunk = {(each.feature.name,) for each in fit.levels}
        wanted += sum(t.degrees_of_freedom for t in parameters.smooth_terms if t.features in shrunk)
        wanted *= fit.sample.redundancy / split.data.rows
        rate = float(wanted / max(weight * variances.mean(), 1e-300)) if variances.any() else 0.0
        assert parameters.smoothing is not None
        smoothing = replace(parameters.smoothing, leverage_rate=rate)
        target, design, uncertainty = parameters.target, parameters.design, parameters.uncertainty
        if not target.family.has_outcome_intervals or len(self._block) < FEWEST_VALIDATED_ROWS:
            return replace(parameters, smoothing=smoothing)
        leverage = Leverage(design, parameters.means, uncertainty)(design.matrix(block))
        leverage += rate * variances
        linear = self._held_out(self._refits.shuffled, fitted).linear
        if target.family.variance_power:
            of_linear = uncertainty.variance(leverage)
            conformal = calibrate_outcomes(target, block.y, linear[rows], of_linear)
            return replace(parameters, conformal=conformal, smoothing=smoothing)
        all_errors = parameters.target.transform.apply(self._block.y) - linear
        linear, errors = linear[rows], all_errors[rows]
        if spread := find_spread(smoothing.axes, self._block, all_errors):
            errors, smoothing = errors / spread.of(block), replace(smoothing, spread=spread)
        conformal = Conformal.calibrate(linear, errors, leverage / (1 + leverage))
        if searched and uncertainty.sigma is not None:  # Its own residuals flatter a search.
            sigma = max(uncertainty.sigma, float(np.sqrt(np.mean(errors**2 / (1 + leverage)))))
            uncertainty = replace(uncertainty, sigma=sigma)
        return replace(
            parameters, conformal=conformal, uncertainty=uncertainty, smoothing=smoothing
        )

    def _importances(self, parameters: Parameters, lookup: Lookup) -> tuple[Importance, ...]:
        block = self._block.take(choose_rows(len(self._block), _ROWS_FOR_IMPORTANCE))
        design = parameters.design.narrow
        matrix = design.matrix(block).toarray()
        parts: dict[tuple[Dimension, ...], Floats] = defaultdict(lambda: np.zeros(len(block)))
        for dimensions, columns in design.by_dimensions().items():
            parts[dimensions] += matrix[:, columns] @ parameters.beta[columns]
        values = lookup.values(block, lookup.locate(block))
        for term, added in zip(parameters.smooth_terms, values, strict=True):
            parts[design.in_order(term.dimensions)] += added
        shares = None if block.weights is None else block.weights / block.weights.max()
        wide = wide_importances(parameters.design, parameters.beta, parameters.means)
        return tuple(wide) + tuple(
            Importance(key, float(np.sqrt(np.cov(part, aweights=shares, bias=True))))
            for key, part in parts.items()
        )


def _linear(parameters: Parameters, lookup: Lookup, block: Block) -> Floats:
    return parameters.limited(
        parameters.design.linear(block, parameters.beta) + lookup.total(block)
    )
