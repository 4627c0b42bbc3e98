"""Each name's history, begun from what its versions still tell; and counts of what is priced."""

import json
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"
_EARLIER = "It was trained or imported before any history was kept."
_VERSIONS = """SELECT versions.name, version, created_at, held_back, live_version, live_requested_at
FROM versions JOIN names ON names.name = versions.name ORDER BY versions.name, version"""


def upgrade() -> None:
    events = op.create_table(
        "slopewise_events",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("tick", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("step", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("at", sa.String(20), nullable=False),
        sa.Column("event", sa.String(10), nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("job", sa.String(64)),
        sa.Column("target_mean", sa.Double),
        sa.Column("replaced", sa.Integer),
    )
    op.create_table(
        "slopewise_traffic",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("hour", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("requests", sa.Text, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )
    op.bulk_insert(events, _past_events())


def _past_events() -> list[dict[str, object]]:
    events: list[dict[str, object]] = []
    last_promoted, live = {}, {}

    def add(name: str, at: str, event: str, version: int, reason: str, was: int = 0) -> None:
        order = {"name": name, "tick": 0, "step": len(events), "at": at}
        what = {"event": event, "version": version, "reason": json.dumps(reason)}
        events.append({**order, **what, "replaced": was if was > version else None})

    for row in op.get_bind().execute(sa.text(_VERSIONS)):
        name, version, at = row[:3]
        add(name, at, "trained", version, _EARLIER)
        if row.held_back:
            add(name, at, "held_back", version, f"Held back, as {json.loads(row.held_back)}.")
        else:
            add(name, at, "promoted", version, "It went live as it was stored.")
            last_promoted[name] = version
        asked_at = datetime.fromtimestamp(row.live_requested_at, UTC)
        live[name] = row.live_version, max(at, asked_at.strftime("%Y-%m-%dT%H:%M:%SZ"))
    for name, (version, at) in live.items():
        if version and version != (was := last_promoted.get(name, 0)):
            add(name, at, "promoted", version, "It was made live by request.", was)
    return events
