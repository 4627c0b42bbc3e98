"""A restored registry lacks the ids given out after its backup, so its numbers skip past them."""

import time

import sqlalchemy as sa

from . import ticks
from .schema import clock, names

_LEAST_SKIPPED = 1_000
# Something that a restore changes, and that a restart or a standby does not.
_HOME = {
    "sqlite": "PRAGMA user_version",  # `slopewise backup` sets it in the copy.
    "postgresql": "SELECT system_identifier || '/' || 'clock'::regclass::oid "
    "FROM pg_control_system()",
}
_FIRST_HOME = {"sqlite": "0"}


def is_at_home(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(clock.c.home)) == _home(connection))


def settle(connection: sa.Connection) -> None:
    """Make this the registry's home, and skip ahead if it had another."""
    was, home = connection.execute(sa.select(clock).with_for_update()).one(), _home(connection)
    floor = was.version_floor
    if (was.home or _FIRST_HOME.get(connection.dialect.name, home)) != home:
        highest = connection.scalar(sa.select(sa.func.max(names.c.last_version))) or 0
        # One for each second that is lost, so that a second restore also skips past the first.
        age = max(int(time.time() - was.tick / ticks.PER_SECOND), 0)
        floor = max(floor, highest) + _LEAST_SKIPPED + age
        ticks.advance(connection)
    connection.execute(sa.update(clock).values(home=home, version_floor=floor))


def _home(connection: sa.Connection) -> str:
    return str(connection.exec_driver_sql(_HOME[connection.dialect.name]).scalar_one())
