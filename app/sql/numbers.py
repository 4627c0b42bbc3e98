"""A column of numbers or dates, read in SQL as the service would read it."""

import sys
from typing import NamedTuple

from sqlglot import exp

from ..core.data.dates import FIRST_DAY, LAST_DAY
from ..core.data.features import Feature
from ..tables.parsing.scalar import listed_gaps
from ..tables.parsing.style import Style
from .dialects import Dialect
from .syntax import Sql, case, chain, fill, number

_SAFE_DIGITS = 250


class Reading(NamedTuple):
    value: Sql
    is_refused: Sql | None = None


def read_number(
    dialect: Dialect, feature: Feature, style: Style, *, fills_gaps: bool, degree: int
) -> Reading:
    """NULL is a gap, or a refused cell. `degree` is the most numbers that a term multiplies."""
    cell, listed = dialect.column(feature.name), listed_gaps(style)
    if feature.type == "date":
        seconds = dialect.seconds(cell, in_utc=style.edition == 1)
        x = dialect.steps.keep(fill(":x / 86400e0", x=seconds))
        low, high, gaps = float(FIRST_DAY), float(LAST_DAY + 1), []
        near = "ABS(:x - :day) < :second"
        marks = [fill(near, x=x, day=day, second=1 / 86_400) for day in listed.dates.tolist()]
    else:
        # Where 1.200 is twelve hundred, a database would misread a text.
        x = dialect.number(cell, may_be_text=style.decimal != ",")
        high = _largest_safe(feature, degree)
        low, gaps = -high, dialect.is_nan(x)
        marks = [fill(":x = :mark", x=x, mark=mark) for mark in set(listed.numbers.tolist())]
    is_gap = chain(exp.Or, [fill(":x IS NULL", x=cell), *gaps, *marks])
    is_usable = fill(":x BETWEEN :low AND :high", x=x, low=low, high=high)
    filling = number(feature.mean) if fills_gaps and not feature.has_gaps else exp.Null()
    branches = [(is_gap, filling)] * bool(marks or isinstance(filling, exp.Literal))
    value = dialect.steps.keep(case([*branches, (is_usable, x)]))
    if not feature.has_gaps:
        return Reading(value, fill(":x IS NULL", x=value))
    return Reading(value, fill(":x IS NULL AND :gap IS NOT TRUE", x=value, gap=is_gap))


def _largest_safe(feature: Feature, degree: int) -> float:
    """Beyond it a power could overflow, which in PostgreSQL fails the whole query."""
    size = max(-feature.min, feature.max) or 1.0
    return float(f"{min(size * 10.0 ** (_SAFE_DIGITS // degree), sys.float_info.max / 2):.0e}")
