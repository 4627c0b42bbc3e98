"""Builds an answer on the event loop, a thread or a process, by its size and that of its body."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from anyio import to_thread

from ..core.errors import NoRoomError
from ..services.answers import Answer, to_file_if_large
from ..services.prediction import Served, TableBody
from ..services.scratch import Body, size_of
from .bodies import read_body
from .call import Call

_TINY_BYTES, _SMALL_BYTES = 16 * 2**10, 4 * 2**20
# Parsing takes up to twenty times the text, which a packed body gets for almost nothing.
_SMALL_UNPACKED_BYTES = 2**19
# Bytes of body times the model's terms: a rough measure of the work, with every option on.
_ON_THE_LOOP, _ON_A_THREAD = 400_000, 200_000_000
# What an answer may take before the budget is asked. Only a few are built at once in each place.
_LOOP_ROOM, THREAD_ROOM, _PROCESS_ROOM = 2**18, 8 * 2**20, 32 * 2**20


async def answer(
    call: Call, served: Served, work: Callable[[Body, int], Answer], *, may_stall: bool = False
) -> Answer:
    """`work` takes the body, and the most bytes that its answer may have."""
    services, terms = call.services, served.terms
    length, most = int(call.headers.get(b"content-length", 0)), services.settings.max_answer_bytes
    tiny = 0 < length <= _TINY_BYTES and length <= services.settings.max_body_bytes
    body: Body
    if tiny and not (may_stall or b"content-encoding" in call.headers):
        body = await call.receive_body()
        while call.has_more:
            body += await call.receive_body()
        if length * terms <= _ON_THE_LOOP:
            try:
                return work(body, _LOOP_ROOM if most > _LOOP_ROOM else most)
            except NoRoomError:
                pass
    else:
        body = await read_json(call, served)
    return await off_the_loop(call, work, body)


async def read_json(call: Call, served: Served) -> Body:
    """In memory if it is little enough work for a thread."""
    small = _SMALL_UNPACKED_BYTES if b"content-encoding" in call.headers else _SMALL_BYTES
    return await read_body(call, min(small, _ON_A_THREAD // served.terms))


async def read_table(call: Call) -> TableBody:
    settings, path = call.services.settings, await read_body(call, in_memory=-1)
    assert isinstance(path, Path)
    return TableBody(path, settings.table_limits(settings.max_body_bytes))


async def off_the_loop[B: Body | TableBody](
    call: Call, work: Callable[[B, int], Answer], body: B
) -> Answer:
    """A table always goes to a process: a small one can unpack to a large, or crash its reader."""
    services = call.services
    if isinstance(body, bytes):
        with suppress(NoRoomError):
            room = min(THREAD_ROOM, services.settings.max_answer_bytes)
            return await to_thread.run_sync(work, body, room, limiter=services.threads)
    size = size_of(body.path if isinstance(body, TableBody) else body)
    return await _in_a_process(call, partial(work, body), size)


async def finding_room[R](
    call: Call, build: Callable[[int], Awaitable[R]], room: int, held: int = 0
) -> R:
    """Build within `room`, or else within as much of the memory budget as it proves to need."""
    services = call.services
    most = services.settings.max_answer_bytes
    while True:
        try:
            return await build(min(room, most))
        except NoRoomError as error:
            if error.size > most:
                raise error.past(most) from None
            room = error.size + error.size // 16  # Or its warnings could start it a third time.
        call.workspace.hold(services.memory, held + room)


async def _in_a_process(call: Call, work: Callable[[int], Answer], body_bytes: int) -> Answer:
    lane, file = call.services.lane_for(body_bytes), call.workspace.folder / "answer"
    call.workspace.hold(call.services.memory, body_bytes)

    def build(room: int) -> Awaitable[Answer]:
        return lane.run_in_turn(partial(to_file_if_large, work, room, file))

    with call.while_connected():
        async with lane.turn:
            return await finding_room(call, build, _PROCESS_ROOM + body_bytes, body_bytes)
