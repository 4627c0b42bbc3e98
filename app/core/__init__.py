"""The numerics: arrays in, immutable values out."""

from .arrays import fit
from .errors import InvalidInputError
from .model import Model
from .options import FitOptions

__all__ = ["FitOptions", "InvalidInputError", "Model", "fit"]
