"""The loaded models, kept in step with what every other process does to the registry."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from ..core.errors import NotFoundError, UnavailableError
from ..registry.description import ModelView
from ..registry.document import Document
from ..registry.idempotency import Repeatable
from ..registry.names import ModelId
from ..registry.repository import Draft, NameState, Repository
from .prediction import Served

logger = logging.getLogger("slopewise")
POLL_SECONDS = 0.05
_OVERHEAD_BYTES = 16_384


@dataclass(slots=True)
class _Entry:
    served: Served
    size: int
    tick: int
    """It existed at this tick, so it still does unless something of its name was deleted later."""
    used: float


class Catalog:
    """Mirrors every name's state, so that finding a loaded model never asks the database."""

    def __init__(self, repository: Repository, most_bytes: int) -> None:
        self.repository, self._most_bytes = repository, most_bytes
        self._states: dict[str, NameState] = {}
        self._tick = self._refreshed = 0
        self._entries: dict[tuple[str, int | None], _Entry] = {}
        self._loaded_bytes = 0
        self.in_step = True
        self._changing, self._loading = threading.Lock(), threading.Lock()
        self._closed = threading.Event()
        self._follower = threading.Thread(target=self._follow, name="catalog", daemon=True)
        self._sync()
        self._follower.start()

    def close(self) -> None:
        self._closed.set()
        self._follower.join(timeout=5)

    def peek(self, model: ModelId) -> Served | None:
        """The model, if it is loaded. This never blocks."""
        name, version = model
        if state := self._states.get(name):
            entry = self._entries.get((name, state.live_version if version is None else version))
            if entry and entry.tick >= state.deleted_tick:
                entry.used = time.monotonic()
                return entry.served
        return None

    def load(self, model: ModelId) -> Served:
        while True:
            self._sync()
            state = self._states.get(model.name)
            if state is None or state.live_version is None:
                raise model.not_found()
            exact = model if model.version is not None else ModelId(model.name, state.live_version)
            try:
                with self._loading:
                    return self.peek(exact) or self._fetch(exact, state.changed_tick)
            except NotFoundError:
                self._sync()  # The live version may just have been replaced and deleted.
                if exact is model or self._states[model.name] == state:
                    raise

    def add(
        self, draft: Draft, requested_at: float, repeatable: Repeatable | None, job: str | None
    ) -> ModelView:
        view = self.repository.add(draft, requested_at, repeatable, job)
        self._catch_up()
        return view

    def promote(self, model: ModelId) -> ModelView:
        view = self.repository.promote(model)
        self._catch_up()
        return view

    def delete(self, model: ModelId) -> None:
        self.repository.delete(model)
        self._catch_up()

    def _catch_up(self) -> None:
        with suppress(UnavailableError):  # The change is stored, and must be answered as such.
            self._sync()

    def _fetch(self, model: ModelId, tick: int) -> Served:
        text = self.repository.document(model)
        served = Served(model, Document.decode(text))
        entry = _Entry(served, len(text) + _OVERHEAD_BYTES, tick, time.monotonic())
        with self._changing:
            self._unload(model)
            if self._loaded_bytes + entry.size > self._most_bytes:
                # Make room for several, so that the sort is rare.
                for key in sorted(self._entries, key=lambda key: self._entries[key].used):
                    if self._loaded_bytes + entry.size > 0.9 * self._most_bytes:
                        self._unload(key)
            self._entries[model] = entry
            self._loaded_bytes += entry.size
        return served

    def _unload(self, key: tuple[str, int | None]) -> None:
        if entry := self._entries.pop(key, None):
            self._loaded_bytes -= entry.size

    def _sync(self) -> None:
        changes = self.repository.changes(self._tick)
        with self._changing:
            for state in changes:
                known = self._states.get(state.name)
                if known is None or state.changed_tick > known.changed_tick:
                    self._states[state.name] = state
                    self._tick = max(self._tick, state.changed_tick)

    def _refresh(self) -> None:
        """Drop what may be deleted, and keep each name in use ready for the database going away."""
        with self._changing:
            in_use = {name for name, _ in self._entries}
            for key, entry in list(self._entries.items()):
                if entry.tick < self._states[key[0]].deleted_tick:
                    self._unload(key)
        for name in in_use:
            state = self._states[name]
            if state.changed_tick > self._refreshed and state.live_version:
                with suppress(NotFoundError):
                    self.load(ModelId(name))

    def _follow(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            try:
                self._sync()
                if (tick := self._tick) > self._refreshed:
                    self._refresh()
                    self._refreshed = tick
            except Exception as error:
                if self.in_step:
                    logger.warning("cannot follow the registry: %r", error.__cause__ or error)
                self.in_step = False
            else:
                if not self.in_step:
                    logger.info("following the registry again")
                self.in_step = True
