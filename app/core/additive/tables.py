"""From a fit's coefficients to the smooth terms that a model keeps."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..terms.axes import Axis, Spots
from ..terms.lookup import Lookup
from ..terms.smooth import Smooth
from ..types import Floats
from .bases import NO_KNOTS
from .components import build_columns
from .details import Detail
from .fit import Fit
from .levels import Levels
from .monotone import Tables, repair
from .plan import Plan

_ROWS_FORECAST = 16
_SURE, _CERTAIN = 6, 25
"""A curve's whole rise, in standard errors."""
_THIN = 0.02
_END = 0.25
"""The share of a curve's range, at each end, whose slope goes on beyond it."""


def with_details(tables: Tables, details: Sequence[Detail]) -> Tables:
    """Curves first. A curve whose detail has more knots takes those."""
    finer = {detail.axes[0].dimension: detail for detail in details if len(detail.axes) == 1}
    merged = {}
    for axes, values in sorted(tables.items(), key=lambda item: len(item[0])):
        if len(axes) == 1 and (detail := finer.get(axes[0].dimension)):
            merged[detail.axes] = _carried(values, axes[0], detail.axes[0]) + detail.values
        else:
            merged[axes] = values + sum(each.values for each in details if each.axes == axes)
    return merged


def lookup_of(tables: Tables) -> Lookup:
    return Lookup([Smooth("smooth", axes, values, 0) for axes, values in tables.items()])


def _carried(values: Floats, axis: Axis, finer: Axis) -> Floats:
    if finer is axis:
        return values
    count = len(axis.knots)
    return np.append(np.interp(finer.knots, axis.knots, values[:count]), values[count:])


def smooth_terms(
    fit: Fit, plan: Plan, details: Sequence[Detail], root: Floats, levels: Sequence[Levels]
) -> tuple[list[Smooth], float]:
    """On the model's own scale, and what centring them has added to its intercept.

    `root` times its transpose is the covariance of the fit's coefficients, over the noise's.
    """
    unit, own = fit.response.unit, fit.tables(fit.beta)
    tables = {axes: values * unit for axes, values in with_details(own, details).items()}
    shift = _centre(tables, fit)
    # A surface has many cells, and digits far below the noise would only swell the stored model.
    digits = -math.floor(math.log10(unit * max(math.sqrt(fit.noise) / 300, 1e-6)))
    tables = {axes: t if len(axes) == 1 else t.round(digits) + 0.0 for axes, t in tables.items()}
    repair(tables, plan.directions)

    terms, coarse = [], {axis.dimension: axis for axis in plan.kinds}
    for axes, values in tables.items():
        fitted = tuple(coarse[axis.dimension] for axis in axes)
        parts = fit.spans_of(fitted)
        freedom = float(sum(fit.posterior.freedom[span].sum() for _, span in parts))
        freedom += sum(each.degrees_of_freedom for each in details if each.axes == axes)
        term = Smooth("smooth", axes, values, float(min(freedom, values.size)))
        if len(axes) == 1:
            (axis,), (finer,) = fitted, axes
            deviations = sum(each.functions[0].T @ root[span] for each, span in parts)
            variances: Floats = np.square(np.asarray(deviations)).sum(axis=1) * fit.noise * unit**2
            if plan.kinds[axis] == "trend":
                latest = axis.knots.searchsorted(axis.feature.max)
                variances[latest : len(axis.knots)] = variances[latest]  # The rest is its drift.
                drift = np.interp(finer.knots, axis.knots, unit * _drift(fit, axis, root))
                term = replace(term, drift=drift)
            term = replace(term, kind=plan.kinds[axis], variances=_carried(variances, axis, finer))
            slopes = _slopes(axis, own[fitted] * unit, variances, plan, term.kind == "trend")
            term = replace(term, slopes=slopes)
        terms.append(term)
    for each in (each for each in reversed(levels) if not each.is_plain):
        shares = np.asarray(each.feature.shares)
        axis, mean = Axis(each.feature, None, NO_KNOTS, shares), unit * float(shares @ each.effects)
        variances = each.reciprocals * fit.noise * unit**2
        terms.insert(
            0, Smooth("shrink", (axis,), unit * each.effects - mean, each.freedom, variances)
        )
        shift += mean
    return terms, shift


def _centre(tables: Tables, fit: Fit) -> float:
    lookup, sums = lookup_of(tables), np.zeros(len(tables))
    for batch in fit.sample.block.split(lookup.batch_rows):
        sums += lookup.values(batch, lookup.locate(batch)) @ fit.response.weights(batch)
    means = np.divide(sums, fit.row_weights.sum())
    for table, mean in zip(tables.values(), means, strict=True):
        table -= mean
    return float(means.sum())


def _slopes(
    axis: Axis, values: Floats, variances: Floats, plan: Plan, is_trend: bool
) -> tuple[float, float]:
    """A curve goes on beyond its knots only if it plainly runs one way. Otherwise it levels off."""
    knots, values = axis.knots, values[: len(axis.knots)]
    if len(knots) < 2:
        return 0.0, 0.0
    rise, reach = values[-1] - values[0], _END * (knots[-1] - knots[0])
    sureness = abs(rise) / math.sqrt(variances[[0, len(knots) - 1]].sum() or 1e-300)
    if is_trend:
        below = above = (values[-1] - values[-2]) / (knots[-1] - knots[-2])
    elif np.abs(np.diff(values)).sum() > 1.2 * abs(rise) or sureness < _SURE:
        return 0.0, 0.0
    else:
        low, high = np.interp([knots[0] + reach, knots[-1] - reach], knots, values)
        below, above = (low - values[0]) / reach, (values[-1] - high) / reach
        if sureness < _CERTAIN and not is_straight(knots, values):
            # In a long tail, the slope rests on a few odd rows.
            shares = axis.shares[: len(knots)]
            below *= shares[knots <= knots[0] + reach].sum() > _THIN
            above *= shares[knots >= knots[-1] - reach].sum() > _THIN
    direction = plan.directions.get(axis) or np.sign(above if is_trend else rise)
    return float(below * (below * direction > 0)), float(above * (above * direction > 0))


def is_straight(knots: Floats, values: Floats) -> bool:
    chord = np.interp(knots, knots[[0, -1]], values[[0, -1]])
    return bool(np.abs(values - chord).max() <= 0.002 * np.ptp(values))


def _drift(fit: Fit, axis: Axis, root: Floats) -> Floats:
    """At each knot, the deviation by which a forecast is less sure than one for the latest time."""
    last = int(axis.knots.searchsorted(axis.feature.max))
    places = np.arange(last, len(axis.knots))
    some = np.linspace(0, len(fit.y) - 1, _ROWS_FORECAST).astype(np.intp)
    rows = np.tile(some, len(places))
    spots = {each: Spots(at[rows], parts[rows]) for each, (at, parts) in fit.sample.spots.items()}
    spots[axis] = Spots(np.repeat(places, len(some)), np.zeros(len(rows)))
    columns = build_columns(fit.sample.plain[:, rows], fit.components, spots, float)
    variances = np.square(root.T @ columns).sum(axis=0)
    for component, span in fit.spans:
        if axis in component.axes:  # What no row has shown yet is as unsure as it was a priori.
            whole = [basis.whole[spots[basis.axis].places] for basis in component.bases]
            unseen = np.prod(whole, axis=0) - np.square(columns[span]).sum(axis=0)
            variances += component.variance * unseen
    means = variances.reshape(len(places), -1).mean(axis=1)
    gained: Floats = np.pad(np.maximum.accumulate(means - means[0]), (last, 0))
    return np.sqrt(gained * fit.noise)
