"""How long predictions wait while large trainings run back to back."""

import asyncio
import multiprocessing
import time

import numpy as np

from benchmarks.measure import comparison, report
from benchmarks.services import call, peer, post_json
from benchmarks.serving import PREDICT, training
from tests.support.servers import Server

SECONDS, RATE = 20, 100


def run(folder):
    comparison("100 predictions a second during 400,000 x 10 JSON trainings, against FastAPI")
    large = training("large", 400_000, digits=6)
    found = []
    for service in (Server(folder / "ours"), peer("arrays_service", folder)):
        with service:
            call(service, training("m", 1_000))()
            call(service, large)()
            trainer = multiprocessing.get_context("fork").Process(
                target=_train, args=(service, large)
            )
            trainer.start()
            found.append(np.percentile(asyncio.run(_latencies(service.port)), [50, 99]))
            trainer.join()
            assert trainer.exitcode == 0
    report("Median", found[0][0], found[1][0])
    report("99th percentile (to be under 20 ms)", found[0][1], found[1][1], 30)


def _train(service, request):
    send, deadline = call(service, request), time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        send()


async def _latencies(port):
    """Each request goes at its own time, whether or not earlier ones have been answered."""
    request = post_json(PREDICT, {"x": [[0.1] * 10]})

    async def one(due):
        await asyncio.sleep(due - time.monotonic())
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(request)
        assert (await reader.readuntil(b"]")).startswith(b"HTTP/1.1 200")
        writer.close()
        return 1000 * (time.monotonic() - due)

    start = time.monotonic() + 0.2
    return await asyncio.gather(*(one(start + n / RATE) for n in range(SECONDS * RATE)))
