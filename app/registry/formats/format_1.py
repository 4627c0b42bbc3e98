"""Stored format 1, of release 0.1.0, and its conversion to format 2.

The parts that format 2 took over as they were pass through here unchecked.
"""

import math
import operator
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

VERSION = 1
_SEASON_COLUMNS = {"weekday": 7, "month": 12}
_Json = dict[str, Any]


class _Part(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Feature(_Part):
    name: str
    type: Literal["number", "date", "category"]
    has_gaps: bool
    min: float
    max: float
    mean: float
    levels: list[str]
    pooled: bool


class _Design(_Part):
    features: list[_Feature]
    degree: Annotated[int, msgspec.Meta(ge=1, le=20)]
    interactions: bool
    seasonality: list[Literal["weekday", "month"]]
    centre: list[float]
    scale: list[float]


class _Target(_Part):
    name: str
    link: Literal["identity", "log", "logit"]
    """`log` meant that ln y was fitted, which format 2 leaves to `target_transform`."""
    min: float
    max: float
    mean: float
    labels: Any
    ceiling: Any


class _Relation(_Part):
    term: int
    weights: Any


class _Warning(_Part):
    code: str
    message: str
    feature: str | None
    rows: list[int] | None


class _Effect(_Part):
    term: str
    size: float
    margin: float | None


class _Model(_Part):
    options: _Json
    target: _Target
    design: _Design
    weights: list[float]
    term_means: list[float]
    smearing: float
    uncertainty: _Json
    conformal: Any
    relations: list[_Relation]
    report: Any
    warnings: list[_Warning]
    effects: list[_Effect]
    points: Any


class _Spelling(_Part):
    decimal: _Json
    day_first: _Json


class _Document(_Part):
    format: str
    format_version: int
    name: str
    table_options: Any
    spelling: _Spelling
    model: _Model


class _Options(msgspec.Struct):
    """Those of the options that format 2 keeps on the terms."""

    penalty: Literal["none", "ridge", "lasso", "elastic_net"]
    alpha: float | None
    l1_ratio: float | None
    standardize: bool
    extrapolate: str | None


def upgrade(data: bytes | str) -> _Json:
    """The same document in format 2, as plain JSON values."""
    document = msgspec.json.decode(data, type=_Document)
    model, target = document.model, msgspec.structs.asdict(document.model.target)
    if target["link"] == "log":
        target["link"] = "identity"
    terms = _terms(model)
    return {
        "format": document.format,
        "format_version": 2,
        "name": document.name,
        "table": _table(document),
        "options": model.options,
        "target": {"smearing": model.smearing, "lift": _lift(model), **target},
        "features": list(map(_feature, model.design.features)),
        "intercept": model.weights[0],
        "terms": terms,
        "uncertainty": model.uncertainty,
        "conformal": model.conformal,
        "relations": [{"column": r.term, "combination": r.weights} for r in model.relations],
        "metrics": model.report,
        "warnings": [
            {"code": w.code, "message": w.message, "feature": w.feature} for w in model.warnings
        ],
        "effects": [{"column": e.term, "size": e.size, "margin": e.margin} for e in model.effects],
        "points": model.points,
    }


def _lift(model: _Model) -> float:
    """The mean target less the mean prediction, which least squares leaves at 0."""
    if model.target.link != "identity" or model.options.get("loss") == "squared":
        return 0.0
    return model.target.mean - sum(map(operator.mul, model.weights, model.term_means, strict=False))


def _table(document: _Document) -> _Json:
    """Its years of two digits ran from 1969 to 2068."""
    columns: dict[str, _Json] = {}
    for way, by_column in msgspec.structs.asdict(document.spelling).items():
        for key, value in by_column.items():
            columns.setdefault(key, {"last_year": 2068})[way] = value
    rules = {"edition": 1, "na_values": [], "last_year": 2068}
    return {"options": document.table_options, **rules, "columns": columns}


def _feature(feature: _Feature) -> _Json:
    own = ("levels", "pooled") if feature.type == "category" else ("min", "max", "mean")
    return {key: getattr(feature, key) for key in ("type", "name", "has_gaps", *own)}


def _terms(model: _Model) -> list[_Json]:
    """Deals out the one long list of weights, in which the intercept came first."""
    options = msgspec.convert(model.options, _Options)
    terms, start = [], 1
    for term, features, width in _layout(model.design, options):
        span, start = slice(start, start + width), start + width
        term |= {"features": [feature.name for feature in features], "penalty": _penalty(options)}
        terms.append(term | {"beta": model.weights[span], "means": model.term_means[span]})
    if not start == len(model.weights) == len(model.term_means):
        raise msgspec.ValidationError("its weights do not match its features and options")
    return terms


def _layout(design: _Design, options: _Options) -> Iterator[tuple[_Json, list[_Feature], int]]:
    """Each term, with its features and its number of columns, in the order of the weights."""
    if numbers := [feature for feature in design.features if feature.type != "category"]:
        ranges = [[feature.min, feature.max] for feature in numbers]
        polynomial = {
            "kind": "polynomial",
            "degree": design.degree,
            "interactions": design.interactions,
            "centre": design.centre,
            "scale": design.scale,
            "tangent_beyond": ranges if options.extrapolate == "tangent" else None,
        }
        count, degree = len(numbers), design.degree
        width = math.comb(count + degree, degree) - 1 if design.interactions else count * degree
        yield polynomial, numbers, width
    if flagged := [feature for feature in numbers if feature.has_gaps]:
        yield {"kind": "gaps"}, flagged, len(flagged)
    for feature in design.features:
        if feature.type == "category":
            yield {"kind": "categorical"}, [feature], len(feature.levels) + feature.has_gaps
    for date in (feature for feature in numbers if feature.type == "date"):
        for season in dict.fromkeys(design.seasonality):
            yield {"kind": "seasonal", "season": season}, [date], _SEASON_COLUMNS[season]


def _penalty(options: _Options) -> _Json | None:
    if options.penalty == "none" or not options.alpha:
        return None
    l1_ratio = {"ridge": 0.0, "lasso": 1.0}.get(options.penalty, options.l1_ratio)
    return {"alpha": options.alpha, "l1_ratio": l1_ratio, "standardize": options.standardize}
