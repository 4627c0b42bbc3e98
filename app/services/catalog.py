"""The loaded models, kept in step with what every other process does to the registry."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from ..core.errors import NotFoundError, UnavailableError
from ..registry.description import ModelView
from ..registry.document import Document
from ..registry.drafts import Draft
from ..registry.names import ModelId
from ..registry.repository import Origin, Repository
from .mirror import Mirror
from .prediction import Served
from .releasing import release

logger = logging.getLogger("slopewise")
POLL_SECONDS = 0.05
_TRY_WRITING_SECONDS = 2
_OVERDUE_SECONDS = 3
_OVERHEAD_BYTES = 16_384


@dataclass(slots=True)
class _Entry:
    served: Served
    size: int
    era: int
    tick: int
    """It existed at this tick, so it still does unless something of its name was deleted later."""
    used: float


class Catalog:
    def __init__(self, repository: Repository, most_bytes: int) -> None:
        self.repository, self._most_bytes = repository, most_bytes
        self._mirror = Mirror(repository)
        self._entries: dict[tuple[str, int | None], _Entry] = {}
        self._loaded_bytes = 0
        self._refreshed = (self._mirror.era, self._mirror.tick)
        self._followed_at = self._writable_at = time.monotonic()
        self._has_failed = False
        self._changing, self._loading = threading.Lock(), threading.Lock()
        self._closed = threading.Event()
        self._follower = threading.Thread(target=self._follow, name="catalog", daemon=True)
        self._follower.start()

    def close(self) -> None:
        self._closed.set()
        self._follower.join(timeout=1)

    @property
    def database_is_up(self) -> bool:
        """Whether it can be read and written. One that hangs is not, although nothing failed."""
        return not self._has_failed and time.monotonic() < self._followed_at + _OVERDUE_SECONDS

    def peek(self, model: ModelId) -> Served | None:
        """The model, if it is loaded. This never blocks."""
        (name, version), mirror = model, self._mirror
        if state := mirror.states.get(name):
            entry = self._entries.get((name, state.live_version if version is None else version))
            if entry and entry.tick >= state.deleted_tick and entry.era == mirror.era:
                entry.used = time.monotonic()
                return entry.served
        return None

    def load(self, model: ModelId) -> Served:
        mirror = self._mirror
        while True:
            mirror.sync()
            era, state = mirror.era, mirror.states.get(model.name)
            if state is None or state.live_version is None:
                raise model.not_found()
            exact = model if model.version is not None else ModelId(model.name, state.live_version)
            try:
                with self._loading:
                    return self.peek(exact) or self._fetch(exact, era, state.changed_tick)
            except NotFoundError:
                mirror.sync()  # The live version may just have been replaced and deleted.
                if exact is model or mirror.states.get(model.name) == state:
                    raise

    def document(self, model: ModelId) -> Document:
        """For one use. If the model is not loaded, it stays so."""
        served = self.peek(model) if model.version else None
        return served.document if served else self.repository.load(model)

    def add(self, draft: Draft, origin: Origin) -> ModelView:
        last_seen = self._mirror.highest_version(draft.name)
        view = release(self.repository, draft, origin, self.document, last_seen)
        self._mirror.saw(view["name"], view["version"])
        self._catch_up()
        return view

    def promote(self, model: ModelId, note: str | None) -> ModelView:
        view = self.repository.promote(model, note)
        self._catch_up()
        return view

    def delete(self, model: ModelId) -> None:
        self.repository.delete(model)
        self._catch_up()

    def _catch_up(self) -> None:
        with suppress(UnavailableError):  # The change is stored, and must be answered as such.
            self._mirror.sync()

    def _fetch(self, model: ModelId, era: int, tick: int) -> Served:
        text = self.repository.document(model)
        served = Served(model, Document.decode(text))
        entry = _Entry(served, len(text) + _OVERHEAD_BYTES, era, tick, time.monotonic())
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

    def _refresh(self) -> None:
        """Drop what may be deleted, and keep each name in use ready for the database going away."""
        mirror, (old_era, old_tick) = self._mirror, self._refreshed
        era, tick = mirror.era, mirror.tick
        with self._changing:
            in_use = {name for name, _ in self._entries}
            for key, entry in list(self._entries.items()):
                state = mirror.states.get(key[0])
                if entry.era < era or not state or entry.tick < state.deleted_tick:
                    self._unload(key)
        for name in in_use:
            state = mirror.states.get(name)
            if state and state.live_version and (era != old_era or state.changed_tick > old_tick):
                with suppress(NotFoundError):
                    self.load(ModelId(name))
                self._followed_at = time.monotonic()
        self._refreshed = (era, tick)

    def _follow(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            try:
                self._follow_once()
            except Exception as error:
                if not self._has_failed:
                    logger.warning("cannot use the registry: %r", error.__cause__ or error)
                self._has_failed = True
            else:
                if self._has_failed:
                    logger.info("using the registry again")
                self._has_failed, self._followed_at = False, time.monotonic()

    def _follow_once(self) -> None:
        mirror = self._mirror
        mirror.sync()
        try:
            mirror.reserve_lost_versions()
        finally:
            if (mirror.era, mirror.tick) != self._refreshed:
                self._refresh()
                self._writable_at = time.monotonic()  # Somebody has just written.
        if self._has_failed or time.monotonic() > self._writable_at + _TRY_WRITING_SECONDS:
            self.repository.keep_watch()
            self._writable_at = time.monotonic()
