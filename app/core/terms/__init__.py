"""The kinds of term. Only this folder knows one from another: all else asks a `Design`."""

from .categorical import Categorical
from .gaps import Gaps
from .polynomial import Polynomial
from .product import Product
from .seasonal import Seasonal
from .term import Term

_KINDS: list[type[Term]] = [Polynomial, Product, Gaps, Categorical, Seasonal]
TERMS = {kind.kind: kind for kind in _KINDS}
