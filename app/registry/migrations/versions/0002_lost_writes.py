"""What it takes to notice a failover, a restore, or a name's deletion during a training.

Also a shorter description for lists, and a warning on each model that pooled levels in silence.
"""

import json
import time

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"
_POOLED = (
    "The rarest levels of '{}' share one effect, as '(other)'. That can bias the other "
    "coefficients too. To keep every level, train again without max_levels."
)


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
    op.add_column("versions", sa.Column("brief", sa.Text))
    _warn_of_pools()


def _warn_of_pools() -> None:
    connection = op.get_bind()
    versions = sa.table("versions", *map(sa.column, ("name", "version", "description", "document")))
    suspects = sa.select(*versions.c["name", "version"]).where(
        versions.c.description.contains('"(other)"')
    )
    for name, version in connection.execute(suspects).all():
        this = sa.and_(versions.c.name == name, versions.c.version == version)
        texts = connection.execute(sa.select(*versions.c["description", "document"]).where(this))
        description, document = map(json.loads, texts.one())
        description["warnings"] += [
            {"code": "levels_pooled", "message": _POOLED.format(f["name"]), "feature": f["name"]}
            for f in document["model"]["design"]["features"]
            if f["pooled"]
        ]
        connection.execute(
            sa.update(versions).where(this), {"description": json.dumps(description)}
        )
