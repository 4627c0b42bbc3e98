"""A load generator that is light enough to leave the server as the bottleneck."""

import asyncio
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle

import uvloop

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


def raw_post(path, body, content_type="application/json"):
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {content_type}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


class _Caller(asyncio.Protocol):
    def __init__(self, next_request, on_answer):
        self._next_request, self._on_answer, self._buffer = next_request, on_answer, b""
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self._transport = transport
        self._send()

    def _send(self):
        self._request = self._next_request()
        if self._request:
            self._transport.write(self._request)
        else:
            self._transport.close()

    def data_received(self, data):
        self._buffer += data
        head, blank, body = self._buffer.partition(b"\r\n\r\n")
        if blank and len(body) >= int(_LENGTH.search(head)[1]):
            self._buffer = b""
            self._on_answer(int(head[9:12]), body)
            self._send()

    def connection_lost(self, error):
        if self._request:
            self._on_answer(0, b"The connection was lost.")
        self.done.set_result(None)


def hammer(port, requests, *, seconds, most=10**7, connections=16, on_answer=None):
    """Send the requests in turn, back to back. Returns the answers a second, and their statuses."""
    statuses, queue = Counter(), zip(range(most), cycle(requests), strict=False)
    started = time.perf_counter()

    def next_request():
        return next(queue, (0, None))[1] if time.perf_counter() < started + seconds else None

    def record(status, body):
        statuses[status] += 1
        if on_answer:
            on_answer(status, body)

    async def run():
        connect = asyncio.get_running_loop().create_connection
        callers = [
            await connect(lambda: _Caller(next_request, record), "127.0.0.1", port)
            for _ in range(connections)
        ]
        await asyncio.gather(*(caller.done for _, caller in callers))

    uvloop.run(run())
    return statuses.total() / (time.perf_counter() - started), statuses


@contextmanager
def repeating(*tasks):
    """Run each task over and over on a thread of its own, for as long as the block lasts."""
    done = threading.Event()

    def repeat(task):
        while not done.is_set():
            task()

    with ThreadPoolExecutor(len(tasks)) as pool:
        futures = [pool.submit(repeat, task) for task in tasks]
        try:
            yield
        finally:
            done.set()
        for future in futures:
            future.result()
