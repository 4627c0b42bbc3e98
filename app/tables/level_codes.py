"""The codes of a training table's levels and clusters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count

from ..core.data.levels import too_many_levels
from ..core.errors import InvalidInputError, quote
from ..core.options import Limits
from ..core.types import Ints
from .parsing.cells import Cells
from .parsing.conversion import to_codes
from .parsing.style import Style
from .schema.column_types import levels_of
from .schema.scan import Scanner


@dataclass(frozen=True)
class Codes:
    """Of a column's levels, by their keys and by their commonest spellings."""

    style: Style
    folded: dict[str, int]
    exact: dict[str, int]

    @staticmethod
    def of(scanner: Scanner, key: str, most: int | None) -> Codes:
        """With no `most`, the levels that were too many to count are to be pooled."""
        stats, name = scanner.column_stats[key], scanner.table.header.names[key]
        if most and stats.forgotten:
            raise too_many_levels(f"{quote(name)} has over {most:,} levels", name, most)
        levels = levels_of(stats)
        folded, exact = (dict(zip(each, count())) for each in (levels, levels.values()))
        return Codes(scanner.styles[key], folded, exact)

    def of_cells(self, cells: Cells) -> Ints:
        return to_codes(cells, self.style, self.folded, len(self.folded), self.exact)


def cluster_codes(scanner: Scanner, key: str, codes: Mapping[str, Codes], limits: Limits) -> Codes:
    if not scanner.styles[key].as_text:  # It is also a number, so it is read a second time.
        style = scanner.styles[key].as_category()
        scanner = replace(scanner, cache=None, styles={}, column_stats={})
        scanner.scan({key: style})
    if scanner.column_stats[key].forgotten:
        raise InvalidInputError(
            f"{quote(scanner.table.header.names[key])} has over {limits.levels:,} clusters. Use "
            "larger groups or std_errors: hc3, or raise SLOPEWISE_MAX_LEVELS.",
            "too_many_terms",
        )
    return codes.get(key) or Codes.of(scanner, key, None)
