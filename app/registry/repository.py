"""Models and their versions."""

import json
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from ..core.errors import ConflictError
from . import idempotency, jobs
from .database import Database
from .description import Description, ModelView, WarningView, describe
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
    description: Description
    document: str

    @staticmethod
    def of(document: Document, promote: bool | None) -> "Draft":
        return Draft(document.name, promote, describe(document), document.encode().decode())


class NameState(NamedTuple):
    name: str
    live_version: int | None
    changed_tick: int
    deleted_tick: int


_JOINED = versions.join(names, names.c.name == versions.c.name)
_IS_LIVE = versions.c.version == names.c.live_version
_VIEWS = sa.select(
    *versions.c["name", "version", "created_at", "held_back", "description"], _IS_LIVE.label("live")
).select_from(_JOINED)
_CHANGES = sa.select(*(names.c[field] for field in NameState._fields)).where(
    names.c.changed_tick > sa.bindparam("since")
)
_NAME = sa.select(names).where(names.c.name == sa.bindparam("wanted"))
_TICK = sa.update(clock).values(tick=clock.c.tick + 1).returning(clock.c.tick)


class Repository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        draft: Draft,
        requested_at: float,
        repeatable: Repeatable | None = None,
        job: str | None = None,
    ) -> ModelView:
        with self._database.write() as connection:
            tick = connection.execute(_TICK).scalar_one()
            view = idempotency.recall(connection, repeatable) if repeatable else None
            if view is None:
                view = _insert(connection, draft, requested_at, tick)
                if repeatable:
                    idempotency.remember(connection, repeatable, view)
            if job:
                jobs.succeed(connection, job, view["id"])
            return view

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

    def live_models(self, limit: int, offset: int) -> tuple[list[ModelView], int]:
        page = _VIEWS.where(_IS_LIVE).order_by(names.c.name).limit(limit).offset(offset)
        with self._database.read() as connection:
            total = connection.execute(sa.select(sa.func.count(names.c.live_version))).scalar_one()
            return [_view(**row._mapping) for row in connection.execute(page)], total

    def versions_of(self, name: str) -> list[ModelView]:
        query = _VIEWS.where(names.c.name == name).order_by(versions.c.version)
        with self._database.read() as connection:
            views = [_view(**row._mapping) for row in connection.execute(query)]
        if not views:
            raise ModelId(name).not_found()
        return views

    def promote(self, model: ModelId) -> ModelView:
        with self._database.write() as connection:
            tick = connection.execute(_TICK).scalar_one()
            _get(connection, model)
            live = {"live_version": model.version, "live_requested_at": time.time()}
            _update(connection, model.name, changed_tick=tick, **live)
            return _get(connection, model)

    def delete(self, model: ModelId) -> None:
        """A bare name means all of its versions."""
        with self._database.write() as connection:
            tick = connection.execute(_TICK).scalar_one()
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
            gone = {"live_version": None} if is_live else {}
            _update(connection, model.name, changed_tick=tick, deleted_tick=tick, **gone)

    def changes(self, since: int) -> list[NameState]:
        with self._database.read() as connection:
            return [NameState(*row) for row in connection.execute(_CHANGES, {"since": since})]


def _insert(connection: sa.Connection, draft: Draft, requested_at: float, tick: int) -> ModelView:
    name = draft.name
    state = connection.execute(_NAME, {"wanted": name}).one_or_none()
    version = state.last_version + 1 if state else 1
    held_back = None
    if state and state.live_version:
        held_back = _reason_to_hold(
            connection, draft, superseded=state.live_requested_at > requested_at
        )
    change: dict[str, Any] = {"last_version": version, "changed_tick": tick}
    if held_back is None:
        change |= {"live_version": version, "live_requested_at": requested_at}
    if state:
        _update(connection, name, **change)
    else:
        connection.execute(sa.insert(names), {"name": name, "deleted_tick": 0, **change})
    row: dict[str, Any] = {
        "name": name,
        "version": version,
        "created_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "held_back": held_back and json.dumps(held_back),
        "description": json.dumps(draft.description),
    }
    connection.execute(sa.insert(versions), {**row, "document": draft.document})
    return _view(**row, live=held_back is None)


def _reason_to_hold(connection: sa.Connection, draft: Draft, *, superseded: bool) -> str | None:
    if draft.promote is False:
        return "promote is false"
    if superseded:
        return "a later request has made another version live"
    return None if draft.promote else harm(_get(connection, ModelId(draft.name)), draft.description)


def _is(model: ModelId) -> sa.ColumnElement[bool]:
    version = _IS_LIVE if model.version is None else versions.c.version == model.version
    return sa.and_(names.c.name == model.name, version)


def _get(connection: sa.Connection, model: ModelId) -> ModelView:
    if (row := connection.execute(_VIEWS.where(_is(model))).one_or_none()) is None:
        raise model.not_found()
    return _view(**row._mapping)


def _update(connection: sa.Connection, name: str, **values: Any) -> None:
    connection.execute(sa.update(names).where(names.c.name == name), values)


def _view(
    name: str, version: int, created_at: str, held_back: str | None, description: str, live: bool
) -> ModelView:
    identity = {"id": f"{name}:{version}", "name": name, "version": version, "live": bool(live)}
    view = cast(ModelView, {**identity, "created_at": created_at, **json.loads(description)})
    if held_back and not live:
        message = (
            f"This version was stored but not made live, as {json.loads(held_back)}. To make it "
            f'live, PUT {{"version": {version}}} to /models/{name}/live.'
        )
        view["warnings"].append(WarningView(code="not_promoted", message=message))
    return view
