"""The options of reading a table."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from ..core.errors import bad_option, quote
from ..core.options import Unset, check_values, option
from ..core.text import MOST_CHARACTERS, label_text

_MOST_NA_VALUES = 100


@dataclass(frozen=True)
class TableLimits:
    unpacked_bytes: int = 16 * 2**30
    xlsx_bytes: int = 2**30


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    delimiter: str | None = option(None, "Between a CSV's cells: one character, or tab.")
    decimal: Literal[".", ","] | None = option(None, "The decimal mark, where 1,200 could be both.")
    day_first: bool | None = option(None, "Whether 01/02/2024 is the first of February.")
    date_format: str | None = option(None, "A strptime pattern for dates, such as %y/%m/%d.")
    na_values: tuple[str | float, ...] = option((), "More spellings of a gap, such as -200.")
    stray: Literal["error", "skip"] = option(
        "error", "skip takes a stray cell for a gap, and leaves out rows that are not data."
    )
    encoding: str | None = option(None, "Of a text file that is not UTF-8, such as cp1252.")
    sheet: str | None = option(None, "A workbook's sheet, by name or by number from 1.")

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", type(self.delimiter)("\t"))
        check_values(self)
        object.__setattr__(self, "na_values", tuple(map(label_text, self.na_values)))
        if len(self.na_values) > _MOST_NA_VALUES:
            raise bad_option(f"na_values may list at most {_MOST_NA_VALUES} values.")
        if any(len(str(value)) > MOST_CHARACTERS for value in self.na_values):
            raise bad_option(f"Each of na_values may have at most {MOST_CHARACTERS:,} characters.")
        if self.date_format is not None:
            object.__setattr__(self, "date_format", _checked_pattern(self.date_format))
        mark = self.delimiter
        if mark is not None and not (len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0'):
            raise bad_option(f"delimiter must be one character, or tab, not {quote(mark)}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise bad_option(
                f"There is no encoding {quote(self.encoding)}. Try cp1252, latin-1 or utf-16."
            ) from None

    @property
    def skips(self) -> bool:
        return self.stray == "skip"

    def refuse_unless(self, form: str, *applying: str) -> None:
        for name in ("delimiter", "encoding", "sheet"):
            if name not in applying and not isinstance(getattr(self, name), Unset | None):
                raise bad_option(f"{name} cannot apply to {form}. Leave it out.")


def has_year(pattern: str) -> bool:
    return bool(re.search("%[YyGcx]", pattern))


def _checked_pattern(given: str) -> str:
    """As `strptime` takes it. That reads 5 and 05 alike, so it has no %-d."""
    pattern = given.replace("%-", "%").replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    moment = datetime(2001, 2, 3, tzinfo=UTC)
    # With no year, strptime warns of leap days.
    whole = pattern if has_year(pattern) else f"{pattern} %Y"
    try:
        if len(pattern) < 100 and re.search("%[YyGcxmbBj]", pattern):
            datetime.strptime(moment.strftime(whole), whole)
            return pattern
    except ValueError, re.error:
        pass
    raise bad_option(
        f"date_format must be a strptime pattern for a date, such as %d/%m/%Y, not {quote(given)}."
    )


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    target: str | None = option(None, "The column to predict.")
    weights: str | None = option(None, "A column of inverse variances, each 0 or more.")
    exposure: str | None = option(
        None, "For poisson, gamma and tweedie: a column that the mean is in proportion to."
    )
    cluster: str | None = option(
        None, "A column of groups: errors are clustered by it, and each stays in one fold."
    )
    features: tuple[str, ...] = option((), "The columns to use; by default, all the others.")
    exclude: tuple[str, ...] = option((), "Columns to leave out.")
    categorical: tuple[str, ...] = option((), "Columns to treat as categories, even if numbers.")

    def __post_init__(self) -> None:
        check_values(self)
