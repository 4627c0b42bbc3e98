"""Values that are worked out once, as the columns of a chain of subqueries."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from .syntax import Sql

PREFIX = "slopewise_"


class Step(NamedTuple):
    made: dict[str, Sql]
    passed_on: list[str]
    """Columns of earlier steps that later ones need."""


class Steps:
    def __init__(self) -> None:
        self._values: dict[str, Sql] = {}
        self._depths: dict[str, int] = {}
        self._uses: dict[str, set[str]] = {}

    def keep(self, sql: Sql) -> Sql:
        """The column that holds it, in the first step that can work it out."""
        if isinstance(sql, exp.Column | exp.Literal):
            return sql
        column = f"{PREFIX}{len(self._values) + 1}"
        self._values[column], self._uses[column] = sql, set(_kept_columns(sql))
        self._depths[column] = 1 + max(map(self._depths.__getitem__, self._uses[column]), default=0)
        return exp.Column(this=exp.Identifier(this=column, quoted=False))

    def leading_to(self, result: Sql) -> list[Step]:
        """In order, and without the columns that it does not rest on."""
        steps, needed = list[Step](), set(_kept_columns(result))
        while needed:
            depth = max(map(self._depths.__getitem__, needed))
            in_order = sorted(needed, key=lambda column: (len(column), column))
            made = {c: self._values[c] for c in in_order if self._depths[c] == depth}
            steps.insert(0, Step(made, [column for column in in_order if column not in made]))
            needed = needed.difference(made).union(*map(self._uses.__getitem__, made))
        return steps


def _kept_columns(sql: Sql) -> Iterator[str]:
    """The table's own columns are all qualified."""
    columns = (column for column in sql.find_all(exp.Column) if not column.table)
    return (column.name for column in columns if column.name.startswith(PREFIX))
