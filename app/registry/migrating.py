"""Brings a store to the present schema, in a database that other applications may share."""

from pathlib import Path

import sqlalchemy as sa

from ..core.errors import SlopewiseError, listing, quote
from .schema import REVISION, metadata

_VERSION_TABLE = "slopewise_version"
_VERSION_TABLE_OF_0001 = "alembic_version"
_LOCK = 0x510BE


def revision_of(connection: sa.Connection) -> str | None:
    table = _version_table(connection)
    return table and connection.exec_driver_sql(f"SELECT version_num FROM {table}").scalar()


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection, "version_table": _VERSION_TABLE})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
    if (found := revision_of(connection)) is None:
        _refuse_taken_names(connection)
    elif found not in known:
        raise SlopewiseError(
            f"The database has schema {quote(found)}, from a newer Slopewise. It is left "
            "as it is: upgrade Slopewise, or use another database."
        )
    elif _version_table(connection) == _VERSION_TABLE_OF_0001:
        command.stamp(config, found)
        connection.exec_driver_sql(f"DROP TABLE {_VERSION_TABLE_OF_0001}")
    command.upgrade(config, REVISION)


def _version_table(connection: sa.Connection) -> str | None:
    inspector = sa.inspect(connection)
    if inspector.has_table(_VERSION_TABLE):
        return _VERSION_TABLE
    # Every application that uses Alembic has this one. It is ours only beside our tables.
    if inspector.has_table(_VERSION_TABLE_OF_0001) and inspector.has_table("names"):
        columns = {column["name"] for column in inspector.get_columns("names")}
        return _VERSION_TABLE_OF_0001 if "live_requested_at" in columns else None
    return None


def _refuse_taken_names(connection: sa.Connection) -> None:
    if taken := sorted(filter(sa.inspect(connection).has_table, metadata.tables)):
        raise SlopewiseError(
            f"Another application has the table names {listing(taken)} in this database. Use "
            "another database, or create a PostgreSQL schema and make it the user's search_path."
        )
