"""What has happened to each name's versions, and why. It outlasts their deletion."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, TypedDict

import sqlalchemy as sa

from .names import ModelId
from .schema import events

Kind = Literal["trained", "imported", "promoted", "held_back", "deleted"]
_ROLLBACKS_REMEMBERED, _DAYS_REMEMBERED = 3, 30


class Event(NamedTuple):
    event: Kind
    version: int
    reason: str
    job: str | None = None
    target_mean: float | None = None
    """These two are of a version's arrival. `job` is the digest of its data and options."""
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


def now(days_ago: int = 0) -> str:
    return (datetime.now(UTC) - timedelta(days_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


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


class RolledBack(NamedTuple):
    version: int
    job: str | None
    target_mean: float | None


_OWN, _LATER = events.c.name == sa.bindparam("name"), events.alias()
_IS_LIVE_AGAIN = sa.exists().where(
    _LATER.c.name == events.c.name,
    _LATER.c.event == "promoted",
    _LATER.c.version == events.c.replaced,
    _LATER.c.tick > events.c.tick,
)
_IS_RECENT = (events.c.replaced > sa.bindparam("live")) | (events.c.at > sa.bindparam("since"))
_ROLLED_BACK = (
    sa.select(events.c.replaced)
    .where(_OWN, events.c.replaced > 0, _IS_RECENT, ~_IS_LIVE_AGAIN)
    .order_by(events.c.tick.desc())
    .limit(_ROLLBACKS_REMEMBERED)
)


def rolled_back(connection: sa.Connection, live: ModelId) -> list[RolledBack]:
    """The last few: lately or since the live version, and not made live again."""
    given = {"name": live.name, "live": live.version, "since": now(_DAYS_REMEMBERED)}
    if not (numbers := list(connection.scalars(_ROLLED_BACK, given))):
        return []
    wanted = events.c.version.in_([*numbers, live.version]) & (events.c.job != "")
    found = connection.execute(sa.select(*events.c[RolledBack._fields]).where(_OWN, wanted), given)
    arrivals = {row.version: RolledBack(*row) for row in found}
    listed = (arrivals.get(number, RolledBack(number, None, None)) for number in numbers)
    # A version that was just the live one's job over again tells nothing against that job.
    own_job = arrivals[live.version].job if live.version in arrivals else ""
    return [each for each in listed if each.job != own_job]
