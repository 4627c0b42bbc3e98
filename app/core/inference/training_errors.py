"""One pass over the training rows, for the sums of their errors and the largest of them."""

from collections.abc import Callable
from functools import partial

from ..data.blocks import Block
from ..families.scores import ErrorSums, Fitted
from ..families.target import Target
from ..points import Points, kept_points, points_of, worst_of_both
from ..selection.split import Split
from ..terms.design import Design
from ..types import Floats

Linear = Callable[[Block], Floats]
_Errors = tuple[ErrorSums, Points]


def training_errors(
    split: Split, design: Design, target: Target, sample: Fitted, linear: Linear
) -> _Errors:
    """With the points to plot. `sample` is the split's, as fitted."""
    predictions = target.predictions(sample.linear)
    points = points_of(design, split.sample, predictions)
    if split.is_sampled:
        sums, worst = split.data.reduce(partial(_of_block, design, target, linear), _merged)
    else:
        sums = target.error_sums(sample, target.mean, predictions)
        worst = points.with_largest_errors()
    return sums, kept_points(design, points, worst, split.data.rows)


def _of_block(design: Design, target: Target, linear: Linear, block: Block) -> _Errors:
    rows = block.fitted(linear(block))
    predictions = target.predictions(rows.linear)
    worst = points_of(design, block, predictions).with_largest_errors()
    return target.error_sums(rows, target.mean, predictions), worst


def _merged(one: _Errors, other: _Errors) -> _Errors:
    return one[0] + other[0], worst_of_both(one[1], other[1])
