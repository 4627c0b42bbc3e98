"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    clock = op.create_table("clock", sa.Column("tick", sa.BigInteger, nullable=False))
    op.bulk_insert(clock, [{"tick": 0}])
    op.create_table(
        "names",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("last_version", sa.Integer, nullable=False),
        sa.Column("live_version", sa.Integer),
        sa.Column("live_requested_at", sa.Double, nullable=False),
        sa.Column("changed_tick", sa.BigInteger, nullable=False, index=True),
        sa.Column("deleted_tick", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "versions",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("created_at", sa.String(20), nullable=False),
        sa.Column("held_back", sa.Text),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "answers",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("fingerprint", sa.String(64), nullable=False),
        sa.Column("stored_at", sa.Double, nullable=False, index=True),
        sa.Column("answer", sa.Text, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("fingerprint", sa.String(64)),
        sa.Column("state", sa.String(10), nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("model", sa.String(80)),
        sa.Column("error", sa.Text),
        sa.Column("seen_at", sa.Double, nullable=False, index=True),
    )
