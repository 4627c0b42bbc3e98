"""Plots of what the features do: their importance, curves, levels and maps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..core.data.features import Dimension
from ..core.effects import BAND, Effects, Shape, Side
from ..core.types import Floats
from .drawing import (
    DOTS,
    GREY,
    INK,
    LINE,
    MOST_BARS,
    STEPS,
    label,
    measure,
    show_dates,
    tick,
    title_above,
)
from .subject import Subject
from .time_plots import forecast

_MOST_LEVELS, _WIDEST_IN_PERCENT = 24, 8
_MANY_KNOTS, _FAR_KNOTS, _LONG_STEP = 10, 3, 6
_COLOURS = LinearSegmentedColormap.from_list("effect", [DOTS, "#f7f5f0", LINE])


def importance(axes: Axes, subject: Subject) -> None:
    sizes = Effects(subject.model).by_feature()
    names = list(sizes)[:MOST_BARS]
    axes.barh(-np.arange(len(names)), [sizes[name] for name in names], 0.6, color=LINE)
    _name_rows(axes, names)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=STEPS))
    measure_change(axes.xaxis, subject)
    axes.set_xlabel(f"typical {axes.get_xlabel()}")
    rest = f" (the first {MOST_BARS} of {len(sizes):,})" * (len(sizes) > MOST_BARS)
    title_above(axes, f"Features by importance{rest}")


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(-np.arange(len(names)), [label(name, 26) for name in names], fontsize=9)
    axes.set_ylim(-max(len(names), 3) + 0.4, 0.6)
    axes.grid(axis="y", visible=False)


def effect(axes: Axes, subject: Subject, dimensions: Sequence[Dimension]) -> None:
    effects = Effects(subject.model)
    if len(dimensions) == 2:
        _map(axes, subject, effects.together(dimensions))
        return
    shape = effects.shape(dimensions)
    (side,) = shape.sides
    if side.names:
        _levels(axes, subject, shape, side.names)
    elif side.feature.type == "date" and side.feature.min < side.feature.max:
        forecast(axes, subject, side.feature)
    else:
        _curve(axes, subject, shape)


def measure_change(axis: Axis, subject: Subject) -> None:
    """Names an axis on the scale of the fit, which has the target's unit unless it has a link."""
    target = subject.model.target
    axis.set_major_formatter(FuncFormatter(tick))
    name = f"change in {target.scale.units(label(target.name, 24))}"
    measure(axis, name, subject.units.target if target.scale.is_identity else None)


def _show_change(axis: Axis, subject: Subject) -> None:
    """Labels the axis that an effect is on. In a logarithm, even of odds, that is a percentage."""
    target, (low, high) = subject.model.target, axis.get_view_interval()
    if target.scale.name not in ("log", "logit") or high - low > _WIDEST_IN_PERCENT:
        measure_change(axis, subject)
        return
    changes = MaxNLocator(6, steps=STEPS).tick_values(*np.expm1([low, high]))
    if high - low > 1.5:
        changes = [2.0**doublings - 1 for doublings in range(-4, 11, 1 + (high - low > 4))]
    places = np.log1p([change for change in changes if np.expm1(low) <= change <= np.expm1(high)])
    percents = [round(100 * change, 8) for change in np.expm1(places).tolist()]
    axis.set_ticks(places, [f"{percent:+,.6g}%" if percent else "0%" for percent in percents])
    axis.set_label_text(f"change in {'the odds of ' * bool(target.labels)}{label(target.name, 24)}")


def _name(side: Side) -> str:
    return label(Dimension(side.feature.name, side.season).name, 30)


def _curve(axes: Axes, subject: Subject, shape: Shape) -> None:
    (side,), y = shape.sides, shape.values
    axes.axhline(0, color=GREY, linewidth=1)
    axes.plot(side.values, y, color=LINE, linewidth=2, marker="o" * (len(y) < 12), label="effect")
    if shape.margins is not None:
        lower, upper, name = y - shape.margins, y + shape.margins, f"{BAND:.0%} band"
        axes.fill_between(side.values, lower, upper, color=LINE, alpha=0.14, lw=0, label=name)
    if shape.missing is not None:
        axes.axhline(shape.missing, color=DOTS, linestyle=":", label="when missing")
    _show_change(axes.yaxis, subject)
    measure(axes.xaxis, _name(side), subject.units.features.get(side.feature.name))
    axes.set_title(f"Effect of {_name(side)}")


def _levels(axes: Axes, subject: Subject, shape: Shape, names: Sequence[str | None]) -> None:
    (side,) = shape.sides
    shown = _shown(side, shape.values)
    places, values = -np.arange(len(shown)), shape.values[shown]
    axes.barh(places, values, 0.6, color=[LINE if value >= 0 else DOTS for value in values])
    title = f"Effect of {_name(side)}"
    if shape.margins is not None:
        axes.errorbar(values, places, xerr=shape.margins[shown], fmt="none", ecolor=INK)
        title += f", with {BAND:.0%} intervals"
    axes.axvline(0, color=GREY, linewidth=1)
    _name_rows(axes, [names[index] or "(missing)" for index in shown])
    _show_change(axes.xaxis, subject)
    rest = f" (the {len(shown)} largest of {len(names):,})" * (len(shown) < len(names))
    axes.set_xlabel(axes.get_xlabel() + rest)
    title_above(axes, title)


def _shown(side: Side, values: Floats) -> list[int]:
    """Seasons in their order. Of levels, those that differ most from the average, highest first."""
    if side.season:
        return list(range(len(values)))
    largest = np.argsort(-np.abs(values), kind="stable")[:_MOST_LEVELS].tolist()
    return sorted(largest, key=lambda index: -values[index])


def _map(axes: Axes, subject: Subject, shape: Shape) -> None:
    if subject.model.options.has_smoothing:
        shape = _without_far_ends(shape)
    # The wildest values are in corners that have no rows, and must not set the colours.
    reach = float(np.quantile(np.abs(shape.values), 0.97)) or 1
    sides = list(zip(shape.sides, (axes.xaxis, axes.yaxis), strict=True))
    if all(side.names is None and len(side.values) > 1 for side in shape.sides):
        steps, (x, y) = np.linspace(-reach, reach, 22), (side.values for side in shape.sides)
        drawn: Any = axes.contourf(x, y, shape.values.T, steps, cmap=_COLOURS, extend="both")
    else:
        values, edges = shape.values, []
        for index, (side, axis) in enumerate(sides):
            values, side_edges = _cells(side, axis, values, index)
            edges.append(side_edges)
        style = {"cmap": _COLOURS, "vmin": -reach, "vmax": reach, "edgecolors": "face", "lw": 0.3}
        drawn = axes.pcolormesh(*edges, values.T, **style)  # type: ignore[arg-type]
    bar = axes.figure.colorbar(drawn, ax=axes, ticks=MaxNLocator(6, steps=STEPS))
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="face")  # Its policy forbids embedded images.
    _show_change(bar.ax.yaxis, subject)
    for side, axis in sides:
        count = len(side.names or ())
        rest = f" (the {_MOST_LEVELS} largest of {count:,})" * (count > _MOST_LEVELS)
        measure(axis, _name(side) + rest, subject.units.features.get(side.feature.name))
        if side.feature.type == "date" and not side.season:
            show_dates(axis)
    axes.grid(visible=False)
    title_above(axes, f"Effect of {' and '.join(map(_name, shape.sides))} together")


def _without_far_ends(shape: Shape) -> Shape:
    """Knots follow the rows, so long steps at an end are a few rows that would fill the map."""
    values, sides = shape.values, []
    for index, side in enumerate(shape.sides):
        kept = np.arange(len(side.values))
        if side.names is None and len(kept) >= _MANY_KNOTS:
            steps = np.diff(side.values)
            is_long = steps > _LONG_STEP * np.median(steps)
            low, high = (np.cumprod(end[:_FAR_KNOTS]).sum() for end in (is_long, is_long[::-1]))
            kept = kept[low : len(kept) - high]
        values = values.take(kept, axis=index)
        sides.append(replace(side, values=side.values[kept]))
    return Shape(tuple(sides), values)


def _cells(side: Side, axis: Axis, values: Floats, index: int) -> tuple[Floats, Floats]:
    """The values that a map shows along one side, and the edges between them."""
    if names := side.names:
        shown = _shown(side, values.mean(axis=1 - index))[:: -1 if index else 1]
        _name_places(axis, [names[each] or "(missing)" for each in shown], is_across=not index)
        return values.take(shown, axis=index), np.arange(len(shown) + 1.0) - 0.5
    middles = (side.values[1:] + side.values[:-1]) / 2
    ends = side.values[[0, -1]] + ([-0.5, 0.5] if len(side.values) == 1 else 0)
    return values, np.concatenate([ends[:1], middles, ends[1:]])


def _name_places(axis: Axis, names: Sequence[str], *, is_across: bool) -> None:
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_across else {}
    axis.set_ticks(range(len(names)), [label(name, 14) for name in names], fontsize=8, **slant)  # type: ignore[arg-type]
