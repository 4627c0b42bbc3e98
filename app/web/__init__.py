"""The web page's files, and the plots."""

from pathlib import Path
from typing import Literal

from ..core.model import Model
from .dots import dots_of

STATIC = Path(__file__).with_name("static")
PlotKind = Literal["fit", "residuals", "loss", "coefficients"]


def draw(kind: str, model: Model, *, shows_rows: bool) -> bytes:
    """matplotlib is loaded only by the process that draws."""
    from .plots import render

    return render(kind, model, dots_of(model, shows_rows=shows_rows))
