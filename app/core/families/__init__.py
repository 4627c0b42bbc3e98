"""The losses. Only this folder knows one from another: all else asks a `Family`."""

from collections.abc import Mapping
from typing import Any

from .binomial import Binomial
from .family import Family
from .gaussian import Gaussian
from .huber import Huber
from .power import Gamma, Poisson, Tweedie
from .quantile import Quantile

_KINDS: list[type[Family]] = [Gaussian, Huber, Quantile, Binomial, Poisson, Gamma, Tweedie]
FAMILIES = {kind.name: kind for kind in _KINDS}


def family_of(loss: str, options: Mapping[str, Any]) -> Family:
    """The family of this loss, with those of its own options that are given."""
    kind = FAMILIES[loss]
    given = (name for name in kind.option_names() if options.get(name) is not None)
    return kind(**{name: options[name] for name in given})
