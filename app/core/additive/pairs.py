"""Which pairs of features act together."""

from itertools import product

import numpy as np

from ..terms.axes import Axis, interpolate
from ..types import Floats
from .bases import Basis, pair_basis
from .components import Component
from .fit import Fit
from .plan import USUAL_FIRST_VARIANCE, Plan
from .trends import slowest_change

MOST_CELLS = 150_000
"""In all the tables of a model, which keeps it under 2 MB as it is stored."""
_MOST_AXES, _PAIRS_A_ROUND = 36, 24
_FUNCTIONS_OF_A_NUMBER, _FUNCTIONS_OF_A_CATEGORY = 8, 24
_SIGNALS = (10, 40, 200, 1_000)
"""The sizes of prior that are tried, each as its variance times the rows' information."""
_LEAST_SCORE = 4.0
_NEGLIGIBLE = 0.004
"""The share of the noise's variance that the pairs which are dropped may have explained in all."""


class Pairs:
    def __init__(self, fit: Fit, plan: Plan, *, searches: bool) -> None:
        self._fit, self._plan = fit, plan
        effects, ranked = fit.tables(fit.beta), list(fit.signals())
        self._axes = ranked[:_MOST_AXES] if searches else []
        axes = dict.fromkeys([*self._axes, *(axis for pair in plan.pairs for axis in pair)])
        self._bases = {axis: self._bases_of(axis, effects.get((axis,))) for axis in axes}
        self._axes = [axis for axis in self._axes if len(self._bases[axis][0].variances)]
        self._taken = {frozenset(each.axes) for each in fit.components if len(each.axes) == 2}
        self._cells = 0
        for pair in plan.pairs:
            self._add(*pair, USUAL_FIRST_VARIANCE)
            self._add_gentler(*pair)

    def _bases_of(self, axis: Axis, effect: Floats | None) -> list[Basis]:
        if self._plan.kinds[axis] == "trend":  # Any pair with it must forecast as it does.
            return [self._plan.bases[axis][kind] for kind in ("level", "growth")]
        return [pair_basis(axis, np.zeros(axis.size) if effect is None else effect)]

    def _add(self, first: Axis, second: Axis, variance: float) -> None:
        self._taken.add(frozenset((first, second)))
        self._cells += first.size * second.size
        # A drift differs too much from other surfaces, and from other drifts, to share their prior.
        is_drift = "trend" in (self._plan.kinds[first], self._plan.kinds[second])
        kind = f"{first.dimension.name} by {second.dimension.name}" if is_drift else "pair"
        for sides in product(self._sides(first, second), self._sides(second, first)):
            self._append(Component(kind, sides, variance))

    def _sides(self, axis: Axis, other: Axis) -> list[Basis]:
        if self._plan.kinds[axis] != "trend" or not other.season:
            return self._bases[axis]
        return [basis.first(slowest_change(axis, other)) for basis in self._bases[axis]]

    def _add_gentler(self, first: Axis, second: Axis) -> None:
        """A surface that was asked for is worth more parts, so that it can be smoother."""
        for kind in ("line", "gentle", "broad"):
            sides = [self._plan.bases[axis] for axis in (first, second)]
            one, other = (bases.get(kind) or bases.get("levels") for bases in sides)
            if one and other and any(kind in bases for bases in sides):
                self._append(Component(f"{kind} pair", (one, other), USUAL_FIRST_VARIANCE))

    def _append(self, component: Component) -> None:
        if len(component.priors):
            self._fit.components.append(component)

    def add_best(self) -> None:
        """Features that matter much alone are likely to matter together, and need less proof."""
        if len(self._axes) < 2:
            return
        gains, signals = self._gains(), self._fit.signals()
        own = np.log([signals[axis] + 3 for axis in self._axes])
        firsts, seconds = np.triu_indices(len(own), 1)
        # The more pairs there are to choose from, the better the best will look by luck.
        scores = gains.max(axis=0) + own + own[:, None] - np.log(len(firsts))
        wanted = len(self._taken) + _PAIRS_A_ROUND
        for place in np.argsort(-scores[firsts, seconds], kind="stable"):
            row, column = firsts[place], seconds[place]
            first, second = self._axes[row], self._axes[column]
            if len(self._taken) == wanted or not scores[row, column] >= _LEAST_SCORE:
                break
            has_room = self._cells + first.size * second.size <= MOST_CELLS
            if has_room and frozenset((first, second)) not in self._taken:
                signal = _SIGNALS[gains[:, row, column].argmax()]
                self._add(first, second, 0.3 * signal / self._fit.information)

    def _gains(self) -> Floats:
        """By prior and pair, the log of the evidence that the residuals give for that pair.

        One product holds the score statistics of every pair's first columns.
        """
        fit, parts = self._fit, []
        for axis in self._axes:
            count = _FUNCTIONS_OF_A_NUMBER if len(axis.knots) else _FUNCTIONS_OF_A_CATEGORY
            functions = self._bases[axis][0].functions[:count].astype(np.float32)
            parts.append(interpolate(functions, fit.sample.spots[axis]))
        starts = np.cumsum([0, *map(len, parts[:-1])])
        functions, slopes = np.vstack(parts), fit.weights * (fit.targets - fit.linear)
        information, noise = fit.information, fit.noise
        if not fit.response.dispersion:
            noise = max(
                float(slopes @ slopes) * len(slopes) / information / fit.degrees_left, 1e-16
            )
        slopes = slopes / np.sqrt(noise)
        scores = ((functions * slopes.astype(np.float32)) @ functions.T).astype(float) ** 2
        squares = functions**2 * np.sqrt(fit.weights, dtype=np.float32)
        spreads = squares @ squares.T
        if fit.response.family.variance_power:
            # A few huge costs would be evidence for any pair that singles them out.
            squares = functions**2 * np.abs(slopes).astype(np.float32)
            scores *= spreads / np.maximum(squares @ squares.T, spreads + 1e-30)
        priors = np.array(_SIGNALS)[:, None, None] / information
        gains = (scores * priors / (1 + priors * spreads) - np.log1p(priors * spreads)) / 2
        return np.asarray(np.add.reduceat(np.add.reduceat(gains, starts, 1), starts, 2))

    def drop_negligible(self) -> None:
        fit, explained = self._fit, dict[tuple[Axis, ...], float]()
        gram = fit.posterior.products.gram
        for component, span in fit.spans:
            if len(axes := component.axes) == 2 and axes not in self._plan.pairs:
                part = float(fit.beta[span] @ gram[span, span] @ fit.beta[span]) / len(fit.y)
                explained[axes] = explained.get(axes, 0) + part
        weakest = sorted(explained, key=explained.__getitem__)
        totals = np.cumsum([explained[axes] for axes in weakest])
        if dropped := weakest[: totals.searchsorted(_NEGLIGIBLE * fit.noise + 1e-14)]:
            fit.keep([each for each in fit.components if each.axes not in dropped])
