"""uvicorn's HTTP protocol, made to bear with real clients and to drop those that stall.

uvicorn takes such a class, but does not document its insides, so pyproject.toml bounds its version.
"""

import asyncio
import socket
import sys
from contextlib import suppress
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from .outlet import Outlet

_MOST_HEAD_BYTES = 2**18
_UNSENT_BYTES = 2**17
_PROBE_SECONDS = 0.1
# Portable builds of Python lack this constant.
_TCP_NOTSENT_LOWAT = 0x201 if sys.platform == "darwin" else 25


class Connection(HttpToolsProtocol):
    _head_bytes = 0
    _waited = 0.0
    _last_seen: object = None
    _is_stopping = _is_half_closed = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._outlet = Outlet(transport, self.loop)
        self._socket = transport.get_extra_info("socket")
        super().connection_made(cast(asyncio.Transport, self._outlet))
        # The kernel would take megabytes, and a slow reader would seem to read nothing for long.
        with suppress(OSError):
            self._socket.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
        self._idle_seconds = self.app_state["services"].settings.max_idle_seconds
        self._step = min(self._idle_seconds / 4, 1)
        self._watch = self.loop.call_later(self._step, self._look)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        before = self.cycle
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                data = self._without_upgrade(data[upgrade.args[0] :])
            except httptools.HttpParserError:
                self.send_400_response("This is not a valid HTTP/1.1 request.")
                return
        if self.cycle is before and self._awaits_head():
            self._head_bytes += len(data)
            if self._head_bytes > _MOST_HEAD_BYTES:
                self.send_400_response("The request's headers are too long.")
        else:
            self._head_bytes = 0

    def _should_upgrade(self) -> bool:
        """Asked of each request for an upgrade. With this answer, uvicorn leaves it to us."""
        return True

    def _without_upgrade(self, rest: bytes | memoryview) -> bytes:
        """The request again, to be served as HTTP/1.1. The parser has taken it to have no body."""
        kept = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        if len(kept) == len(self.headers):
            self.send_400_response("This server is not a proxy.")
            return b""
        version = self.parser.get_http_version().encode()
        line = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)
        self.parser = httptools.HttpRequestParser(self)
        return b"\r\n".join([line, *kept, b"", rest])

    def eof_received(self) -> Any:
        """The client has either left, or only finished sending and still waits for its answer."""
        if self._awaits_head() or (self.cycle.more_body and not self.pipeline):
            self.transport.close()
        elif not self._is_half_closed:
            self._is_half_closed = True
            self.loop.call_later(_PROBE_SECONDS, self._probe, 1)
        return True

    def _probe(self, turn: int) -> None:
        """A client that has left resets the connection when it is sent anything."""
        if self.transport.is_closing():
            return
        if self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.transport.abort()
            return
        # There are few letters to send, so the pauses double. A relay passes a reset on only later.
        if turn.bit_count() == 1 and not (self.pipeline or self.cycle.response_started):
            self._outlet.send_ahead()
        self.loop.call_later(_PROBE_SECONDS, self._probe, turn + 1)

    def on_response_complete(self) -> None:
        """Without the timer that uvicorn sets and cancels for each request. `_look` does that."""
        if self.pipeline:
            super().on_response_complete()
        elif self._is_half_closed:
            self.transport.close()
        elif self.flow.read_paused and not self.transport.is_closing():
            self.flow.resume_reading()

    def resume_writing(self) -> None:
        super().resume_writing()
        if not self._is_stopping:
            self._waited = 0

    def shutdown(self) -> None:
        self._is_stopping, self._waited = True, 0
        super().shutdown()

    def _awaits_head(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _look(self) -> None:
        """Count the time that the client has kept us waiting. The application times the body."""
        is_writing, limit = self.transport.get_write_buffer_size() > 0, self._idle_seconds
        is_waiting = is_writing or self._awaits_head()
        if self._is_stopping:  # Now progress buys no more time, or a trickle could last for ever.
            self._waited += self._step * (is_waiting or self.cycle.more_body)
        elif is_waiting and self._last_seen == (self.cycle, not self._head_bytes):
            self._waited += self._step
            if self.cycle and not (is_writing or self._head_bytes):
                limit = self.timeout_keep_alive
        else:
            self._waited, self._last_seen = 0, (self.cycle, not self._head_bytes)
        if self._waited >= limit:
            self.transport.abort()
        else:
            self._watch = self.loop.call_later(self._step, self._look)
