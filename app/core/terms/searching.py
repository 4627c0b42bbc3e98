"""Finds many numbers among a few edges, several times faster than a binary search."""

import numpy as np

from ..expression import Expression, Spot, read
from ..types import Floats, Ints

_BUCKETS = 8_192
_MOST_BRANCHES, _FIRST_BRANCHES, _BEYOND_ANY = 64, 8, 8e307
_FEW_EDGES, _FEW_COMPARISONS, _FEW_NUMBERS = 32, 150_000, 1_000


def count_passed(edges: Floats, x: Floats) -> Ints:
    """As `searchsorted` from the right, which branches at random. The last edge is infinite."""
    if len(edges) < 256 and (len(edges) - _FEW_EDGES) * len(x) <= _FEW_COMPARISONS:
        counts = (x >= edges[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
        return np.asarray(counts, np.intp)
    if len(x) < _FEW_NUMBERS or not 1e-290 < edges.item(-2) - edges.item(0) < 1e290:
        return edges.searchsorted(x, "right")
    return _by_buckets(edges, x)


def _by_buckets(edges: Floats, x: Floats) -> Ints:
    """Rounding keeps order, so only an edge in a number's own bucket needs comparing with it."""
    first, width = edges[0], (edges[-2] - edges[0]) / _BUCKETS

    def bucket_of(values: Floats) -> Ints:
        scaled = values.clip(first, edges[-2] + 2 * width)
        scaled -= first
        scaled *= 1 / width
        return scaled.astype(np.intp)

    in_each = np.bincount(bucket_of(edges))
    places: Ints = (in_each.cumsum() - in_each).take(bucket_of(x))
    places += x >= edges.take(places)
    if in_each.max() > 1:
        further = np.flatnonzero(x >= edges.take(places, mode="clip"))
        places[further] = edges.searchsorted(x[further], "right")
    return places


def count_passed_expression(edges: list[float], x: Expression) -> Expression:
    """A database is slow at very many branches, so then each further step reads the next edge."""
    stride = (
        1 if len(edges) <= _MOST_BRANCHES else 2 ** (len(edges) // _FIRST_BRANCHES).bit_length()
    )
    coarse = edges[stride - 1 :: stride]
    count = x.piecewise(coarse, range(len(coarse) + 1))
    while stride := stride // 2:
        middle = read([*edges[stride - 1 :: 2 * stride], _BEYOND_ANY], Spot(count))
        count = 2 * count + (x - middle).piecewise([0], [0, 1])
    return count
