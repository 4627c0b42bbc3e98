"""A model's effects, as the API gives them."""

from typing import Any, NotRequired, TypedDict

import msgspec
import numpy as np

from ..core.data.dates import iso_date
from ..core.effects import Effects, Side
from ..core.inference.summary import Importance
from .prediction import Served

Tick = float | str | None


class EffectView(TypedDict):
    features: list[str]
    seasons: NotRequired[list[str | None]]
    """For each feature, the season of it that this effect is of, if any."""
    importance: float
    """The standard deviation of `y` over the training rows."""
    x: list[Tick] | list[list[Tick]] | None
    """Numbers, dates or levels; for a pair, a list for each. Null for three features or more."""
    y: list[float] | list[list[float]] | None
    """What is added to the average prediction at each; for a pair, a row for each first value."""
    lower: NotRequired[list[float]]
    upper: NotRequired[list[float]]
    missing: NotRequired[float]
    """What a gap adds, for a number that had gaps in training."""


class EffectList(TypedDict):
    model: str
    scale: str
    """What the effects add up to, such as `ln(price)`."""
    importances: dict[str, float]
    """Of the features, the greatest first. Each has its share of the pairs that it is in."""
    effects: list[EffectView]


def effects_as_json(served: Served) -> bytes:
    effects = Effects(served.model)
    views = [_view(effects, each) for each in effects.ranked]
    scale = served.model.target.expression
    return msgspec.json.encode(
        EffectList(model=served.id, scale=scale, importances=effects.by_feature(), effects=views)
    )


def _view(effects: Effects, importance: Importance) -> EffectView:
    features, seasons = map(list, zip(*importance.dimensions, strict=True))
    view = EffectView(features=features, importance=importance.size, x=None, y=None)
    if any(seasons):
        view["seasons"] = seasons
    if len(features) > 2:
        return view
    shape = effects.shape(importance.dimensions)
    first, *second = map(_ticks, shape.sides)
    view["x"], view["y"] = [first, *second] if second else first, shape.values.tolist()
    if shape.margins is not None and np.isfinite(shape.margins).all():
        view["lower"] = (shape.values - shape.margins).tolist()
        view["upper"] = (shape.values + shape.margins).tolist()
    if shape.missing is not None:
        view["missing"] = shape.missing
    return view


def _ticks(side: Side) -> list[Any]:
    values: list[float] = side.values.tolist()
    return side.names or (list(map(iso_date, values)) if side.feature.type == "date" else values)
