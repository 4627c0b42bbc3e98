"""What each database does in a way of its own."""

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from sqlglot import exp

from .options import DialectName
from .steps import PREFIX, Step, Steps
from .syntax import Sql, fill, name, search, text

_ROW = f"{PREFIX}row"
_REPLACEMENTS_AT_ONCE = 8


class Dialect(ABC):
    title: ClassVar[str]
    sqlglot_name: ClassVar[str]
    most_columns: ClassVar[int]
    date_types: ClassVar[str] = "date or timestamp"
    has_booleans: ClassVar[bool] = True
    _keys_at_once: ClassVar[int] = 64
    """SQLite and DuckDB go through them all for a row, so comparisons first lead to a few."""
    _fence: ClassVar[str] = ""
    """Keeps the planner from putting a column's expression in each place that uses it."""

    def __init__(self) -> None:
        self.steps = Steps()

    def write(self, sql: Sql) -> str:
        return sql.sql(self.sqlglot_name, copy=False)

    def column(self, own_name: str) -> Sql:
        """Of the table to price. Unqualified, SQLite would take an absent one for a text."""
        return exp.Column(this=name(own_name), table=exp.to_identifier(_ROW))

    def number(self, cell: Sql, *, may_be_text: bool) -> Sql:
        """NULL, or an error of the whole query, for a cell that is no number."""
        return fill("CAST(:x AS DOUBLE)" if may_be_text else "CAST(:x * 1 AS DOUBLE)", x=cell)

    @abstractmethod
    def is_decimal(self, cell: Sql) -> Sql:
        """Whether its type writes 1.5 as 1.50."""

    def is_nan(self, number: Sql) -> list[Sql]:
        return [fill(":x = CAST('NaN' AS DOUBLE)", x=number)]

    def without_underflow(self, number: Sql) -> Sql:
        """For a factor of a product."""
        return number

    @abstractmethod
    def seconds(self, cell: Sql, *, in_utc: bool) -> Sql:
        """Since 1970. Unless `in_utc`, a time with a zone counts by its own clock."""

    @abstractmethod
    def entries(self, table: Sequence[float], first: Sql, offsets: Sequence[int]) -> list[Sql]:
        """Those that lie so far past the place `first`, which counts from 0."""

    def look_up(self, key: Sql, codes: Mapping[str, int]) -> Sql:
        """Among many texts. NULL for any other."""
        key, keys, size = self.steps.keep(key), sorted(codes), self._keys_at_once
        parts = [keys[start : start + size] for start in range(0, len(keys), size)]
        return search(
            fill(':key COLLATE "binary"', key=key),
            [text(part[0]) for part in parts[1:]],
            [self._among(key, {each: codes[each] for each in part}) for part in parts],
        )

    @abstractmethod
    def _among(self, key: Sql, codes: Mapping[str, int]) -> Sql: ...

    def respelt(self, value: Sql, spellings: Mapping[str, str]) -> Sql:
        """With each of these characters replaced. LOWER would depend on the locale."""
        single = {old: new for old, new in spellings.items() if len(new) == 1}
        old, new = text("".join(single)), text("".join(single.values()))
        value = fill("TRANSLATE(:x, :old, :new)", x=value, old=old, new=new)
        return self._replaced(value, {k: v for k, v in spellings.items() if k not in single})

    def _replaced(self, value: Sql, spellings: Mapping[str, str]) -> Sql:
        for count, (old, new) in enumerate(spellings.items(), 1):
            value = value if count % _REPLACEMENTS_AT_ONCE else self.steps.keep(value)
            value = fill("REPLACE(:x, :old, :new)", x=value, old=text(old), new=text(new))
        return value

    def select(self, table: Sql, steps: Sequence[Step], result: Sql) -> str:
        """The steps are in a subquery for each row, so that their columns stay out of sight."""
        chain = self._chain(steps, [step.passed_on for step in steps], first_source="")
        last = f"\nFROM {PREFIX}step_{len(steps)}"
        source = self.write(table)
        return (
            f"SELECT {_ROW}.*, (\n{chain}SELECT {self.write(result)}{last}\n) AS prediction\n"
            f"FROM {source} AS {_ROW}\n"
            "-- This fails if the table has a prediction already, which would hide the new one.\n"
            f"WHERE NOT EXISTS (SELECT prediction FROM {source}, (SELECT 0 AS prediction) AS "
            f"{PREFIX}new LIMIT 0)\n"
        )

    def _chain(
        self, steps: Sequence[Step], passed_on: Sequence[Sequence[str]], first_source: str
    ) -> str:
        queries, source = [], first_source
        for count, (step, passed) in enumerate(zip(steps, passed_on, strict=True), 1):
            made = (f"{self.write(sql)} AS {column}" for column, sql in step.made.items())
            columns = ",\n    ".join(filter(None, [", ".join(passed), *made]))
            ending = " ".join(filter(None, [source, self._fence]))
            queries.append(f"{PREFIX}step_{count} AS (\n  SELECT\n    {columns}\n  {ending}\n)")
            source = f"FROM {PREFIX}step_{count}" + f" AS {_ROW}" * bool(first_source)
        return f"WITH {', '.join(queries)}\n"


class PostgreSQL(Dialect):
    title, sqlglot_name, most_columns = "PostgreSQL", "postgres", 1_664
    _fence, _keys_at_once = "OFFSET 0", sys.maxsize

    def is_decimal(self, cell: Sql) -> Sql:
        return fill("CAST(PG_TYPEOF(:x) AS TEXT) = 'numeric'", x=cell)

    def without_underflow(self, number: Sql) -> Sql:
        """Here that is an error. This makes 0 of a tiny number, and changes no ordinary one."""
        return fill(":x + 1e-130 - 1e-130", x=number)

    def seconds(self, cell: Sql, *, in_utc: bool) -> Sql:
        moment = cell if in_utc else fill("CAST(:x AS TIMESTAMP)", x=cell)
        return fill("CAST(EXTRACT(EPOCH FROM :x) AS DOUBLE)", x=moment)

    def entries(self, table: Sequence[float], first: Sql, offsets: Sequence[int]) -> list[Sql]:
        return _array_entries(self.steps, f"{{{_listed(table)}}}", first, offsets)

    def _among(self, key: Sql, codes: Mapping[str, int]) -> Sql:
        return fill(
            "CAST(JSONB_OBJECT_FIELD_TEXT(CAST(:codes AS JSONB), :key) AS INT)",
            codes=_as_json(codes),
            key=key,
        )


class DuckDB(Dialect):
    title, sqlglot_name, most_columns = "DuckDB", "duckdb", 20_000

    def is_decimal(self, cell: Sql) -> Sql:
        return fill("TYPEOF(:x) LIKE 'DECIMAL%'", x=cell)

    def seconds(self, cell: Sql, *, in_utc: bool) -> Sql:
        return fill("EPOCH(:x)" if in_utc else "EPOCH(CAST(:x AS TIMESTAMP))", x=cell)

    def entries(self, table: Sequence[float], first: Sql, offsets: Sequence[int]) -> list[Sql]:
        return _array_entries(self.steps, f"[{_listed(table)}]", first, offsets)

    def _among(self, key: Sql, codes: Mapping[str, int]) -> Sql:
        kind = exp.DataType(this=exp.DType.ENUM, expressions=list(map(text, codes)), nested=False)
        place = fill("CAST(ENUM_CODE(:x) AS INT)", x=exp.TryCast(this=key, to=kind))
        first = min(codes.values())
        if list(codes.values()) == list(range(first, first + len(codes))):
            return fill(":place + :first", place=place, first=first)
        return fill("CAST(:x AS INT)", x=self.entries(list(codes.values()), place, [0])[0])

    def select(self, table: Sql, steps: Sequence[Step], result: Sql) -> str:
        """A subquery for each row would become a join, which is slow and changes their order."""
        source = f"FROM {self.write(table)} AS {_ROW}"
        chain = self._chain(steps, ["*"] * len(steps), source)
        source = f"FROM {PREFIX}step_{len(steps)} AS {_ROW}"
        # An earlier prediction would hide the new one.
        own = f"COLUMNS(lambda name: NOT REGEXP_FULL_MATCH(name, '(?i)prediction|{PREFIX}[0-9]+'))"
        return f"{chain}SELECT {own},\n  {self.write(result)} AS prediction\n{source}\n"


class SQLite(Dialect):
    title, sqlglot_name, most_columns = "SQLite", "sqlite", 2_000
    date_types = "text such as 2024-01-31 or 2024-01-31 18:30:00"
    has_booleans = False
    _fence = "LIMIT -1 OFFSET 0"

    def number(self, cell: Sql, *, may_be_text: bool) -> Sql:
        """A cast alone would make 12 of '12 km', and 0 of any word."""
        test = "TYPEOF(:x) IN ('integer', 'real')" + " OR CAST(:x AS DOUBLE) = :x" * may_be_text
        return self.steps.keep(fill(f"CASE WHEN {test} THEN CAST(:x AS DOUBLE) END", x=cell))

    def is_decimal(self, cell: Sql) -> Sql:
        return fill("FALSE")

    def is_nan(self, number: Sql) -> list[Sql]:
        return []  # It stores one as NULL.

    def seconds(self, cell: Sql, *, in_utc: bool) -> Sql:
        """Its own functions would go by UTC, and would take 02-30, a number, or 'now'."""
        zone = self.steps.keep(fill("LTRIM(SUBSTR(:x, 12), '0123456789:.')", x=cell))
        without_zone = "SUBSTR(:x, 1, LENGTH(:x) - LENGTH(:zone))"
        is_zone = "TRIM(:zone, ' Z+-:0123456789') IN ('', 'UTC')"
        clock = fill(f"CASE WHEN {is_zone} THEN {without_zone} END", x=cell, zone=zone)
        clock = self.steps.keep(clock)
        seconds = "STRFTIME('%s', SUBSTR(:clock, 1, 19)) + CAST(SUBSTR(:clock, 20) AS DOUBLE)"
        seconds += " + (STRFTIME('%s', :x) - STRFTIME('%s', :clock))" * in_utc
        is_date = "STRFTIME('%Y-%m-%d', :clock, '+0 days') = SUBSTR(:clock, 1, 10)"
        return fill(f"CASE WHEN {is_date} THEN {seconds} END", x=cell, clock=clock)

    def entries(self, table: Sequence[float], first: Sql, offsets: Sequence[int]) -> list[Sql]:
        """It has no arrays, but finds a place in bytes at once. So each entry has one width."""
        width = 1 + max(map(len, digits := list(map(repr, table))))
        run = fill(
            "SUBSTR(CAST(:table AS BLOB), 1 + :width * :first, :length)",
            table=text("".join(each.ljust(width) for each in digits)),
            width=width,
            first=first,
            length=width * (max(offsets) + 1),
        )
        if len(offsets) == 1:
            return [fill("CAST(:run AS DOUBLE)", run=run)]
        entry, run = "CAST(SUBSTR(:run, :start, :width) AS DOUBLE)", self.steps.keep(run)
        return [fill(entry, run=run, start=1 + width * offset, width=width) for offset in offsets]

    def _among(self, key: Sql, codes: Mapping[str, int]) -> Sql:
        found = "(SELECT value FROM JSON_EACH(:codes) WHERE key = :key)"
        return fill(found, codes=_as_json(codes), key=key)

    def respelt(self, value: Sql, spellings: Mapping[str, str]) -> Sql:
        """Here LOWER changes just the ASCII letters."""
        others = {old: new for old, new in spellings.items() if not old.isascii()}
        return fill("LOWER(:x)", x=self._replaced(value, others))


DIALECTS: dict[DialectName, type[Dialect]] = {
    "postgresql": PostgreSQL,
    "sqlite": SQLite,
    "duckdb": DuckDB,
}


def _listed(table: Sequence[float]) -> str:
    return ",".join(map(repr, table))


def _as_json(codes: Mapping[str, int]) -> Sql:
    for key in codes:
        text(key)  # An escaped NUL would fail only in the database.
    return text(json.dumps(codes, ensure_ascii=False, separators=(",", ":")))


def _array_entries(steps: Steps, literal: str, first: Sql, offsets: Sequence[int]) -> list[Sql]:
    array = fill("(CAST(:x AS ARRAY<DOUBLE>))", x=text(literal))
    place = fill("CAST(:x AS INT)", x=first)
    if len(offsets) > 1:
        array, place = steps.keep(array), steps.keep(place)
    places = (fill(":place + :offset", place=place, offset=offset + 1) for offset in offsets)
    return [exp.Bracket(this=array, expressions=[each], offset=1) for each in places]
