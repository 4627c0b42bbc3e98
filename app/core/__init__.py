"""The numerics: arrays in, immutable values out."""

from app.core.arrays import fit
from app.core.errors import InvalidInputError
from app.core.model import Model
from app.core.options import FitOptions

__all__ = ["FitOptions", "InvalidInputError", "Model", "fit"]
