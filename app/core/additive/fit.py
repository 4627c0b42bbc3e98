"""An additive fit to the sample, which the search changes round by round."""

import math
import operator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.blocks import Block, end_to_end
from ..selection.folds import ShuffledFolds
from ..selection.split import Split
from ..terms.axes import Axis, Spots
from ..types import Floats
from .components import Component, allot, build_columns, spans
from .credibility import best_variance
from .levels import Levels, total
from .plain import Plain
from .plan import Plan
from .posterior import Posterior, Products, cross_products
from .response import Response

_EXACT_PRODUCTS = 2e8
"""Up to so many multiplications, products are in 64 bits. Past it, 32 are twice as fast."""
_LARGEST_IN_32_BITS = 2_000
"""The terms' squares, over the noise's."""
_LEAST_LEFT = 0.2
"""The share of the rows that a fit should leave as degrees of freedom for the noise."""
_WILD_SQUARE = 12
"""The most that one row adds to the noise, in squares of the scale."""
_UPDATING_EFFORT, _MOST_UPDATES = 2e8, 25
_FIRST_LEAP, _LONGEST_LEAP, _HALVINGS = 30, 1.5, 3
_UPDATES_OF_LEVELS = 8


@dataclass(frozen=True)
class Sample:
    """The rows that the search sees, one fold after another."""

    block: Block
    folds: list[slice]
    spots: dict[Axis, Spots]
    plain: Floats
    """The plain columns, by rows."""
    even_weights: Floats | None
    """In which no few rows outweigh the rest."""
    redundancy: float
    """Its rows over its distinct rows, if some are copies. A copy is no new evidence."""
    levels: list[Levels]
    """As a fit starts. The first is eliminated from the columns; any others take turns."""

    @staticmethod
    def of(split: Split, folds: int, plan: Plan, plain: Plain, levels: list[Levels]) -> Sample:
        dealing = ShuffledFolds(min(folds, len(split.sample)))
        if isinstance(split.folds, ShuffledFolds) and split.folds.by_cluster:
            dealing = split.folds
        segments = dealing.segments(split.sample)
        block = split.sample.take(np.concatenate(segments))
        slices = end_to_end(len(segment) for segment in segments if len(segment))
        spots = {axis: axis.locate(block) for axis in plan.kinds}
        weights, redundancy = split.evened(block.weights), len(block) / (len(block) - split.copies)
        return Sample(block, slices, spots, plain.columns(block), weights, redundancy, levels)


class Fit:
    def __init__(
        self, sample: Sample, response: Response, components: list[Component], *, exact: bool
    ) -> None:
        self.sample, self.components = sample, components
        self.y, self.row_weights = response.target(sample.block), response.weights(sample.block)
        self.even_weights = response.weights(replace(sample.block, weights=sample.even_weights))
        self.linear = self._anchor = response.start(sample.block)
        self.levels = list(map(replace, sample.levels))
        # Against a constant, even good rows look odd, so only the wildest are held back at first.
        self.response = response.rescaled(self.y, self.linear, self.even_weights, times=3)
        self._is_exact = exact or self.row_weights.max() > 1_000 * np.median(self.row_weights)
        self.losses: list[float] = []
        self.converged = True
        self.reweigh()

    def reweigh(self) -> None:
        self._anchor = self._next_anchor() if self.response.family.variance_power else self.linear
        weights, self.targets = self.response.working(self.y, self._anchor)
        self.weights = weights * self.row_weights
        self.information = float(weights @ self.even_weights)

    def _next_anchor(self) -> Floats:
        """Where to reweigh the rows. On a logarithm's scale, a whole step can overshoot by far."""
        if len(self.losses) < 2:  # The start was near the targets themselves, and no fit.
            return self.linear.clip(self._anchor - _FIRST_LEAP, self._anchor + _FIRST_LEAP)
        step = (self.linear - self._anchor).clip(-2 * _LONGEST_LEAP, _LONGEST_LEAP)
        limit = 1.01 * self.row_weights @ self.errors(self._anchor)
        for _ in range(_HALVINGS):
            if self.row_weights @ self.errors(self._anchor + step) <= limit:
                break
            step /= 2
        return np.asarray(self._anchor + step)

    @property
    def lag(self) -> float:
        """How far the last step went from where its rows were weighed, as a root mean square."""
        return math.sqrt(self.fitted_weights @ (self.linear - self._weighed_at) ** 2 / len(self.y))

    def allot(self, budget: int) -> None:
        """Chooses and builds about so many columns."""
        allot(self.components, self.information, budget)
        self._build_columns()

    def _build_columns(self) -> None:
        plain = self.sample.plain
        width = len(plain) + sum(each.width for each in self.components)
        exact = self._is_exact or len(self.y) * width**2 < _EXACT_PRODUCTS
        dtype = np.float64 if exact else np.float32
        self.columns = build_columns(plain, self.components, self.sample.spots, dtype)

    @property
    def _needs_more_digits(self) -> bool:
        """Whether the terms are so large beside the noise that rounding would show in it."""
        sizes = self.posterior.products.gram.diagonal() @ self.beta**2 / len(self.y)
        return self.columns.dtype != np.float64 and bool(sizes > _LARGEST_IN_32_BITS * self.noise)

    def step(self, updates: int, *, narrowing: float = 1.0) -> None:
        """Weighted least squares, after at least so many updates of the variances.

        With `narrowing`, the next step's loss has a smaller scale but the same slope far out.
        """
        self.fitted_weights, self.fitted_targets = self.weights, self.targets
        self._weighed_at = self._anchor
        products = self._sum_products()
        cheap = _UPDATING_EFFORT // len(products.gram) ** 3
        for done in range(1, _MOST_UPDATES + 1) if updates and self.components else ():
            self.posterior.update_variances(before := self.noise)
            self._solve(products)
            if self._needs_more_digits:
                self._is_exact = True
                self._build_columns()
                products = self._sum_products()
            # Where there is little noise, the variances have far to climb.
            if done >= max(updates, cheap) and self.noise > 0.9 * before:
                break
        if updates and self.levels:
            self._update_levels()
        self.losses.append(float(np.average(self.errors(self.linear), weights=self.even_weights)))
        self.response = self.response.rescaled(self.y, self.linear, self.even_weights, narrowing)
        self.reweigh()
        self.weights /= narrowing

    def _update_levels(self) -> None:
        family, block = self.response.family, self.sample.block
        for _ in range(1 if family.variance_power else _UPDATES_OF_LEVELS):
            noise = self.noise
            for levels in (each for each in self.levels if not each.is_plain):
                if family.variance_power:
                    rows = levels.codes(block), self.y, self.linear - levels.at(block)
                    levels.variance = best_variance(family, levels, *rows, self.row_weights)
                else:
                    levels.update_variance(noise)
            self._fit_levels()

    def regression(self) -> tuple[NDArray[Any], Floats, Floats]:
        """The columns, weights and targets of the last step, net of any levels."""
        block, weights, targets = self.sample.block, self.fitted_weights, self.fitted_targets
        if not self.levels:
            return self.columns, weights, targets
        first, *others = self.levels
        targets = first.whitened(block, weights, (targets - total(others, block))[None])[0]
        return first.whitened(block, weights, self.columns), weights, targets

    def _sum_products(self) -> Products:
        self.fold_products = cross_products(*self.regression(), self.sample.folds)
        self._solve(products := reduce(operator.add, self.fold_products))
        return products

    def _solve(self, products: Products) -> None:
        rounding = float(np.finfo(self.columns.dtype).eps)
        self.posterior = Posterior(products, self.components, rounding)
        self.adopt(self.posterior.beta)

    @property
    def noise(self) -> float:
        """The variance of a row of weight 1, times the redundancy."""
        family, squares = self.response.family, (self.fitted_targets - self.linear) ** 2
        squares *= self.fitted_weights
        if family.resists_outliers:  # Or a few wild rows would have every curve flattened.
            squares = np.minimum(squares, _WILD_SQUARE * family.scale**2 * self.row_weights)
        if self.response.dispersion:
            return self.response.dispersion * self.sample.redundancy
        # A fit that passes through nearly every row could only ever confirm itself.
        left = self.degrees_left * self.sample.redundancy / len(squares)
        return max(float(squares.sum()) / self.degrees_left * max(_LEAST_LEFT / left, 1), 1e-14)

    @property
    def degrees_left(self) -> float:
        rows = np.count_nonzero(self.row_weights) / self.sample.redundancy
        return max(float(rows) - self.freedom, 1)

    @property
    def freedom(self) -> float:
        return float(self.posterior.freedom.sum()) + sum(each.freedom for each in self.levels)

    def adopt(self, beta: Floats) -> None:
        self.beta, self.linear = beta, self.predict(beta)
        self.linear += total(self.levels, self.sample.block)
        self._fit_levels()

    def _fit_levels(self) -> None:
        block = self.sample.block
        for levels in self.levels:
            sums = levels.sums(block, self.fitted_weights, self.fitted_targets - self.linear)
            self.linear = self.linear + levels.improve(sums).take(levels.codes(block))

    def predict(self, beta: Floats) -> Floats:
        """Without the levels."""
        return np.asarray(beta.astype(self.columns.dtype) @ self.columns, float)

    def errors(self, linear: Floats) -> Floats:
        return self.response.errors(self.y, linear)

    def keep(self, components: list[Component]) -> None:
        """Solves again with only these."""
        kept = [np.arange(s.start, s.stop) for each, s in self.spans if each in components]
        columns = np.concatenate([np.arange(len(self.sample.plain)), *kept])
        self.components, self.columns = components, self.columns[columns]
        self.fold_products = [products.of(columns) for products in self.fold_products]
        self._solve(self.posterior.products.of(columns))

    @property
    def spans(self) -> list[tuple[Component, slice]]:
        return list(spans(self.components, len(self.sample.plain)))

    def spans_of(self, axes: tuple[Axis, ...]) -> list[tuple[Component, slice]]:
        """The components of one smooth term."""
        return [(each, span) for each, span in self.spans if each.axes == axes]

    def tables(self, beta: Floats) -> dict[tuple[Axis, ...], Floats]:
        """Each smooth term's values."""
        tables: dict[tuple[Axis, ...], Floats] = {}
        for component, span in self.spans:
            tables[component.axes] = component.table(beta[span]) + tables.get(component.axes, 0)
        return tables

    def signals(self) -> dict[Axis, float]:
        """The variance of each axis's own effect over its estimate's noise, the strongest first."""
        rate, tables = self.information / self.noise, self.tables(self.beta).items()
        signals = {a[0]: float(a[0].shares @ t**2) * rate for a, t in tables if len(a) == 1}
        return dict(sorted(signals.items(), key=lambda item: -item[1]))
