"""What it takes to notice a failover, a restore, or a name's deletion during a training."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("clock", sa.Column("home", sa.Text))
    for table, column, kind in (
        ("clock", "version_floor", sa.Integer),
        ("names", "emptied_tick", sa.BigInteger),
    ):
        op.add_column(table, sa.Column(column, kind, nullable=False, server_default="0"))
    writes = op.create_table(
        "writes", sa.Column("tick", sa.BigInteger, primary_key=True, autoincrement=False)
    )
    last_write = op.get_bind().scalar(sa.text("SELECT max(live_requested_at) FROM names"))
    tick = int((last_write or time.time()) * 1e6)
    op.execute(sa.text("UPDATE clock SET tick = :tick").bindparams(tick=tick))
    op.bulk_insert(writes, [{"tick": tick}])
