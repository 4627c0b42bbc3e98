"""Student's t, which with no degrees of freedom given is the normal distribution."""

from functools import lru_cache

import numpy as np

from ..types import Floats


@lru_cache(maxsize=256)
def critical_value(coverage: float, degrees: float | None) -> float:
    from scipy import special

    tail = (1 - coverage) / 2
    return -float(special.ndtri(tail) if degrees is None else special.stdtrit(degrees, tail))


def two_sided_p(statistics: Floats, degrees: float | None) -> Floats:
    from scipy import special

    below = -np.abs(statistics)
    return np.asarray(
        2 * (special.ndtr(below) if degrees is None else special.stdtr(degrees, below))
    )
