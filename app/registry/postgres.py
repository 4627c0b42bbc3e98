"""Connections to PostgreSQL that work under any of its defaults, and never wait without end."""

import re
import time
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

_SILENCE_SECONDS = 5
_DEFAULTS = {"connect_timeout": 3, "tcp_user_timeout": 5_000, "keepalives_idle": 5}
_SEVERAL_HOSTS = re.compile(r"([\w+]+://(?:[^@]*@)?)([^/?@]*,[^/?@]*)((?:[/?][^@]*)?)")


def engine(text: str, **pool: Any) -> sa.Engine:
    hosts: dict[str, Any] = {}
    if several := _SEVERAL_HOSTS.fullmatch(text):  # libpq knows this form; SQLAlchemy does not.
        text = several[1] + several[3]
        try:
            hosts = conninfo_to_dict(f"postgresql://{several[2]}?target_session_attrs=read-write")
        except psycopg.ProgrammingError:
            raise ValueError from None
    url = sa.make_url(text).set(drivername="postgresql+psycopg")
    arguments = {key: value for key, value in (_DEFAULTS | hosts).items() if key not in url.query}
    # pgbouncer gives each transaction another session, which lacks the statements prepared before.
    arguments |= {"client_encoding": "utf8", "prepare_threshold": None}
    # A writer that has waited its turn must see what the one before it wrote.
    made = sa.create_engine(
        url, isolation_level="READ COMMITTED", pool_pre_ping=True, connect_args=arguments, **pool
    )
    sa.event.listen(made, "do_connect", lambda _, __, args, given: _Wary.connect(*args, **given))
    return made


class _Wary(psycopg.Connection[Any]):
    """Gives up on a silent server. TCP cannot tell: the kernel answers for a frozen process."""

    def wait[R](self, gen: Generator[Any, Any, R], *args: Any, **kwargs: Any) -> R:
        try:
            return super().wait(_unless_silent(gen), *args, **kwargs)
        except TimeoutError:
            with suppress(psycopg.Error):  # Or a query that waits for a lock would wait on.
                self.cancel_safe(timeout=1)
            self.close()
            raise psycopg.OperationalError(f"no answer in {_SILENCE_SECONDS} seconds") from None


def _unless_silent[R](steps: Generator[Any, Any, R]) -> Generator[Any, Any, R]:
    """psycopg resumes a query's steps ten times a second, with what the socket is ready for."""
    heard_at = time.monotonic()
    try:
        awaited = next(steps)
        while True:
            if ready := (yield awaited):
                heard_at = time.monotonic()
            elif time.monotonic() > heard_at + _SILENCE_SECONDS:
                raise TimeoutError
            awaited = steps.send(ready)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
