"""A pass maps a pure function over the chunks of a table and adds up the small results."""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress
from typing import Any, Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from .. import progress
from ..types import Mask
from .blocks import Block, Chunk, Schema

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
# Each thread holds chunks of its own, and a container may see more cores than it has memory for.
DEFAULT_THREADS = _threads = min(_CORES or 1, 8)
_THREAD_NAME = "slopewise-pass"


def use_threads(count: int) -> None:
    global _threads
    _threads = count


class Runner(Protocol):
    def reduce[P, R](
        self, task: Callable[[P], R], chunks: Sequence[P], merge: Callable[[R, R], R], work: float
    ) -> R:
        """Merge `task(chunk)` over the chunks, in their order, and report `work` as progress."""


def add_each[R](left: list[R], right: list[R]) -> list[R]:
    """The merge for a pass that yields a result for each column or fold."""
    return [operator.add(*pair) for pair in zip(left, right, strict=True)]


def quietly[P, R](task: Callable[[P], R], chunk: P) -> R:
    """Overflow is found in the results, where it can be named, so NumPy need not warn of it."""
    with np.errstate(all="ignore"):
        return task(chunk)


class Threads:
    """Runs passes in this process."""

    def reduce[P, R](
        self, task: Callable[[P], R], chunks: Sequence[P], merge: Callable[[R, R], R], work: float
    ) -> R:
        results = map_in_threads(task, chunks)
        total = next(results)
        progress.advance(work / len(chunks))
        for result in results:
            total = merge(total, result)
            progress.advance(work / len(chunks))
        return total


def map_in_threads[P, R](task: Callable[[P], R], chunks: Sequence[P]) -> Iterator[R]:
    """In order. A thread of the pool does such work itself, or all might wait for each other."""
    if len(chunks) == 1 or threading.current_thread().name.startswith(_THREAD_NAME):
        yield from (quietly(task, chunk) for chunk in chunks)
        return
    # A short queue bounds memory, and ends soon after an error.
    queue: deque[Future[R]] = deque()
    for chunk in chunks:
        queue.append(_pool(os.getpid(), _threads).submit(quietly, task, chunk))
        if len(queue) > 2 * _threads:
            yield queue.popleft().result()
    while queue:
        yield queue.popleft().result()


@cache
def _pool(_process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since a fork inherits the pool without its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_THREAD_NAME)


class _BlasLimit:
    """Holds BLAS to one thread while any training runs: the passes use the cores themselves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._controller: ThreadpoolController | None = None
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._controller is None:
                import scipy.linalg  # noqa: F401  # It loads a second BLAS, to be limited too.

                self._controller = ThreadpoolController().select(user_api="blas")
            if not self._holders:
                self._limit = self._controller.limit(limits=1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.restore_original_limits()


one_blas_thread = _BlasLimit()


@dataclass(frozen=True)
class Source:
    """A table as it was given."""

    schema: Schema
    chunks: Sequence[Chunk]
    runner: Runner
    in_memory: bool = False


@dataclass(frozen=True)
class Dataset:
    """The rows that a training uses."""

    loaders: Sequence[Callable[[], Block]]
    runner: Runner
    rows: int
    work: float = 1.0
    """What one pass over these rows counts as, in the progress of the training."""
    in_memory: bool = False

    @staticmethod
    def of(blocks: Sequence[Block], work: float) -> Dataset:
        loaders = [partial(_itself, block) for block in blocks]
        return Dataset(loaders, Threads(), sum(map(len, blocks)), work, in_memory=True)

    def reduce[R](self, task: Callable[[Block], R], merge: Callable[[R, R], R] = operator.add) -> R:
        return self.runner.reduce(partial(_on_loaded, task), self.loaders, merge, self.work)

    def map(self, change: Callable[[Block], Block]) -> Dataset:
        return replace(self, loaders=[partial(_on_loaded, change, load) for load in self.loaders])

    def where(self, select: Callable[[Block], Mask]) -> Dataset:
        """Only the rows that are selected."""
        some = self.map(partial(_selected, select))
        if self.in_memory:
            return Dataset.of(some.reduce(lambda block: [block] if len(block) else []), self.work)
        counts = some.reduce(_count)
        return replace(some, loaders=list(compress(some.loaders, counts)), rows=sum(counts))


def _selected(select: Callable[[Block], Mask], block: Block) -> Block:
    return block.take(np.flatnonzero(select(block)))


def _count(block: Block) -> list[int]:
    return [len(block)]


def _itself(block: Block) -> Block:
    return block


def _on_loaded[R](task: Callable[[Block], R], load: Callable[[], Block]) -> R:
    return task(load())


def rows_per_chunk(rows: int, columns: int) -> int:
    """Enough rows to outweigh a chunk's overhead, and equal shares for the threads."""
    wanted = min(
        max(1_000_000 // (columns + 4), 64 * columns), 100_000, 30_000_000 // (columns + 1) + 1
    )
    return equal_shares(rows, wanted)


def equal_shares(rows: int, wanted: int) -> int:
    """How many rows to give a thread at once, and no more than are `wanted`."""
    if rows <= wanted // 3:
        return max(rows, 1)
    chunks = _threads * -(-rows // (wanted * _threads))
    return -(-rows // chunks)
