"""A drift in time: its knots, which go on into the future, its priors, and its seasons."""

import numpy as np

from ..data.blocks import Block
from ..data.dates import SEASONS
from ..data.features import Feature
from ..terms.axes import Axis
from ..types import Floats
from .bases import (
    Basis,
    choose_knots,
    distinct_values,
    gap_basis,
    level_basis,
    make_axis,
    on_knots,
)

_MOST_KNOTS, _LATEST_KNOTS, _FUTURE_KNOTS = 240, 60, 24
_CYCLES_NEEDED = {"hour": 3, "weekday": 2, "month": 1.5}
_FADING_CYCLES = 6


def time_axis(sample: Block, feature: Feature) -> Axis:
    """A forecast starts from the latest level, so each of the last times has a knot."""
    times, counts = distinct_values(sample, feature)
    if len(times) < 2:
        return make_axis(sample, feature, times)
    past = np.union1d(choose_knots(times, counts, _MOST_KNOTS), times[-_LATEST_KNOTS:])
    step, span = np.median(np.diff(times)), times[-1] - times[0]
    future = times[-1] + np.geomspace(step, 2 * span, _FUTURE_KNOTS)
    return make_axis(sample, feature, np.union1d(past, future))


def seasons_of(sample: Block, feature: Feature) -> list[str]:
    """Those that the dates are close enough together to show, and go on long enough to repeat."""
    times, _ = distinct_values(sample, feature)
    if feature.type != "date" or len(times) < 6:
        return []
    step, span = np.median(np.diff(times)), times[-1] - times[0]
    return [
        name
        for name, season in SEASONS.items()
        if step <= 0.55 * season.days
        and span >= _CYCLES_NEEDED[name] * season.days
        and len(np.unique(season.code_of(times))) > 1
    ]


def trend_bases(axis: Axis, seasons: list[str]) -> dict[str, Basis]:
    """A line, a level that wanders, and a slope that wanders but fades."""
    feature = axis.feature
    span = feature.max - feature.min or 1
    times = (axis.knots - feature.min) / span
    distances = np.abs(times - times[:, None])
    fading = _FADING_CYCLES * SEASONS[seasons[-1]].days / span if seasons else 0.25
    slope = -distances / fading - np.expm1(-distances / fading)
    return {
        "growth": Basis.of_shape(axis, times),
        "level": Basis.of_kernel(axis, on_knots(axis, -distances)),
        "slope": Basis.of_kernel(axis, on_knots(axis, slope), 60),
        "gap": gap_basis(axis),
    }


def season_bases(axis: Axis) -> dict[str, Basis]:
    """Each season's own effect, and a wave in which neighbours are alike."""
    angles = 2 * np.pi * np.arange(axis.size) / axis.size
    wave: Floats = np.exp(2 * np.cos(angles - angles[:, None]))
    return {"season": level_basis(axis), "wave": Basis.of_kernel(axis, wave, 6)}
