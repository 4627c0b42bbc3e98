"""Trainings that go on after their request has been answered."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace

import anyio
from anyio import to_thread

from ..core.errors import SlopewiseError, UnavailableError
from ..registry.jobs import SILENCE_SECONDS, Job, JobStore, State, lost
from .training import Order, Trainer
from .workers import as_our_error

logger = logging.getLogger("slopewise")
_WATCH_SECONDS = 0.2
_GRACE_SECONDS = 5


class Jobs:
    def __init__(self, store: JobStore, trainer: Trainer) -> None:
        self.store, self._trainer = store, trainer
        self._running: dict[asyncio.Task[None], tuple[str, anyio.CancelScope]] = {}

    async def start(self, order: Order) -> Job:
        job, is_new = await to_thread.run_sync(self.store.create, order.repeatable)
        if is_new:
            # A job that was cancelled or given up may still be winding down under this id.
            self._stop(job.id)
            order = replace(order, workspace=order.workspace.hand_over(), job=job.id)
            scope = anyio.CancelScope()
            task = asyncio.create_task(self._run(job.id, order, scope))
            self._running[task] = (job.id, scope)
            task.add_done_callback(self._running.pop)
        return job

    async def cancel(self, job: str) -> Job:
        cancelled = await to_thread.run_sync(self.store.cancel, job)
        self._stop(job)
        return cancelled

    def _stop(self, job: str) -> None:
        for running, scope in self._running.values():
            if running == job:
                scope.cancel()

    async def close(self) -> None:
        """Give the jobs a moment to finish, and then say that they will not."""
        if self._running:
            await asyncio.wait(list(self._running), timeout=_GRACE_SECONDS)
        for task, (job, scope) in list(self._running.items()):
            scope.cancel()
            await task
            await self._fail(job, lost())

    async def _run(self, job: str, order: Order, scope: anyio.CancelScope) -> None:
        async with order.workspace:
            with scope:
                async with anyio.create_task_group() as group:
                    group.start_soon(self._watch, job, order, scope)
                    try:
                        await self._trainer.train(order)
                    except Exception as error:
                        if (known := as_our_error(error)) is None:
                            logger.exception("job failed", extra={"fields": {"job": job}})
                        await self._fail(job, known or SlopewiseError("The training failed."))
                    group.cancel_scope.cancel()

    async def _fail(self, job: str, error: SlopewiseError) -> None:
        with suppress(UnavailableError):  # Then its silence will show that it has failed.
            await to_thread.run_sync(self.store.fail, job, error)

    async def _watch(self, job: str, order: Order, scope: anyio.CancelScope) -> None:
        """Report progress, show that the job is alive, and learn if it has been cancelled."""
        told: tuple[State, float] = ("queued", 0.0)
        told_at = time.monotonic()
        while True:
            await anyio.sleep(_WATCH_SECONDS)
            now = ("running" if order.started else "queued", max(order.progress(), told[1]))
            patience = 1 if order.started else SILENCE_SECONDS / 4
            if now != told or time.monotonic() > told_at + patience:
                told, told_at = now, time.monotonic()  # type: ignore[assignment]
                with suppress(UnavailableError):
                    if not await to_thread.run_sync(self.store.report, job, *told):
                        scope.cancel()
