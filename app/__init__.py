"""Slopewise: regression models as a REST service, and from Python."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .client.client import Client
    from .core.errors import InvalidInputError, NotFoundError, SlopewiseError, UnavailableError
    from .core.options import FitOptions
    from .library.fitting import fit
    from .library.model import Model, load
    from .library.warnings import SlopewiseWarning

__version__ = "0.2.0.dev0"
__all__ = [
    "Client",
    "FitOptions",
    "InvalidInputError",
    "Model",
    "NotFoundError",
    "SlopewiseError",
    "SlopewiseWarning",
    "UnavailableError",
    "fit",
    "load",
]
_MODULES = {
    "Client": "client.client",
    "FitOptions": "core.options",
    "Model": "library.model",
    "SlopewiseWarning": "library.warnings",
    "fit": "library.fitting",
    "load": "library.model",
}


def __getattr__(name: str) -> Any:
    """Each loads on first use, since the command must set up BLAS before NumPy loads."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f".{_MODULES.get(name, 'core.errors')}", __name__)
    return globals().setdefault(name, getattr(module, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
