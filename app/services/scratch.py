"""Room for bodies, answers and temporary files, within a budget, and cleaned up after a crash."""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from anyio import CancelScope, to_thread

from ..core.errors import SlopewiseError, UnavailableError

SMALL_BYTES = 64 * 2**10
"""A connection's own buffers take as much, so no budget refuses a body or an answer this small."""
_PREFIX = "slopewise-tmp-"


class Scratch:
    """A process's own folder. It holds a lock there, so others can tell when it has died."""

    def __init__(self, parent: Path | None) -> None:
        try:
            parent = parent or Path(tempfile.gettempdir())
            parent.mkdir(parents=True, exist_ok=True)
            # Named only once it is locked, or a neighbour's sweep could take it in between.
            fresh = Path(tempfile.mkdtemp(prefix=".", dir=parent))
        except OSError as error:
            raise SlopewiseError(
                f"No temporary folder can be made: {error}. Set SLOPEWISE_TEMP_DIR to a folder "
                "that can be written."
            ) from None
        for folder in parent.glob(f"{_PREFIX}*"):
            _remove_if_abandoned(folder)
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

    def __init__(self, most: int, what: str, uncounted: int = 0) -> None:
        self._most, self._what, self._uncounted = most, what, uncounted
        self.held = 0

    def share_for(self, amount: int) -> int:
        """At most all of it, or a request within its own limits would be refused for good."""
        return min(amount, self._most) if amount > self._uncounted else 0

    def check(self, more: int) -> None:
        if self.held + more > self._most:
            raise UnavailableError(
                f"The server has too many {self._what}. Try again shortly.", "busy"
            )


class Workspace:
    """What one request holds. A job takes it over from the request that started it."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._shares: dict[Budget, int] = {}
        self._folder: Path | None = None

    def hold(self, budget: Budget, amount: int) -> None:
        """Raise or lower this request's share."""
        share = budget.share_for(amount)
        budget.check(more := share - self._shares.get(budget, 0))
        budget.held += more
        self._shares[budget] = share

    @property
    def folder(self) -> Path:
        if self._folder is None:
            # A cleaner of old temporary files may have removed the idle parent.
            self._scratch.folder.mkdir(mode=0o700, exist_ok=True)
            self._folder = Path(tempfile.mkdtemp(dir=self._scratch.folder))
        return self._folder

    def hand_over(self) -> Workspace:
        heir = Workspace(self._scratch)
        heir._shares, heir._folder = self._shares, self._folder
        self._shares, self._folder = {}, None
        return heir

    async def close(self) -> None:
        left = self.hand_over()
        for budget, share in left._shares.items():
            budget.held -= share
        if left._folder:
            with CancelScope(shield=True):
                await to_thread.run_sync(shutil.rmtree, left._folder, True)


Body = bytes | Path
"""A small body is kept in memory. A large one is in a file, which another process can read."""


def contents(body: Body) -> bytes:
    return body if isinstance(body, bytes) else body.read_bytes()


def size_of(body: Body) -> int:
    return len(body) if isinstance(body, bytes) else body.stat().st_size
