"""Probes, and metrics for Prometheus."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ..context import Use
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
def prometheus_metrics(services: Use) -> PlainTextResponse:
    """Requests by route and status, and their durations, over all workers."""
    content = exposition(database_up=services.catalog.database_is_up)
    return PlainTextResponse(content, media_type=CONTENT_TYPE_PLAIN_0_0_4)
