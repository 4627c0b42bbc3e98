"""The options of reading a table, and what a model remembers of how its own was written."""

from dataclasses import dataclass, field
from typing import Literal

from ..core.errors import bad_option, quote
from ..core.options import check_values, option


@dataclass(frozen=True)
class TableLimits:
    unpacked_bytes: int = 16 * 2**30
    xlsx_bytes: int = 2**30


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    delimiter: str | None = option(None, "Between a CSV's cells: one character, or tab.")
    decimal: Literal[".", ","] | None = option(None, "The decimal mark, where 1,200 could be both.")
    day_first: bool | None = option(None, "Whether 01/02/2024 is the first of February.")
    encoding: str | None = option(None, "Of a text file that is not UTF-8, such as cp1252.")
    sheet: str | None = option(None, "A workbook's sheet, by name or by number from 1.")

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        check_values(self)
        mark = self.delimiter
        if mark is not None and not (len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0'):
            raise bad_option(f"delimiter must be one character, or tab, not {quote(mark)}.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise bad_option(
                f"There is no encoding {quote(self.encoding)}. Try cp1252, latin-1 or utf-16."
            ) from None

    def refuse_unless(self, form: str, *applying: str) -> None:
        for name in ("delimiter", "encoding", "sheet"):
            if name not in applying and getattr(self, name) is not None:
                raise bad_option(f"{name} cannot apply to {form}. Leave it out.")


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    target: str | None = option(None, "The column to predict.")
    weights: str | None = option(None, "A column of inverse variances, each 0 or more.")
    features: tuple[str, ...] = option((), "The columns to use; by default, all the others.")
    exclude: tuple[str, ...] = option((), "Columns to leave out.")
    categorical: tuple[str, ...] = option((), "Columns to treat as categories, even if numbers.")

    def __post_init__(self) -> None:
        check_values(self)


@dataclass(frozen=True)
class Spelling:
    """How each column wrote its numbers or dates, where its training table showed that."""

    decimal: dict[str, Literal[".", ","]] = field(default_factory=dict)
    day_first: dict[str, bool] = field(default_factory=dict)
