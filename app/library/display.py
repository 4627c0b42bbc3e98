"""A model as a notebook shows it."""

import math
from html import escape

from ..core.errors import counted
from ..core.families.links import Log
from ..core.model import Model

_MOST_EFFECTS, _BAR_PIXELS = 10, 160
_ERRORS = {
    "log_loss": "log loss",
    "roc_auc": "AUC",
    "accuracy": "accuracy",
    "pinball": "pinball loss",
    "mae": "mean absolute error",
    "rmse": "RMSE",
    "r2": "R²",
}
_LEFT = ' style="text-align:left"'


def as_html(model: Model) -> str:
    rows, features = model.report["train"]["rows"], len(model.features)
    heading = (
        f"<b>{escape(model.target.name)}</b> from {counted(features, 'feature')}, "
        f"trained on {counted(rows, 'row')} with the {model.options.loss} loss"
    )
    warnings = "".join(f"<li>{escape(each.message)}</li>" for each in model.warnings)
    warnings = warnings and f"<p><b>Warnings</b></p><ul>{warnings}</ul>"
    # Without these classes, a notebook would take the text between two dollar signs for a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p><p>{_error(model)}</p>'
        f"{warnings}{_effects(model)}</div>"
    )


def _error(model: Model) -> str:
    validation = model.report["validation"]
    scores = dict(validation or model.report["train"])
    shown = [(words, scores.get(key)) for key, words in _ERRORS.items()]
    figures = [f"{words} <b>{_rounded(v)}</b>" for words, v in shown if isinstance(v, float)]
    where = "On held-out rows" if validation else "On its own rows, with none held out"
    return f"{where}: {', '.join(figures[:3])}."


def _effects(model: Model) -> str:
    ranked = sorted((each for each in model.importances if each.size), key=lambda e: -e.size)
    target, rows = model.target, []
    is_ratio = isinstance(target.scale, Log)
    for each in ranked[:_MOST_EFFECTS]:
        name = " × ".join(dimension.name for dimension in each.dimensions)  # noqa: RUF001
        size = f"{100 * math.expm1(min(each.size, 20)):,.1f}%" if is_ratio else _rounded(each.size)
        width = math.ceil(_BAR_PIXELS * each.size / ranked[0].size)
        bar = f'<div style="width:{width}px;height:0.8em;background:#3b82c4"></div>'
        rows.append(f"<tr><td{_LEFT}>{escape(name)}</td><td>±{size}</td><td>{bar}</td></tr>")
    if rest := len(ranked) - len(rows):
        rows.append(f'<tr><td colspan="3"{_LEFT}>and {rest:,} more</td></tr>')
    units = escape(target.name if is_ratio else target.scale.units(target.name))
    titles = f'<tr><th{_LEFT}>Effect</th><th colspan="2"{_LEFT}>Typical change in {units}</th></tr>'
    return f"<table><thead>{titles}</thead><tbody>{''.join(rows)}</tbody></table>" if rows else ""


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
