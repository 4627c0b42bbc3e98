"""Runs heavy work in other processes, where it cannot stall predictions or take the server down."""

import asyncio
import errno
import os
import signal
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio import to_process

from ..core.errors import InvalidInputError, SlopewiseError, UnavailableError
from ..tables.formats.json_documents import release_buffers
from .allocator import release_memory, tune_memory
from .cores import use_threads

_PAUSE_SECONDS = 0.4
# In a worker: when its last work ended, until it has more or has tidied up.
_finished_at: list[float] = []


class Employer(NamedTuple):
    """What a worker process needs to know of its server."""

    process: int
    threads: int
    folder: Path

    @staticmethod
    def of(threads: int, folder: Path) -> Employer:
        return Employer(os.getpid(), threads, folder)


class Lane:
    """A queue for the worker processes. Each kind of work has its own, so none waits on another."""

    def __init__(self, what: str, processes: int, seconds: float, employer: Employer) -> None:
        self._what, self._seconds, self._employer = what, seconds, employer
        self.turn = anyio.CapacityLimiter(processes)
        self._unlimited = anyio.CapacityLimiter(processes)

    @property
    def is_full(self) -> bool:
        return not self.turn.available_tokens

    async def run[R](self, work: Callable[[], R]) -> R:
        async with self.turn:
            return await self.run_in_turn(work)

    async def run_in_turn[R](self, work: Callable[[], R]) -> R:
        """Cancelling kills the process, unless the work ends within its first second."""
        try:
            with _uncancelled_at_first(), anyio.fail_after(self._seconds):
                return await to_process.run_sync(
                    _in_worker, work, self._employer, cancellable=True, limiter=self._unlimited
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


@contextmanager
def _uncancelled_at_first() -> Iterator[None]:
    """anyio loses track of a process that is cancelled as it starts. And starting one is slow."""
    with anyio.CancelScope(shield=True) as scope:
        timer = asyncio.get_running_loop().call_later(1, setattr, scope, "shield", False)
        try:
            yield
        finally:
            timer.cancel()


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


def _in_worker[R](work: Callable[[], R], employer: Employer) -> R:
    _settle_in(employer)
    _finished_at.clear()
    try:
        return work()
    except BaseException as error:
        # Neither a traceback nor a Rust panic survives pickling.
        raise as_our_error(error) or RuntimeError(traceback.format_exc()) from None
    finally:
        _finished_at.append(time.monotonic())


@cache
def _settle_in(employer: Employer) -> None:
    os.nice(10)
    tune_memory(releases=True)
    use_threads(employer.threads)
    # Libraries' own files go here too, such as matplotlib's where it cannot write to a home.
    employer.folder.mkdir(mode=0o700, exist_ok=True)
    tempfile.tempdir = os.environ["TMPDIR"] = str(employer.folder)
    # A signal to the whole group is for the server, which then finishes the requests in hand.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(OSError):  # When memory runs out, Linux should kill this and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_keep_house, args=(employer.process,), daemon=True).start()


def _keep_house(server: int) -> None:
    """Give memory back once the work pauses, and exit when the server does."""
    while os.getppid() == server:
        time.sleep(_PAUSE_SECONDS)
        if any(time.monotonic() > at + _PAUSE_SECONDS for at in _finished_at):
            _finished_at.clear()
            release_buffers()
            release_memory()
    os._exit(1)
