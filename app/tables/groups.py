"""The rows of a scored table that have each level of a column."""

from dataclasses import replace

import numpy as np

from ..core.errors import bad_option, quote
from ..core.options import Limits
from ..core.types import Ints, Mask
from .cache import MemoryCache
from .level_codes import Codes
from .new_columns import NewColumns
from .new_data import NewData

_GAP = "(missing)"


def groups_of(read: NewData, key: str, kept: Mask, most: int) -> dict[str, Ints]:
    """By level, in order, places among the rows that are kept."""
    scanner = read.columns.scanner
    style = next(iter(scanner.styles.values())).as_category()
    # The column may have been read as numbers, so it is read again.
    scanner = replace(scanner, cache=MemoryCache(), styles={}, column_stats={})
    scanner.most_spellings = Limits.levels
    scanner.scan({key: style}, work=0)
    codes = Codes.of(scanner, key, None)
    found = NewColumns.of(scanner, scanner.parts).codes(key, codes.folded, codes.exact)[kept]
    order = np.argsort(found, kind="stable")
    present, starts = np.unique(found[order], return_index=True)
    if len(present) > most or scanner.column_stats[key].forgotten:
        name = quote(scanner.table.header.names[key])
        raise bad_option(f"by takes a column of up to {most:,} levels, and {name} has more.")
    names, gap = list(codes.exact), _GAP
    while gap in codes.exact:
        gap = f"({gap})"
    groups = zip(present.tolist(), np.split(order, starts[1:]), strict=True)
    named = {names[code] if code >= 0 else gap: rows for code, rows in groups}
    return {level: named[level] for level in sorted(named, key=_numbers_first)}


def _numbers_first(level: str) -> tuple[float, str]:
    return float(level) if level.replace(".", "", 1).isdecimal() else np.inf, level
