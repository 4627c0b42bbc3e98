"""A model's warnings, as Python's."""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path

from ..registry.description import WarningView

_PACKAGE = str(Path(__file__).parents[1])


class SlopewiseWarning(UserWarning):
    """It has the `code`, and any `feature`, first `rows` and `count`, that the API would give."""

    code: str
    feature: str | None
    rows: list[int]
    count: int | None


def warn(views: Iterable[WarningView]) -> None:
    for view in views:
        warning = SlopewiseWarning(f"{view['message']} ({view['code']})")
        warning.code, warning.feature = view["code"], view.get("feature")
        warning.rows, warning.count = view.get("rows", []), view.get("count")
        warnings.warn(warning, stacklevel=_depth_of_caller())


def _depth_of_caller() -> int:
    """So that a warning names the user's own line."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, depth = frame.f_back, depth + 1
    return depth
