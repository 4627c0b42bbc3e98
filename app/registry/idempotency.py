"""The first answer to each Idempotency-Key, kept in the transaction that stores its model."""

import json
import time
from typing import NamedTuple

import sqlalchemy as sa

from ..core.errors import ConflictError, InvalidInputError
from .description import ModelView
from .names import parse_id
from .schema import answers, versions

KEPT_SECONDS = 7 * 86_400


class Repeatable(NamedTuple):
    """SHA-256 digests of the key, and of the request that came with it."""

    key: str
    fingerprint: str

    def check(self, fingerprint: str) -> None:
        if fingerprint != self.fingerprint:
            raise InvalidInputError(
                "This Idempotency-Key came before with a different request. Use a new key.",
                "idempotency_key_reused",
            )


def recall(connection: sa.Connection, repeatable: Repeatable) -> ModelView | None:
    row = connection.execute(sa.select(answers).where(answers.c.key == repeatable.key)).first()
    if row is None:
        return None
    repeatable.check(row.fingerprint)
    view: ModelView = json.loads(row.answer)
    refuse_if_deleted(connection, view["id"])
    return view


def refuse_if_deleted(connection: sa.Connection, model: str) -> None:
    """Training again would let a late retry undo the deletion."""
    name, version = parse_id(model)
    stored = sa.exists().where(versions.c.name == name, versions.c.version == version)
    if not connection.scalar(stored.select()):
        raise ConflictError(
            f"This Idempotency-Key made {model}, which has since been deleted. To train again, "
            "use a new key."
        )


def remember(connection: sa.Connection, repeatable: Repeatable, view: ModelView) -> None:
    now = time.time()
    connection.execute(sa.delete(answers).where(answers.c.stored_at < now - KEPT_SECONDS))
    row = {**repeatable._asdict(), "stored_at": now, "answer": json.dumps(view)}
    connection.execute(sa.insert(answers), row)
