"""A Dask cluster of processes on loopback."""

import subprocess
import sys
from contextlib import contextmanager

from tests.support.servers import ROOT, environment, free_port


@contextmanager
def dask_cluster(folder, python=sys.executable, workers=2, paths=(ROOT, ROOT)):
    """Yields the scheduler's address, and the workers' processes and then its own.

    `paths` is where the scheduler and the workers import from.
    """
    from distributed import Client

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0"]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "dask.log").open("ab") as log:
        processes = [
            subprocess.Popen(
                [python, "-m", "dask", *words, *common],
                cwd=folder,
                env=environment()
                | {
                    "DASK_TEMPORARY_DIRECTORY": str(folder),
                    "PYTHONPATH": str(paths[words is worker]),
                },
                stdout=log,
                stderr=log,
            )
            for words in (["scheduler", "--port", str(port)], *[worker] * workers)
        ]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            if workers:
                client.wait_for_workers(workers, timeout=60)
        yield address, [*processes[1:], processes[0]]
    finally:
        for process in processes:
            process.kill()
            process.wait()
