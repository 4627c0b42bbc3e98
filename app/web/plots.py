"""A model's plots, as SVG."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..core.data.blocks import Rows
from ..core.data.features import Dimension, Feature
from ..core.model import Model
from .dots import Dots
from .drawing import (
    DOTS,
    GREY,
    LINE,
    MOST_BARS,
    STEPS,
    label,
    note,
    outcome,
    scatter,
    shade_interval,
    show_dates,
    tick,
    title_above,
    with_interval,
)
from .effect_plots import effect, importance

Plot = Callable[[Axes, Model, Dots | None], None]
_STYLE = {
    "svg.fonttype": "none",  # Text stays text, in any script.
    "svg.hashsalt": "slopewise",
    "text.parse_math": False,
    "font.size": 11,
    "axes.titlesize": 11.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ecee",
    "legend.frameon": False,
    "legend.fontsize": 10,
}


def render(kind: str, model: Model, dimensions: Sequence[Dimension], dots: Dots | None) -> bytes:
    output = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(figsize=(6.4, 4.3), layout="constrained")
        axes = figure.add_subplot()
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(tick))
            axis.set_major_locator(MaxNLocator(6, steps=STEPS))
        if kind == "effect":
            effect(axes, model, dimensions, dots)
        elif kind == "importance" or (kind == "coefficients" and not model.effects):
            importance(axes, model)
        else:
            _PLOTS[kind](axes, model, dots)
        if len(axes.get_legend_handles_labels()[0]) > 1 and not figure.legends:
            axes.legend()
        figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None})
    return output.getvalue()


def _with_dots(draw: Callable[[Axes, Model, Dots], None]) -> Plot:
    def plot(axes: Axes, model: Model, dots: Dots | None) -> None:
        if dots is None:
            note(axes, "This model was imported, and an export holds no training rows to plot.")
        elif len(dots.y) < 2 and dots.rows_each > 1:
            note(axes, "This key may not see single rows, and there are too few to average.")
        else:
            draw(axes, model, dots)

    return plot


def _fit(axes: Axes, model: Model, dots: Dots | None) -> None:
    feature = model.features[0]
    if len(model.features) == 1 and feature.type != "category":
        _curve(axes, model, feature, dots)
    elif len(model.features) == 1 and len(feature.levels) <= 12:
        _levels(axes, model, feature, dots)
    else:
        _with_dots(_calibration if model.target.labels else _against_actual)(axes, model, dots)


def _curve(axes: Axes, model: Model, feature: Feature, dots: Dots | None) -> None:
    x = np.linspace(feature.min, feature.max, 200)
    prediction = with_interval(model, Rows.of_numbers(x[:, None]))
    if dots is not None and dots.x is not None:
        scatter(axes, dots.x, dots.y, dots.label)
    axes.plot(x, prediction.values, color=LINE, linewidth=2, label="fit", zorder=4)
    shade_interval(axes, x, prediction)
    if feature.type == "date":
        show_dates(axes.xaxis)
    equation = model.format_equation(5 if model.design.highest_power < 3 else 8)
    title = textwrap.fill(label(equation, 175), 62)
    axes.set(xlabel=label(feature.name), ylabel=outcome(model), title=title)


def _levels(axes: Axes, model: Model, feature: Feature, dots: Dots | None) -> None:
    names = [*feature.levels, *["(missing)"] * feature.has_gaps]
    codes = np.arange(len(names))
    prediction = with_interval(model, Rows(np.empty((len(codes), 0)), codes[:, None]))
    if dots is not None and dots.x is not None:
        jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(dots.x))
        scatter(axes, dots.x + jitter, dots.y, dots.label)
    axes.hlines(prediction.values, codes - 0.3, codes + 0.3, LINE, lw=2.5, label="fit", zorder=4)
    axes.set_xticks(codes, [label(name, 14) for name in names], rotation=30, ha="right")
    axes.set(xlabel=label(feature.name), ylabel=outcome(model), title="Fit for each level")


def _against_actual(axes: Axes, model: Model, dots: Dots) -> None:
    scatter(axes, dots.y, dots.fitted, dots.label)
    ends = [dots.y.min(), dots.y.max()]
    axes.plot(ends, ends, color=LINE, linewidth=2, label="a perfect prediction", zorder=4)
    name = outcome(model)
    axes.set(xlabel=f"actual {name}", ylabel=f"predicted {name}", title="Predicted against actual")


def _calibration(axes: Axes, model: Model, dots: Dots) -> None:
    count = min(max(len(dots.y) * dots.rows_each // 15, 2), 10)
    groups = np.array_split(np.argsort(dots.fitted), count)
    predicted, seen = ([values[rows].mean() for rows in groups] for values in (dots.fitted, dots.y))
    axes.plot([0, 1], [0, 1], color=LINE, linewidth=2, label="perfect calibration")
    axes.plot(predicted, seen, "o-", color=DOTS, label="groups of training rows")
    axes.set(xlabel=f"predicted {outcome(model)}", ylabel="share observed", title="Calibration")


def _residuals(axes: Axes, model: Model, dots: Dots) -> None:
    scatter(axes, dots.fitted, dots.y - dots.fitted, dots.label)
    axes.axhline(0, color=LINE, linewidth=2)
    title = "Residuals" if dots.rows_each == 1 else f"Residuals, as {dots.label}"
    axes.set(xlabel=f"predicted {outcome(model)}", ylabel="actual less predicted", title=title)


def _loss(axes: Axes, model: Model, _dots: Dots | None) -> None:
    solver, candidates = model.report["solver"], model.report["candidates"]
    losses = solver["loss_history"]
    if len(candidates) > 1 and not model.options.has_smoothing:
        _candidates(axes, model)
    elif losses:
        axes.plot(solver["loss_iterations"], losses, color=LINE, marker="o" * (len(losses) < 30))
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=STEPS, integer=True))
        _log_if_wide(axes, losses)
        name = model.target.family.loss_name
        if model.options.has_smoothing:
            name = "training error, on the scale of the fit"
        axes.set(xlabel="iteration", ylabel=name, title=f"Loss under {label(solver['name'])}")
    else:
        _errors(axes, model)


def _log_if_wide(axes: Axes, values: list[float]) -> None:
    if 0 < 30 * min(values) < max(values):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(tick))


def _errors(axes: Axes, model: Model) -> None:
    parts = {"training rows": model.report["train"], "held-out rows": model.report["validation"]}
    errors = {name: scores.get("mse", 0.0) for name, scores in parts.items() if scores}
    bars = axes.bar(range(len(errors)), list(errors.values()), 0.5, color=[LINE, DOTS])
    axes.bar_label(bars, fmt=lambda value: tick(float(f"{value:.4g}"), 0))
    axes.set_ylim(0, 1.12 * max(errors.values()) or 1)
    axes.set_xticks(range(len(errors)), list(errors))
    axes.set(
        xlim=(-0.7, 1.7), ylabel="mean squared error", title="Solved exactly, with no iterations"
    )


def _candidates(axes: Axes, model: Model) -> None:
    candidates, options = model.report["candidates"], model.options
    by_degree = len({(each["degree"], each["target_transform"]) for each in candidates}) > 1
    best: dict[str, dict[float, float]] = {}
    for each in candidates:
        place, line = (
            each["degree"] if by_degree else each["alpha"] or 0,
            best.setdefault(each["target_transform"], {}),
        )
        line[place] = min(line.get(place, np.inf), each["score"])
    for transform, line in best.items():
        colour, name = (DOTS, "log target") if transform == "log" else (LINE, "plain target")
        axes.plot(list(line), list(line.values()), "o-", color=colour, markersize=4, label=name)
    chosen = float(options.degree if by_degree else options.strength)
    axes.axvline(chosen, color=GREY, linestyle=":", label="chosen")
    _log_if_wide(axes, [score for line in best.values() for score in line.values()])
    if by_degree:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    else:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(tick))
    axes.set(xlabel="degree" if by_degree else "alpha", ylabel="held-out error", title="Candidates")


def _coefficients(axes: Axes, model: Model, _dots: Dots | None) -> None:
    effects = sorted(model.effects, key=lambda effect: -abs(effect.size))[:MOST_BARS]
    places, sizes = -np.arange(len(effects)), [effect.size for effect in effects]
    axes.barh(places, sizes, 0.6, color=[LINE if size >= 0 else DOTS for size in sizes])
    title = "Effect of one standard deviation"
    if any(effect.margin is not None for effect in effects):
        margins = [effect.margin or 0 for effect in effects]
        axes.errorbar(sizes, places, xerr=margins, fmt="none", ecolor="#1d272d", capsize=3)
        title += ", with 95% intervals"
    axes.axvline(0, color=GREY, linewidth=1)
    axes.set_yticks(places, [label(effect.column, 26) for effect in effects], fontsize=9.5)
    axes.set_ylim(-max(len(effects), 3) + 0.4, 0.6)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=STEPS))
    axes.grid(axis="y", visible=False)
    scale = model.target.scale.units(label(model.target.name, 24))
    rest = f" (the largest {MOST_BARS} terms)" * (len(model.effects) > MOST_BARS)
    axes.set_xlabel(f"change in {scale}{rest}")
    title_above(axes, title)


_PLOTS: dict[str, Plot] = {
    "fit": _fit,
    "residuals": _with_dots(_residuals),
    "loss": _loss,
    "coefficients": _coefficients,
}
