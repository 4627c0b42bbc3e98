"""Answers a request about a model on the event loop, a thread or a process, by its size."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from anyio import to_thread
from fastapi import Request

from app.api.bodies import SMALL_BYTES, is_tiny, read_body, read_tiny
from app.api.context import services_of
from app.services.prediction import Served, TableBody
from app.services.scratch import Body, Workspace

# Bytes of body times the model's terms: a rough measure of the work, with every option on.
_ON_THE_LOOP, _ON_A_THREAD = 400_000, 200_000_000


async def answer(
    request: Request, served: Served, work: Callable[[Body], bytes], *, may_stall: bool = False
) -> bytes:
    terms = served.model.design.width
    if not may_stall and is_tiny(request):
        body = await read_tiny(request)
        return (
            work(body)
            if len(body) * terms <= _ON_THE_LOOP
            else await to_thread.run_sync(work, body)
        )
    services = services_of(request)
    async with Workspace(services.scratch) as workspace:
        large = await read_body(request, workspace, min(SMALL_BYTES, _ON_A_THREAD // terms))
        if isinstance(large, bytes):
            return await to_thread.run_sync(work, large)
        return await services.batches.run(partial(work, large))


async def answer_from_table(request: Request, work: Callable[[TableBody], bytes]) -> bytes:
    """Always in another process: a small file can unpack to a large table, or crash its reader."""
    services = services_of(request)
    async with Workspace(services.scratch) as workspace:
        path = await read_body(request, workspace, in_memory=-1)
        assert isinstance(path, Path)
        limits = services.settings.table_limits(services.settings.max_body_bytes)
        return await services.batches.run(partial(work, TableBody(path, limits)))
