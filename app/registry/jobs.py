"""The state of long trainings, where every replica can see it."""

import json
import time
import uuid
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from ..core import errors
from ..core.errors import ConflictError, NotFoundError, SlopewiseError, UnavailableError, quote
from . import ticks
from .database import Database
from .idempotency import KEPT_SECONDS, Repeatable, refuse_if_deleted
from .schema import jobs

State = Literal["held", "queued", "running", "succeeded", "failed", "cancelled"]
SILENCE_SECONDS = 10
"""A job that its server has not vouched for in this long has died with it."""
_RECOVERY_SECONDS = 6
"""How long the database must have worked, for a server that lives to have vouched since."""
_UNFINISHED_STATES = ("held", "queued", "running")
_UNFINISHED = jobs.c.state.in_(_UNFINISHED_STATES)


class Job(NamedTuple):
    id: str
    state: State
    progress: float = 0.0
    model: str | None = None
    error: SlopewiseError | None = None


def lost() -> UnavailableError:
    return UnavailableError("The server that ran this job stopped. Send it again.", "job_lost")


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, repeatable: Repeatable | None, state: State = "queued") -> tuple[Job, bool]:
        """The job, and whether it is new. A key finds its earlier job, unless that failed."""
        job, now = (
            Job(repeatable.key[:32] if repeatable else uuid.uuid4().hex, state),
            time.time(),
        )
        with self._database.write() as connection:
            if repeatable:
                ticks.wait_for_turn(connection)
                self._bury(connection, job.id)
                row = connection.execute(sa.select(jobs).where(jobs.c.id == job.id)).first()
                if row and row.state not in ("failed", "cancelled"):
                    repeatable.check(row.fingerprint)
                    if row.model:
                        refuse_if_deleted(connection, row.model)
                    return _job(row), False
            stale = (jobs.c.seen_at < now - KEPT_SECONDS) | (jobs.c.id == job.id)
            connection.execute(sa.delete(jobs).where(stale))
            fingerprint = repeatable and repeatable.fingerprint
            values = {**job._asdict(), "fingerprint": fingerprint, "seen_at": now}
            connection.execute(sa.insert(jobs), values)
        return job, True

    def get(self, job: str) -> Job:
        with self._database.read() as connection:
            row = _row(connection, job)
        if row.state in _UNFINISHED_STATES and row.seen_at < self._dead_before():
            with self._database.write() as connection:
                self._bury(connection, job)
                row = _row(connection, job)
        return _job(row)

    def start(self, job: str) -> Job:
        with self._database.write() as connection:
            _row(connection, job)
            held = sa.update(jobs).where(jobs.c.id == job, jobs.c.state == "held")
            connection.execute(held.values(state="queued"))
            return _job(_row(connection, job))

    def vouch(self, job: str) -> State:
        """Shows that its server lives, and learns what has become of it."""
        with self._database.write() as connection:
            _change(connection, job)
            return _job(_row(connection, job)).state

    def report(self, job: str, state: State, progress: float) -> bool:
        """Whether the job is still wanted."""
        with self._database.write() as connection:
            return _change(connection, job, state=state, progress=progress)

    def fail(self, job: str, error: SlopewiseError) -> None:
        with self._database.write() as connection:
            _change(connection, job, state="failed", error=_encode(error))

    def cancel(self, job: str) -> Job:
        with self._database.write() as connection:
            _row(connection, job)
            _change(connection, job, state="cancelled")
            found = _job(_row(connection, job))
        if found.state != "cancelled":
            raise ConflictError(f"The job has already {found.state}, so it cannot be cancelled.")
        return found

    def _dead_before(self) -> float:
        """Silence proves nothing while the database is away, since no server can vouch then."""
        has_worked = time.monotonic() > self._database.working_since + _RECOVERY_SECONDS
        return time.time() - SILENCE_SECONDS if has_worked else 0.0

    def _bury(self, connection: sa.Connection, job: str) -> None:
        silent = jobs.c.seen_at < self._dead_before()
        update = sa.update(jobs).where(jobs.c.id == job, _UNFINISHED, silent)
        connection.execute(update.values(state="failed", error=_encode(lost())))


def succeed(connection: sa.Connection, job: str, model: str) -> None:
    """Part of the transaction that stores the model, so a cancelled job stores none."""
    if not _change(connection, job, state="succeeded", progress=1.0, model=model):
        raise ConflictError("The job was cancelled.")


def _change(connection: sa.Connection, job: str, **values: Any) -> bool:
    update = sa.update(jobs).where(jobs.c.id == job, _UNFINISHED)
    return bool(connection.execute(update.values(**values, seen_at=time.time())).rowcount)


def _row(connection: sa.Connection, job: str) -> Any:
    query = sa.select(jobs).where(jobs.c.id == job)
    if not (job.isascii() and job.isalnum() and (row := connection.execute(query).first())):
        raise NotFoundError(f"There is no job {quote(job)}. Jobs are kept for a week.")
    return row


def _encode(error: SlopewiseError) -> str:
    return json.dumps([type(error).__name__, error.detail, error.code])


def _job(row: Any) -> Job:
    error = None
    if row.error:
        kind, detail, code = json.loads(row.error)
        error = getattr(errors, kind, SlopewiseError)(detail, code)
    return Job(row.id, row.state, row.progress, row.model, error)
