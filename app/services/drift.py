"""How the rows that a version has lately priced differ from its training rows."""

from contextlib import suppress
from typing import TypedDict

from ..core.errors import InvalidInputError, NotFoundError
from ..registry.traffic import TrafficStore
from .catalog import Catalog
from .prediction import Served

USUAL_HOURS = 24


class ShiftView(TypedDict):
    score: float
    """The population stability index, less what chance would give. 0 is no change."""
    drifted: bool


class FeatureShift(TypedDict):
    name: str
    score: float
    drifted: bool


class DriftView(TypedDict):
    model: str
    rows: int
    features: list[FeatureShift]
    prediction: ShiftView


def drift_of(served: Served, store: TrafficStore, hours: float) -> DriftView:
    if not (binning := served.binning):
        raise InvalidInputError(
            f"{served.id} was trained in format 1, by release 0.1.0, and so has no bins to measure "
            f"drift in. Train it again, with like: {served.id}.",
            "drift_unavailable",
        )
    rows, features, prediction = binning.drift(store.total(served.identity, hours, binning.size))
    named = zip(served.model.design.names, features, strict=True)
    return DriftView(
        model=served.id,
        rows=rows,
        features=[FeatureShift(name=name, score=s.score, drifted=s.drifted) for name, s in named],
        prediction=ShiftView(score=prediction.score, drifted=prediction.drifted),
    )


def live_drift(catalog: Catalog, store: TrafficStore, most: int) -> dict[str, DriftView]:
    """By name, of so many live versions that have lately priced anything."""
    found = {}
    for model in store.live_and_in_use(USUAL_HOURS, most):
        with suppress(NotFoundError, InvalidInputError):
            found[model.name] = drift_of(
                catalog.peek(model) or catalog.load(model), store, USUAL_HOURS
            )
    return found
