"""A connection's transport, which sends each small answer as one packet."""

import asyncio
from typing import Any

_WORTH_JOINING = 16 * 2**10
_ANSWERS_BEGIN = b"HTTP/1.1 "
_waiting: list[Outlet] = []


class Outlet:
    """Holds small writes until the event loop's next turn.

    uvicorn writes a head and a body apart, and the extra write costs as much as a prediction.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._held = transport, loop, b""
        self._sent_ahead = 0
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def send_ahead(self) -> None:
        """Send one more of the letters that every answer begins with, before it is known."""
        sent, self._sent_ahead = self._sent_ahead, 0
        self.write(letter := _ANSWERS_BEGIN[sent : sent + 1])
        self._sent_ahead = sent + len(letter)

    def write(self, data: bytes) -> None:
        if self._sent_ahead:
            data, self._sent_ahead = data[self._sent_ahead :], 0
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
