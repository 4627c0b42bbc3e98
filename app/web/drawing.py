"""What all the plots share: colours, labels and ticks."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter

from ..core.data.blocks import Rows
from ..core.data.dates import FIRST_DAY, LAST_DAY
from ..core.errors import InvalidInputError
from ..core.model import Model
from ..core.options import PredictOptions
from ..core.predict.predictor import Prediction
from ..core.text import label_text
from ..core.types import Floats

LINE, DOTS, GREY, INK = "#0b6e6e", "#c2571a", "#66727a", "#1d272d"
MOST_BARS = 20
STEPS = [1, 2, 5, 10]
_COVERAGE = 0.9


def tick(value: float, _position: int) -> str:
    return f"{value:,.10g}" if abs(value) >= 10_000 else f"{round(value, 14):.8g}"


def measure(axis: Axis, name: str, unit: str | None) -> None:
    """Names an axis, with its unit. A percentage is held as its fraction."""
    axis.set_label_text(f"{name} ({label(unit, 12)})" if unit and unit != "%" else name)
    if unit == "%":
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{tick(100 * value, 0)}%"))


def show_dates(axis: Axis) -> None:
    """matplotlib also counts days from 1970, and cannot name one outside the years 1 to 9999."""
    low, high = np.clip(axis.get_view_interval(), FIRST_DAY + 1, LAST_DAY - 1)
    axis.set_view_interval(low, high, ignore=True)
    axis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))  # type: ignore[no-untyped-call]
    axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def label(text: str, most: int = 40) -> str:
    """Short enough to fit, and without the control characters that XML forbids."""
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def outcome(model: Model) -> str:
    name, labels = label(model.target.name), model.target.labels
    if model.target.exposure:
        return f"{label(name, 20)} per unit of {label(model.target.exposure, 16)}"
    return f"P({name} = {label(label_text(labels[1]), 20)})" if labels else name


def note(axes: Axes, text: str) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, textwrap.fill(text, 50), ha="center", va="center", color=GREY)


def title_above(axes: Axes, text: str) -> None:
    """From the figure's edge, since long labels at the side leave the axes too narrow for it."""
    axes.figure.suptitle(text, x=0.02, ha="left", fontsize=11.5)


def scatter(axes: Axes, x: Floats, y: Floats, name: str) -> None:
    if len(x):
        size, alpha = (28, 0.85) if len(x) < 100 else (14, 0.5)
        axes.scatter(x, y, size, DOTS, alpha=alpha, linewidths=0, label=name, zorder=3)


def mark_worst(axes: Axes, x: Floats, y: Floats) -> None:
    name = f"the {len(x)} largest errors"
    axes.scatter(x, y, 30, "none", edgecolors=INK, linewidths=1, label=name, zorder=3.5)


def legend_below(axes: Axes) -> None:
    """Where it hides no dot."""
    axes.figure.legend(
        loc="outside lower center", ncols=4, fontsize=9, columnspacing=1, handletextpad=0.4
    )


def with_interval(model: Model, rows: Rows) -> Prediction:
    """If the model can give one."""
    try:
        return model.predictor.predict(rows, PredictOptions(interval=_COVERAGE))
    except InvalidInputError:
        return model.predictor.predict(rows, PredictOptions())


def shade_interval(axes: Axes, x: Floats, prediction: Prediction) -> None:
    if prediction.lower is not None and prediction.upper is not None:
        name = f"{_COVERAGE:.0%} {prediction.interval_method} interval"
        axes.fill_between(
            x, prediction.lower, prediction.upper, color=LINE, alpha=0.14, lw=0, label=name
        )
