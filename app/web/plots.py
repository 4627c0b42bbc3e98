"""A model's plots, as SVG."""

import io
import textwrap
import warnings
from collections.abc import Callable

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..core.data.blocks import Rows
from ..core.data.dates import FIRST_DAY, LAST_DAY
from ..core.data.features import Feature
from ..core.errors import InvalidInputError
from ..core.model import Model
from ..core.options import PredictOptions
from ..core.predict.predictor import Prediction
from ..core.text import label_text
from ..core.types import Floats
from .dots import Dots

Plot = Callable[[Axes, Model, Dots | None], None]
_LINE, _DOTS, _GREY = "#0b6e6e", "#c2571a", "#66727a"
_MOST_BARS = 20
_BAND = 0.9
_STEPS = [1, 2, 5, 10]
_STYLE = {
    "svg.fonttype": "none",  # Text stays text, in any script.
    "svg.hashsalt": "slopewise",
    "text.parse_math": False,
    "font.size": 11,
    "axes.titlesize": 11.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ecee",
    "legend.frameon": False,
    "legend.fontsize": 10,
}


def render(kind: str, model: Model, dots: Dots | None) -> bytes:
    output = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(figsize=(6.4, 4.3), layout="constrained")
        axes = figure.add_subplot()
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(_tick))
            axis.set_major_locator(MaxNLocator(6, steps=_STEPS))
        _PLOTS[kind](axes, model, dots)
        if len(axes.get_legend_handles_labels()[0]) > 1:
            axes.legend()
        figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None})
    return output.getvalue()


def _tick(value: float, _position: int) -> str:
    return f"{value:,.10g}" if abs(value) >= 10_000 else f"{round(value, 14):.8g}"


def _label(text: str, most: int = 40) -> str:
    """Short enough to fit, and without the control characters that XML forbids."""
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _note(axes: Axes, text: str) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, textwrap.fill(text, 50), ha="center", va="center", color=_GREY)


def _scatter(axes: Axes, x: Floats, y: Floats, label: str) -> None:
    if len(x):
        size, alpha = (28, 0.85) if len(x) < 100 else (14, 0.5)
        axes.scatter(x, y, size, _DOTS, alpha=alpha, linewidths=0, label=label, zorder=3)


def _outcome(model: Model) -> str:
    name, labels = _label(model.target.name), model.target.labels
    return f"P({name} = {_label(label_text(labels[1]), 20)})" if labels else name


def _with_dots(draw: Callable[[Axes, Model, Dots], None]) -> Plot:
    def plot(axes: Axes, model: Model, dots: Dots | None) -> None:
        if dots is None:
            _note(axes, "This model was imported, and an export holds no training rows to plot.")
        elif len(dots.y) < 2 and dots.rows_each > 1:
            _note(axes, "This key may not see single rows, and there are too few to average.")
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


def _with_band(model: Model, rows: Rows) -> Prediction:
    try:
        return model.predictor.predict(rows, PredictOptions(interval=_BAND))
    except InvalidInputError:
        return model.predictor.predict(rows, PredictOptions())


def _curve(axes: Axes, model: Model, feature: Feature, dots: Dots | None) -> None:
    x = np.linspace(feature.min, feature.max, 200)
    prediction = _with_band(model, Rows.of_numbers(x[:, None]))
    if dots is not None and dots.x is not None:
        _scatter(axes, dots.x, dots.y, dots.label)
    axes.plot(x, prediction.values, color=_LINE, linewidth=2, label="fit", zorder=4)
    if prediction.lower is not None and prediction.upper is not None:
        label = f"{_BAND:.0%} {prediction.interval_method} interval"
        axes.fill_between(
            x, prediction.lower, prediction.upper, color=_LINE, alpha=0.14, lw=0, label=label
        )
    if feature.type == "date":
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        within = (FIRST_DAY, LAST_DAY)
        axes.xaxis.set_major_formatter(lambda days, _: feature.show(np.clip(days, *within))[:10])
    equation = model.format_equation(5 if model.design.highest_power < 3 else 8)
    title = textwrap.fill(_label(equation, 175), 62)
    axes.set(xlabel=_label(feature.name), ylabel=_outcome(model), title=title)


def _levels(axes: Axes, model: Model, feature: Feature, dots: Dots | None) -> None:
    names = [*feature.levels, *["(missing)"] * feature.has_gaps]
    codes = np.arange(len(names))
    prediction = _with_band(model, Rows(np.empty((len(codes), 0)), codes[:, None]))
    if dots is not None and dots.x is not None:
        jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(dots.x))
        _scatter(axes, dots.x + jitter, dots.y, dots.label)
    axes.hlines(prediction.values, codes - 0.3, codes + 0.3, _LINE, lw=2.5, label="fit", zorder=4)
    axes.set_xticks(codes, [_label(name, 14) for name in names], rotation=30, ha="right")
    axes.set(xlabel=_label(feature.name), ylabel=_outcome(model), title="Fit for each level")


def _against_actual(axes: Axes, model: Model, dots: Dots) -> None:
    _scatter(axes, dots.y, dots.fitted, dots.label)
    ends = [dots.y.min(), dots.y.max()]
    axes.plot(ends, ends, color=_LINE, linewidth=2, label="a perfect prediction", zorder=4)
    name = _outcome(model)
    axes.set(xlabel=f"actual {name}", ylabel=f"predicted {name}", title="Predicted against actual")


def _calibration(axes: Axes, model: Model, dots: Dots) -> None:
    count = min(max(len(dots.y) * dots.rows_each // 15, 2), 10)
    groups = np.array_split(np.argsort(dots.fitted), count)
    predicted, seen = ([values[rows].mean() for rows in groups] for values in (dots.fitted, dots.y))
    axes.plot([0, 1], [0, 1], color=_LINE, linewidth=2, label="perfect calibration")
    axes.plot(predicted, seen, "o-", color=_DOTS, label="groups of training rows")
    axes.set(xlabel=f"predicted {_outcome(model)}", ylabel="share observed", title="Calibration")


def _residuals(axes: Axes, model: Model, dots: Dots) -> None:
    _scatter(axes, dots.fitted, dots.y - dots.fitted, dots.label)
    axes.axhline(0, color=_LINE, linewidth=2)
    title = "Residuals" if dots.rows_each == 1 else f"Residuals, as {dots.label}"
    axes.set(xlabel=f"predicted {_outcome(model)}", ylabel="actual less predicted", title=title)


def _loss(axes: Axes, model: Model, _dots: Dots | None) -> None:
    solver, candidates = model.report["solver"], model.report["candidates"]
    losses = solver["loss_history"]
    if len(candidates) > 1:
        _candidates(axes, model)
    elif losses:
        axes.plot(solver["loss_iterations"], losses, color=_LINE, marker="o" * (len(losses) < 30))
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=_STEPS, integer=True))
        _log_if_wide(axes, losses)
        name = model.target.family.loss_name
        axes.set(xlabel="iteration", ylabel=name, title=f"Loss under {_label(solver['name'])}")
    else:
        _errors(axes, model)


def _log_if_wide(axes: Axes, values: list[float]) -> None:
    if 0 < 30 * min(values) < max(values):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(_tick))


def _errors(axes: Axes, model: Model) -> None:
    parts = {"training rows": model.report["train"], "held-out rows": model.report["validation"]}
    errors = {name: scores.get("mse", 0.0) for name, scores in parts.items() if scores}
    bars = axes.bar(range(len(errors)), list(errors.values()), 0.5, color=[_LINE, _DOTS])
    axes.bar_label(bars, fmt=lambda value: _tick(float(f"{value:.4g}"), 0))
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
        colour, label = (_DOTS, "log target") if transform == "log" else (_LINE, "plain target")
        axes.plot(list(line), list(line.values()), "o-", color=colour, markersize=4, label=label)
    chosen = float(options.degree if by_degree else options.strength)
    axes.axvline(chosen, color=_GREY, linestyle=":", label="chosen")
    _log_if_wide(axes, [score for line in best.values() for score in line.values()])
    if by_degree:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    else:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    axes.set(xlabel="degree" if by_degree else "alpha", ylabel="held-out error", title="Candidates")


def _coefficients(axes: Axes, model: Model, _dots: Dots | None) -> None:
    effects = sorted(model.effects, key=lambda effect: -abs(effect.size))[:_MOST_BARS]
    places, sizes = -np.arange(len(effects)), [effect.size for effect in effects]
    axes.barh(places, sizes, 0.6, color=[_LINE if size >= 0 else _DOTS for size in sizes])
    title = "Effect of one standard deviation"
    if any(effect.margin is not None for effect in effects):
        margins = [effect.margin or 0 for effect in effects]
        axes.errorbar(sizes, places, xerr=margins, fmt="none", ecolor="#1d272d", capsize=3)
        title += ", with 95% intervals"
    axes.axvline(0, color=_GREY, linewidth=1)
    axes.set_yticks(places, [_label(effect.column, 26) for effect in effects], fontsize=9.5)
    axes.set_ylim(-max(len(effects), 3) + 0.4, 0.6)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=_STEPS))
    axes.grid(axis="y", visible=False)
    scale = model.target.scale.units(_label(model.target.name, 24))
    rest = f" (the largest {_MOST_BARS} terms)" * (len(model.effects) > _MOST_BARS)
    axes.set_xlabel(f"change in {scale}{rest}")
    axes.figure.suptitle(title, x=0.02, ha="left", fontsize=11.5)


_PLOTS: dict[str, Plot] = {
    "fit": _fit,
    "residuals": _with_dots(_residuals),
    "loss": _loss,
    "coefficients": _coefficients,
}
