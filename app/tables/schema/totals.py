"""Finds a totals row, which would otherwise count as one enormous house."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from ..cache import read_cells
from ..parsing.conversion import to_numbers
from ..parsing.scalar import Readable, Reading
from .locale import evidence
from .scan import Example, Scanner

_FEWEST_ROWS = 5
_REMEDY = "Remove that row."


def refuse_labelled_total(scanner: Scanner, target: str, categorical: Collection[str]) -> None:
    """A level may be called Total: but not only in a last row, nor beside a sum."""
    for key, stats in scanner.column_stats.items():
        counts = stats.counts
        if not counts["total"] or key in categorical:
            continue
        example = stats.first("total")
        if counts["total"] == counts["total:last"] or _is_a_sum(scanner, target, example):
            complaint = (
                f"which marks a totals row. {_REMEDY} If it is a level like any other, name the "
                "column in categorical."
            )
            raise scanner.refuse(key, example, complaint, "totals_row")


def _is_a_sum(scanner: Scanner, target: str, cell: Example) -> bool:
    """Of all other rows, or of a run of them just above or below."""
    stats = scanner.column_stats[target]
    cells = read_cells(scanner.table.chunks[cell.chunk], [target], ())[target]
    reading = evidence(stats, "number")
    values = np.nan_to_num(to_numbers(cells, reading))
    value = values[cell.row]
    runs = [values[: cell.row][::-1].cumsum()[1:], values[cell.row + 1 :].cumsum()[1:]]
    sums = np.concatenate([*runs, [stats.sums[int(reading == "other")] - value]])
    return bool(value and np.isclose(sums, value, rtol=3e-3, atol=0).any())


def refuse_summing_row(
    scanner: Scanner, target: str, kinds: Mapping[str, Readable], readings: Mapping[str, Reading]
) -> None:
    """A last row whose target is the sum above it, and whose other cells only summarise."""

    def last_and_rest(key: str) -> tuple[float, float]:
        stats, reading = scanner.column_stats[key], readings.get(key)
        assert stats.last is not None
        last = float(to_numbers(stats.last, reading)[0])
        return last, float(stats.sums[int(reading == "other")]) - last

    def is_summary(key: str) -> bool:
        last, rest = last_and_rest(key)
        mean = rest / max(scanner.column_stats[key].counts["number"] - 1, 1)
        return math.isnan(last) or any(math.isclose(last, v, rel_tol=1e-3) for v in (rest, mean))

    if (
        kinds.get(target) != "number"
        or scanner.column_stats[target].counts["number"] < _FEWEST_ROWS
    ):
        return
    last, rest = last_and_rest(target)
    others = [key for key in kinds if key != target]
    if last and math.isclose(last, rest, rel_tol=1e-6) and all(map(is_summary, others)):
        # Small counts can add up by chance, so those need another column's sum or gap to agree.
        pairs = map(last_and_rest, others)
        if abs(last) > 100 or any(math.isnan(a) or (a and math.isclose(a, b)) for a, b in pairs):
            chunks = scanner.table.chunks
            cell = Example(len(chunks) - 1, len(chunks[-1].read([target])[0]) - 1, "")
            complaint = f"is the sum of the cells above it, so this is a totals row. {_REMEDY}"
            raise scanner.refuse(target, cell, complaint, "totals_row")
