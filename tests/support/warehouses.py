"""Real databases, each of which loads a frame as a typed table and runs a query on it."""

import sqlite3
from contextlib import closing

import duckdb
import polars as pl
import psycopg

_POSTGRES_TYPES = {
    pl.Float64: "float8",
    pl.Int64: "bigint",
    pl.String: "text",
    pl.Boolean: "boolean",
    pl.Decimal: "numeric(3, 2)",
    pl.Date: "date",
    pl.Datetime: "timestamp",
}


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _answer(cursor):
    """The columns' names, and the last column."""
    return [column[0] for column in cursor.description], [row[-1] for row in cursor.fetchall()]


def on_sqlite(frame, table, query):
    frame = frame.with_columns(pl.selectors.temporal().cast(pl.String))
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {_quoted(table)} ({','.join(map(_quoted, frame.columns))})")
        places = ",".join("?" * frame.width)
        database.executemany(f"INSERT INTO {_quoted(table)} VALUES ({places})", frame.rows())
        return _answer(database.execute(query))


def on_duckdb(frame, table, query):
    with duckdb.connect() as database:
        database.from_arrow(frame.to_arrow()).to_view("given")
        database.execute(f"CREATE TABLE {_quoted(table)} AS FROM given")
        return _answer(database.execute(query))


def on_postgresql(url, frame, table, query):
    columns = (f"{_quoted(name)} {_POSTGRES_TYPES[type(t)]}" for name, t in frame.schema.items())
    with psycopg.connect(url) as database:
        database.execute(f"CREATE TEMPORARY TABLE {_quoted(table)} ({','.join(columns)})")
        with database.cursor().copy(f"COPY {_quoted(table)} FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        return _answer(database.execute(query))
