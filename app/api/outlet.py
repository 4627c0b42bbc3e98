"""A connection's transport, which sends each small answer as one packet."""

import asyncio
from typing import Any

_WORTH_JOINING = 16 * 2**10
_waiting: list["Outlet"] = []


class Outlet:
    """Holds small writes until the event loop's next turn.

    uvicorn writes a head and a body apart, and the extra write costs as much as a prediction.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._held = transport, loop, b""
        self._is_ahead = False
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def begin_answer(self) -> None:
        """Send the letter that every answer begins with, before the rest of it is known."""
        if not self._is_ahead:
            self.write(b"H")
            self._is_ahead = True

    def write(self, data: bytes) -> None:
        if self._is_ahead:
            data, self._is_ahead = data[1:], False
        if len(data) > _WORTH_JOINING:
            self.flush()
            self._held = data
            self.flush()
            return
        if not self._held:
            if not _waiting:
                self._loop.call_soon(_flush_all)
            _waiting.append(self)
        self._held += data

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self._transport.is_closing():
            self._transport.write(held)


def _flush_all() -> None:
    while _waiting:
        _waiting.pop().flush()
