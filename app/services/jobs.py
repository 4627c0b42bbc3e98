"""Trainings that go on after their request has been answered."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

import anyio

from ..core.errors import IdleError, SlopewiseError, UnavailableError
from ..registry.jobs import SILENCE_SECONDS, Job, JobStore, State, lost
from .database_threads import DatabaseThreads
from .training import Order, Trainer
from .workers import as_our_error

logger = logging.getLogger("slopewise")
HOLD_SECONDS = 300
_WATCH_SECONDS = 0.2
_GRACE_SECONDS = 5
_OUTAGE_SECONDS = 600


class Jobs:
    def __init__(self, store: JobStore, trainer: Trainer, writes: DatabaseThreads) -> None:
        self.store, self._trainer, self._writes = store, trainer, writes
        # Of their own, so that no queue of requests keeps a job from showing that it lives.
        self._reports = DatabaseThreads(3)
        self._running: dict[asyncio.Task[None], tuple[str, anyio.CancelScope]] = {}

    async def add(self, order: Order, *, is_held: bool) -> Job:
        state: State = "held" if is_held else "queued"
        job, is_new = await self._writes.run(self.store.create, order.origin.repeatable, state)
        if is_new:
            # A job that was cancelled or given up may still be winding down under this id.
            self._stop(job.id)
            origin = order.origin._replace(job=job.id)
            order = replace(order, workspace=order.workspace.hand_over(), origin=origin)
            scope = anyio.CancelScope()
            task = asyncio.create_task(self._run(job, order, scope))
            self._running[task] = (job.id, scope)
            task.add_done_callback(self._running.pop)
        return job

    async def cancel(self, job: str) -> Job:
        cancelled = await self._writes.run(self.store.cancel, job)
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
        unfinished = dict(self._running)
        for _, scope in unfinished.values():
            scope.cancel()
        await asyncio.gather(*unfinished)
        with suppress(UnavailableError):  # Then their silence will show that they have failed.
            for job, _ in unfinished.values():
                await self._reports.run(self.store.fail, job, lost())

    async def _run(self, job: Job, order: Order, scope: anyio.CancelScope) -> None:
        try:
            with scope:
                if job.state == "held" and not await self._is_started(job.id):
                    return
                async with anyio.create_task_group() as group:
                    group.start_soon(self._watch, job.id, order, scope)
                    await self._train(job.id, order)
                    group.cancel_scope.cancel()
        finally:
            await order.workspace.close()

    async def _is_started(self, job: str) -> bool:
        """Waits for that. Any replica may be told to start it, so only the database knows."""
        since = time.monotonic()
        while (waited := time.monotonic() - since) < HOLD_SECONDS:
            await anyio.sleep(min(0.05 + waited / 4, SILENCE_SECONDS / 4))
            with suppress(UnavailableError):
                if (state := await self._reports.run(self.store.vouch, job)) != "held":
                    return state == "queued"
        forgotten = IdleError("The job was held, and nobody started it. Send it again.")
        with suppress(UnavailableError):
            await self._reports.run(self.store.fail, job, forgotten)
        return False

    async def _train(self, job: str, order: Order) -> None:
        try:
            draft = await self._trainer.fit(order)
            await _despite_outage(lambda: self._trainer.store(draft, order.origin))
        except Exception as error:
            if (known := as_our_error(error)) is None:
                logger.exception("job failed", extra={"fields": {"job": job}})
            failure = known or SlopewiseError("The training failed.")
            with suppress(UnavailableError):
                await _despite_outage(lambda: self._reports.run(self.store.fail, job, failure))

    async def _watch(self, job: str, order: Order, scope: anyio.CancelScope) -> None:
        """Report progress, show that the job is alive, and learn if it has been cancelled."""
        told: tuple[State, float] = ("queued", 0.0)
        told_at = time.monotonic()
        while True:
            await anyio.sleep(_WATCH_SECONDS)
            state: State = "running" if order.started else "queued"
            now = (state, max(order.progress(), told[1]))
            patience = 1 if order.started else SILENCE_SECONDS / 4
            if now != told or time.monotonic() > told_at + patience:
                with suppress(UnavailableError):
                    if not await self._reports.run(self.store.report, job, *now):
                        scope.cancel()
                    told, told_at = now, time.monotonic()


async def _despite_outage(write: Callable[[], Awaitable[object]]) -> None:
    """A write that was made after all has ended the job, so making it again changes nothing."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while time.monotonic() < deadline:
        with suppress(UnavailableError):
            await write()
            return
        await anyio.sleep(1)
    await write()
