"""Runs heavy work in other processes, where it cannot stall predictions or take the server down."""

import errno
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import anyio
from anyio import to_process

from ..core.errors import InvalidInputError, SlopewiseError, UnavailableError
from .allocator import tune_memory

R = TypeVar("R")


class Lane:
    """A queue for the worker processes. Each kind of work has its own, so none waits on another."""

    def __init__(self, what: str, processes: int, seconds: float) -> None:
        self._what, self._seconds = what, seconds
        self._turns = anyio.CapacityLimiter(processes)
        self._unlimited = anyio.CapacityLimiter(processes)

    async def run(self, work: Callable[[], R], started: Callable[[], None] | None = None) -> R:
        """Cancelling kills the process."""
        async with self._turns:
            if started:
                started()
            try:
                with anyio.fail_after(self._seconds):
                    return await to_process.run_sync(
                        _in_worker, work, os.getpid(), cancellable=True, limiter=self._unlimited
                    )
            except TimeoutError:
                raise InvalidInputError(
                    f"The {self._what} passed the time limit of {self._seconds:g} seconds, and was "
                    "stopped. Use fewer rows, terms or iterations.",
                    "time_limit",
                ) from None
            except anyio.BrokenWorkerProcess:
                raise UnavailableError(
                    f"The process that ran the {self._what} was killed, perhaps for lack of "
                    "memory. Nothing was stored. Try again, or with less data.",
                    "worker_died",
                ) from None


def as_our_error(error: BaseException) -> SlopewiseError | None:
    """The failures of the machine that have an answer of their own."""
    if isinstance(error, SlopewiseError):
        return error
    if isinstance(error, MemoryError):
        return InvalidInputError(
            "There was not enough memory for this. Use less data or fewer terms.",
            "out_of_memory",
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return UnavailableError("The server's disk is full. Try again later.", "disk_full")
    return None


def _in_worker(work: Callable[[], R], server: int) -> R:
    _settle_in(server)
    try:
        return work()
    except BaseException as error:
        # Neither a traceback nor a Rust panic survives pickling.
        raise as_our_error(error) or RuntimeError(traceback.format_exc()) from None


@cache
def _settle_in(server: int) -> None:
    os.nice(10)
    tune_memory()
    # A signal to the whole group is for the server, which then finishes the requests in hand.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(OSError):  # When memory runs out, Linux should kill this and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_exit_with, args=(server,), daemon=True).start()


def _exit_with(server: int) -> None:
    while os.getppid() == server:
        time.sleep(0.5)
    os._exit(1)
