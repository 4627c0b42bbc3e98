"""A restored registry lacks the ids given out after its backup, so its numbers skip past them.

A registry notes its home: something that a restore or a failover changes, and a restart does not.
"""

import time
from contextlib import suppress

import sqlalchemy as sa

from . import ticks
from .schema import clock, names

_LEAST_SKIPPED = 1_000
_SQLITE_HOME = "PRAGMA user_version"  # `slopewise backup` sets it in the copy.
_TABLE = "SELECT 'clock'::regclass::oid"
# After a promotion, the checkpoint has the new timeline only once the next one is made.
_CLUSTER = """SELECT system_identifier || '/' || greatest(timeline_id, min_recovery_end_timeline)
FROM pg_control_system(), pg_control_checkpoint(), pg_control_recovery()"""


def is_at_home(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(clock.c.home)) == _home(connection))


def settle(connection: sa.Connection) -> None:
    """At a start: skip ahead if the registry has had another home."""
    was = connection.scalar(sa.select(clock.c.home).with_for_update())
    if was is None and connection.dialect.name == "sqlite":
        was = "0"
    if was not in (None, _home(connection)):
        skip_ahead(connection)
    adopt_home(connection)


def adopt_home(connection: sa.Connection) -> None:
    if not is_at_home(connection):
        connection.execute(sa.update(clock).values(home=_home(connection)))


def skip_ahead(connection: sa.Connection) -> int:
    """Returns the number that all new versions will come after."""
    was = connection.execute(sa.select(clock).with_for_update()).one()
    highest = connection.scalar(sa.select(sa.func.max(names.c.last_version))) or 0
    # So a later restore of the same backup skips further, as if a version were made each second.
    age = max(int(time.time() - was.tick / ticks.PER_SECOND), 0)
    floor: int = max(was.version_floor, highest) + _LEAST_SKIPPED + age
    ticks.advance(connection)
    connection.execute(sa.update(clock).values(version_floor=floor))
    return floor


def _home(connection: sa.Connection) -> str:
    if connection.dialect.name == "sqlite":
        return str(connection.exec_driver_sql(_SQLITE_HOME).scalar_one())
    home = str(connection.exec_driver_sql(_TABLE).scalar_one())
    # A hosted database may withhold these functions.
    with suppress(sa.exc.ProgrammingError, sa.exc.NotSupportedError), connection.begin_nested():
        home += f"/{connection.exec_driver_sql(_CLUSTER).scalar_one()}"
    return home
