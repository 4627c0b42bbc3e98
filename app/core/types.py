"""The types that every part of the core shares."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.intp]
type Mask = NDArray[np.bool_]
Label = bool | int | float | str

EPSILON = float(np.finfo(np.float64).eps)
