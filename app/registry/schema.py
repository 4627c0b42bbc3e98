"""The tables as they are now. A change here needs a migration, and REVISION moved to it."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
)

REVISION = "0003"
metadata = MetaData()

# One row: the latest tick, and what `restores` needs.
clock = Table(
    "clock",
    metadata,
    Column("tick", BigInteger, nullable=False),
    Column("home", Text),
    Column("version_floor", Integer, nullable=False, server_default="0"),
)

writes = Table(
    "writes", metadata, Column("tick", BigInteger, primary_key=True, autoincrement=False)
)

# A name outlives its deletion, so that its version numbers are never used again.
names = Table(
    "names",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("last_version", Integer, nullable=False),
    Column("live_version", Integer),
    Column("live_requested_at", Double, nullable=False),
    Column("changed_tick", BigInteger, nullable=False, index=True),
    Column("deleted_tick", BigInteger, nullable=False),
    Column("emptied_tick", BigInteger, nullable=False, server_default="0"),
)

versions = Table(
    "versions",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("created_at", String(20), nullable=False),
    Column("held_back", Text),
    Column("description", Text, nullable=False),
    # For lists of models, where the description is long.
    Column("brief", Text),
    Column("document", Text, nullable=False),
)

answers = Table(
    "answers",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("fingerprint", String(64), nullable=False),
    Column("stored_at", Double, nullable=False, index=True),
    Column("answer", Text, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("fingerprint", String(64)),
    Column("state", String(10), nullable=False),
    Column("progress", Double, nullable=False),
    Column("model", String(80)),
    Column("error", Text),
    Column("seen_at", Double, nullable=False, index=True),
)

# These two have a prefix, since an upgrade must not clash with another application's tables.
events = Table(
    "slopewise_events",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("tick", BigInteger, primary_key=True, autoincrement=False),
    Column("step", Integer, primary_key=True, autoincrement=False),
    Column("at", String(20), nullable=False),
    Column("event", String(10), nullable=False),
    Column("version", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("job", String(64)),
    Column("target_mean", Double),
    Column("replaced", Integer),
)

traffic = Table(
    "slopewise_traffic",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("hour", Integer, primary_key=True, autoincrement=False),
    Column("requests", Text, nullable=False),
    Column("counts", LargeBinary, nullable=False),
)
