"""The options of writing a model as SQL."""

from dataclasses import dataclass
from typing import Literal

from ..core.errors import bad_option, quote
from ..core.options import check_values, option
from ..core.text import MOST_CHARACTERS

DialectName = Literal["postgresql", "sqlite", "duckdb"]


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    format: Literal["json", "sql"] = option("json", "The other options are for sql.")


@dataclass(frozen=True, kw_only=True)
class SqlOptions:
    dialect: DialectName = option("postgresql", "The database that is to run the SQL.")
    table: str | None = option(
        None, "The table to price, such as houses or sales.houses; by default, the model's name."
    )
    estimate: Literal["median", "mean"] | None = option(None, "As in a prediction.")
    unknown: Literal["error", "average", "skip"] = option(
        "error", "average prices an unseen level or gap. Otherwise its row gets NULL."
    )
    exposure: str | None = option(
        None, "The exposure's column, if it has another name; none prices one unit."
    )

    def __post_init__(self) -> None:
        check_values(self)
        parts = [] if self.table is None else self.table.split(".")
        if len(parts) > 3 or not all(0 < len(part) <= MOST_CHARACTERS for part in parts):
            raise bad_option(
                f"table must be a name, such as houses or sales.houses, not {quote(self.table)}."
            )
