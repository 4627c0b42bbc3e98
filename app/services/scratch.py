"""Room for request bodies and temporary files, within a budget, and cleaned up after a crash."""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from anyio import CancelScope, to_thread

from ..core.errors import UnavailableError

_PREFIX = "slopewise-tmp-"


class Scratch:
    """A process's own folder. It holds a lock there, so others can tell when it has died."""

    def __init__(self, parent: Path | None) -> None:
        parent = parent or Path(tempfile.gettempdir())
        parent.mkdir(parents=True, exist_ok=True)
        for folder in parent.glob(f"{_PREFIX}*"):
            _remove_if_abandoned(folder)
        # Named only once it is locked, or a neighbour's sweep could take it in between.
        fresh = Path(tempfile.mkdtemp(prefix=".", dir=parent))
        self._lock = os.open(fresh, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.folder = fresh.rename(parent / f"{_PREFIX}{fresh.name[1:]}")

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)
        finally:
            os.close(descriptor)


class Budget:
    """Something of which all requests together may hold only so much."""

    def __init__(self, most: int, what: str) -> None:
        self._most, self._what = most, what
        self.held = 0

    def take(self, amount: int) -> None:
        if self.held + amount > self._most:
            raise UnavailableError(
                f"The server has too many {self._what}. Try again shortly.", "busy"
            )
        self.held += amount


class Workspace:
    """What one request holds. A job takes it over from the request that started it."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._shares: dict[Budget, int] = {}
        self._folder: Path | None = None

    def hold(self, budget: Budget, total: int) -> None:
        """Raise this request's share to `total`."""
        if (more := total - self._shares.get(budget, 0)) > 0:
            budget.take(more)
            self._shares[budget] = total

    @property
    def folder(self) -> Path:
        if self._folder is None:
            # A cleaner of old temporary files may have removed the idle parent.
            self._scratch.folder.mkdir(mode=0o700, exist_ok=True)
            self._folder = Path(tempfile.mkdtemp(dir=self._scratch.folder))
        return self._folder

    def hand_over(self) -> "Workspace":
        heir = Workspace(self._scratch)
        heir._shares, heir._folder = self._shares, self._folder
        self._shares, self._folder = {}, None
        return heir

    async def __aenter__(self) -> "Workspace":
        return self

    async def __aexit__(self, *_: object) -> None:
        for budget, share in self._shares.items():
            budget.held -= share
        if self._folder:
            with CancelScope(shield=True):
                await to_thread.run_sync(shutil.rmtree, self._folder, True)


Body = bytes | Path
"""A small body is kept in memory. A large one is in a file, which another process can read."""


def contents(body: Body) -> bytes:
    return body if isinstance(body, bytes) else body.read_bytes()
