"""Slopewise: regression models as a REST service."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core import FitOptions, InvalidInputError, Model, fit

__version__ = "0.2.0.dev0"
__all__ = ["FitOptions", "InvalidInputError", "Model", "fit"]


def __getattr__(name: str) -> Any:
    """The core loads on first use, since the command must set up BLAS before NumPy loads."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import core

    return getattr(core, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
