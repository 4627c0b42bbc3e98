"""uvicorn's HTTP protocol, with each small answer sent as one packet."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_WORTH_JOINING = 16 * 2**10
_waiting: list["_JoinedWrites"] = []


class OnePacketProtocol(HttpToolsProtocol):
    """uvicorn writes a head and a body apart. The extra write costs as much as a prediction."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _JoinedWrites(transport, self.loop)))


class _JoinedWrites:
    """Holds small writes until the event loop's next turn."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._held = transport, loop, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if len(data) > _WORTH_JOINING:
            self.flush()
            self._transport.write(data)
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
