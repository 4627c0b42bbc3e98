"""An answer that is already encoded, in memory or in a file."""

from anyio.lowlevel import checkpoint
from fastapi import Response
from starlette.types import Receive, Scope, Send

from ..services.scratch import SMALL_BYTES, Body, size_of
from .call import BODY, PIECE_BYTES, START, Call

JSON = b"application/json"


class Reply(Response):
    """It counts against a budget until it has been sent."""

    status_code = 200
    background = None

    def __init__(
        self, call: Call, content: Body, kind: bytes = JSON, *headers: tuple[bytes, bytes]
    ) -> None:
        # Response's own way to work out headers takes as long as a prediction.
        self.content, size = content, size_of(content)
        self.raw_headers = [(b"content-type", kind), (b"content-length", b"%d" % size), *headers]
        self.is_small = size <= SMALL_BYTES
        if not self.is_small:
            services, workspace = call.services, call.workspace
            in_memory = isinstance(content, bytes)
            workspace.hold(services.memory, size if in_memory else 0)
            workspace.hold(services.disk, 0 if in_memory else size)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": START, "status": 200, "headers": self.raw_headers})
        if isinstance(self.content, bytes):
            await send({"type": BODY, "body": self.content})
            return
        with self.content.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                await send({"type": BODY, "body": piece, "more_body": True})
                await checkpoint()
        await send({"type": BODY})
