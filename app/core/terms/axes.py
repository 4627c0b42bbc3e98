"""The side of a smooth term's table: knots along a number, a category's levels, or seasons."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.blocks import Rows
from ..data.dates import SEASONS
from ..data.features import Dimension, Feature
from ..expression import Spot, cell, read
from ..types import Floats, Ints
from .searching import count_passed, count_passed_expression


class Spots(NamedTuple):
    """Where some rows lie on an axis: at a place, and a fraction of the way to the next."""

    places: Ints
    fractions: Floats


@dataclass(frozen=True, eq=False)
class Axis:
    """Its places are the knots, levels or seasons, and then one for a gap if training had any.

    Hours run into each other as knots do, so midnight is both their first place and their last.
    """

    feature: Feature
    season: str | None
    knots: Floats
    """Empty unless the places are along a number or a date."""
    shares: Floats
    """Of the training rows, at each place."""

    @staticmethod
    def count_places(feature: Feature, season: str | None, knots: Floats) -> int:
        if season:
            return len(SEASONS[season].names) + (season == "hour")
        return feature.code_count or len(knots) + feature.has_gaps

    @property
    def size(self) -> int:
        return len(self.shares)

    @property
    def dimension(self) -> Dimension:
        return Dimension(self.feature.name, self.season)

    @property
    def runs_on(self) -> bool:
        """Whether a row can lie between two of its places."""
        return bool(len(self.knots)) or self.season == "hour"

    def locate(self, rows: Rows) -> Spots:
        """An unseen level is at the place after the last."""
        feature = self.feature
        if feature.type == "category":
            codes = rows.codes[:, feature.slot]
            places = codes % (self.size + 1) if codes.min(initial=0) < 0 else codes
            return Spots(places, np.broadcast_to(0.0, len(rows)))
        x = rows.numbers[:, feature.slot]
        if self.season:
            x = np.where(np.isnan(x), feature.mean, x)
            places = SEASONS[self.season].code_of(x)
            if self.season != "hour":
                return Spots(places, np.zeros(len(rows)))
            return Spots(places, (x * 24 - np.floor(x * 24 + 1e-6)).round(6).clip(0))
        places = count_passed(self.edges, np.fmin(x, np.inf))
        return Spots(places, fractions(x, places, self.starts, self.rates))

    def spot(self) -> Spot:
        """`locate`, as expressions."""
        feature, x = self.feature, cell(self.feature.name)
        if feature.type == "category":
            return Spot(x)
        if self.season:
            place = SEASONS[self.season].code_expression(days := feature.filled())
            if self.season != "hour":
                return Spot(place)
            hours = days * 24
            millionths = ((hours - (hours + 1e-6) // 1) * 1e6 + 0.5) // 1
            return Spot(place, (millionths / 1e6).clip(0))
        place = count_passed_expression(self.knots[1:].tolist(), x)
        fraction = ((x - read(self.starts, Spot(place))) * read(self.rates, Spot(place))).clip(0)
        if not feature.has_gaps:
            return Spot(place, fraction)
        return Spot(x.if_gap(len(self.knots), place), x.if_gap(0, fraction))

    @cached_property
    def edges(self) -> Floats:
        """Where each knot's stretch ends. A gap counts as infinite, and so comes after them all."""
        return np.append(self.knots[1:], np.inf)

    @cached_property
    def starts(self) -> Floats:
        return np.append(self.knots, 0.0)

    @cached_property
    def rates(self) -> Floats:
        return np.append(1 / np.diff(self.knots), [0.0, 0.0])


def fractions(x: Floats, places: Ints, starts: Floats, rates: Floats) -> Floats:
    """0 for a gap, and beyond either end."""
    parts = x - starts.take(places)
    parts *= rates.take(places)
    return np.asarray(np.fmax(parts, 0, parts))


def sums_by_place(spots: Spots, values: Floats, size: int) -> Floats:
    """Each row's value is shared between the places on either side of it."""
    upper = values * spots.fractions
    lower = np.bincount(spots.places, values - upper, size)
    return (lower + np.bincount(spots.places + 1, upper, size + 1)[:size]).astype(float)


def interpolate(table: NDArray[Any], spots: Spots) -> NDArray[Any]:
    """Along the table's last dimension."""
    found: NDArray[Any] = table.take(spots.places, axis=-1)
    if spots.fractions.any():
        steps = np.diff(table, append=table[..., -1:]).take(spots.places, axis=-1)
        steps *= spots.fractions.astype(table.dtype)
        found += steps
    return found
