"""Holds an imported document to everything that a trained one has by construction."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from ..core.data.dates import FIRST_DAY, LAST_DAY
from ..core.data.features import Feature
from ..core.data.levels import check_level_count
from ..core.errors import InvalidInputError, quote
from ..core.frozen import thaw
from ..core.model import Model
from ..core.options import Limits
from ..core.retraining.bins import MOST_BINS, Bins
from ..core.terms.axes import Axis
from ..core.terms.smooth import Smooth
from ..core.terms.unscaling import Unscaling
from ..core.text import check_lengths, fold_text
from ..tables.options import ReadOptions
from .document import Document
from .formats import encoding, format_2
from .formats.encoding import not_a_model

_LARGEST = 1e300


def read_import(data: bytes, limits: Limits) -> Document:
    given = encoding.decode(data)
    document = Document.of(given).without_rows()
    model = document.model
    # The schema leaves the metrics open, and a key that the API lacks would be lost in silence.
    _same_keys(given.metrics, thaw(model.report))
    check_level_count(model.features, limits.levels)
    if (terms := model.design.term_count) > limits.terms:
        raise InvalidInputError(
            f"The model has {quote(terms)} terms, and the limit is {limits.terms:,}.",
            "too_many_terms",
        )
    if document.styles.common.edition > 1:  # Release 0.1.0 had no such limit.
        for feature in model.features:
            check_lengths(feature.name, feature.levels)
        check_lengths(model.target.name, map(str, model.target.labels or ()))
    for style in document.styles.columns.values():
        try:
            ReadOptions(date_format=style.date_format)
        except InvalidInputError as error:
            raise not_a_model(error.detail.removesuffix(".")) from None
    with np.errstate(all="ignore"):
        for part, sound in chain(_checks(model), _checks_of_retraining(given, document)):
            if not sound:
                raise not_a_model(f"the rest of it does not agree with its {part}")
    return document


def _same_keys(given: Any, known: Any) -> None:
    if isinstance(given, dict) and isinstance(known, dict):
        if odd := given.keys() ^ known.keys():
            raise not_a_model(f"the key {quote(min(odd))} is unknown or absent")
        for key, value in given.items():
            _same_keys(value, known[key])
    elif isinstance(given, list) and given and isinstance(given[0], dict):
        for pair in zip(given, known, strict=True):
            _same_keys(*pair)


def _checks(model: Model) -> Iterator[tuple[str, bool]]:
    """In order: each may rely on those before it."""
    parameters, options = model.parameters, model.options
    design, target, uncertainty = parameters.design, parameters.target, parameters.uncertainty
    yield "features", _distinct(design.names)
    yield "features", all(map(_is_sound, model.features))
    yield "options", not (options.chooses_shape or options.chooses_alpha)
    yield "terms", design.agrees_with(options) and design.repeated_name is None
    yield "terms", bool(design.terms or parameters.smooth_terms)
    yield "terms", (parameters.smoothing is not None) == options.has_smoothing
    if smoothing := parameters.smoothing:
        yield "smooth terms", all(map(_is_sound_axis, smoothing.axes))
        yield "smooth terms", all(map(_is_sound_table, smoothing.terms))
        sides = [len(term.axes) for term in smoothing.terms]
        yield "smooth terms", sides == sorted(sides)
        if spread := smoothing.spread:
            is_whole = spread.factors.shape == (spread.axis.feature.code_count,)
            yield "intervals", is_whole and bool(spread.factors.size and spread.factors.min() > 0)
    known = {*design.by_dimensions(), *(frozenset(t.dimensions) for t in parameters.smooth_terms)}
    listed = (each.dimensions for each in model.importances)
    yield "importances", all(each in known or frozenset(each) in known for each in listed)
    yield "target", (target.labels is not None) == target.family.has_labels
    yield "target", target.min <= target.max
    yield "target", target.ceiling is None or not target.transform.is_identity
    for relation in parameters.relations:
        yield "relations", relation.combination.shape == (design.width,)
        yield "relations", 0 < relation.column < design.width
    root = uncertainty.root
    yield "uncertainty", root.ndim == 2 and len(root) == design.narrow.width
    yield "uncertainty", root.shape[1] > 0 and (root.shape[1] <= len(root) or design.wide > 0)
    yield "levels", _levels_agree(model)
    yield "target", bool(target.family.variance_power) or not (target.exposure or target.is_count)
    yield "uncertainty", (uncertainty.sigma or 0) >= 0 and parameters.smearing > 0
    yield "uncertainty", uncertainty.degrees is None or 1 <= uncertainty.degrees < 2**62
    if conformal := parameters.conformal:
        lists = (conformal.knots, conformal.scores)
        yield "intervals", all(a.ndim == 1 and a.size and (np.diff(a) >= 0).all() for a in lists)
        yield "intervals", conformal.knots.shape == conformal.spreads.shape
        yield "intervals", bool((conformal.spreads > 0).all())
    solver, rows = model.report["solver"], model.report["train"]["rows"]
    yield "metrics", len(solver["loss_history"]) == len(solver["loss_iterations"]) and rows > 0
    yield "effects", all((effect.margin or 0) >= 0 for effect in model.effects)
    yield "coefficients", _coefficients_agree(model)


def _checks_of_retraining(
    given: format_2.Document, document: Document
) -> Iterator[tuple[str, bool]]:
    features = document.model.features
    yield "carried levels", given.carried.keys() <= {each.name for each in features}
    yield (
        "carried levels",
        all(each.type == "category" for each in features if set(each.carried) - {None}),
    )
    yield "carried levels", all(abs(v) < _LARGEST for f in features for v in f.carried.values())
    if baseline := document.baseline:
        yield "baseline", len(baseline.features) == len(features)
        yield "baseline", all(map(_are_sound_bins, (*baseline.features, baseline.prediction)))
        yield "baseline", set(baseline.clocks) <= {f.name for f in document.model.design.numbers}


def _are_sound_bins(bins: Bins) -> bool:
    edges, counts = bins.edges, bins.counts
    return (
        edges.ndim == 1
        and 2 <= len(edges) <= MOST_BINS + 1
        and counts.shape == (len(edges) + 1,)
        and bool((edges[1:] >= edges[:-1]).all() and (counts >= 0).all())
        and 1 <= bins.rows < 2**53
    )


def _distinct(names: Sequence[str]) -> bool:
    return 0 < len(names) == len(set(map(fold_text, names)) - {""})


def _is_sound(feature: Feature) -> bool:
    if feature.type == "category":
        levels = feature.levels[: len(feature.levels) - feature.pooled]
        return _distinct(levels) or (not levels and bool(feature.levels or feature.has_gaps))
    low, high = (FIRST_DAY, LAST_DAY + 1) if feature.type == "date" else (-np.inf, np.inf)
    return low <= feature.min <= feature.mean <= feature.max < high


def _is_sound_axis(axis: Axis) -> bool:
    feature, knots, shares = axis.feature, axis.knots, axis.shares
    return bool(
        knots.ndim == 1
        and (not axis.season or feature.type == "date")
        and (len(knots) > 0) == (feature.type != "category" and not axis.season)
        and shares.shape == (Axis.count_places(feature, axis.season, knots),)
        and bool((np.diff(knots) > 0).all() and (shares >= 0).all())
        and abs(shares.sum() - 1) < 1e-6
    )


def _is_sound_table(term: Smooth) -> bool:
    shape, axis = tuple(axis.size for axis in term.axes), term.axes[0]
    if term.values.shape != shape or not np.abs(term.values).max() < _LARGEST:
        return False
    if len(shape) > 1:
        return len(shape) == 2 and term.variances is None and term.drift is None
    runs_ahead = len(axis.knots) > 0 and axis.knots[-1] > axis.feature.max
    return (
        term.variances is not None
        and term.variances.shape == shape
        and bool((term.variances >= 0).all())
        and (len(axis.knots) > 0 or not any(term.slopes))
        and (term.drift is None or (runs_ahead and term.drift.shape == axis.knots.shape))
    )


def _levels_agree(model: Model) -> bool:
    design, table, uncertainty = model.design, model.level_table, model.parameters.uncertainty
    if table is None or (levels := uncertainty.levels) is None:
        return table is None and uncertainty.levels is None and not design.wide
    count = design.width - design.narrow.width
    return (
        table.errors.shape == levels.squares.shape == levels.shifts.shape[1:] == (count,)
        and len(levels.shifts) <= uncertainty.root.shape[1]
        and bool((levels.squares >= 0).all())
        and list(table.references) == sorted(set(table.references).intersection(range(count)))
    )


def _coefficients_agree(model: Model) -> bool:
    """What the model shows must be what it predicts with."""
    design, table = model.design, model.report["coefficients"]
    if len(table) < model.options.fit_intercept + bool(design.narrow.terms and not design.wide):
        return False
    unscaling, beta = Unscaling(design), model.parameters.beta
    shown = {"": model.intercept, **model.coefficients}
    names = ["", *(column.name for column in design.columns[1:])]
    expected = np.array([shown.get(name, 0.0) for name in names])
    agree = np.abs(unscaling.apply(beta) - expected) <= 1e-9 * unscaling.bound(beta)
    # A season that training never saw has the average effect, and no coefficient.
    agree |= (model.parameters.means == 0) & np.array([name not in shown for name in names])
    return bool(agree.all() and shown.keys() <= set(names) and np.abs(beta).max() < _LARGEST)
