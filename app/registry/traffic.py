"""Counts of what each version has priced, by the hour, added up over every server."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from ..core.retraining.requests import Requests, all_of
from ..core.types import Floats
from . import ticks
from .database import Database
from .names import ModelId
from .schema import names, traffic, versions

KEPT_HOURS = 30 * 24
_AT_ONCE = 200
_KEY = traffic.c["name", "version", "hour"]
_STORED = np.dtype("<f8")
_REPLACE = sa.update(traffic).where(*(c == sa.bindparam(f"its_{c.name}") for c in _KEY))


class Hour(NamedTuple):
    name: str
    version: int | None
    hour: int
    """Since 1970."""


@dataclass
class Counts:
    bins: Floats
    """As `Binning` lays them out. Empty for a model that has none."""
    requests: Requests

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.bins + other.bins, all_of(self.requests, other.requests))


def this_hour() -> int:
    return int(time.time() // 3_600)


def _since(hours: float) -> sa.ColumnElement[bool]:
    return traffic.c.hour >= int(time.time() / 3_600 - hours)


class TrafficStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, new: Mapping[Hour, Counts]) -> None:
        """Those of a version that has been deleted are dropped."""
        keys = list(new)
        with self._database.write() as connection:
            ticks.wait_for_turn(connection)
            for start in range(0, len(keys), _AT_ONCE):
                _add(connection, {key: new[key] for key in keys[start : start + _AT_ONCE]})

    def forget_old(self) -> None:
        with self._database.write() as connection:
            ticks.wait_for_turn(connection)
            connection.execute(sa.delete(traffic).where(~_since(KEPT_HOURS)))

    def total(self, model: ModelId, hours: float, size: int) -> Floats:
        """Since the start of the hour in which that span began."""
        own = (traffic.c.name == model.name) & (traffic.c.version == model.version)
        total = np.zeros(size)
        with self._database.read() as connection:
            for counts in connection.scalars(sa.select(traffic.c.counts).where(own, _since(hours))):
                total += np.frombuffer(counts, _STORED)
        return total

    def live_and_in_use(self, hours: float, most: int) -> list[ModelId]:
        is_live = (names.c.name == traffic.c.name) & (names.c.live_version == traffic.c.version)
        query = sa.select(*_KEY[:2]).join(names, is_live).where(_since(hours)).distinct()
        with self._database.read() as connection:
            return [
                ModelId(*row) for row in connection.execute(query.order_by(*_KEY[:2]).limit(most))
            ]


def requests_made(connection: sa.Connection, name: str) -> Requests:
    query = sa.select(traffic.c.requests).where(traffic.c.name == name, _since(KEPT_HOURS))
    return all_of(*map(json.loads, connection.scalars(query.distinct())))


def _add(connection: sa.Connection, new: Mapping[Hour, Counts]) -> None:
    def among(table: sa.Table, *columns: str) -> list[sa.ColumnElement[bool]]:
        return [table.c[c].in_({getattr(key, c) for key in new}) for c in columns]

    existing = sa.select(*versions.c["name", "version"]).where(*among(versions, "name", "version"))
    kept = set(map(tuple, connection.execute(existing)))
    stored = {
        Hour(*row[:3]): Counts(np.frombuffer(row.counts, _STORED), json.loads(row.requests))
        for row in connection.execute(sa.select(traffic).where(*among(traffic, *Hour._fields)))
    }
    inserts, updates = [], []
    for key, counts in new.items():
        total = counts + stored[key] if key in stored else counts
        row = {
            "counts": total.bins.astype(_STORED).tobytes(),
            "requests": json.dumps(total.requests),
        }
        if key in stored:
            updates.append(row | {f"its_{name}": part for name, part in key._asdict().items()})
        elif key[:2] in kept:
            inserts.append(row | key._asdict())
    for statement, rows in ((sa.insert(traffic), inserts), (_REPLACE, updates)):
        if rows:
            connection.execute(statement, rows)
