"""Follows a training to its end, and cancels it on Ctrl-C."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..core.errors import ConflictError, SlopewiseError
from ..problems import error_of
from ..progress_bar import progress_bar
from .transport import Transport, pause

if TYPE_CHECKING:
    from ..api.schemas import JobView

_FIRST_WAIT, _LONGEST_WAIT = 0.005, 0.5


def run_job(transport: Transport, start: Callable[[], JobView], progress: bool | None) -> str:
    """The id of its model. `start` has one idempotency key, however often it is called."""
    attempt = 0
    with progress_bar("Training", progress) as report:
        while not (job := _followed(transport, start(), report))["model"]:
            if not (problem := job["error"]):
                raise ConflictError(f"The job {job['id']} was cancelled.", "cancelled")
            if problem["status"] != 503 or attempt >= transport.retries:
                raise error_of(problem["status"], problem["detail"], problem["code"])
            pause(attempt)  # Its server stopped.
            attempt += 1
    return str(job["model"])


def _followed(transport: Transport, job: JobView, report: Callable[[float], None]) -> JobView:
    path, began = f"/jobs/{job['id']}", time.monotonic()
    try:
        while job["state"] in ("queued", "running"):
            report(job["progress"])
            time.sleep(min(_FIRST_WAIT + (time.monotonic() - began) / 10, _LONGEST_WAIT))
            job = transport.send("GET", path).json()
    except KeyboardInterrupt as interrupt:
        try:
            transport.send("DELETE", path)
            interrupt.add_note("The training was cancelled, and nothing was stored.")
        except SlopewiseError as error:
            interrupt.add_note(f"The job {job['id']} could not be cancelled. {error}")
        raise
    except SlopewiseError as error:
        error.add_note(f"The training may still go on. Ask for client.job({job['id']!r}).")
        raise
    return job
