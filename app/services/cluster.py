"""Runs the passes on a Dask cluster. Workers read their own parts; only results travel."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial, reduce
from typing import Any, TypeVar

from app.core import progress
from app.core.errors import SlopewiseError
from app.core.passes import one_blas_thread, quietly

P = TypeVar("P")
R = TypeVar("R")
_MERGED_AT_ONCE = 16


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def reduce(
        self, task: Callable[[P], R], parts: Sequence[P], merge: Callable[[R, R], R], work: float
    ) -> R:
        from distributed import as_completed

        client = self._client
        # Bound in closures, so that Dask does not look inside the parts for its own keys.
        calls = [partial(_run, task, part) for part in parts]
        futures = client.map(_call, calls, pure=False)
        finished = as_completed(futures)  # type: ignore[no-untyped-call]
        merging = partial(_merge, merge)
        # Neighbours merge, on the workers, so the result is the same whoever finishes first.
        while len(futures) > 1:
            starts = range(0, len(futures), _MERGED_AT_ONCE)
            groups = (futures[start : start + _MERGED_AT_ONCE] for start in starts)
            futures = [client.submit(merging, *group, pure=False) for group in groups]
        for future in finished:
            if future.status == "error":
                raise future.exception()
            progress.advance(work / len(parts))
        return futures[0].result()  # type: ignore[no-any-return]


def _call(call: Callable[[], R]) -> R:
    return call()


def _run(task: Callable[[P], R], part: P) -> R:
    with one_blas_thread():
        return quietly(task, part)


def _merge(merge: Callable[[R, R], R], first: R, *rest: R) -> R:
    # A merge may reuse its left side, which Dask may need again if a worker is lost.
    return reduce(merge, rest, deepcopy(first))


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SlopewiseError("--scheduler needs the package's dask extra.") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise SlopewiseError(f"No Dask scheduler answers at {address}.") from None
    with client:
        try:
            yield Cluster(client)
        except KilledWorker:
            raise SlopewiseError("A part killed each worker that tried it. Add memory.") from None
