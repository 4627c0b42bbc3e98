"""Plots along a date: its history, and the forecast."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..core.data.blocks import NO_LEVEL
from ..core.data.dates import LAST_DAY, SEASONS, Cycle
from ..core.data.features import Feature
from ..core.effects import HORIZON, Effects
from ..core.model import Model
from ..core.points import LATEST_DATES
from ..core.predict.predictor import Prediction
from ..core.types import Floats
from .drawing import (
    DOTS,
    INK,
    LINE,
    STEPS,
    label,
    legend_below,
    measure,
    outcome,
    scatter,
    shade_interval,
    show_dates,
    title_above,
    with_interval,
)
from .subject import Subject

_CYCLES_SHOWN, _MOST_AVERAGES = 16, 300
"""More cycles than that would be too narrow to make out."""


def seasons_of(model: Model, date: Feature) -> list[Cycle]:
    """The shortest first."""
    dimensions = (each for each in Effects(model).dimensions if each.feature == date.name)
    return sorted((SEASONS[d.season] for d in dimensions if d.season), key=lambda cycle: cycle.days)


def forecast(axes: Axes, subject: Subject, date: Feature) -> None:
    _along_time(axes, subject, date, HORIZON)
    others = ", with the other features at their average" * (len(subject.model.features) > 1)
    title_above(axes, f"History and forecast{others}")


def history(axes: Axes, subject: Subject, date: Feature) -> None:
    _along_time(axes, subject, date, 0)
    title_above(axes, f"Fit along {label(date.name)}")


def _along_time(axes: Axes, subject: Subject, date: Feature, horizon: float) -> None:
    """The latest cycles in full. If there are many more, a strip above shows all, averaged."""
    model = subject.model
    seasons = seasons_of(model, date)
    times = _times(date, seasons, horizon)
    prediction, past = _predicted(model, date, times), times.searchsorted(date.max, "right")
    _scatter_since(axes, subject, times[0])
    axes.plot(times[:past], prediction.values[:past], color=LINE, lw=1.2, label="fit", zorder=4)
    if horizon:
        ahead = slice(max(past - 1, 0), None)
        axes.plot(times[ahead], prediction.values[ahead], color=INK, lw=1.2, label="forecast")
    shade_interval(axes, times, prediction)
    show_dates(axes.xaxis)
    axes.set_xlabel(label(date.name))
    measure(axes.yaxis, outcome(model), subject.units.target)
    legend_below(axes)
    if seasons and times[0] - date.min > seasons[0].days:
        _overview(axes, subject, date, seasons[0], times[0])


def _overview(detail: Axes, subject: Subject, date: Feature, cycle: Cycle, start: float) -> None:
    grid = detail.figure.add_gridspec(2, height_ratios=[2, 5])
    detail.set_subplotspec(grid[1])
    axes = detail.figure.add_subplot(grid[0])
    # Whole cycles are averaged. Points taken from them at some stride would show a false one.
    count = min(int((date.max - date.min) / cycle.days) + 1, _MOST_AVERAGES)
    steps = _step(cycle) * np.arange(len(cycle.names))
    times = np.linspace(date.min, date.max - steps[-1], count)[:, None] + steps
    values = _predicted(subject.model, date, times.ravel()).values.reshape(times.shape)
    if (dots := subject.dots) and dots.x is not None:
        axes.scatter(dots.x, dots.y, 4, DOTS, alpha=0.5, linewidths=0)
    axes.plot(times.mean(axis=1), values.mean(axis=1), color=LINE, lw=1.2)
    axes.axvspan(start, date.max, color=INK, alpha=0.08, lw=0)
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=STEPS))
    axes.yaxis.set_major_formatter(detail.yaxis.get_major_formatter())
    show_dates(axes.xaxis)
    axes.set_title("All dates, with the fit averaged. The shaded part is shown below.", size=9)


def _scatter_since(axes: Axes, subject: Subject, start: float) -> None:
    if (dots := subject.dots) is None or dots.x is None:
        return
    name = subject.dots_label
    if dots.latest and dots.latest.x is not None:
        earlier = dots.take(np.flatnonzero(dots.x < dots.latest.x.min()))
        dots, name = earlier.joined(dots.latest), "sampled rows"
    assert dots.x is not None
    scatter(axes, dots.x[dots.x >= start], dots.y[dots.x >= start], name)


def _predicted(model: Model, date: Feature, times: Floats) -> Prediction:
    rows = model.design.average_rows(len(times), NO_LEVEL)
    rows.numbers[:, date.slot] = times
    return with_interval(model, rows)


def _step(cycle: Cycle) -> float:
    return cycle.days / len(cycle.names)


def _times(date: Feature, seasons: Sequence[Cycle], horizon: float) -> Floats:
    """One in each part of the shortest season, or the plot would show a cycle that is not there."""
    span, most = date.max - date.min, LATEST_DATES
    step = _step(seasons[0]) if seasons else span / most
    if seasons:
        most = min(most, _CYCLES_SHOWN * len(seasons[0].names))
    past = min(int(span / step + 0.5), most)
    ahead = max(int(horizon * past), 2) if horizon else 0
    times = date.max + step * np.arange(-past, ahead + 1)
    if seasons and step > 1:  # Months differ in length, so these keep to the last date's day.
        first = np.datetime64(int(date.max // 1), "D").astype("datetime64[M]")
        starts = (first + np.arange(-past, len(times) - past)).astype("datetime64[D]").astype(float)
        times = starts + min(date.max - starts[past], 27)
    return np.asarray(times[(times >= date.min - step) & (times < LAST_DAY)])
