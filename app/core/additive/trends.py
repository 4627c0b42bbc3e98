"""A drift in time: its knots, which go on into the future, its priors, and its seasons."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..data.blocks import Block
from ..data.dates import SEASONS
from ..data.features import Feature
from ..errors import Notice, counted, quote
from ..terms.axes import Axis
from ..terms.smooth import Smooth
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
_CYCLES_NEEDED = {"hour": 3, "weekday": 1.85, "month": 1.5}
_FADING_CYCLES, _SWINGING_CYCLES = 6, 0.25
_CYCLES_TO_CHANGE, _CYCLES_IN_LONG_RUNS = 1, 30


def time_axis(sample: Block, feature: Feature) -> Axis:
    """A forecast starts from the latest level, so each of the last times has a knot."""
    times, counts = distinct_values(sample, feature)
    past = np.union1d(choose_knots(times, counts, _MOST_KNOTS), times[-_LATEST_KNOTS:])
    step, span = np.median(np.diff(times)), times[-1] - times[0]
    future = times[-1] + np.geomspace(step, 2 * span, _FUTURE_KNOTS)
    return make_axis(sample, feature, np.union1d(past, future))


def seasons_of(sample: Block, feature: Feature) -> list[str]:
    """Those that the dates are close enough together to show, and go on long enough to repeat."""
    times, _ = distinct_values(sample, feature)
    if len(times) < 6:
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
    """A line, a level that wanders, and two slopes that wander but fade: slowly, and soon."""
    feature = axis.feature
    span = feature.max - feature.min or 1
    times = (axis.knots - feature.min) / span
    distances = np.abs(times - times[:, None])
    cycle = SEASONS[seasons[-1]].days / span if seasons else 0.05

    def slope(fading: float) -> Basis:
        kernel = -distances / fading - np.expm1(-distances / fading)
        return Basis.of_kernel(axis, on_knots(axis, kernel), 60)

    return {
        "growth": Basis.of_shape(axis, times),
        "level": Basis.of_kernel(axis, on_knots(axis, -distances)),
        "slope": slope(_FADING_CYCLES * cycle),
        "swing": slope(_SWINGING_CYCLES * cycle),
        "gap": gap_basis(axis),
    }


def season_bases(axis: Axis) -> dict[str, Basis]:
    """Each season's own effect, and a wave in which neighbours are alike."""
    angles = 2 * np.pi * np.arange(axis.size) / len(SEASONS[axis.season or ""].names)
    wave: Floats = np.exp(2 * np.cos(angles - angles[:, None]))
    return {"season": level_basis(axis), "wave": Basis.of_kernel(axis, wave, 6)}


def slowest_change(time: Axis, season: Axis) -> int:
    """How many functions of time a season may change by. With more it would mimic the trend."""
    assert season.season is not None
    cycles = (time.feature.max - time.feature.min) / SEASONS[season.season].days
    step = np.diff(time.knots[time.knots <= time.feature.max][-20:]).min()
    rows_in_a_run = SEASONS[season.season].days / len(SEASONS[season.season].names) / step
    return int(cycles / (_CYCLES_TO_CHANGE if rows_in_a_run < 2 else _CYCLES_IN_LONG_RUNS))


def stray_times(terms: Sequence[Smooth], sample: Block) -> Iterator[Notice]:
    """A few rows long after the rest would be the latest level, from which forecasts start."""
    for feature in (term.axes[0].feature for term in terms if term.kind == "trend"):
        times, counts = distinct_values(sample, feature)
        last = int(np.diff(times).argmax())
        late = int(counts[last + 1 :].sum()) - 1
        if times[last + 1] - times[last] > times[last] - times[0] and late <= len(sample) / 50:
            message = (
                f"{quote(feature.name)} is {feature.show(times[last + 1])} or later in "
                f"{counted(max(late, 1), 'row')}, long after the rest end on "
                f"{feature.show(times[last])}. Forecasts start from the latest. If that is a "
                "mistake, correct it."
            )
            yield Notice("wild_value", message, feature.name, total=max(late, 1))
