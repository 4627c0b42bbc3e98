"""Reads rows' values out of all of a model's smooth terms at once."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from ..data.blocks import Rows
from ..types import Floats, Ints
from .axes import Spots, fractions
from .bulk_lookup import BulkLookup
from .searching import count_passed
from .smooth import Smooth, beyond_ends

BULK_ROWS = 50_000
_FEW_ROWS, _MANY_ROWS = 16, 1_500
_CELLS_AT_ONCE = 2**17


class Lookup:
    """Its arrays have a row for each axis or term, and a column for each row of the data.

    So a prediction takes the same few array operations, however many terms there are.
    """

    def __init__(self, terms: Sequence[Smooth]) -> None:
        axes = list(dict.fromkeys(axis for term in terms for axis in term.axes))
        numbers = [axis for axis in axes if len(axis.knots)]
        categories = [axis for axis in axes if axis.feature.type == "category"]
        self._seasons = [axis for axis in axes if axis.season]
        self._numbers, self._terms = numbers, terms
        self._category_rows = slice(len(numbers), len(numbers) + len(categories))
        self.axes = [*numbers, *categories, *self._seasons]
        row_of = {axis: row for row, axis in enumerate(self.axes)}
        self.batch_rows = max(_CELLS_AT_ONCE // max(len(terms), 1), 256)

        self._slots = np.array([axis.feature.slot for axis in numbers], np.intp)
        self._code_slots = np.array([axis.feature.slot for axis in categories], np.intp)
        self._code_counts = _column([axis.size + 1 for axis in categories])
        self._starts, self._first_starts = _joined([axis.starts for axis in numbers])
        self._rates, _ = _joined([axis.rates for axis in numbers])
        edges, self._first_edges = _joined([axis.edges for axis in numbers])
        self._axis_numbers = np.arange(len(numbers))[:, None]
        self._keys = _pairs(np.repeat(self._axis_numbers, [len(a.edges) for a in numbers]), edges)

        curves = [term for term in terms if len(term.axes) == 1]
        self._curve_count, surfaces = len(curves), terms[len(curves) :]
        self._tables, self._origins = _joined([term.padded().ravel() for term in terms])
        self._first = np.array([row_of[term.axes[0]] for term in terms], np.intp)
        self._second = np.array([row_of[term.axes[1]] for term in surfaces], np.intp)
        self._strides = _column([term.axes[1].size + 2 for term in surfaces])
        known = [c.variances if c.variances is not None else 0 * c.values for c in curves]
        self._variances, _ = _joined([np.append(each, [each.max()] * 2) for each in known])

        self._trends = [(term.axes[0], term.drift) for term in curves if term.drift is not None]
        self._sloping = np.flatnonzero([any(curve.slopes) for curve in curves])
        sloping = [curves[index] for index in self._sloping]
        self._sloping_slots = np.array([each.axes[0].feature.slot for each in sloping], np.intp)
        self._ends = list(np.array([each.ends for each in sloping]).T[..., None])

    def locate(self, rows: Rows) -> Spots:
        places = np.empty((len(self.axes), len(rows)), np.intp)
        parts = np.zeros(places.shape)
        x, count = rows.numbers.T.take(self._slots, axis=0), len(self._numbers)
        filled = np.fmin(x, np.inf)
        if len(rows) <= _FEW_ROWS:
            found = self._keys.searchsorted(_pairs(self._axis_numbers, filled), "right")
            np.subtract(found, self._first_edges, places[:count])
        else:
            for row, axis in enumerate(self._numbers):
                places[row] = count_passed(axis.edges, filled[row])
        parts[:count] = fractions(x, places[:count] + self._first_starts, self._starts, self._rates)
        if len(self._code_slots):
            codes = rows.codes.T.take(self._code_slots, axis=0)
            np.remainder(codes, self._code_counts, places[self._category_rows])
        for row, axis in enumerate(self._seasons, self._category_rows.stop):
            places[row], parts[row] = axis.locate(rows)
        return Spots(places, parts)

    def values(self, rows: Rows, spots: Spots) -> Floats:
        values = self._on_curves(self._tables, spots)
        if self._ends:
            x = rows.numbers.T.take(self._sloping_slots, axis=0)
            if 1 in ((x < self._ends[0]) | (x > self._ends[1])).tobytes():  # Quicker than any().
                values[self._sloping] += beyond_ends(x, *self._ends)
        if not len(self._second):
            return values
        cells, down, across = self._surface_cells(spots)
        near = _between(self._tables, cells, across)
        far = _between(self._tables, cells + self._strides, across)
        far -= near
        far *= down
        near += far
        return np.concatenate([values, near])

    def total(self, rows: Rows) -> Floats:
        if len(rows) <= min(self.batch_rows, _MANY_ROWS):
            return in_order(self.values(rows, self.locate(rows)))
        return np.concatenate(list(map(self._bulk.total, rows.split(BULK_ROWS))))

    @cached_property
    def _bulk(self) -> BulkLookup:
        return BulkLookup(self._terms)

    def variance(self, spots: Spots) -> Floats:
        """Of each row's curves, as if they were independent."""
        return in_order(self._on_curves(self._variances, spots))

    def drift(self, rows: Rows) -> Floats | None:
        """The variance that each row gains from lying in the future. None if there is no trend."""
        variance = np.zeros(len(rows)) if self._trends else None
        for axis, drift in self._trends:
            feature, knots = axis.feature, axis.knots
            times = np.fmax(rows.numbers[:, feature.slot], knots[0])
            further = np.maximum((times - feature.max) / (knots[-1] - feature.max), 1)
            variance += (np.interp(times, knots, drift) * further) ** 2
        return variance

    def sums(self, spots: Spots, values: Floats, *, nearest: bool = False) -> Floats:
        """Of the rows' values, by cell: shared as in a prediction, or whole for the `nearest`."""
        cells, along = self._curve_cells(spots)
        corners, down, across = self._surface_cells(spots)
        if nearest:
            corners += (down > 0.5) * self._strides + (across > 0.5)
            everywhere = np.concatenate([cells + (along > 0.5), corners])
            return self._count(everywhere, np.broadcast_to(values, everywhere.shape))
        far = down * values
        near = values - far
        sums = np.zeros(len(self._tables))
        for start, amounts, part in (
            (cells, values, along),
            (corners, near, across),
            (corners + self._strides, far, across),
        ):
            upper = part * amounts
            sums += self._count(start, amounts - upper)
            sums[1:] += self._count(start, upper)[:-1]
        return sums

    def by_term(self, sums: Floats) -> list[Floats]:
        """Sums for each cell, each term's in the shape of its values."""
        tables = []
        for term, (origin,) in zip(self._terms, self._origins, strict=True):
            shape = np.add(term.values.shape, 2)
            table = sums[origin : origin + shape.prod()].reshape(shape)
            tables.append(table[tuple(map(slice, term.values.shape))])
        return tables

    def _count(self, cells: Ints, amounts: Floats) -> Floats:
        return np.bincount(cells.ravel(), amounts.ravel(), len(self._tables)).astype(float)

    def _on_curves(self, tables: Floats, spots: Spots) -> Floats:
        return _between(tables, *self._curve_cells(spots))

    def _curve_cells(self, spots: Spots) -> tuple[Ints, Floats]:
        axes = self._first[: self._curve_count]
        cells = spots.places.take(axes, axis=0)
        cells += self._origins[: self._curve_count]
        return cells, spots.fractions.take(axes, axis=0)

    def _surface_cells(self, spots: Spots) -> tuple[Ints, Floats, Floats]:
        first, (places, parts) = self._first[self._curve_count :], spots
        cells = places.take(first, axis=0)
        cells *= self._strides
        cells += places.take(self._second, axis=0)
        cells += self._origins[self._curve_count :]
        return cells, parts.take(first, axis=0), parts.take(self._second, axis=0)


def in_order(values: Floats) -> Floats:
    """The sum over terms. NumPy would add a lone row's in another order, and round otherwise."""
    alone = values.shape[1] == 1 and len(values)
    return np.asarray(np.add.accumulate(values)[-1] if alone else values.sum(axis=0))


def _between(tables: Floats, cells: Ints, parts: Floats) -> Floats:
    start, step = tables.take(cells), tables[1:].take(cells)
    step -= start
    step *= parts
    start += step
    return start


def _pairs(first: Ints, second: Floats) -> np.ndarray:
    """Complex numbers sort by their real part first, so one search can serve every axis."""
    pairs = np.empty(second.shape, complex)
    pairs.real, pairs.imag = first, second
    return pairs


def _joined(arrays: Sequence[Floats]) -> tuple[Floats, Ints]:
    """End to end, with where each begins."""
    origins = list(accumulate(map(len, arrays), initial=0))[:-1]
    return np.concatenate([np.empty(0), *arrays]), _column(origins)


def _column(values: Sequence[int]) -> Ints:
    return np.array(values, np.intp)[:, None]
