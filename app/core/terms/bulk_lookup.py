"""Adds up smooth terms over many rows, a term at a time, so that its table stays in the cache."""

from collections.abc import Sequence

import numpy as np

from ..data.blocks import Rows
from ..types import Floats
from .axes import Axis, Spots
from .smooth import Smooth, beyond_ends


class BulkLookup:
    """It rounds just as `Lookup` does, so a row has one price in any batch."""

    def __init__(self, terms: Sequence[Smooth]) -> None:
        self._terms = [(term, _records(term)) for term in terms]
        self._last_uses = {axis: term for term in terms for axis in term.axes}

    def total(self, rows: Rows) -> Floats:
        total, spots = np.zeros(len(rows)), dict[Axis, Spots]()
        for term, records in self._terms:
            spots |= {axis: axis.locate(rows) for axis in term.axes if axis not in spots}
            values = _read(term, records, [spots[axis] for axis in term.axes])
            if any(term.slopes):
                axis = term.axes[0]
                x = rows.numbers[:, axis.feature.slot]
                outside = np.flatnonzero((x < axis.knots[0]) | (x > axis.knots[-1]))
                values[outside] += beyond_ends(x[outside], *term.ends)
            total += values
            for axis in (each for each in term.axes if self._last_uses[each] is term):
                del spots[axis]
        return total


def _records(term: Smooth) -> Floats:
    """For each cell, all that a row there needs, side by side, since fetching is the slow part."""
    table = term.padded()
    sides = [side for side, axis in enumerate(term.axes) if axis.runs_on]
    if not sides:
        return table.ravel()
    parts = [table, np.diff(table, axis=sides[-1], append=0)]
    if len(sides) == 2:
        parts += [np.roll(part, -1, axis=0) for part in parts]
    return np.stack(parts, axis=-1).reshape(table.size, -1)


def _read(term: Smooth, records: Floats, spots: Sequence[Spots]) -> Floats:
    cells = spots[0].places
    if len(spots) == 2:
        cells = cells * (term.axes[1].size + 2)
        cells += spots[1].places
    found = records.take(cells, axis=0, mode="clip")
    fractions = [s.fractions for axis, s in zip(term.axes, spots, strict=True) if axis.runs_on]
    if not fractions:
        return found
    near = found[:, 1] * fractions[-1]
    near += found[:, 0]
    if len(fractions) == 2:
        far = found[:, 3] * fractions[1]
        far += found[:, 2]
        far -= near
        far *= fractions[0]
        near += far
    return near
