"""A time limit on each wait for a client."""

import asyncio
from collections.abc import Awaitable
from time import monotonic
from typing import Any

from ..core.errors import IdleError


class Patience:
    """One sweep serves all the waits. A timer for each would cost a tenth of a prediction."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._is_sweeping = seconds, False
        self._waiting: dict[Any, float] = {}

    async def wait[R](self, client: Awaitable[R]) -> R:
        task: Any = asyncio.current_task()
        self._waiting[task] = monotonic()
        if not self._is_sweeping:
            self._sweep()
        try:
            return await client
        except asyncio.CancelledError:
            if task in self._waiting or task.uncancel():
                raise
            raise IdleError(
                f"Nothing more of the body came for {self._seconds:g} seconds. Send it again."
            ) from None
        finally:
            self._waiting.pop(task, None)

    def _sweep(self) -> None:
        overdue = monotonic() - self._seconds
        for task in [task for task, since in self._waiting.items() if since < overdue]:
            del self._waiting[task]
            task.cancel()
        self._is_sweeping = bool(self._waiting)
        if self._is_sweeping:
            asyncio.get_running_loop().call_later(min(self._seconds / 4, 1), self._sweep)
