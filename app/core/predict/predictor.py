"""Predictions, with their intervals, explanations and warnings."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..data.blocks import Locate, Rows, as_numbers, offset_of, one_for_each_row, place_in_arrays
from ..data.passes import equal_shares, map_in_threads
from ..errors import FitError, InvalidInputError, Notice, bad_option, counted, overflow
from ..families.target import Target
from ..inference.intervals import Leverage
from ..options import IntervalMethod, PredictOptions
from ..terms.lookup import BULK_ROWS, Lookup, in_order
from ..terms.matrix import LinearMap
from ..types import Floats, Ints, Mask
from .intervals import interval_bounds, interval_method
from .parameters import Parameters
from .warnings import Warnings, unpriced_rows

_FEW_ROWS = 256


@dataclass(slots=True)
class _Measures:
    """What the columns of some rows give, on the scale of the fit."""

    linear: Floats
    leverage: Floats | None
    contributions: Floats | None
    broken: Mask | None
    drift: Floats | None = None
    spread: Floats | None = None


@dataclass(slots=True)
class Prediction:
    values: Floats
    linear: Floats
    notices: list[Notice]
    lower: Floats | None = None
    upper: Floats | None = None
    interval_method: IntervalMethod | None = None
    baseline: float = 0.0
    contributions: Floats | None = None
    """Rows by `Predictor.parts`."""

    def among(self, count: int, places: Ints) -> Prediction:
        """As these places among so many rows. The other rows are NaN."""
        arrays: dict[str, Any] = {}
        for field in fields(self):
            if isinstance(values := getattr(self, field.name), np.ndarray):
                arrays[field.name] = np.full((count, *values.shape[1:]), np.nan)
                arrays[field.name][places] = values
        notices = [n if n.rows is None else n._replace(rows=places[n.rows]) for n in self.notices]
        return replace(self, notices=notices, **arrays)


class Predictor:
    def __init__(self, parameters: Parameters) -> None:
        design = parameters.design
        self._parameters, self._design, self._target = parameters, design, parameters.target
        self._low, self._high = (edge[None] for edge in design.bounds)
        self.parts = tuple(dict.fromkeys(filter(None, [*design.names, self._target.exposure])))
        """What an explanation names: the features, and any exposure."""
        self._warnings = Warnings(parameters)
        self._linear = self._map(parameters.beta)
        self._baseline = float(parameters.means @ parameters.beta)
        self._lookup = Lookup(parameters.smooth_terms) if parameters.smooth_terms else None
        self._batch_rows = self._bare_batch_rows = design.batch_rows(with_indicators=True)
        """With an interval or an explanation, and without."""
        if self._lookup:
            self._bare_batch_rows = min(self._batch_rows, BULK_ROWS)
            self._batch_rows = min(self._batch_rows, self._lookup.batch_rows)

    def _map(self, coefficients: Floats) -> LinearMap:
        return LinearMap(coefficients, self._parameters.means, self._design.groups)

    @cached_property
    def _leverage(self) -> Leverage:
        return Leverage(self._design, self._parameters.means, self._parameters.uncertainty)

    @cached_property
    def _relations(self) -> LinearMap:
        return self._map(np.column_stack([r.combination for r in self._parameters.relations]))

    @cached_property
    def _contributions(self) -> LinearMap:
        design, beta = self._design, self._parameters.beta
        place = {name: index for index, name in enumerate(self.parts)}
        shares = np.zeros((design.width, len(place)))
        for index, column in enumerate(design.narrow.columns):
            for name in column.features:
                shares[index, place[name]] = beta[index] / len(column.features)
        for term, span in design.wide_spans:
            shares[span, place[term.features[0].name]] = beta[span]
        shares[0] = -self._parameters.means @ shares
        return self._map(shares)

    @cached_property
    def _smooth_shares(self) -> Floats:
        """Smooth terms by features."""
        place = {name: index for index, name in enumerate(self.parts)}
        shares = np.zeros((len(self._parameters.smooth_terms), len(place)))
        for row, term in zip(shares, self._parameters.smooth_terms, strict=True):
            row[[place[name] for name in term.features]] = 1 / len(term.features)
        return shares

    def rows_of(self, x: ArrayLike, exposure: ArrayLike | None = None) -> Rows:
        numbers, count = as_numbers(x, "x").astype(float, copy=False), len(self._design.features)
        if numbers.ndim < 2:
            numbers = numbers.reshape((-1, 1) if count == 1 else (1, -1))
        if numbers.ndim > 2 or numbers.shape[1] != count or self._design.categories:
            raise InvalidInputError(f"x must be rows of {counted(count, 'number')}.")
        rows = Rows.of_numbers(numbers)
        if exposure is not None:
            check_exposure(self._target)
            rows.offset = offset_of(one_for_each_row(exposure, "exposure", len(rows)).astype(float))
        return rows

    def predict(
        self, rows: Rows, options: PredictOptions, locate: Locate = place_in_arrays
    ) -> Prediction:
        method = self.check(options) if options.estimate or options.interval else None
        if options.unknown == "skip":
            return self._predict_skipping(rows, options, locate)
        if rows.offset is not None:
            rows = self._warnings.with_checked_offset(rows, locate)
        inside = (rows.numbers >= self._low) & (rows.numbers <= self._high)
        if 0 not in inside.tobytes("A"):  # Much faster than all(), for one row.
            return self._predict(rows, options, method, [])
        # Only rows beyond the training range can overflow, and that is reported as an error.
        with np.errstate(all="ignore"):
            rows, notices = self._warnings.screen(rows, inside, options, locate)
            return self._predict(rows, options, method, notices)

    def answers(self, options: PredictOptions) -> bool:
        try:
            self.check(options)
        except InvalidInputError:
            return False
        return True

    def check(self, options: PredictOptions) -> IntervalMethod | None:
        """Refuses options that cannot apply, and gives the method of any interval."""
        if options.estimate:
            self._check_estimate(options.estimate)
        return None if options.interval is None else interval_method(self._parameters, options)

    @np.errstate(all="ignore")
    def best_guesses(self, rows: Rows) -> Floats:
        """With the average for whatever is unknown, and NaN where there is no answer at all."""
        if (gaps := np.isnan(rows.numbers)).any():
            fill = [math.nan if each.has_gaps else each.mean for each in self._design.numbers]
            rows = replace(rows, numbers=np.where(gaps, fill, rows.numbers))
        linear = self._parameters.limited(self._measure(rows, PredictOptions()).linear)
        values = self._parameters.predictions(linear)
        return np.where(np.isfinite(values), values, np.nan)

    def leverages(self, rows: Rows) -> Floats:
        leverage = self._measure(rows, PredictOptions(interval=0.9)).leverage
        assert leverage is not None
        return leverage

    def _check_estimate(self, estimate: str) -> None:
        target = self._target
        if estimate == "mean" and not target.family.has_mean and target.transform.is_identity:
            raise bad_option(
                "A quantile model has no mean. Leave out estimate, or train with another loss."
            )
        if estimate == "median" and target.transform.is_identity:
            raise bad_option(
                "estimate: median applies only to a model with target_transform: log. Leave it "
                "out, or train with loss: quantile."
            )

    def _predict_skipping(self, rows: Rows, options: PredictOptions, locate: Locate) -> Prediction:
        """NaN for each row that has no prediction. The reader has warned of unseen levels."""
        skipped, notices = self._warnings.unpriceable(rows, options, locate)
        strict = replace(options, unknown="error")
        kept = np.flatnonzero(~skipped)
        try:
            prediction = self.predict(rows.take(kept), strict)
        except FitError:
            far = kept[self._overflows(rows.take(kept), options)]
            if not far.size:
                raise
            message = f"The answer for row {far[0]} would overflow. {unpriced_rows(far.size)}"
            notices.append(Notice("overflow", message, None, far))
            kept = np.setdiff1d(kept, far)
            prediction = self.predict(rows.take(kept), strict)
        prediction = prediction.among(len(rows), kept)
        prediction.notices[:0] = notices
        return prediction

    @np.errstate(all="ignore")
    def _overflows(self, rows: Rows, options: PredictOptions) -> Mask:
        measures = self._measure(rows, options)
        sizes = np.abs(measures.linear) + np.abs(self._target.predictions(measures.linear))
        finite: Mask = np.isfinite(sizes + (0 if measures.leverage is None else measures.leverage))
        return ~finite

    def _predict(
        self,
        rows: Rows,
        options: PredictOptions,
        method: IntervalMethod | None,
        notices: list[Notice],
    ) -> Prediction:
        target, warnings, measures = self._target, self._warnings, self._measure(rows, options)
        linear = self._parameters.limited(measures.linear)
        smearing = self._parameters.smearing if options.estimate == "mean" else 1.0
        values = self._parameters.predictions(linear)
        prediction = Prediction(values, linear, notices)
        if options.estimate == "mean":
            prediction.values = values * smearing + self._parameters.lift
        lowest, highest = _range(prediction.values)
        if not target.scale.is_identity:
            _range(linear)
        elif lowest < 0 <= target.min or highest > 0 >= target.max:
            notices += warnings.implausible(values)
        if target.ceiling is not None and linear.max(initial=-np.inf) > target.ceiling:
            notices += warnings.held_down(linear > target.ceiling)
        if warnings.has_unseen_levels:
            notices += warnings.unseen_levels(rows)
        if measures.broken is not None and measures.broken.any():
            notices += warnings.inconsistent(measures.broken)
        if method and options.interval and measures.leverage is not None:
            prediction.lower, prediction.upper = interval_bounds(
                self._parameters,
                linear,
                measures.leverage,
                method,
                options.interval,
                measures.drift,
                measures.spread,
            )
            prediction.interval_method = method
            _range(prediction.upper - prediction.lower)
        if (contributions := measures.contributions) is not None:
            # Where the prediction is held back, they all shrink alike.
            if (held := target.damp(linear)) is not measures.linear:
                sums = measures.linear - self._baseline
                bent = np.flatnonzero((held != measures.linear) & (sums != 0))
                shrink = (held[bent] - self._baseline) / sums[bent]
                contributions[bent] *= shrink[:, None]
            prediction.baseline = self._baseline + math.log(smearing)
            prediction.baseline += self._parameters.lift if options.estimate == "mean" else 0
            prediction.contributions = contributions
        return prediction

    def _measure(self, rows: Rows, options: PredictOptions) -> _Measures:
        if len(rows.numbers) <= _FEW_ROWS:
            return self._measure_batch(rows, options)
        size = self._batch_rows
        if options.interval is None and not options.explain:
            size = equal_shares(len(rows), self._bare_batch_rows)
        measure = partial(self._measure_batch, options=options)
        batches = list(map_in_threads(measure, rows.split(size)))
        if len(batches) == 1:
            return batches[0]
        parts = [[getattr(batch, field.name) for batch in batches] for field in fields(_Measures)]
        return _Measures(*(None if p[0] is None else np.concatenate(p) for p in parts))  # type: ignore[arg-type]

    def _measure_batch(self, rows: Rows, options: PredictOptions) -> _Measures:
        matrix = self._design.matrix(rows)
        measures = _Measures(self._linear(matrix), None, None, None)
        if options.interval is not None:
            measures.leverage = self._leverage(matrix)
        if options.explain:
            measures.contributions = self._contributions(matrix)
        if self._parameters.relations:
            measures.broken = np.abs(self._relations(matrix)) > 1e-4
        if self._lookup:
            self._add_smooth_terms(self._lookup, rows, measures)
        if rows.shifts is not None:
            measures.linear += rows.shifts.sum(axis=1)
            if measures.contributions is not None:
                places = [self.parts.index(each.name) for each in self._design.categories]
                measures.contributions[:, places] += rows.shifts
        if rows.offset is not None:
            measures.linear += rows.offset
            if measures.contributions is not None:
                measures.contributions[:, self.parts.index(self._target.exposure)] += rows.offset
        return measures

    def _add_smooth_terms(self, lookup: Lookup, rows: Rows, measures: _Measures) -> None:
        if measures.leverage is None and measures.contributions is None:
            measures.linear += lookup.total(rows)
            return
        spots = lookup.locate(rows)
        values = lookup.values(rows, spots)
        measures.linear += in_order(values)
        if measures.leverage is not None and (smoothing := self._parameters.smoothing):
            measures.leverage += smoothing.leverage_rate * lookup.variance(spots)
            measures.spread = smoothing.spread.of(rows) if smoothing.spread else None
            measures.drift = lookup.drift(rows)
        if measures.contributions is not None:
            measures.contributions += values.T @ self._smooth_shares


def check_exposure(target: Target) -> None:
    if not target.exposure:
        raise bad_option("This model was trained with no exposure. Leave it out.")


def _range(values: Floats) -> tuple[float, float]:
    """The least and the greatest, which must be finite."""
    if len(values) == 1:
        lowest = highest = values.item()
    else:
        lowest, highest = values.min(initial=0), values.max(initial=0)
    if not (math.isfinite(lowest) and math.isfinite(highest)):
        raise overflow(f"The answer for row {np.isfinite(values).argmin()}")
    return lowest, highest
