"""Models and their versions."""

import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import msgspec
import sqlalchemy as sa

from ..core.errors import ConflictError, check_room
from ..core.retraining.requests import Requests
from . import history, idempotency, jobs, restores, ticks
from .database import Database
from .description import ModelView, WarningView
from .document import Document
from .drafts import Draft
from .history import Event, History, RolledBack
from .idempotency import Repeatable
from .names import ModelId
from .schema import clock, names, traffic, versions
from .traffic import requests_made


class OvertakenError(Exception):
    """The live version is not the one that the draft was judged against."""


class Verdict(NamedTuple):
    against: int
    """The live version that a draft was judged against."""
    goes_live: bool
    reason: str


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

    def add(
        self, draft: Draft, origin: Origin, verdict: Verdict | None, last_seen: int
    ) -> ModelView:
        """`last_seen` is the highest version that the caller has seen of this name."""
        repeatable = origin.repeatable
        with self._database.write() as connection:
            tick = ticks.advance(connection)
            view = idempotency.recall(connection, repeatable) if repeatable else None
            if view is None:
                view = _insert(connection, draft, origin, verdict, tick, last_seen)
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

    def load(self, model: ModelId) -> Document:
        return Document.decode(self.document(model))

    def live_description(self, name: str) -> tuple[int, str] | None:
        """The live version's number, and its description in JSON."""
        with self._database.read() as connection:
            row = connection.execute(_VIEWS.where(_is(ModelId(name)))).one_or_none()
        return row and (row.version, row.description)

    def lessons(self, live: ModelId) -> tuple[list[RolledBack], Requests]:
        """The versions that were rolled back, and what callers have lately asked for."""
        with self._database.read() as connection:
            return history.rolled_back(connection, live), requests_made(connection, live.name)

    def history(self, name: str, limit: int, offset: int | None) -> History:
        with self._database.read() as connection:
            return history.read(connection, name, limit, offset)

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

    def promote(self, model: ModelId, note: str | None = None) -> ModelView:
        with self._database.write() as connection:
            tick = ticks.advance(connection)
            version = _get(connection, model)["version"]
            was = connection.execute(_NAME, {"wanted": model.name}).one().live_version
            if was != version:
                event = history.by_request(version, was, note)
                history.record(connection, model.name, tick, history.now(), [event])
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
            removed = connection.scalars(
                sa.delete(versions).where(doomed).returning(versions.c.version)
            )
            reason = "It was deleted by request" + (", with its name." if is_live else ".")
            events = [Event("deleted", version, reason) for version in sorted(removed)]
            history.record(connection, model.name, tick, history.now(), events)
            counted = sa.true() if is_live else traffic.c.version == model.version
            connection.execute(sa.delete(traffic).where(traffic.c.name == model.name, counted))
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
    connection: sa.Connection,
    draft: Draft,
    origin: Origin,
    verdict: Verdict | None,
    tick: int,
    last_seen: int,
) -> ModelView:
    name = draft.name
    state = connection.execute(_NAME, {"wanted": name}).one()
    if (state.emptied_tick or 0) > origin.tick:
        raise ConflictError(
            f"{name} was deleted during this training, so nothing was stored. To use the name "
            "again, send the training again."
        )
    version = max(state.last_version or 0, state.version_floor, last_seen) + 1
    goes_live, reason = _decide(draft, origin, verdict, state)
    change: dict[str, Any] = {"last_version": version, "changed_tick": tick}
    if goes_live:
        change |= {"live_version": version, "live_requested_at": origin.time}
    _put(connection, name, state, **change)
    row: dict[str, Any] = {
        "name": name,
        "version": version,
        "created_at": history.now(),
        "held_back": None if goes_live else json.dumps(reason),
        "description": draft.description,
    }
    connection.execute(
        sa.insert(versions), {**row, "brief": draft.brief, "document": draft.document}
    )
    outcome = (
        Event("promoted", version, f"It went live, as {reason}.")
        if goes_live
        else Event("held_back", version, f"Held back, as {reason}.")
    )
    arrival = Event(draft.event, version, draft.story, draft.job, draft.source.model.target.mean)
    history.record(connection, name, tick, row["created_at"], [arrival, outcome])
    return _view(**row, live=goes_live)


def _decide(
    draft: Draft, origin: Origin, verdict: Verdict | None, state: sa.Row[Any]
) -> tuple[bool, str]:
    """Whether it goes live, and why."""
    if not state.live_version:
        return True, "it is the name's only version"
    if draft.promote is False:
        return False, "promote is false"
    if state.live_requested_at > origin.time:
        return False, "a later request has made another version live"
    if draft.promote:
        return True, "promote is true"
    if verdict is None or verdict.against != state.live_version:
        raise OvertakenError
    return verdict.goes_live, verdict.reason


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
    view["note"], view["data"] = view.get("note"), view.get("data")  # Release 0.1.0 kept neither.
    if held_back and not live:
        message = (
            f"This version was stored but not made live, as {json.loads(held_back)}. To make it "
            f'live, PUT {{"version": {version}}} to /models/{name}/live.'
        )
        view["warnings"].append(WarningView(code="not_promoted", message=message))
    return view
