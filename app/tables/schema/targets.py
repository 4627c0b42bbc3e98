"""What kind of target a column would make: one of two outcomes, or a count."""

from ...core.text import order_labels
from ...core.types import Label
from ..parsing.style import Style
from . import column_types, names
from .column_stats import ColumnStats

_MOST_OUTCOMES = 20
_MEAN_OF_A_SMALL_COUNT = 10


def two_outcomes(stats: ColumnStats, *, is_number: bool) -> tuple[Label, Label] | None:
    """In the order that training would give them. A few cells of a third outcome are slips."""
    if is_number:
        return (0, 1) if stats.whole and (stats.low, stats.high) == (0, 1) else None
    if len(stats.spellings) > _MOST_OUTCOMES:
        return None
    labels = column_types.outcomes_of(column_types.levels_of(stats).values())
    if len(labels) < 2:
        return None
    counts = column_types.by_rarity(labels, stats)
    *others, second, first = counts
    slips = sum(counts[label] for label in others)
    is_two = not slips or (stats.are_few(slips) and 10 * slips <= counts[second])
    return order_labels([first, second], None) if is_two else None


def is_count(stats: ColumnStats, style: Style, name: str) -> bool:
    """Prices are whole numbers too, so these must be named so, or be small and repeat from 0."""
    if style.unit or not stats.whole or not 0 <= stats.low < stats.high:
        return False
    mean = stats.sums[0] / stats.count("number")
    is_small = stats.low == 0 and mean <= _MEAN_OF_A_SMALL_COUNT and 2 * stats.high < stats.filled
    return names.names_a_count(name) or (is_small and not names.names_a_measure(name))
