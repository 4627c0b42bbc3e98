"""Plots of a fit against its training rows."""

import textwrap

import numpy as np
from matplotlib.axes import Axes

from ..core.data.blocks import Rows
from ..core.data.features import Feature
from ..core.points import Points
from .drawing import (
    DOTS,
    LINE,
    label,
    legend_below,
    mark_worst,
    measure,
    note,
    outcome,
    scatter,
    shade_interval,
    show_dates,
    with_interval,
)
from .subject import Subject
from .time_plots import history, seasons_of

_MOST_LEVELS = 12


def fit(axes: Axes, subject: Subject) -> None:
    feature, *others = subject.model.features
    if not others and seasons_of(subject.model, feature):
        history(axes, subject, feature)
    elif not others and feature.type != "category":
        _curve(axes, subject, feature)
    elif not others and len(feature.levels) <= _MOST_LEVELS:
        _levels(axes, subject, feature)
    elif dots := _dots_or_note(axes, subject):
        (_calibration if subject.model.target.labels else _against_actual)(axes, subject, dots)


def residuals(axes: Axes, subject: Subject) -> None:
    if not (dots := _dots_or_note(axes, subject)):
        return
    scatter(axes, dots.fitted, dots.y - dots.fitted, subject.dots_label)
    if worst := dots.worst:
        mark_worst(axes, worst.fitted, worst.y - worst.fitted)
    axes.axhline(0, color=LINE, linewidth=2)
    axes.set_title("Residuals")
    measure(axes.xaxis, f"predicted {outcome(subject.model)}", subject.units.target)
    measure(axes.yaxis, "actual less predicted", subject.units.target)
    legend_below(axes)


def _dots_or_note(axes: Axes, subject: Subject) -> Points | None:
    if subject.dots is None:
        note(axes, "This model was imported, and an export holds no training rows to plot.")
    elif len(subject.dots.y) < 2 and subject.rows_each > 1:
        note(axes, "This key may not see single rows, and there are too few to average.")
    else:
        return subject.dots
    return None


def _curve(axes: Axes, subject: Subject, feature: Feature) -> None:
    model, dots = subject.model, subject.dots
    x = np.linspace(feature.min, feature.max, 200)
    prediction = with_interval(model, Rows.of_numbers(x[:, None]))
    if dots is not None and dots.x is not None:
        scatter(axes, dots.x, dots.y, subject.dots_label)
    axes.plot(x, prediction.values, color=LINE, linewidth=2, label="fit", zorder=4)
    shade_interval(axes, x, prediction)
    if feature.type == "date":
        show_dates(axes.xaxis)
    equation = model.format_equation(5 if model.design.highest_power < 3 else 8)
    axes.set_title(textwrap.fill(label(equation, 175), 62))
    measure(axes.xaxis, label(feature.name), subject.units.features.get(feature.name))
    measure(axes.yaxis, outcome(model), subject.units.target)


def _levels(axes: Axes, subject: Subject, feature: Feature) -> None:
    model, dots = subject.model, subject.dots
    names = [*feature.levels, *["(missing)"] * feature.has_gaps]
    codes = np.arange(len(names))
    prediction = with_interval(model, Rows(np.empty((len(codes), 0)), codes[:, None]))
    if dots is not None and dots.x is not None:
        jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(dots.x))
        scatter(axes, dots.x + jitter, dots.y, subject.dots_label)
    axes.hlines(prediction.values, codes - 0.3, codes + 0.3, LINE, lw=2.5, label="fit", zorder=4)
    axes.set_xticks(codes, [label(name, 14) for name in names], rotation=30, ha="right")
    axes.set(xlabel=label(feature.name), title="Fit for each level")
    measure(axes.yaxis, outcome(model), subject.units.target)


def _against_actual(axes: Axes, subject: Subject, dots: Points) -> None:
    scatter(axes, dots.y, dots.fitted, subject.dots_label)
    actual, name = dots.y, outcome(subject.model)
    if worst := dots.worst:
        mark_worst(axes, worst.y, worst.fitted)
        actual = np.append(actual, worst.y)
    ends = [actual.min(), actual.max()]
    axes.plot(ends, ends, color=LINE, linewidth=2, label="a perfect prediction", zorder=4)
    axes.set_title("Predicted against actual")
    measure(axes.xaxis, f"actual {name}", subject.units.target)
    measure(axes.yaxis, f"predicted {name}", subject.units.target)
    legend_below(axes)


def _calibration(axes: Axes, subject: Subject, dots: Points) -> None:
    count = min(max(len(dots.y) * subject.rows_each // 15, 2), 10)
    groups = np.array_split(np.argsort(dots.fitted), count)
    predicted, seen = ([values[rows].mean() for rows in groups] for values in (dots.fitted, dots.y))
    axes.plot([0, 1], [0, 1], color=LINE, linewidth=2, label="perfect calibration")
    axes.plot(predicted, seen, "o-", color=DOTS, label="groups of training rows")
    name = outcome(subject.model)
    axes.set(xlabel=f"predicted {name}", ylabel="share observed", title="Calibration")
