"""Following and cancelling long trainings."""

from typing import Annotated

from fastapi import APIRouter, Path

from ..context import Use
from ..schemas import JobView, job_view

router = APIRouter(tags=["Jobs"])
JobId = Annotated[str, Path(description="From a training sent with Prefer: respond-async.")]


@router.get("/jobs/{id}")
async def get_job(id: JobId, services: Use) -> JobView:
    """A job's state and progress, and in the end its model or its error."""
    return job_view(await services.reads.run(services.jobs.store.get, id))


@router.post("/jobs/{id}/start")
async def start_job(id: JobId, services: Use) -> JobView:
    """Start a job that was sent with Prefer: respond-async, hold. Any other stays as it is."""
    return job_view(await services.writes.run(services.jobs.store.start, id))


@router.delete("/jobs/{id}")
async def cancel_job(id: JobId, services: Use) -> JobView:
    """Stop a job. It stores no model."""
    return job_view(await services.jobs.cancel(id))
