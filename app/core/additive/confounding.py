"""Finds a shrunk category that biases a plain coefficient.

Shrinking takes the levels' effects to be unrelated to the plain terms. If dear stores are also
good ones they are not, and part of the store's effect is put down to the price.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.features import Feature
from ..errors import Notice, quote
from ..terms.matrix import indicators
from ..terms.smooth import Smooth
from ..terms.unscaling import Unscaling
from .fit import Fit
from .plain import Plain

_STANDARD_ERRORS, _LEAST_SHARE = 3.0, 0.05


class Confounding(NamedTuple):
    category: Feature
    column: str
    fitted: float
    within: float

    @property
    def notice(self) -> Notice:
        name = quote(self.category.name)
        message = (
            f"Within each level of {name}, the coefficient of {quote(self.column)} is about "
            f"{self.within:.3g}, not {self.fitted:.3g}: shrinking leaves part of the levels' "
            f"effect in it. For its own effect, make {name} a plain term."
        )
        return Notice("confounded", message, self.category.name)


def find_confounding(fit: Fit, plain: Plain, terms: Sequence[Smooth]) -> list[Confounding]:
    """As Hausman's (1978) test does, by regressing the residuals within each level."""
    design, block, weights = plain.design, fit.sample.block, fit.fitted_weights
    if plain.problem is None or design.absorbed or not design.term_count:
        return []
    unscaling, found = Unscaling(design), []
    to_raw = unscaling.apply(plain.to_beta) * fit.response.unit
    fitted = to_raw @ fit.beta[: to_raw.shape[1]]
    rows = np.column_stack([fit.sample.plain.T, fit.fitted_targets - fit.linear])
    for feature in (t.axes[0].feature for t in terms if t.kind == "shrink"):
        if feature.type != "category":
            continue
        codes = block.codes[:, feature.slot]
        sums = indicators(codes[:, None], feature.code_count, weights) @ rows
        within = rows - (sums / (sums[:, :1] + 1e-300) * rows[0, 0])[codes]
        products = within.T * weights @ within
        ridge = 1e-9 * weights.sum() * np.eye(len(products) - 1)
        inverse = np.linalg.inv(products[:-1, :-1] + ridge)
        shifts = to_raw @ inverse @ products[:-1, -1]
        errors = np.sqrt(np.vecdot(to_raw @ inverse, to_raw) * fit.noise)
        margins = np.maximum(_STANDARD_ERRORS * errors, _LEAST_SHARE * np.abs(fitted))
        excess = np.nan_to_num(np.abs(shifts) / margins)[1 : 1 + design.term_count]
        if excess.max() > 1:
            worst = 1 + int(excess.argmax())
            name, estimate = design.column(worst).name, fitted[worst]
            found.append(Confounding(feature, name, estimate, estimate + shifts[worst]))
    return found
