"""Settles the cells of the target and of the weights."""

from collections.abc import Sequence

from ...core.errors import Notice, listing, quote
from ...core.text import label_text, order_labels
from ...core.types import Label
from ..options import ReadOptions
from . import column_types
from .scan import Scanner
from .strays import SKIP, Handling, became_gaps, settle_strays, strays_of


def settle_outcomes(
    scanner: Scanner,
    keys: Sequence[str],
    weights: str | None,
    options: ReadOptions,
    *,
    trained: bool,
) -> list[Notice]:
    """The target and the weights, which must be numbers."""
    notices = []
    for key in keys:
        stats, style = scanner.column_stats[key], scanner.styles[key]
        strays = strays_of(stats, style, "number", trained=trained)
        has_numbers = stats.count(*(stray.tag for stray in strays)) < stats.filled
        if not (has_numbers or trained) and len(column_types.levels_of(stats)) == 2:
            advised = "For a yes-or-no target, use loss: logistic"
            strays = [stray._replace(remedy=advised) for stray in strays]
        handling = Handling(
            options.skips and has_numbers, [SKIP] * has_numbers, has_numbers and key != weights
        )
        notices += settle_strays(scanner, key, strays, handling)
    return notices


def settle_labels(
    scanner: Scanner, key: str, positive: Label | None, options: ReadOptions
) -> tuple[tuple[Label, Label], list[Notice]]:
    """A yes-or-no target's two values. Under `stray: skip`, a few others are gaps."""
    stats, notices = scanner.column_stats[key], []
    labels = column_types.outcomes_of(column_types.levels_of(stats).values())
    if options.skips and len(labels) > 2:
        counts = column_types.by_rarity(labels, stats)
        *strays, second, first = counts
        odd = sum(counts[label] for label in strays)
        if stats.are_few(odd) and odd < counts[second]:
            labels = column_types.outcomes_of([label_text(first), label_text(second)])
            name = scanner.table.header.names[key]
            finding = f"{quote(name)} has {listing(strays, 3)} beside its two outcomes."
            message = f"{finding} {became_gaps(odd)}"
            notices.append(Notice("stray_cell", message, name, total=odd))
    return order_labels(labels, positive), notices
