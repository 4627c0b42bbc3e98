"""Probes, and metrics for Prometheus."""

from functools import partial

from anyio import to_thread
from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ..context import Use
from ..model_metrics import DriftGauges
from ..monitoring import exposition
from ..schemas import Health

router = APIRouter(tags=["Operate"])


@router.get("/health/live")
async def live() -> Health:
    """The process answers."""
    return Health(status="ok")


@router.get("/health/ready")
async def ready(services: Use) -> Health:
    """Ready even while the database is away, since loaded models keep predicting."""
    return Health(status="ok", database="up" if services.catalog.database_is_up else "away")


@router.get("/metrics", response_class=PlainTextResponse)
async def prometheus_metrics(request: Request, services: Use) -> PlainTextResponse:
    """Requests and their durations by route; predictions, warnings and drift by model name."""
    drift: DriftGauges = request.state.drift
    await drift.refresh(services)
    await services.traffic.count()
    written = partial(exposition, drift, database_up=services.catalog.database_is_up)
    return PlainTextResponse(await to_thread.run_sync(written), media_type=CONTENT_TYPE_PLAIN_0_0_4)
