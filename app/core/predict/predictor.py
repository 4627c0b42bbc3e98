"""Predictions, with their intervals, explanations and doubts."""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..data.blocks import Floats, Locate, Mask, Rows, as_numbers, place_in_arrays
from ..errors import InvalidInputError, bad_option, counted, overflow
from ..inference.distributions import critical_value
from ..model import Model
from ..options import IntervalMethod, PredictOptions
from ..terms.matrix import Linear
from .warnings import Doubt, Doubts

_CONFORMAL_BY_DEFAULT_FROM = 50


@dataclass(slots=True)
class _Measures:
    """What the terms of some rows give, on the scale of the fit."""

    linear: Floats
    leverage: Floats | None
    contributions: Floats | None
    broken: Mask | None


@dataclass(slots=True)
class Prediction:
    predictions: Floats
    linear: Floats
    doubts: list[Doubt]
    lower: Floats | None = None
    upper: Floats | None = None
    interval_method: IntervalMethod | None = None
    baseline: float = 0.0
    contributions: Floats | None = None
    """Rows by features."""


class Predictor:
    def __init__(self, model: Model) -> None:
        self._model, self._design, self._target = model, model.design, model.target
        self._low, self._high = (edge[None] for edge in model.design.bounds)
        self._tangent = model.design.bounds if model.options.extrapolate == "tangent" else None
        self._doubts = Doubts(model)
        self._chunk_rows = model.design.chunk_rows(with_indicators=True)
        self._linear = self._prepared(model.weights)
        self._baseline = float(model.term_means @ model.weights)

    def _prepared(self, weights: Floats) -> Linear:
        return Linear(weights, self._model.term_means, self._design.groups)

    @cached_property
    def _whitened(self) -> Linear:
        return self._prepared(self._model.uncertainty.root)

    @cached_property
    def _relations(self) -> Linear:
        return self._prepared(np.column_stack([each.weights for each in self._model.relations]))

    @cached_property
    def _contributions(self) -> Linear:
        model = self._model
        shares = np.zeros((model.design.width, len(model.features)))
        for index, term in enumerate(model.design.catalogue[1:], 1):
            shares[index, term.features] = model.weights[index] / len(term.features)
        shares[0] = -model.term_means @ shares
        return self._prepared(shares)

    def rows_of(self, x: ArrayLike) -> Rows:
        numbers, count = as_numbers(x, "x").astype(float, copy=False), len(self._model.features)
        if numbers.ndim < 2:
            numbers = numbers.reshape((-1, 1) if count == 1 else (1, -1))
        if numbers.ndim > 2 or numbers.shape[1] != count or self._design.categories:
            raise InvalidInputError(f"x must be rows of {counted(count, 'number')}.")
        return Rows.of_numbers(numbers)

    def predict(
        self, rows: Rows, options: PredictOptions, locate: Locate = place_in_arrays
    ) -> Prediction:
        target = self._target
        if options.estimate and target.link != "log":
            raise bad_option("estimate applies only to a model with target_transform: log.")
        method = None if options.interval is None else self.interval_method(options)
        inside = (rows.numbers >= self._low) & (rows.numbers <= self._high)
        if 0 not in inside.tobytes():  # Much faster than all(), for one row.
            return self._forecast(rows, options, method, [])
        # Only rows beyond the training range can overflow, and that is reported as an error.
        with np.errstate(all="ignore"):
            rows, doubts = self._doubts.screen(rows, inside, options, locate)
            return self._forecast(rows, options, method, doubts)

    def _forecast(
        self,
        rows: Rows,
        options: PredictOptions,
        method: IntervalMethod | None,
        doubts: list[Doubt],
    ) -> Prediction:
        target, measures = self._target, self._measure(rows, options)
        linear = measures.linear
        smearing = self._model.smearing if options.estimate == "mean" else 1.0
        predictions = target.from_link(linear)
        forecast = Prediction(
            predictions if smearing == 1 else predictions * smearing, linear, doubts
        )
        lowest, highest = _range(forecast.predictions)
        if target.link != "identity":
            _range(linear)
        elif lowest < 0 <= target.min or highest > 0 >= target.max:
            doubts += self._doubts.implausible(predictions)
        if target.ceiling is not None and linear.max() > target.ceiling:
            doubts += self._doubts.held_down(linear > target.ceiling)
        if self._design.seasons:
            doubts += self._doubts.unseen_seasons(rows)
        if measures.broken is not None and measures.broken.any():
            doubts += self._doubts.inconsistent(measures.broken)
        if method and options.interval and measures.leverage is not None:
            lower, upper = self._bounds(linear, measures.leverage, method, options.interval)
            forecast.lower, forecast.upper = target.from_link(lower), target.from_link(upper)
            forecast.interval_method = method
            _range(forecast.upper - forecast.lower)
        if (contributions := measures.contributions) is not None:
            if target.ceiling is not None:  # Where the prediction is bent, shrink them alike.
                bent = linear > max(target.ceiling, self._baseline)
                shrink = (target.damp(linear[bent]) - self._baseline) / (
                    linear[bent] - self._baseline
                )
                contributions[bent] *= shrink[:, None]
            forecast.baseline = self._baseline + math.log(smearing)
            forecast.contributions = contributions
        return forecast

    def _measure_in_chunks(self, rows: Rows, options: PredictOptions) -> _Measures:
        chunks = [self._measure(chunk, options) for chunk in rows.slices(self._chunk_rows)]
        columns = [[getattr(chunk, field.name) for chunk in chunks] for field in fields(_Measures)]
        return _Measures(*(None if c[0] is None else np.concatenate(c) for c in columns))  # type: ignore[arg-type]

    def _measure(self, rows: Rows, options: PredictOptions) -> _Measures:
        if len(rows.numbers) > self._chunk_rows:
            return self._measure_in_chunks(rows, options)
        terms = self._design.terms(rows, self._tangent)
        measures = _Measures(self._linear(terms), None, None, None)
        if options.interval is not None:
            whitened = self._whitened(terms)
            measures.leverage = np.vecdot(whitened, whitened)
        if options.explain:
            measures.contributions = self._contributions(terms)
        if self._model.relations:
            measures.broken = np.abs(self._relations(terms)) > 1e-4
        return measures

    def interval_method(self, options: PredictOptions) -> IntervalMethod:
        model, method, coverage = self._model, options.interval_method, options.interval or 0.9
        conformal, classical = model.conformal, model.uncertainty.sigma is not None
        calibrated = len(conformal.scores) if conformal and conformal.tail_rank(coverage) else 0
        if model.target.link == "logit":
            if method in ("auto", "confidence") and classical:
                return "confidence"
            raise _no_interval(
                "A logistic model has only the interval_method confidence, and only when it "
                "converged with no penalty."
            )
        if method == "auto":
            few = calibrated < _CONFORMAL_BY_DEFAULT_FROM
            method = "prediction" if few and classical else "conformal"
        if method == "conformal" and not calibrated:
            raise _no_interval(
                f"A conformal interval of {coverage:g} needs the held-out errors of "
                f"{math.ceil(2 / (1 - coverage) - 1 - 1e-9):,} rows, and this model has "
                f"{len(conformal.scores) if conformal else 0:,}. Ask for a lower coverage, or "
                "train on more rows, with folds."
            )
        if method != "conformal" and not classical:
            raise _no_interval(
                f"A {method} interval needs a converged least-squares fit with no penalty and "
                "more rows than parameters. Use interval_method: conformal."
            )
        return method

    def _bounds(
        self, linear: Floats, leverage: Floats, method: IntervalMethod, coverage: float
    ) -> tuple[Floats, Floats]:
        model = self._model
        if method == "conformal" and model.conformal:
            return model.conformal.bounds(linear, leverage, coverage)
        reach = critical_value(coverage, model.uncertainty.degrees) * (model.uncertainty.sigma or 0)
        margin = reach * np.sqrt(leverage + (method == "prediction"))
        return linear - margin, linear + margin


def _range(values: Floats) -> tuple[float, float]:
    """The least and the greatest, which must be finite."""
    if len(values) == 1:
        lowest = highest = values.item()
    else:
        lowest, highest = values.min(initial=0), values.max(initial=0)
    if not (math.isfinite(lowest) and math.isfinite(highest)):
        raise overflow(f"The answer for row {np.isfinite(values).argmin()}")
    return lowest, highest


def _no_interval(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, "interval_unavailable")
