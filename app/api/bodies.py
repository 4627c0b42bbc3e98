"""Reads request bodies: unpacked, within their limits, and to disk once they are large."""

import time
import zlib
from collections.abc import AsyncIterator
from contextlib import ExitStack

from anyio.lowlevel import checkpoint

from ..core.errors import InvalidInputError, TooLargeError, UnsupportedError, quote
from ..services.scratch import SMALL_BYTES, Body
from .call import Call

_GZIP = zlib.MAX_WBITS | 16
_SLOW_SECONDS = 2


async def read_body(call: Call, in_memory: int) -> Body:
    """One that comes slowly goes to disk too, so that a trickle holds no memory."""
    services, workspace = call.services, call.workspace
    held, size, file = [], 0, None
    promised = int(call.headers.get(b"content-length", 0))
    slow_from = time.monotonic() + _SLOW_SECONDS
    with ExitStack() as stack:
        async for chunk in chunks(call, services.settings.max_body_bytes):
            held.append(chunk)
            size += len(chunk)
            is_slow = size > SMALL_BYTES and time.monotonic() > slow_from
            to_disk = is_slow or max(size, promised) > in_memory
            # Only what has arrived counts, so a stalled sender holds nothing by promising much.
            workspace.hold(services.memory, 0 if to_disk else size)
            if to_disk:
                workspace.hold(services.disk, size)
                file = file or stack.enter_context((workspace.folder / "body").open("wb"))
                file.writelines(held)
                held.clear()
    return workspace.folder / "body" if file else b"".join(held)


async def chunks(call: Call, most: int) -> AsyncIterator[bytes]:
    encoding = call.headers.get(b"content-encoding", b"").strip().lower()
    if encoding not in (b"", b"identity", b"gzip", b"x-gzip"):
        raise UnsupportedError(
            f"The Content-Encoding {quote(encoding.decode('latin-1'))} is not supported. "
            "Use gzip, or none."
        )
    too_large = TooLargeError(
        f"The body, unpacked, passes the limit of {int(most):,} bytes. Send less at a time; "
        "to train on more, upload a file to /models/from-file."
    )
    if int(call.headers.get(b"content-length", 0)) > most:
        raise too_large
    size, stream = 0, _as_sent(call)
    async for chunk in _gunzip(stream, most, too_large) if b"gzip" in encoding else stream:
        if (size := size + len(chunk)) > most:
            raise too_large
        yield chunk


async def _as_sent(call: Call) -> AsyncIterator[bytes]:
    while call.has_more:
        yield await call.receive_body()


async def _gunzip(
    stream: AsyncIterator[bytes], most: int, too_large: TooLargeError
) -> AsyncIterator[bytes]:
    inflater, packed = zlib.decompressobj(_GZIP), 0
    try:
        async for chunk in stream:
            if (packed := packed + len(chunk)) > most:
                raise too_large
            rest = chunk
            while rest:
                if inflater.eof:  # A gzip file may be several, end to end.
                    inflater = zlib.decompressobj(_GZIP)
                yield inflater.decompress(rest, 2**18)
                rest = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
                await checkpoint()
        yield inflater.flush()
        if not inflater.eof:
            raise zlib.error
    except zlib.error:
        raise InvalidInputError("The body is not valid gzip, or is cut short.") from None
