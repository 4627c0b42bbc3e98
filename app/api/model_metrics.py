"""Prometheus series by model name. No label is a version, and only so many names get one."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress

from prometheus_client import Counter
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ..core.errors import UnavailableError
from ..services.container import Services
from ..services.drift import DriftView, live_drift
from .monitoring import REGISTRY

MOST_NAMES = 100
_OTHERS = "(other)"
_WAIT_SECONDS = 2
_PREDICTIONS = Counter("slopewise_predictions", "Rows priced.", ["model"], registry=REGISTRY)
_WARNINGS = Counter(
    "slopewise_prediction_warnings",
    "Warnings of predictions, each counted once for every row that it applies to.",
    ["model", "code"],
    registry=REGISTRY,
)
_named: set[str] = set()


def count(name: str, rows: int, warnings: Mapping[str, int]) -> None:
    if len(_named) < MOST_NAMES:
        _named.add(name)
    label = name if name in _named else _OTHERS
    _PREDICTIONS.labels(label).inc(rows)
    for code, warned in warnings.items():
        _WARNINGS.labels(label, code).inc(warned)


class DriftGauges(Collector):
    """They are read from the registry, so every worker and replica gives the same."""

    def __init__(self) -> None:
        self._drift: dict[str, DriftView] = {}
        self._reading: asyncio.Task[None] | None = None

    async def refresh(self, services: Services) -> None:
        """If the database is slow or away, the last figures stand."""
        if not services.catalog.database_is_up:
            return
        if not self._reading or self._reading.done():
            self._reading = asyncio.create_task(self._read(services))
        await asyncio.wait([self._reading], timeout=_WAIT_SECONDS)

    async def _read(self, services: Services) -> None:
        with suppress(UnavailableError):
            store = services.traffic.store
            self._drift = await services.reads.run(live_drift, services.catalog, store, MOST_NAMES)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def gauge(name: str, meaning: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(
                f"slopewise_{name}", f"{meaning}, over a day.", labels=["model"]
            )

        drifted = gauge("drifted_features", "The live version's features that have drifted")
        highest = gauge("drift_score", "The highest score of drift among those features")
        of_predictions = gauge("prediction_drift_score", "The score of drift in its predictions")
        for name, drift in self._drift.items():
            drifted.add_metric([name], sum(each["drifted"] for each in drift["features"]))
            highest.add_metric([name], max(each["score"] for each in drift["features"]))
            of_predictions.add_metric([name], drift["prediction"]["score"])
        yield from (drifted, highest, of_predictions)
