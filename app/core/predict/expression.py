"""A prediction as one expression, put together from those of the model's terms."""

import math
from collections.abc import Sequence

from ..expression import Expression, Operand, total
from .parameters import Parameters


def prediction_expression(
    parameters: Parameters, offsets: Sequence[Expression], estimate: str | None
) -> Expression:
    """`offsets` is what an exposure and carried levels add, on the scale of the fit."""
    beta, means, smoothing = parameters.beta, parameters.means, parameters.smoothing
    spots = {axis: axis.spot() for axis in smoothing.axes} if smoothing else {}
    plain = (term.expression(beta[span], means[span]) for term, span in parameters.design.spans)
    smooth = (term.expression(spots) for term in parameters.smooth_terms)
    linear = total([beta[0], *plain, *smooth, *offsets])
    value = _within_limits(parameters, linear)
    return value * parameters.smearing + parameters.lift if estimate == "mean" else value


def _within_limits(parameters: Parameters, linear: Expression) -> Expression:
    target = parameters.target
    floor, cap = parameters.smoothing.limits if parameters.smoothing else (None, None)
    edges: list[float] = []
    pieces: list[Operand] = [value := target.prediction_expression(linear)]
    if floor is not None:
        edges, pieces = [math.nextafter(floor, math.inf)], [target.min, *pieces]
    if cap is not None:
        edges, pieces = [*edges, cap], [*pieces, target.max]
    return linear.piecewise(edges, pieces) if edges else value
