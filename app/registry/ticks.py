"""Each write to the models has a tick, which orders it and tells it from every other write.

A tick is about the time in microseconds. A plain counter would give the tick of a write that a
failover has lost to the next one, and nobody could tell that anything was lost.
"""

import random
import time

import sqlalchemy as sa

from .schema import clock, writes

PER_SECOND = 1_000_000
_NOW = sa.bindparam("now", type_=sa.BigInteger)
_LATER = sa.case((clock.c.tick > _NOW, clock.c.tick), else_=_NOW)
_ADVANCE = sa.update(clock).values(tick=_LATER + sa.bindparam("step")).returning(clock.c.tick)
_LATEST = sa.select(clock.c.tick)
_HAPPENED = sa.select(writes.c.tick).where(writes.c.tick == sa.bindparam("wanted"))


def advance(connection: sa.Connection) -> int:
    """The first step of a write, which also puts writers in turn."""
    # The random step keeps ticks apart even where this machine's time is behind the last tick.
    given = {"now": int(time.time() * PER_SECOND), "step": random.randint(1, 1_000)}
    tick: int = connection.execute(_ADVANCE, given).scalar_one()
    connection.execute(sa.insert(writes), {"tick": tick})
    return tick


def wait_for_turn(connection: sa.Connection) -> None:
    connection.execute(_LATEST.with_for_update())


def latest(connection: sa.Connection) -> int:
    tick: int = connection.execute(_LATEST).scalar_one()
    return tick


def happened(connection: sa.Connection, tick: int) -> bool:
    return connection.scalar(_HAPPENED, {"wanted": tick}) is not None
