"""Counts, times and logs each request."""

import logging
import os
from functools import cache
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

logger = logging.getLogger("slopewise")
disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry()
_REQUESTS = Counter(
    "slopewise_requests", "Requests answered.", ["method", "route", "status"], registry=REGISTRY
)
_SECONDS = Histogram(
    "slopewise_request_duration_seconds",
    "From a request's start to its answer's end.",
    ["method", "route"],
    buckets=[0.00025, 0.001, 0.005, 0.02, 0.1, 0.5, 2, 10, 60, 600],
    registry=REGISTRY,
)
_DATABASE_UP = Gauge(
    "slopewise_database_up",
    "Whether the registry can be reached.",
    registry=REGISTRY,
    multiprocess_mode="mostrecent",
)
_FREQUENT = ("/predict", "/infer", "/health/live", "/health/ready")


@cache
def _series(method: str, route: str, status: int) -> tuple[Any, Any, int]:
    routine = status < 400 and (route.endswith(_FREQUENT) or route == "/metrics")
    level = logging.DEBUG if routine else logging.INFO if status < 500 else logging.ERROR
    return (
        _REQUESTS.labels(method, route, status).inc,
        _SECONDS.labels(method, route).observe,
        level,
    )


def record(
    request_id: bytes, method: str, path: str, route: str, status: int, seconds: float
) -> None:
    count, observe, level = _series(method, route, status)
    count()
    observe(seconds)
    if logger.isEnabledFor(level):
        # No query and no header, so that a key sent the wrong way is not logged either.
        fields = {
            "request_id": request_id.decode(),
            "method": method,
            "path": path[:200],
            "status": status,
            "ms": round(seconds * 1000, 2),
        }
        logger.log(level, "request", extra={"fields": fields})


def exposition(more: Collector, *, database_up: bool) -> bytes:
    _DATABASE_UP.set(database_up)
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY) + generate_latest(more)
    every_worker = CollectorRegistry()
    MultiProcessCollector(every_worker)  # type: ignore[no-untyped-call]
    return generate_latest(every_worker) + generate_latest(more)
