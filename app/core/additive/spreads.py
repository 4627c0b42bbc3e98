"""Finds a category whose levels have errors of different sizes, as the series in a panel do."""

import numpy as np

from ..data.blocks import Block
from ..terms.axes import Axis
from ..terms.smooth import Spread
from ..types import Floats

_PRIOR_ROWS = 10
"""Each level counts as also having so many rows of the usual error."""
_LEAST_GAIN = 0.02
"""In the log-likelihood of a row's error, with that row left out."""


def find_spread(axes: list[Axis], block: Block, errors: Floats) -> Spread | None:
    sizes = np.abs(errors)
    sizes = np.minimum(sizes, np.quantile(sizes, 0.99))
    if not sizes.any():
        return None
    sizes, best, most = sizes / sizes.mean(), None, _LEAST_GAIN + 3 / len(sizes)
    for axis in (each for each in axes if each.feature.type == "category"):
        places = axis.locate(block).places
        totals = np.bincount(places, sizes, axis.size) + _PRIOR_ROWS
        counts = np.bincount(places, minlength=axis.size) + _PRIOR_ROWS
        others = (totals[places] - sizes) / (counts[places] - 1)
        if (gain := 1 - np.mean(np.log(others) + sizes / others)) > most:
            best, most = Spread(axis, totals / counts), gain
    return best
