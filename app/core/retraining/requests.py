"""Whether a new version takes the options and the numbers that the live one does."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from ..errors import quote
from ..model import Model
from ..options import PredictOptions
from ..text import fold_text

type Requests = dict[str, float]
"""The highest `interval` that was asked for, or 0, by the `interval_method` and `estimate`."""

# Better options often lose the others, so those count only if some caller has lately made them.
_USUAL_REQUESTS = [("auto", 0.9), ("auto", 0.95), ("conformal", 0.9), ("auto mean", 0.0)]


def request_of(options: PredictOptions) -> Requests:
    kind = f"{options.interval_method} {options.estimate or ''}".strip()
    return {kind: options.interval or 0.0} if options.interval or options.estimate else {}


def all_of(*several: Requests) -> Requests:
    return dict(sorted((pair for each in several for pair in each.items()), key=itemgetter(1)))


def refused_options(live: Model, new: Model, lately: Requests) -> Iterator[str]:
    for kind, interval in [*_USUAL_REQUESTS, *lately.items()]:
        method, _, estimate = kind.partition(" ")
        given = {"interval": interval, "interval_method": method, "estimate": estimate}
        asked: dict[str, Any] = {k: v for k, v in given.items() if v and v != "auto"}
        options = PredictOptions(**asked)
        if live.predictor.answers(options) and not new.predictor.answers(options):
            words = " with ".join(f"{name}: {value}" for name, value in asked.items())
            yield f"it would refuse {words}, which the live version answers"
            break
    logged = {fold_text(feature.name) for feature in new.design.logged}
    for feature in live.design.numbers:
        if feature.min <= 0 and fold_text(feature.name) in logged:
            yield (
                f"it takes the logarithm of {quote(feature.name)}, and so would refuse values "
                f"such as {feature.min:g}, which the live version was trained on"
            )
