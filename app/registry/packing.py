"""From a model's classes to the stored format, and back."""

from collections.abc import Mapping
from itertools import count
from typing import Any, get_args

import msgspec
import numpy as np

from ..core.data.features import Dimension, Feature
from ..core.data.levels import pooling_notices
from ..core.errors import InvalidInputError, Notice
from ..core.families.links import TRANSFORMS
from ..core.families.target import Target
from ..core.frozen import FrozenMap, thaw
from ..core.inference.intervals import Conformal, LevelUncertainty, Uncertainty
from ..core.inference.metrics import LevelTable, Metrics
from ..core.inference.relations import Relation
from ..core.inference.summary import Effect, Importance, TermSummary, plain_terms
from ..core.model import Model
from ..core.options import FitOptions
from ..core.points import Points
from ..core.predict.parameters import Parameters
from ..core.retraining.baseline import Baseline, Errors
from ..core.retraining.bins import Bins
from ..core.terms import TERMS
from ..core.terms.axes import Axis
from ..core.terms.design import Design
from ..core.terms.smooth import Smooth, Smoothing, Spread
from ..core.terms.term import Penalty, Term
from .formats import encoding
from .formats import format_2 as stored


def _by_tag(union: Any) -> dict[str, Any]:
    return {kind.__struct_config__.tag: kind for kind in get_args(union)}


_STORED_FEATURES, _STORED_TERMS = _by_tag(stored.Feature), _by_tag(stored.Term)


def pack(model: Model, **beside: Any) -> stored.Document:
    """`beside` is the document's fields that are no part of the model."""
    parameters, target = model.parameters, model.target
    levels = _pack(stored.LevelUncertainty, parameters.uncertainty.levels)
    return stored.Document(
        format=encoding.FORMAT,
        format_version=stored.VERSION,
        options=_pack(stored.Options, model.options),
        target=_pack(
            stored.Target,
            target,
            link=target.family.link.name,
            smearing=parameters.smearing,
            lift=parameters.lift,
        ),
        features=[_pack(_STORED_FEATURES[each.type], each) for each in model.features],
        intercept=parameters.beta.item(0),
        terms=[_pack_term(term, span, parameters) for term, span in model.design.spans],
        smoothing=_pack_smoothing(parameters.smoothing),
        wide=model.design.wide,
        level_table=_pack(stored.LevelTable, model.level_table),
        uncertainty=_pack(stored.Uncertainty, parameters.uncertainty, levels=levels),
        conformal=_pack(stored.Conformal, parameters.conformal),
        relations=[_pack(stored.Relation, each) for each in parameters.relations],
        metrics=thaw(model.report),
        warnings=[_pack(stored.Notice, each) for each in model.warnings],
        effects=[_pack(stored.Effect, each) for each in model.effects],
        summary=[_pack(stored.TermSummary, each) for each in model.terms],
        importances=[_pack(stored.Importance, each) for each in model.importances],
        points=_pack_points(model.points),
        carried={f.name: list(f.carried.items()) for f in model.features if f.carried},
        **beside,
    )


def unpack(document: stored.Document) -> Model:
    try:
        options = _unpack(FitOptions, document.options)
    except InvalidInputError as error:
        raise encoding.not_a_model(error.detail.removesuffix(".")) from None
    with encoding.refusing_damage():
        report = msgspec.convert(document.metrics, Metrics)
    features, terms = _unpack_features(document), document.terms
    by_name = {feature.name: feature for feature in features}
    parameters = Parameters(
        design=Design(
            features, tuple(_unpack_term(term, by_name) for term in terms), document.wide
        ),
        target=_unpack_target(document.target, options),
        beta=np.concatenate([[document.intercept], *(term.beta for term in terms)]),
        means=np.concatenate([[1.0], *(term.means for term in terms)]),
        smearing=document.target.smearing,
        lift=document.target.lift,
        uncertainty=_unpack_uncertainty(document.uncertainty),
        conformal=_unpack(Conformal, document.conformal),
        relations=tuple(_unpack(Relation, each) for each in document.relations),
        smoothing=_unpack_smoothing(document.smoothing, by_name),
    )
    # Format 1 has no summary, and there each column with a coefficient counts as one.
    summary = tuple(_unpack(TermSummary, each) for each in document.summary)
    # Nor did it warn of a pool.
    warnings = [_unpack(Notice, each) for each in document.warnings]
    named = {(notice.code, notice.feature) for notice in warnings}
    return Model(
        options=options,
        parameters=parameters,
        report=report,
        warnings=(
            *warnings,
            *(n for n in pooling_notices(features) if (n.code, n.feature) not in named),
        ),
        effects=tuple(_unpack(Effect, each) for each in document.effects),
        terms=summary or plain_terms(parameters.design, (parameters.beta != 0).astype(float)),
        importances=tuple(
            Importance(tuple(map(Dimension._make, each.dimensions)), each.size)
            for each in document.importances
        ),
        points=_unpack_points(document.points),
        level_table=_unpack(LevelTable, document.level_table),
    )


def pack_baseline(baseline: Baseline | None) -> Any:
    return baseline and _pack(
        stored.Baseline,
        baseline,
        features=[_pack(stored.Bins, each) for each in baseline.features],
        prediction=_pack(stored.Bins, baseline.prediction),
        errors=_pack(stored.Errors, baseline.errors),
    )


def unpack_baseline(part: stored.Baseline | None) -> Any:
    return part and _unpack(
        Baseline,
        part,
        features=tuple(_unpack(Bins, each) for each in part.features),
        prediction=_unpack(Bins, part.prediction),
        errors=_unpack(Errors, part.errors),
    )


def _pack(kind: type[msgspec.Struct], source: object, **given: Any) -> Any:
    """The format says which fields are kept. Those not given are the source's of the same name."""
    if source is None:
        return None
    rest = (name for name in kind.__struct_fields__ if name not in given)
    return kind(**given, **{name: getattr(source, name) for name in rest})


def _unpack(kind: type, part: msgspec.Struct | None, *without: str, **given: Any) -> Any:
    if part is None:
        return None
    kept = {name: getattr(part, name) for name in part.__struct_fields__ if name not in without}
    return kind(**kept | given)


def _pack_points(points: Points | None) -> Any:
    if points is None:
        return None
    worst, latest = _pack_points(points.worst), _pack_points(points.latest)
    return _pack(stored.Points, points, worst=worst, latest=latest)


def _unpack_points(part: stored.Points | None) -> Any:
    if part is None:
        return None
    worst, latest = _unpack_points(part.worst), _unpack_points(part.latest)
    return _unpack(Points, part, worst=worst, latest=latest)


def _pack_term(term: Term, span: slice, parameters: Parameters) -> Any:
    return _pack(
        _STORED_TERMS[term.kind],
        term,
        features=[feature.name for feature in term.features],
        penalty=_pack(stored.Penalty, term.penalty),
        beta=parameters.beta[span],
        means=parameters.means[span],
    )


def _unpack_term(part: stored.Term, features: Mapping[str, Feature]) -> Term:
    if not features.keys() >= set(part.features):
        raise encoding.not_a_model("a term names features that the model lacks")
    term: Term = _unpack(
        TERMS[str(part.__struct_config__.tag)],
        part,
        "beta",
        "means",
        features=tuple(features[name] for name in part.features),
        penalty=_unpack(Penalty, part.penalty),
    )
    if not part.beta.shape == part.means.shape == (term.width,):
        raise encoding.not_a_model("a term's beta or means do not match its features")
    return term


def _unpack_uncertainty(part: stored.Uncertainty) -> Any:
    levels = _unpack(LevelUncertainty, part.levels)
    if levels and not levels.shifts.size:  # An empty list has lost its shape.
        levels = LevelUncertainty(np.empty((0, levels.squares.size)), levels.squares)
    return _unpack(Uncertainty, part, levels=levels)


def _pack_smoothing(smoothing: Smoothing | None) -> Any:
    if smoothing is None:
        return None
    spread = smoothing.spread
    places = {axis: place for place, axis in enumerate(smoothing.axes)}
    return _pack(
        stored.Smoothing,
        smoothing,
        axes=[_pack(stored.Axis, axis, feature=axis.feature.name) for axis in places],
        terms=[_pack(stored.Smooth, t, axes=[places[a] for a in t.axes]) for t in smoothing.terms],
        spread=spread and _pack(stored.Spread, spread, axis=places[spread.axis]),
    )


def _unpack_smoothing(part: stored.Smoothing | None, features: Mapping[str, Feature]) -> Any:
    if part is None:
        return None
    try:
        axes = [_unpack(Axis, each, feature=features[each.feature]) for each in part.axes]
        terms = [_unpack(Smooth, t, axes=tuple(axes[a] for a in t.axes)) for t in part.terms]
        spread = part.spread and _unpack(Spread, part.spread, axis=axes[part.spread.axis])
    except LookupError:
        raise encoding.not_a_model("a smooth term names what the model lacks") from None
    return _unpack(Smoothing, part, "axes", terms=tuple(terms), spread=spread)


def _unpack_features(document: stored.Document) -> tuple[Feature, ...]:
    features, numbers, categories = [], count(), count()
    for part in document.features:
        kind = part.__struct_config__.tag
        slot = next(categories if kind == "category" else numbers)
        carried = FrozenMap(document.carried.get(part.name, ()))
        features.append(_unpack(Feature, part, type=kind, slot=slot, carried=carried))
    return tuple(features)


def _unpack_target(part: stored.Target, options: FitOptions) -> Any:
    family, transform = options.family, TRANSFORMS.get(options.target_transform)
    if not transform or part.link != family.link.name:
        raise encoding.not_a_model("its target does not agree with its options")
    return _unpack(Target, part, "link", "smearing", "lift", family=family, transform=transform)
