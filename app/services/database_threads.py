"""Threads that only call the database, so that one that hangs holds up nothing else."""

import asyncio
from collections.abc import Callable

from anyio import CapacityLimiter, to_thread

from ..registry.database import unavailable

_WAIT_SECONDS = 5


class DatabaseThreads:
    def __init__(self, count: int) -> None:
        self._turns, self._threads = asyncio.Semaphore(count), CapacityLimiter(count)

    async def run[*Arguments, R](
        self, call: Callable[[*Arguments], R], *arguments: *Arguments
    ) -> R:
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                await self._turns.acquire()
        except TimeoutError:
            raise unavailable() from None
        try:
            return await to_thread.run_sync(call, *arguments, limiter=self._threads)
        finally:
            self._turns.release()
