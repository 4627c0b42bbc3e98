"""The types that every part of the core shares."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Label: TypeAlias = bool | int | float | str

EPSILON = float(np.finfo(np.float64).eps)
