"""A model's plots, as SVG."""

import io
import warnings
from collections.abc import Callable, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..core.data.features import Dimension
from ..core.model import Model
from .drawing import DOTS, GREY, INK, LINE, MOST_BARS, STEPS, label, tick, title_above
from .effect_plots import effect, importance, measure_change
from .fit_plots import fit, residuals
from .subject import Subject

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


def render(kind: str, subject: Subject, dimensions: Sequence[Dimension]) -> bytes:
    output = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(figsize=(6.4, 4.3), layout="constrained")
        axes = figure.add_subplot()
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(tick))
            axis.set_major_locator(MaxNLocator(6, steps=STEPS))
        if kind == "effect":
            effect(axes, subject, dimensions)
        elif kind == "importance" or (kind == "coefficients" and not subject.model.effects):
            importance(axes, subject)
        else:
            _PLOTS[kind](axes, subject)
        if len(axes.get_legend_handles_labels()[0]) > 1 and not figure.legends:
            axes.legend()
        figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None})
    return output.getvalue()


def _loss(axes: Axes, subject: Subject) -> None:
    model = subject.model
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


def _coefficients(axes: Axes, subject: Subject) -> None:
    model = subject.model
    effects = sorted(model.effects, key=lambda effect: -abs(effect.size))[:MOST_BARS]
    places, sizes = -np.arange(len(effects)), [effect.size for effect in effects]
    axes.barh(places, sizes, 0.6, color=[LINE if size >= 0 else DOTS for size in sizes])
    title = "Effect of one standard deviation"
    if any(effect.margin is not None for effect in effects):
        margins = [effect.margin or 0 for effect in effects]
        axes.errorbar(sizes, places, xerr=margins, fmt="none", ecolor=INK, capsize=3)
        title += ", with 95% intervals"
    axes.axvline(0, color=GREY, linewidth=1)
    axes.set_yticks(places, [label(effect.column, 26) for effect in effects], fontsize=9.5)
    axes.set_ylim(-max(len(effects), 3) + 0.4, 0.6)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=STEPS))
    axes.grid(axis="y", visible=False)
    rest = f" (the largest {MOST_BARS} terms)" * (len(model.effects) > MOST_BARS)
    measure_change(axes.xaxis, subject)
    axes.set_xlabel(axes.get_xlabel() + rest)
    title_above(axes, title)


_PLOTS: dict[str, Callable[[Axes, Subject], None]] = {
    "fit": fit,
    "residuals": residuals,
    "loss": _loss,
    "coefficients": _coefficients,
}
