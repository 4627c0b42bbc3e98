"""The web page's files, and the plots."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from ..core.effects import Effects
from ..core.errors import bad_option
from ..services.prediction import Served
from .subject import Subject

STATIC = Path(__file__).with_name("static")
PlotKind = Literal["fit", "residuals", "loss", "coefficients", "importance", "effect"]


def draw(kind: str, served: Served, features: Sequence[str], *, shows_rows: bool) -> bytes:
    """matplotlib is loaded only by the process that draws."""
    from .plots import render

    if features and kind != "effect":
        raise bad_option("feature applies only to effect.svg. Leave it out.")
    dimensions = Effects(served.model).named(features) if kind == "effect" else []
    return render(kind, Subject.of(served.document, shows_rows=shows_rows), dimensions)
