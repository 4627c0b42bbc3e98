"""What callers are told of a model. It is stored beside the document, so lists load no models."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple, NotRequired, TypedDict

from ..core.data.blocks import FeatureType
from ..core.data.dates import iso_date
from ..core.data.features import ANY_LEVEL, Feature
from ..core.errors import Notice, listing, quote
from ..core.families.scores import Scores
from ..core.frozen import thaw
from ..core.model import Model
from ..core.options import FitOptions
from ..core.terms.design import WIDE
from ..core.text import fold_text
from ..core.types import Label
from .document import Document
from .provenance import Data


class WarningView(TypedDict):
    code: str
    message: str
    feature: NotRequired[str]
    rows: NotRequired[list[int]]
    count: NotRequired[int]
    """Of the rows or cells that it applies to, listed or not."""


class FeatureView(TypedDict):
    name: str
    type: FeatureType
    unit: NotRequired[str]
    min: NotRequired[float | str]
    max: NotRequired[float | str]
    levels: NotRequired[list[str]]
    level_count: NotRequired[int]
    """Of a wide category. A list of models leaves out its levels, and their coefficients."""
    has_gaps: NotRequired[bool]


class TermView(TypedDict):
    term: str
    features: list[str]
    degrees_of_freedom: float


class Description(TypedDict):
    rows: int
    target: str
    target_unit: NotRequired[str]
    exposure: NotRequired[str]
    """The column that a row to predict may carry."""
    labels: NotRequired[list[Label]]
    positive_label: NotRequired[Label]
    positive_share: NotRequired[float]
    """Of the training rows. Absent from a version that release 0.1.0 stored."""
    features: list[FeatureView]
    options: dict[str, Any]
    intercept: float
    coefficients: dict[str, float]
    terms: NotRequired[list[TermView]]
    """Absent from a version that release 0.1.0 stored."""
    equation: str
    example: dict[str, float | str | None]
    """A typical row, ready to send as `x`."""
    validation: Scores | None
    warnings: list[WarningView]
    spelling: NotRequired[dict[str, str]]
    """Features whose cells are read with a decimal comma, or with the day or the month first."""
    note: str | None
    data: Data | None
    """What it was trained on. Null for a model of release 0.1.0."""
    asked: NotRequired[dict[str, Any]]
    """The options as they were given, which is what `like` takes."""


class Identity(TypedDict):
    id: str
    name: str
    version: int
    live: bool
    created_at: str


class ModelView(Identity, Description):
    """One version of a model."""


class Units(NamedTuple):
    target: str | None
    features: dict[str, str | None]


def units_of(document: Document) -> Units:
    model, styles = document.model, document.styles
    numbers = (feature.name for feature in model.features if feature.type == "number")
    target = styles.of_target(model.target.name, model.design.names).unit
    return Units(target, {name: styles.of(fold_text(name)).unit for name in numbers})


def describe(document: Document) -> Description:
    model, units = document.model, units_of(document)
    description = Description(
        rows=model.report["train"]["rows"],
        target=model.target.name,
        features=[
            _feature(feature, units.features.get(feature.name)) for feature in model.features
        ],
        options=_options(model.options) | document.table_options,
        intercept=model.intercept,
        coefficients=model.coefficients.copy(),
        terms=[
            TermView(
                term=t.term, features=list(t.features), degrees_of_freedom=t.degrees_of_freedom
            )
            for t in model.terms
        ],
        equation=model.equation,
        example=_example(model),
        validation=thaw(model.report["validation"]),
        warnings=[
            *map(warning_view, model.warnings),
            *carried_warnings({each.name: each.carried for each in model.features}),
        ],
        note=document.provenance.note,
        data=document.provenance.data,
    )
    if document.provenance.asked is not None:
        description["asked"] = document.provenance.asked
    if units.target:
        description["target_unit"] = units.target
    if model.target.exposure:
        description["exposure"] = model.target.exposure
    wide = {term.features[0].name for term, _ in model.design.wide_spans}
    for feature, view in zip(model.features, description["features"], strict=True):
        if feature.name in wide or len(feature.levels) > WIDE:
            view["level_count"] = len(feature.levels)
    if labels := model.target.labels:
        description["labels"], description["positive_label"] = list(labels), labels[1]
        description["positive_share"] = model.target.mean
    if spelling := _spelling(document):
        description["spelling"] = spelling
    return description


def in_brief(description: Description, model: Model) -> Description | None:
    """For lists of models. None if it would be no shorter."""
    if not any("level_count" in feature for feature in description["features"]):
        return None
    brief = description.copy()
    brief["coefficients"] = model.narrow_coefficients
    brief["features"] = [feature.copy() for feature in description["features"]]
    for feature in (each for each in brief["features"] if "level_count" in each):
        del feature["levels"]
    return brief


def _options(options: FitOptions) -> dict[str, Any]:
    shown = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in asdict(options).items()
        if value not in (None, ()) or name == "seasonality"
    }
    return shown | {"terms": "auto"} if options.is_automatic else shown


def _spelling(document: Document) -> dict[str, str]:
    ways = {}
    for name in document.model.design.names:
        style = document.styles.of(fold_text(name))
        if style.day_first is not None:
            ways[name] = "day first" if style.day_first else "month first"
        elif style.decimal == ",":
            ways[name] = "decimal comma"
    return ways


def warning_view(notice: Notice, rows_listed: int = 0) -> WarningView:
    view = WarningView(code=notice.code, message=notice.message)
    if notice.feature is not None:
        view["feature"] = notice.feature
    if notice.rows is not None:
        view["rows"], view["count"] = notice.rows[:rows_listed].tolist(), len(notice.rows)
    elif notice.total is not None:
        view["count"] = notice.total
    return view


def merged_warnings(views: Iterable[WarningView]) -> list[WarningView]:
    """Of the parts of one table: one for each cause, in the words of its first, with all rows."""
    causes: dict[object, list[WarningView]] = {}
    for view in views:
        causes.setdefault((view["code"], view.get("feature")), []).append(view)
    merged = []
    for first, *others in causes.values():
        if others and (own := first.get("count")):
            count = own + sum(each.get("count", 0) for each in others)
            message = re.sub(rf"\b{own:,} (such )?rows?\b", rf"{count:,} \1rows", first["message"])
            first = first | {"message": message, "count": count}
        merged.append(first)
    return merged


def carried_warnings(carried: Mapping[str, Collection[str | None]]) -> list[WarningView]:
    warnings = []
    for name, values in carried.items():
        levels = [each for each in values if each]
        missing = [listing(levels)] * bool(levels) + ["a gap"] * (None in values)
        missing += ["another level"] * (ANY_LEVEL in values)
        message = (
            f"No training row has {' or '.join(missing)} in {quote(name)}, as a few did for an "
            "earlier version. Such rows are still answered, with a warning, and a level keeps "
            "its effect."
        )
        if missing:
            warnings.append(WarningView(code="carried_over", message=message, feature=name))
    return warnings


def _example(model: Model) -> dict[str, float | str | None]:
    levels = model.parameters.typical_levels
    example: dict[str, float | str | None] = {}
    for feature in model.features:
        if feature.type == "category":
            example[feature.name] = levels.get(feature.name)
        elif feature.type == "date":
            example[feature.name] = iso_date(max(feature.mean // 1, feature.min))
        else:
            whole = all(float(end).is_integer() for end in (feature.min, feature.max))
            rounded = round(feature.mean, 0) if whole else float(f"{feature.mean:.4g}")
            inside = feature.min <= rounded <= feature.max
            example[feature.name] = rounded if inside else feature.mean
    if model.target.exposure:
        example.setdefault(model.target.exposure, 1.0)
    return example


def _feature(feature: Feature, unit: str | None) -> FeatureView:
    view = FeatureView(name=feature.name, type=feature.type)
    if unit:
        view["unit"] = unit
    if feature.type == "category":
        view["levels"] = list(feature.levels)
    elif feature.type == "date":
        view["min"], view["max"] = iso_date(feature.min), iso_date(feature.max)
    else:
        view["min"], view["max"] = feature.min, feature.max
    if feature.has_gaps:
        view["has_gaps"] = True
    return view
