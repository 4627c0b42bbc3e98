"""Runs the passes on a Dask cluster. Workers read their own chunks; only results travel."""

import pkgutil
import queue
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial, reduce
from itertools import cycle
from typing import Any

from .. import __version__
from ..core import progress
from ..core.data.passes import one_blas_thread, quietly
from ..core.errors import SlopewiseError
from ..tables.cache import Columns

_MERGED_AT_ONCE = 16
_SHARE_OF_MEMORY = 0.4
_FIRST_WORKER_SECONDS, _NEXT_WORKER_SECONDS = 10, 60

# On a worker: the cells that it has read, with their size, by training and chunk.
_held: dict[tuple[str, int], tuple[Columns, int]] = {}


@dataclass(frozen=True)
class WorkerCache:
    """Each worker keeps what it has read, while that fits in a share of its memory."""

    training: str

    def put(self, chunk: int, columns: Columns) -> None:
        from distributed import get_worker
        from distributed.system import MEMORY_LIMIT

        try:
            worker = get_worker()
        except ValueError:
            return  # The client itself looks at a table's two ends, and keeps nothing.
        _held.pop((self.training, chunk), None)
        size = sum(cells.size for cells in columns.values())
        room = _SHARE_OF_MEMORY * (worker.memory_manager.memory_limit or MEMORY_LIMIT / 4)
        entries = dict(_held)
        if size + sum(each for _, each in entries.values()) > room:
            # Another training's cells may be those of a client that died.
            for key in (key for key in entries if key[0] != self.training):
                _held.pop(key, None)
        else:
            _held[self.training, chunk] = (columns, size)

    def get(self, chunk: int) -> Columns | None:
        return _held.get((self.training, chunk), (None, 0))[0]

    def clear(self) -> None:
        for key in [key for key in dict(_held) if key[0] == self.training]:
            _held.pop(key, None)


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._workers = self._wait_for_workers(_FIRST_WORKER_SECONDS)
        self.cache = WorkerCache(uuid.uuid4().hex)

    def reduce[P, R](
        self, task: Callable[[P], R], chunks: Sequence[P], merge: Callable[[R, R], R], work: float
    ) -> R:
        client = self._client
        # A chunk goes to the same worker in each pass, where it is cached; failing that, to any.
        homes = cycle(self._workers or [None])
        futures = [
            # Bound in a partial, so that Dask does not search the chunk for its own keys.
            client.submit(
                partial(_run, task, chunk),
                key=f"pass-{uuid.uuid4().hex}",
                workers=home,
                allow_other_workers=home is not None,
            )
            for chunk, home in zip(chunks, homes, strict=False)
        ]
        finished = self._as_finished(futures)
        # Neighbours merge, on the workers, so the result is the same whoever finishes first.
        while len(futures) > 1:
            starts = range(0, len(futures), _MERGED_AT_ONCE)
            groups = [futures[start : start + _MERGED_AT_ONCE] for start in starts]
            futures = [client.submit(partial(_merge, merge), *each, pure=False) for each in groups]
        for _ in finished:
            progress.advance(work / len(chunks))
        result: R = next(self._as_finished(futures)).result()
        return result

    def _as_finished(self, futures: Sequence[Any]) -> Iterator[Any]:
        """Dask itself waits for ever for a cluster that has lost its workers."""
        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for future in futures:
            future.add_done_callback(done.put)
        for _ in futures:
            future = None
            while future is None:
                try:
                    future = done.get(timeout=2)
                except queue.Empty:
                    self._wait_for_workers(_NEXT_WORKER_SECONDS)
            if future.status in ("error", "cancelled"):
                future.result()
            yield future

    def _wait_for_workers(self, seconds: int) -> list[str]:
        deadline = time.monotonic() + seconds
        while not (workers := sorted(self._client.nthreads())):
            if time.monotonic() > deadline:
                raise SlopewiseError(
                    f"The Dask scheduler has had no worker for {seconds} seconds. Start one with "
                    f"`dask worker {self._client.scheduler.address}`."
                )
            time.sleep(0.2)
        return workers

    def clear_caches(self) -> None:
        with suppress(OSError):
            self._client.run(self.cache.clear, on_error="ignore")

    def check_versions(self) -> None:
        """The scheduler needs the package too, since it unpickles the tasks."""
        client, package = self._client, __name__.partition(".")[0]
        # A function of Python's own, which a process that lacks the package can still load.
        ask = (pkgutil.resolve_name, f"{package}:__version__")
        try:
            found = {"scheduler": client.run_on_scheduler(*ask)}
        except ImportError, AttributeError:
            found = {"scheduler": None}
        found |= {f"worker at {w}": v for w, v in client.run(*ask, on_error="return").items()}
        for place, version in found.items():
            if version != __version__ and not isinstance(version, OSError):  # That one has left.
                has = f"Slopewise {version}" if isinstance(version, str) else "no Slopewise"
                raise SlopewiseError(
                    f"The Dask {place} has {has}. Install Slopewise {__version__} there, with "
                    "its dask extra."
                )


def _run[P, R](task: Callable[[P], R], chunk: P) -> R:
    with one_blas_thread():
        return quietly(task, chunk)


def _merge[R](merge: Callable[[R, R], R], first: R, *rest: R) -> R:
    # A merge may reuse its left side, which Dask may need again if a worker is lost.
    return reduce(merge, rest, deepcopy(first))


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise SlopewiseError("--scheduler needs the package's dask extra.") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except OSError, ValueError:
        raise SlopewiseError(f"No Dask scheduler answers at {address}.") from None
    with client:
        try:
            with _working(Cluster(client)) as cluster:
                yield cluster
        except KilledWorker:
            raise SlopewiseError("A chunk killed each worker that tried it. Add memory.") from None
        except CancelledError, CommClosedError:
            raise SlopewiseError(f"The Dask scheduler at {address} stopped answering.") from None


@contextmanager
def _working(cluster: Cluster) -> Iterator[Cluster]:
    cluster.check_versions()
    try:
        yield cluster
    except SlopewiseError:
        raise
    except Exception:
        with suppress(OSError):
            cluster.check_versions()  # A worker may have joined since.
        raise
    finally:
        cluster.clear_caches()
