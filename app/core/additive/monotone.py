"""Holds the prediction to one direction in some features, whatever the others are."""

import math
from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from ..data.features import Feature, by_key
from ..errors import bad_option, quote
from ..linalg.lapack import solve_upper
from ..options import FitOptions
from ..terms.axes import Axis
from ..types import Floats
from .fit import Fit
from .plain import Plain

_MOST_ROUNDS, _TOLERANCE = 12, 3e-3
_MOST_CASES = 5_000
Tables = dict[tuple[Axis, ...], Floats]


class Constraints:
    """Rows of A, such that A·beta must not be negative.

    There is one for each step between knots at each setting of the other features, which is too
    many to list. So only those that are found broken are added, until none is.
    """

    def __init__(self, fit: Fit, directions: Mapping[Axis, int], on_plain: Floats) -> None:
        self._fit, self._directions = fit, directions
        self._rows = np.pad(on_plain, [(0, 0), (0, len(fit.beta) - on_plain.shape[1])])
        self._lasting = len(on_plain)
        self.bind = False
        """Whether they changed the fit."""

    def enforce(self, upper: Floats, beta: Floats) -> Floats:
        """The nearest coefficients that obey, as measured by the posterior's precision R'R."""
        held = self.nearest(upper, beta)
        for _ in range(_MOST_ROUNDS):
            if not (broken := list(self._broken(held))):
                break
            # Those that no longer push are dropped, or each round would be slower than the last.
            kept = self._rows @ held <= 1e-9 * np.abs(self._rows) @ np.abs(held)
            kept[: self._lasting] = True
            self._rows = np.vstack([self._rows[kept], *broken])
            held = self.nearest(upper, beta)
        self.bind = held is not beta
        return held

    def nearest(self, upper: Floats, beta: Floats) -> Floats:
        """Under the rows that have been found so far."""
        if (self._rows @ beta >= 0).all():
            return beta
        from scipy.optimize import nnls

        whitened = solve_upper(upper, self._rows.T, transposed=True)
        whitened /= np.maximum(np.linalg.norm(whitened, axis=0), 1e-300)
        # The dual problem needs only the span of the constraints, which is often far smaller.
        basis, small = np.linalg.qr(whitened)
        pushes, _ = nnls(small, -basis.T @ (upper @ beta), maxiter=50 * sum(small.shape))
        return beta + solve_upper(upper, whitened @ pushes)

    def _broken(self, beta: Floats) -> Iterator[Floats]:
        tables = self._fit.tables(beta) if self._directions else {}
        for axis, direction in self._directions.items():
            worst, others = _worst_steps(tables, axis, direction)
            steps = np.flatnonzero(worst < -_TOLERANCE * math.sqrt(self._fit.noise))
            rows = np.zeros((len(steps), len(beta)))
            for component, span in self._fit.spans:
                for sign, knots in ((direction, steps + 1), (-direction, steps)):
                    if axis in (axes := component.axes):
                        cells = [knots if each is axis else others[axes][steps] for each in axes]
                        rows[:, span] += sign * component.at_cells(cells).T
            if len(steps):
                yield rows


def _worst_steps(
    tables: Tables, axis: Axis, direction: int
) -> tuple[Floats, dict[tuple[Axis, ...], np.ndarray]]:
    """The least that the prediction moves from each knot to the next, and where on each surface."""
    worst, others = np.zeros(len(axis.knots) - 1), {}
    for axes, table in tables.items():
        if axis in axes:
            along = np.moveaxis(table, axes.index(axis), 0).reshape(axis.size, -1)
            steps = direction * np.diff(along[: len(axis.knots)], axis=0)
            worst += steps.min(axis=1)
            others[axes] = steps.argmin(axis=1)
    return worst, others


def repair(tables: Tables, directions: Mapping[Axis, int]) -> None:
    """Makes up, in each feature's own curve, for the little by which the fit still disobeys."""
    for axis, direction in directions.items():
        worst, others = _worst_steps(tables, axis, direction)
        if (axis,) in tables:
            # With surfaces, a step of just nothing could be rounded the wrong way.
            margin = 1e-12 * np.abs(tables[axis,]).max() * (len(others) > 1)
            curve = tables[axis,][: len(axis.knots)]
            steps = direction * np.diff(curve) + np.maximum(margin - worst, 0)
            curve[1:] = curve[0] + direction * np.cumsum(steps)


def on_plain_terms(plain: Plain, options: FitOptions) -> Floats:
    """The constraints on the plain columns: a feature's slope, at each level that it depends on."""
    features, rows = by_key(plain.design.features), [np.empty((0, plain.to_beta.shape[1]))]
    for key, direction in options.directions.items():
        feature = features[key]
        if options.seasonality and feature.type == "date":
            raise bad_option(f"{quote(feature.name)} cannot have both seasons and one direction.")
        if options.is_plain(feature.name):
            partners = _partners(key, features, options)
            low, high = (
                _cases(plain, feature, end, partners) for end in (feature.min, feature.max)
            )
            rows.append(direction * (high - low).T)
    return np.vstack(rows)


def _partners(key: str, features: Mapping[str, Feature], options: FitOptions) -> list[Feature]:
    """The categories that a plain term multiplies this feature by."""
    if (formula := options.formula) is None:
        return []
    factors = {f for each in formula.products if key in (f.key for f in each) for f in each}
    own, *more = (factor for factor in factors if factor.key == key)
    partners = [features[each] for each in sorted({f.key for f in factors} - {key})]
    feature, is_smooth = features[key], any(key in term.keys for term in formula.smooth)
    cases = math.prod(partner.code_count for partner in partners)
    if more or is_smooth or own.power % 2 == 0 or not 0 < cases <= _MOST_CASES:
        raise bad_option(
            f"The terms with {quote(feature.name)} could turn back beyond the data. To hold it to "
            "one direction, name it only in smooth terms, or only as it is or as its logarithm, "
            "alone or times categories."
        )
    return partners


def _cases(plain: Plain, feature: Feature, value: float, partners: list[Feature]) -> Floats:
    levels = np.array(list(product(*(range(each.code_count) for each in partners))), np.intp)
    rows = plain.design.average_rows(len(levels))
    rows.numbers[:, feature.slot] = value
    rows.codes[:, [each.slot for each in partners]] = levels
    return plain.columns(rows)
