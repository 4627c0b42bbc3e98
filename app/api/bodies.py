"""Reads request bodies: unpacked, within their limits, and to disk once they are large."""

import zlib
from collections.abc import AsyncIterator
from contextlib import ExitStack

from anyio.lowlevel import checkpoint
from fastapi import Request

from ..core.errors import InvalidInputError, TooLargeError, UnsupportedError, quote
from ..services.scratch import Body, Budget, Workspace
from .context import Call

_GZIP = zlib.MAX_WBITS | 16


async def read_body(call: Call, workspace: Workspace, in_memory: int) -> Body:
    services = call.services
    held, size, file = [], 0, None
    promised = int(call.headers.get(b"content-length", 0))
    with ExitStack() as stack:
        async for chunk in chunks(
            call, services.settings.max_body_bytes, workspace, services.memory
        ):
            held.append(chunk)
            size += len(chunk)
            if max(size, promised) > in_memory:
                file = file or stack.enter_context((workspace.folder / "body").open("wb"))
                file.writelines(held)
                held.clear()
    return workspace.folder / "body" if file else b"".join(held)


async def chunks(
    call: Call, most: int, workspace: Workspace, budget: Budget
) -> AsyncIterator[bytes]:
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
    size, stream = 0, Request(call.scope, call.receive).stream()
    async for chunk in _gunzip(stream, most, too_large) if b"gzip" in encoding else stream:
        if (size := size + len(chunk)) > most:
            raise too_large
        # Only what has arrived counts, so a stalled sender holds nothing by promising much.
        workspace.hold(budget, size)
        yield chunk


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
