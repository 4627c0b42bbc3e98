"""Connections and transactions. All that differs between SQLite and PostgreSQL is here."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ..core.errors import SlopewiseError, UnavailableError, quote
from .schema import REVISION

_MIGRATION_LOCK = 0x510BE
_POSTGRES_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": 5_000, "keepalives_idle": 5}


class Database:
    def __init__(self, url: str) -> None:
        self._engine = _engine(url)
        self._is_sqlite = self._engine.dialect.name == "sqlite"
        # SQLite's own lock is polled, so threads take turns here first.
        self._writing: AbstractContextManager[Any] = nullcontext()
        if self._is_sqlite:
            self._writing = threading.RLock()
        self._reading = self._writing if url == "memory" else nullcontext()
        try:
            self._migrate()
        except (UnavailableError, sa.exc.DatabaseError) as error:
            cause = getattr(error.__cause__, "orig", error.__cause__)
            reason = str(cause).partition("\n")[0]
            raise SlopewiseError(f"The database cannot be opened: {reason}") from None

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with _away_is_unavailable(), self._reading, self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction, which is on disk once the block ends."""
        with _away_is_unavailable(), self._writing, self._engine.begin() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.read() as connection:
            if _revision(connection) == REVISION:
                return
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config()
        folder = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", folder.replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        with self.write() as connection:
            if not self._is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            if (found := _revision(connection)) and found not in known:
                raise SlopewiseError(
                    f"The database has schema {quote(found)}, from a newer Slopewise. It is left "
                    "as it is: upgrade Slopewise, or use another database."
                )
            config.attributes["connection"] = connection
            command.upgrade(config, REVISION)


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


@contextmanager
def _away_is_unavailable() -> Iterator[None]:
    errors = sa.exc
    try:
        yield
    except (
        errors.OperationalError,
        errors.InterfaceError,
        errors.InternalError,
        errors.TimeoutError,
    ) as error:
        raise UnavailableError(
            "The database is unreachable, or its disk is full. Try again shortly.",
            "database_unavailable",
        ) from error


def _engine(text: str) -> sa.Engine:
    if text == "memory" or text.startswith("sqlite:///"):
        path = text.removeprefix("sqlite:///")
        if path in ("", ":memory:"):
            raise SlopewiseError("For a registry in memory, set the database to memory.")
        in_memory = text == "memory"
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=None if in_memory else path),
            poolclass=sa.StaticPool if in_memory else sa.QueuePool,
            connect_args={"isolation_level": None, "timeout": 30, "check_same_thread": False},
        )
        # The rollback journal, since WAL could corrupt under concurrent writers until 3.51.3.
        # EXTRA is FULL, and also syncs the journal's removal, which is the commit.
        sa.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=EXTRA"))
        return engine
    if not text.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        raise SlopewiseError("The database must be sqlite:///path, memory, or postgresql://...")
    try:
        url = sa.make_url(text).set(drivername="postgresql+psycopg")
        timeouts = {key: value for key, value in _POSTGRES_TIMEOUTS.items() if key not in url.query}
        return sa.create_engine(url, pool_pre_ping=True, pool_timeout=10, connect_args=timeouts)
    except (sa.exc.ArgumentError, ValueError):
        raise SlopewiseError("The database's URL is malformed.") from None
    except ImportError:
        raise SlopewiseError("PostgreSQL needs the package's postgres extra.") from None
