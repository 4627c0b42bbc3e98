"""Connections and transactions, on SQLite or PostgreSQL. Each fails in seconds if it stalls."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import sqlalchemy as sa

from ..core.errors import SlopewiseError, UnavailableError
from . import restores
from .migrating import migrate, revision_of
from .schema import REVISION

_WAIT_SECONDS = 10
# A replica that freezes in the middle of a write would otherwise hold up all the others.
_BEGIN_POSTGRES = f"SET LOCAL idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'"
_FAILURES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)
_AWAY = "The database is unreachable, locked or full. Try again shortly."
_UNCONFIRMED = (
    "The database did not confirm the change, so it may have been made. Check before you try "
    "again, or repeat a training with its Idempotency-Key."
)


def unavailable(detail: str = _AWAY) -> UnavailableError:
    return UnavailableError(detail, "database_unavailable")


class Database:
    def __init__(self, url: str) -> None:
        self._engine, self._in_memory = _engine(url), url == "memory"
        self._is_sqlite = self._engine.dialect.name == "sqlite"
        self._writer = threading.RLock()
        self.working_since = time.monotonic()
        """When this process opened it, or last failed to use it."""
        try:
            self._prepare()
        except (UnavailableError, sa.exc.DatabaseError) as error:
            cause = getattr(error.__cause__, "orig", error.__cause__)
            reason = str(cause).partition("\n")[0]
            raise SlopewiseError(f"The database cannot be opened: {reason}") from None

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._using(alone=self._in_memory), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction, which is on disk once the block ends."""
        # SQLite's own lock is polled, so threads take turns here first.
        with self._using(alone=self._is_sqlite), self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self._is_sqlite else _BEGIN_POSTGRES)
            yield connection
            try:
                connection.commit()
            except _FAILURES as error:
                if self._is_sqlite:
                    raise
                self.working_since = time.monotonic()
                raise unavailable(_UNCONFIRMED) from error

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _using(self, *, alone: bool) -> Iterator[None]:
        turn: AbstractContextManager[None] = self._turn() if alone else nullcontext()
        try:
            with turn:
                yield
        except _FAILURES as error:
            self.working_since = time.monotonic()
            raise unavailable() from error

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._writer.acquire(timeout=_WAIT_SECONDS):
            raise sa.exc.TimeoutError("the writer before this one has not finished")
        try:
            yield
        finally:
            self._writer.release()

    def _prepare(self) -> None:
        with self.read() as connection:
            if revision_of(connection) == REVISION and restores.is_at_home(connection):
                return
        with self.write() as connection:
            migrate(connection)
            restores.settle(connection)


def _engine(text: str) -> sa.Engine:
    if text == "memory" or text.startswith("sqlite:///"):
        path = text.removeprefix("sqlite:///")
        if path in ("", ":memory:"):
            raise SlopewiseError("For a registry in memory, set the database to memory.")
        in_memory = text == "memory"
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=None if in_memory else path),
            poolclass=sa.StaticPool if in_memory else sa.QueuePool,
            connect_args={
                "isolation_level": None,
                "timeout": _WAIT_SECONDS,
                "check_same_thread": False,
            },
        )
        # The rollback journal, since WAL could corrupt under concurrent writers until 3.51.3.
        # EXTRA is FULL, and also syncs the journal's removal, which is the commit.
        sa.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=EXTRA"))
        return engine
    if not text.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        raise SlopewiseError("The database must be sqlite:///path, memory, or postgresql://...")
    try:
        from . import postgres

        return postgres.engine(text, pool_timeout=_WAIT_SECONDS)
    except sa.exc.ArgumentError, ValueError:
        raise SlopewiseError("The database's URL is malformed.") from None
    except ImportError:
        raise SlopewiseError("PostgreSQL needs the package's postgres extra.") from None
