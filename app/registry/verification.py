"""Holds an imported document to everything that a trained one has by construction."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from ..core.data.features import FIRST_DAY, LAST_DAY, Feature, fold_text
from ..core.errors import InvalidInputError, quote
from ..core.model import Model
from ..core.options import Limits
from ..core.terms.design import count_terms
from ..core.terms.unscaling import Unscaling
from .document import Document, not_a_model

_LARGEST = 1e300


def read_import(data: bytes, limits: Limits) -> Document:
    document = Document.decode(data).without_rows()
    try:
        given = msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise not_a_model("it is not valid JSON") from None
    _same_keys(given, msgspec.json.decode(document.encode()))
    model = document.model
    if not isinstance(model.options.degree, int):
        raise not_a_model("its degree is not settled")
    if (terms := count_terms(model.features, model.options.degree, model.options)) > limits.terms:
        raise InvalidInputError(
            f"The model has {quote(terms)} terms, and the limit is {limits.terms:,}.",
            "too_many_terms",
        )
    with np.errstate(all="ignore"):
        for part, sound in _checks(model):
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
    design, options, target = model.design, model.options, model.target
    yield "features", _distinct([f.name for f in model.features])
    yield "features", all(map(_is_sound, model.features))
    layout = (design.degree, design.interactions, set(design.seasonality))
    yield "options", layout == (options.degree, options.interactions, set(options.seasonality))
    yield "options", len(set(design.seasonality)) == len(design.seasonality)
    yield "options", not (options.chooses_shape or options.chooses_alpha)
    link = {"none": "identity", "log": "log"}[options.target_transform]
    yield "target", target.link == ("logit" if options.loss == "logistic" else link)
    yield "target", (target.labels is not None) == (target.link == "logit")
    yield "target", target.min <= target.max and (target.ceiling is None or link == "log")
    yield "scaling", design.centre.shape == design.scale.shape == (len(design.numbers),)
    vectors = [model.weights, model.term_means, *(each.weights for each in model.relations)]
    yield "weights", all(vector.shape == (design.width,) for vector in vectors)
    yield "relations", all(0 < each.term < design.width for each in model.relations)
    uncertainty = model.uncertainty
    root = uncertainty.root
    yield "uncertainty", root.ndim == 2 and len(root) == design.width >= root.shape[1] > 0
    yield "uncertainty", (uncertainty.sigma or 0) >= 0 and model.smearing > 0
    yield "uncertainty", uncertainty.degrees is None or 0 < uncertainty.degrees < 2**62
    if conformal := model.conformal:
        lists = (conformal.knots, conformal.scores)
        yield "intervals", all(a.ndim == 1 and a.size and (np.diff(a) >= 0).all() for a in lists)
        yield "intervals", conformal.knots.shape == conformal.spreads.shape
        yield "intervals", bool((conformal.spreads > 0).all())
    solver, rows = model.report["solver"], model.report["train"]["rows"]
    yield "metrics", len(solver["loss_history"]) == len(solver["loss_iterations"]) and rows > 0
    yield "effects", all((effect.margin or 0) >= 0 for effect in model.effects)
    yield "coefficients", _coefficients_agree(model)


def _distinct(names: list[str] | tuple[str, ...]) -> bool:
    return 0 < len(names) == len(set(map(fold_text, names)) - {""})


def _is_sound(feature: Feature) -> bool:
    if feature.type == "category":
        levels = feature.levels[: len(feature.levels) - feature.pooled]
        return _distinct(levels) or (not levels and bool(feature.levels or feature.has_gaps))
    low, high = (FIRST_DAY, LAST_DAY + 1) if feature.type == "date" else (-np.inf, np.inf)
    return low <= feature.min <= feature.mean <= feature.max < high and not feature.levels


def _coefficients_agree(model: Model) -> bool:
    """What the model shows must be what it predicts with."""
    design, table = model.design, model.report["coefficients"]
    if len(table) <= model.options.fit_intercept:
        return False
    raw, weights = Unscaling(design), model.weights
    shown = {"": model.intercept, **model.coefficients}
    names = ["", *(term.name for term in design.catalogue[1:])]
    expected = np.array([shown.get(name, 0.0) for name in names])
    agree = np.abs(raw.apply(weights) - expected) <= 1e-9 * raw.bound(weights)
    # A season that training never saw has the average effect, and no coefficient.
    agree |= (model.term_means == 0) & np.array([name not in shown for name in names])
    return bool(agree.all()) and shown.keys() <= set(names) and np.abs(weights).max() < _LARGEST
