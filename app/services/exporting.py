"""A request for a model as SQL."""

from collections.abc import Iterable

from ..core.errors import bad_option
from ..sql.options import SqlOptions
from .prediction import Served
from .requests import EXPORT


def sql_options(query: Iterable[tuple[str, str]]) -> SqlOptions | None:
    """None if the export is to be JSON."""
    values = EXPORT.from_text(query)
    if values.pop("format", "json") == "sql":
        return SqlOptions(**values)
    # Swagger UI sends each default.
    for name in (name for name, value in values.items() if value != getattr(SqlOptions, name)):
        raise bad_option(f"{name} applies only with format=sql. Add that, or leave it out.")
    return None


def as_sql(served: Served, options: SqlOptions) -> bytes:
    from ..sql.query import write_sql

    return write_sql(served.document, served.id, options).encode()
