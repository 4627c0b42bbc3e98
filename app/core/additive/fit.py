"""An additive fit to the sample, which the search changes round by round."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise

import numpy as np

from ..data.blocks import Block
from ..terms.axes import Axis, Spots
from ..types import Floats, Ints
from .components import Component, allot, build_columns, spans
from .plain import Plain
from .plan import Plan
from .posterior import Posterior, Products, cross_products
from .response import Response

_EXACT_PRODUCTS = 2e8
"""Up to so many multiplications, products are in 64 bits. Past it, 32 are twice as fast."""
_UPDATING_EFFORT, _MOST_UPDATES = 2e8, 25


@dataclass(frozen=True)
class Sample:
    """The rows that the search sees, one fold after another."""

    block: Block
    folds: list[slice]
    spots: dict[Axis, Spots]
    plain: Floats
    """The plain columns, by rows."""

    @staticmethod
    def of(block: Block, segments: Sequence[Ints], plan: Plan, plain: Plain) -> "Sample":
        block = block.take(np.concatenate(segments))
        edges = accumulate((len(segment) for segment in segments if len(segment)), initial=0)
        spots = {axis: axis.locate(block) for axis in plan.kinds}
        return Sample(
            block, [slice(*pair) for pair in pairwise(edges)], spots, plain.columns(block)
        )


class Fit:
    def __init__(self, sample: Sample, response: Response, components: list[Component]) -> None:
        self.sample, self.components = sample, components
        self.y, self.row_weights = response.target(sample.block), response.weights(sample.block)
        self.linear = response.start(sample.block)
        # Against a constant, even good rows look odd, so only the wildest are held back at first.
        self.response = response.rescaled(self.y, self.linear, self.row_weights, times=3)
        self.losses: list[float] = []
        self.reweigh()

    def reweigh(self) -> None:
        weights, self.targets = self.response.working(self.y, self.linear)
        self.weights = weights * self.row_weights

    def allot(self, budget: int, *, exact: bool = False) -> None:
        """Chooses and builds about so many columns."""
        plain, rows = self.sample.plain, len(self.y)
        allot(self.components, self.weights.sum(), budget)
        width = len(plain) + sum(each.width for each in self.components)
        dtype = np.float64 if exact or rows * width**2 < _EXACT_PRODUCTS else np.float32
        self.columns = build_columns(plain, self.components, self.sample.spots, dtype)

    def step(self, updates: int, *, narrowing: float = 1.0) -> None:
        """Weighted least squares, after at least so many updates of the variances.

        With `narrowing`, the next step's loss has a smaller scale but the same slope far out.
        """
        self.fold_products = self.products_of(self.sample.folds)
        products = reduce(operator.add, self.fold_products)
        cheap = min(int(_UPDATING_EFFORT / len(products.gram) ** 3), _MOST_UPDATES)
        for _ in range(max(updates, cheap) if updates and self.components else 0):
            self._solve(products).update_variances(self.response.family.dispersion)
        self.adopt(self._solve(products).beta)
        self.losses.append(float(np.average(self.errors(self.linear), weights=self.row_weights)))
        self.fitted_weights, self.fitted_targets = self.weights, self.targets
        self.response = self.response.rescaled(self.y, self.linear, self.row_weights, narrowing)
        self.reweigh()
        self.weights /= narrowing

    def products_of(self, segments: Sequence[slice]) -> list[Products]:
        return cross_products(self.columns, self.weights, self.targets, segments)

    def _solve(self, products: Products) -> Posterior:
        rounding = float(np.finfo(self.columns.dtype).eps)
        self.posterior = Posterior(products, self.components, rounding)
        return self.posterior

    def adopt(self, beta: Floats) -> None:
        self.beta, self.linear = beta, self.predict(beta)

    def predict(self, beta: Floats) -> Floats:
        return np.asarray(beta.astype(self.columns.dtype) @ self.columns, float)

    def errors(self, linear: Floats) -> Floats:
        return self.response.errors(self.y, linear)

    def keep(self, components: list[Component]) -> None:
        """Solves again with only these."""
        kept = [np.arange(s.start, s.stop) for each, s in self.spans if each in components]
        columns = np.concatenate([np.arange(len(self.sample.plain)), *kept])
        self.components, self.columns = components, self.columns[columns]
        self.fold_products = [products.of(columns) for products in self.fold_products]
        self.adopt(self._solve(self.posterior.products.of(columns)).beta)

    @property
    def spans(self) -> list[tuple[Component, slice]]:
        return list(spans(self.components, len(self.sample.plain)))

    @property
    def noise(self) -> float:
        return self.response.family.dispersion or self.posterior.noise

    def tables(self, beta: Floats) -> dict[tuple[Axis, ...], Floats]:
        """Each smooth term's values."""
        tables: dict[tuple[Axis, ...], Floats] = {}
        for component, span in self.spans:
            tables[component.axes] = component.table(beta[span]) + tables.get(component.axes, 0)
        return tables
