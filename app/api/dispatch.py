"""Answers a request about a model on the event loop, a thread or a process, by its size."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from anyio import to_thread
from fastapi import Response
from starlette.requests import ClientDisconnect

from ..services.prediction import Served, TableBody
from ..services.scratch import Body, Workspace
from .bodies import read_body
from .context import Call

_TINY_BYTES, _SMALL_BYTES = 16 * 2**10, 4 * 2**20
# Bytes of body times the model's terms: a rough measure of the work, with every option on.
_ON_THE_LOOP, _ON_A_THREAD = 400_000, 200_000_000


class JsonBytes(Response):
    """JSON that is already encoded, without the time that Response takes to work out headers."""

    status_code = 200
    background = None

    def __init__(self, body: bytes) -> None:
        self.body = body
        self.raw_headers = [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(body)),
        ]


async def answer(
    call: Call, served: Served, work: Callable[[Body], bytes], *, may_stall: bool = False
) -> bytes:
    services, terms = call.services, served.model.design.width
    length = int(call.headers.get(b"content-length", 0))
    tiny = 0 < length <= _TINY_BYTES and length <= services.settings.max_body_bytes
    if tiny and not may_stall and b"content-encoding" not in call.headers:
        body = b""
        while len(body) < length:
            message = await call.receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body += message["body"]
        if length * terms <= _ON_THE_LOOP:
            return work(body)
        return await to_thread.run_sync(work, body)
    async with Workspace(services.scratch) as workspace:
        large = await read_body(call, workspace, min(_SMALL_BYTES, _ON_A_THREAD // terms))
        if isinstance(large, bytes):
            return await to_thread.run_sync(work, large)
        return await services.batches.run(partial(work, large))


async def answer_from_table(call: Call, work: Callable[[TableBody], bytes]) -> bytes:
    """Always in another process: a small file can unpack to a large table, or crash its reader."""
    services = call.services
    async with Workspace(services.scratch) as workspace:
        path = await read_body(call, workspace, in_memory=-1)
        assert isinstance(path, Path)
        limits = services.settings.table_limits(services.settings.max_body_bytes)
        return await services.batches.run(partial(work, TableBody(path, limits)))
