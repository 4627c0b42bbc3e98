"""One request and its answer, with no more made of them than the busiest routes can afford."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import anyio
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from ..core.errors import IdleError, InvalidInputError
from ..services.container import Services
from ..services.scratch import SMALL_BYTES, Workspace
from .patience import Patience

START, BODY = "http.response.start", "http.response.body"
PIECE_BYTES = 2 * SMALL_BYTES


class Call:
    may_write = False
    status = 0
    """Of the answer, once it has begun."""
    has_more = True
    """Whether some of the body may be yet to come."""
    held: Workspace | None = None
    _has_begun = False

    def __init__(
        self,
        scope: Scope,
        receive: Receive,
        send: Send,
        headers: dict[bytes, bytes],
        request_id: bytes,
        patience: Patience,
    ) -> None:
        self.scope, self.headers, self.request_id = scope, headers, request_id
        self._receive, self._send, self._patience = receive, send, patience
        self.services: Services = scope["state"]["services"]

    def location(self, path: str) -> dict[str, str]:
        return {"Location": self.scope["root_path"] + path}

    @property
    def workspace(self) -> Workspace:
        """What it holds, until its answer has been sent."""
        self.held = self.held or Workspace(self.services.scratch)
        return self.held

    async def receive_body(self) -> bytes:
        """The next piece of it."""
        self.has_more = False  # And so it stays, if the client has left or fallen silent.
        message = await self._patience.wait(self._receive())
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self.has_more, piece = message.get("more_body", False), message.get("body", b"")
        is_empty = not (piece or self.has_more or self._has_begun)
        if is_empty and b"upgrade" in self.headers and self._announces_body():
            raise InvalidInputError(
                "uvicorn drops the body of a request that has an Upgrade header. Have the client "
                "use HTTP/1.1, give uvicorn `--http h11`, or run `slopewise serve`."
            )
        self._has_begun = True
        return piece  # type: ignore[no-any-return]

    @contextmanager
    def while_connected(self) -> Iterator[None]:
        """Cancels the block if the client leaves. Any body that is still unread is discarded."""

        async def watch() -> None:
            while (message := await self._receive())["type"] != "http.disconnect":
                self.has_more = message.get("more_body", False)
            scope.cancel()

        with anyio.CancelScope() as scope:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
        if scope.cancelled_caught:
            raise ClientDisconnect

    async def send(self, message: Message) -> None:
        if message["type"] == START:
            self.status = message["status"]
            headers = [*message["headers"], (b"x-request-id", self.request_id)]
            if self.has_more and b"expect" in self.headers:  # It may never send its body now.
                headers.append((b"connection", b"close"))
            await self._send({**message, "headers": headers})
            return
        content, is_last = message.get("body", b""), not message.get("more_body")
        is_early = is_last and self.has_more and self._announces_body()
        # In pieces, so that a client that reads slowly can be told from one that does not read.
        for start in range(0, len(content) or 1, PIECE_BYTES):
            end = start + PIECE_BYTES
            more = end < len(content) or is_early or not is_last
            piece = {"type": BODY, "body": content[start:end], "more_body": more}
            await self._patience.wait(self._send(piece))
        if is_early:
            await self._discard_body()
            await self._send({"type": BODY})

    async def send_at_once(self, headers: list[tuple[bytes, bytes]], content: bytes) -> None:
        """A small 200 to a request that has been read."""
        self.status = 200
        headers.append((b"x-request-id", self.request_id))
        await self._send({"type": START, "status": 200, "headers": headers})
        await self._send({"type": BODY, "body": content})

    def _announces_body(self) -> bool:
        length = self.headers.get(b"content-length", b"0")
        return length != b"0" or b"transfer-encoding" in self.headers

    async def _discard_body(self) -> None:
        """Closing with some unread would reset the connection, and lose the client its answer."""
        await self.workspace.close()
        with suppress(ClientDisconnect, IdleError, InvalidInputError):
            while self.has_more:
                await self.receive_body()
