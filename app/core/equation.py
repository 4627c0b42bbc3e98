"""A model's equation, which is true of all that it serves."""

import math
from collections.abc import Iterator, Mapping

from .predict.parameters import Parameters


def write_equation(
    parameters: Parameters, intercept: float, coefficients: Mapping[str, float], digits: int
) -> str:
    design = parameters.design
    expressions = {column.name: column.expression for column in design.narrow.columns}
    parts = [(intercept, "")]
    parts += [(value, f"*{expressions[name]}") for name, value in coefficients.items()]
    signed = [f"{'-' if v < 0 else '+'} {abs(v):.{digits}g}{term}" for v, term in parts if v]
    signed += [f"+ levels({term.features[0].name})" for term, _ in design.wide_spans]
    signed += [f"+ {term.name}" for term in parameters.smooth_terms]
    right = " ".join(signed) or "+ 0"
    equation = f"{parameters.target.expression} = {'-' * right.startswith('-')}{right[2:]}"
    return "; ".join([equation, *_provisos(parameters)])


def _provisos(parameters: Parameters) -> Iterator[str]:
    target = parameters.target
    yield from filter(None, (term.proviso for term in parameters.design.terms))
    limits = parameters.smoothing.limits if parameters.smoothing else (None, None)
    for limit, words, value in zip(
        limits, ("least", "most"), (target.min, target.max), strict=True
    ):
        if limit is not None:
            yield f"{target.name} is at {words} {value:.10g}"
    if target.ceiling is not None:
        yield f"held back above {target.name} = {float(f'{math.exp(target.ceiling):.4g}'):.10g}"
