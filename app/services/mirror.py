"""This process's copy of every name's state, so that finding a model never asks the database."""

import logging
import threading

from ..registry.repository import Changes, NameState, Repository

logger = logging.getLogger("slopewise")


class Mirror:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._lock = repository, threading.Lock()
        self.states: dict[str, NameState] = {}
        self.tick = 0
        self.era = 0
        """Rises whenever the registry goes back, which puts all that was read from it in doubt."""
        self._highest: dict[str, int] = {}
        self._lost: dict[str, int] = {}
        self.sync()

    def sync(self) -> None:
        """Afterwards it has every write that was made before the call."""
        while True:
            changes = self._repository.changes(since := self.tick)
            with self._lock:
                if since == self.tick:  # Or another thread was quicker, with what may be older.
                    self._apply(changes)
                    return

    def highest_version(self, name: str) -> int:
        """That this process has ever seen, whether or not the registry remembers it."""
        return self._highest.get(name, 0)

    def saw(self, name: str, version: int) -> None:
        with self._lock:
            self._highest[name] = max(self.highest_version(name), version)

    def reserve_lost_versions(self) -> None:
        """Tell the registry the versions that it has forgotten, or it would give them out again."""
        if lost := self._lost:
            self._repository.reserve(lost)
            with self._lock:
                if self._lost is lost:
                    self._lost = {}
            logger.warning("the registry has lost versions", extra={"fields": {"highest": lost}})

    def _apply(self, changes: Changes) -> None:
        states = {state.name: state for state in changes.states}
        for name, state in states.items():
            self._highest[name] = max(self.highest_version(name), state.last_version)
        if changes.is_whole:
            self.era += 1
            self.states = states
            self._lost = {
                name: version
                for name, version in self._highest.items()
                if name not in states or states[name].last_version < version
            }
        else:
            self.states.update(states)
        self.tick = changes.tick
