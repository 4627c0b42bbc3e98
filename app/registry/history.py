"""What has happened to each name's versions, and why. It outlasts their deletion."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa
from typing_extensions import TypedDict

from .names import ModelId
from .schema import events

Kind = Literal["trained", "imported", "promoted", "held_back", "deleted"]
_ROLLBACKS_REMEMBERED = 3


class Event(NamedTuple):
    event: Kind
    version: int
    reason: str
    job: str | None = None
    """Of a version's arrival: the digest of its data and options."""
    replaced: int | None = None
    """Of a rollback: the version that was live."""


class EventView(TypedDict):
    at: str
    event: Kind
    version: int
    reason: str


class History(TypedDict):
    events: list[EventView]
    total: int


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def by_request(version: int, was: int, note: str | None) -> Event:
    is_rollback = was > version
    how = "rolling back" if is_rollback else "replacing"
    reason = f"It was made live by request, {how} version {was}."
    reason += f" Note: {note}" if note else ""
    return Event("promoted", version, reason, replaced=was if is_rollback else None)


def record(connection: sa.Connection, name: str, tick: int, at: str, new: Sequence[Event]) -> None:
    common = {"name": name, "tick": tick, "at": at}
    rows = [
        each._asdict() | common | {"step": step, "reason": json.dumps(each.reason)}
        for step, each in enumerate(new)
    ]
    connection.execute(sa.insert(events), rows)


def read(connection: sa.Connection, name: str, limit: int, offset: int | None) -> History:
    """With no `offset`, the latest."""
    own = sa.select(*events.c["at", "event", "version", "reason"]).where(events.c.name == name)
    total: int = connection.execute(own.with_only_columns(sa.func.count())).scalar_one()
    if not total:
        raise ModelId(name).not_found()
    start = max(total - limit, 0) if offset is None else offset
    rows = connection.execute(own.order_by(*events.c["tick", "step"]).limit(limit).offset(start))
    listed = [
        EventView(at=at, event=event, version=version, reason=json.loads(reason))
        for at, event, version, reason in rows
    ]
    return History(events=listed, total=total)


def rolled_back(connection: sa.Connection, live: ModelId) -> dict[int, str | None]:
    """The last few versions since this one that were rolled back, each with its job's digest."""
    own = events.c.name == live.name
    query = sa.select(events.c.replaced).where(own, events.c.replaced > live.version)
    latest = query.order_by(events.c.tick.desc()).limit(_ROLLBACKS_REMEMBERED)
    if not (numbers := list(connection.scalars(latest))):
        return {}
    wanted = events.c.version.in_([*numbers, live.version]) & events.c.job.is_not(None)
    found = connection.execute(sa.select(*events.c["version", "job"]).where(own, wanted))
    jobs = {row.version: row.job for row in found}
    # A version that was just the live one's job over again tells nothing against that job.
    return {n: None if jobs.get(n) == jobs.get(live.version) else jobs.get(n) for n in numbers}
