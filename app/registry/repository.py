"""Models and their versions."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, cast

import msgspec
import sqlalchemy as sa

from ..core.errors import ConflictError, check_room
from . import idempotency, jobs, restores, ticks
from .database import Database
from .description import ModelView, WarningView, describe, in_brief
from .document import Document
from .idempotency import Repeatable
from .names import ModelId
from .promotion import harm
from .schema import clock, names, versions


@dataclass(frozen=True)
class Draft:
    """A model that is ready to store."""

    name: str
    promote: bool | None
    description: str
    brief: str | None
    document: str
    """These three are JSON."""

    @staticmethod
    def of(document: Document, promote: bool | None) -> "Draft":
        description = describe(document)
        brief = in_brief(description, document.model)
        return Draft(
            document.name,
            promote,
            _as_ascii(msgspec.json.encode(description)),
            brief and _as_ascii(msgspec.json.encode(brief)),
            _as_ascii(document.encode()),
        )


def _as_ascii(data: bytes) -> str:
    """Escaped, JSON fits a database of any encoding."""
    if (text := data.decode()).isascii():
        return text
    return re.sub(r"[^\0-\x7f]+", lambda found: json.dumps(found[0])[1:-1], text)


class Origin(NamedTuple):
    """The request that a model comes from."""

    time: float
    tick: int
    """The registry's latest, as the request arrived."""
    repeatable: Repeatable | None = None
    job: str | None = None


class Page(NamedTuple):
    limit: int
    offset: int


class NameState(NamedTuple):
    name: str
    live_version: int | None
    last_version: int
    changed_tick: int
    deleted_tick: int


class Changes(NamedTuple):
    tick: int
    states: list[NameState]
    is_whole: bool = False
    """The write that was asked about is not in this registry, so here is every name."""


_JOINED = versions.join(names, names.c.name == versions.c.name)
_IS_LIVE = versions.c.version == names.c.live_version
_IDENTITY = (*versions.c["name", "version", "created_at", "held_back"], _IS_LIVE.label("live"))
_VIEWS = sa.select(*_IDENTITY, versions.c.description).select_from(_JOINED)
_BRIEF = sa.func.coalesce(versions.c.brief, versions.c.description)
_CHANGES = sa.select(*(names.c[field] for field in NameState._fields)).where(
    names.c.changed_tick > sa.bindparam("since")
)
_NAME = sa.select(clock.c.version_floor, names).outerjoin_from(
    clock, names, names.c.name == sa.bindparam("wanted")
)


class Repository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, draft: Draft, origin: Origin, last_seen: int = 0) -> ModelView:
        """`last_seen` is the highest version that the caller has seen of this name."""
        repeatable = origin.repeatable
        with self._database.write() as connection:
            tick = ticks.advance(connection)
            view = idempotency.recall(connection, repeatable) if repeatable else None
            if view is None:
                view = _insert(connection, draft, origin, tick, last_seen)
                if repeatable:
                    idempotency.remember(connection, repeatable, view)
            if origin.job:
                jobs.succeed(connection, origin.job, view["id"])
            return view

    def latest_tick(self) -> int:
        with self._database.read() as connection:
            return ticks.latest(connection)

    def first_answer(self, repeatable: Repeatable) -> ModelView | None:
        with self._database.read() as connection:
            return idempotency.recall(connection, repeatable)

    def get(self, model: ModelId) -> ModelView:
        with self._database.read() as connection:
            return _get(connection, model)

    def document(self, model: ModelId) -> str:
        query = sa.select(versions.c.document).select_from(_JOINED).where(_is(model))
        with self._database.read() as connection:
            document: str | None = connection.scalar(query)
        if document is None:
            raise model.not_found()
        return document

    def live_models(self, page: Page, room: int) -> tuple[list[ModelView], int]:
        """And how many there are on all pages."""
        return self._page(_VIEWS.where(_IS_LIVE).order_by(names.c.name), page, room)

    def versions_of(self, name: str, page: Page, room: int) -> tuple[list[ModelView], int]:
        query = _VIEWS.where(names.c.name == name).order_by(versions.c.version)
        views, total = self._page(query, page, room)
        if not total:
            raise ModelId(name).not_found()
        return views, total

    def _page(
        self, query: sa.Select[*tuple[Any, ...]], page: Page, room: int
    ) -> tuple[list[ModelView], int]:
        shown = query.limit(page.limit).offset(page.offset)
        shown = shown.with_only_columns(*_IDENTITY, _BRIEF.label("description"))
        sizes = shown.with_only_columns(sa.func.length(_BRIEF))
        count = query.with_only_columns(sa.func.count()).order_by(None)
        with self._database.read() as connection:
            check_room(sum(connection.scalars(sizes)), room)
            views = [_view(**row._mapping) for row in connection.execute(shown)]
            return views, connection.execute(count).scalar_one()

    def version_numbers(self, name: str) -> list[int]:
        query = sa.select(versions.c.version).where(versions.c.name == name)
        with self._database.read() as connection:
            return sorted(connection.scalars(query))

    def promote(self, model: ModelId) -> ModelView:
        with self._database.write() as connection:
            tick = ticks.advance(connection)
            _get(connection, model)
            live = {"live_version": model.version, "live_requested_at": time.time()}
            _update(connection, model.name, changed_tick=tick, **live)
            return _get(connection, model)

    def delete(self, model: ModelId) -> None:
        """A bare name means all of its versions."""
        with self._database.write() as connection:
            tick = ticks.advance(connection)
            is_live, doomed = _get(connection, model)["live"], versions.c.name == model.name
            if model.version is not None:
                others = sa.exists().where(doomed, versions.c.version != model.version)
                if is_live and connection.scalar(others.select()):
                    raise ConflictError(
                        f"{model} is live, and {model.name} has other versions. Make another "
                        "live first, or delete the bare name to remove them all."
                    )
                doomed &= versions.c.version == model.version
            connection.execute(sa.delete(versions).where(doomed))
            gone = {"live_version": None, "emptied_tick": tick} if is_live else {}
            _update(connection, model.name, changed_tick=tick, deleted_tick=tick, **gone)

    def changes(self, since: int) -> Changes:
        with self._database.read() as connection:
            if (tick := ticks.latest(connection)) == since:
                return Changes(tick, [])
            is_whole = not ticks.happened(connection, since)
            rows = connection.execute(_CHANGES, {"since": 0 if is_whole else since})
            states = [NameState(*row) for row in rows]
        return Changes(max([tick, *(state.changed_tick for state in states)]), states, is_whole)

    def reserve(self, last_versions: Mapping[str, int]) -> None:
        """See that no name gives out a version up to these again."""
        with self._database.write() as connection:
            tick = ticks.advance(connection)
            for name, version in last_versions.items():
                state = connection.execute(_NAME, {"wanted": name}).one()
                if version > (state.last_version or 0):
                    _put(connection, name, state, last_version=version, changed_tick=tick)

    def keep_watch(self) -> None:
        """Fails if a write would. After a failover that a server has watched, no start skips."""
        with self._database.write() as connection:
            ticks.wait_for_turn(connection)
            restores.adopt_home(connection)


def _insert(
    connection: sa.Connection, draft: Draft, origin: Origin, tick: int, last_seen: int
) -> ModelView:
    name = draft.name
    state = connection.execute(_NAME, {"wanted": name}).one()
    if (state.emptied_tick or 0) > origin.tick:
        raise ConflictError(
            f"{name} was deleted during this training, so nothing was stored. To use the name "
            "again, send the training again."
        )
    version = max(state.last_version or 0, state.version_floor, last_seen) + 1
    held_back = None
    if state.live_version:
        held_back = _reason_to_hold(
            connection, draft, superseded=state.live_requested_at > origin.time
        )
    change: dict[str, Any] = {"last_version": version, "changed_tick": tick}
    if held_back is None:
        change |= {"live_version": version, "live_requested_at": origin.time}
    _put(connection, name, state, **change)
    row: dict[str, Any] = {
        "name": name,
        "version": version,
        "created_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "held_back": held_back and json.dumps(held_back),
        "description": draft.description,
    }
    connection.execute(
        sa.insert(versions), {**row, "brief": draft.brief, "document": draft.document}
    )
    return _view(**row, live=held_back is None)


def _reason_to_hold(connection: sa.Connection, draft: Draft, *, superseded: bool) -> str | None:
    if draft.promote is False:
        return "promote is false"
    if superseded:
        return "a later request has made another version live"
    if draft.promote:
        return None
    live = connection.execute(_VIEWS.where(_is(ModelId(draft.name)))).one().description
    return harm(*map(_without_coefficients, (live, draft.description)))


def _without_coefficients(description: str) -> Any:
    """Of which there may be very many."""
    parts = msgspec.json.decode(description, type=dict[str, msgspec.Raw])
    return {key: msgspec.json.decode(part) for key, part in parts.items() if key != "coefficients"}


def _is(model: ModelId) -> sa.ColumnElement[bool]:
    version = _IS_LIVE if model.version is None else versions.c.version == model.version
    return sa.and_(names.c.name == model.name, version)


def _get(connection: sa.Connection, model: ModelId) -> ModelView:
    if (row := connection.execute(_VIEWS.where(_is(model))).one_or_none()) is None:
        raise model.not_found()
    return _view(**row._mapping)


def _put(connection: sa.Connection, name: str, state: sa.Row[Any], **values: Any) -> None:
    """`state` is the name's row from `_NAME`, which is null if the name is new."""
    if state.name:
        _update(connection, name, **values)
    else:
        blank = {"name": name, "deleted_tick": 0, "live_requested_at": 0}
        connection.execute(sa.insert(names), blank | values)


def _update(connection: sa.Connection, name: str, **values: Any) -> None:
    connection.execute(sa.update(names).where(names.c.name == name), values)


def _view(
    name: str, version: int, created_at: str, held_back: str | None, description: str, live: bool
) -> ModelView:
    identity = {"id": f"{name}:{version}", "name": name, "version": version, "live": bool(live)}
    view = cast(
        ModelView, {**identity, "created_at": created_at, **msgspec.json.decode(description)}
    )
    if held_back and not live:
        message = (
            f"This version was stored but not made live, as {json.loads(held_back)}. To make it "
            f'live, PUT {{"version": {version}}} to /models/{name}/live.'
        )
        view["warnings"].append(WarningView(code="not_promoted", message=message))
    return view
