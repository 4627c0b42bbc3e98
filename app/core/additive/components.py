"""The parts that smooth terms are sums of. Each has a prior variance of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.blocks import end_to_end
from ..terms.axes import Axis, Spots, interpolate
from ..types import Floats, Ints
from .bases import Basis

_MOST_PRODUCTS = 2_000
_LEAST_SIGNAL = 0.02
"""A column whose prior variance is under this share of its estimate's noise is left out."""


@dataclass(eq=False)
class Component:
    """Its columns are one basis's functions, or the products of two's, the largest prior first."""

    kind: str
    """Components of one kind are expected to have like variances."""
    bases: tuple[Basis, ...]
    variance: float
    """Of its coefficients, as a multiple of the noise's."""
    is_whole: bool = False
    """Whether it keeps every column, however many there are."""
    width: int = 0
    picks: tuple[Ints, ...] = field(init=False)
    """For each basis, the function that each column takes."""
    priors: Floats = field(init=False)

    def __post_init__(self) -> None:
        priors = self.bases[0].variances
        if len(self.bases) == 2:
            priors = np.outer(priors, self.bases[1].variances)
        order = np.argsort(-priors.ravel(), kind="stable")[:_MOST_PRODUCTS]
        self.picks, self.priors = np.unravel_index(order, priors.shape), priors.ravel()[order]

    @property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(basis.axis for basis in self.bases)

    @property
    def functions(self) -> list[Floats]:
        """For each axis, each column's factor at each place."""
        pairs = zip(self.bases, self.picks, strict=True)
        return [basis.functions[picks[: self.width]] for basis, picks in pairs]

    def table(self, beta: Floats) -> Floats:
        first, *second = self.functions
        table: Floats = (first.T * beta) @ second[0] if second else beta @ first
        return table

    def project(self, table: Floats) -> Floats:
        """The transpose of `table`: from sums for each cell, to sums for each column."""
        first, *second = self.functions
        return np.asarray(np.vecdot(first @ table, second[0]) if second else first @ table)

    def at_cells(self, cells: Sequence[Ints]) -> Floats:
        """Columns by cells, which are given as their places on each axis."""
        factors = [each[:, places] for each, places in zip(self.functions, cells, strict=True)]
        return np.asarray(np.prod(factors, axis=0))


def allot(components: Sequence[Component], information: float, budget: int) -> None:
    """Gives the columns to wherever the prior expects most signal."""
    signals = [each.variance * each.priors * information for each in components]
    ranked = np.sort(np.concatenate([[0.0], *signals]))
    least = max(_LEAST_SIGNAL, ranked[-min(budget, len(ranked))])
    for component, signal in zip(components, signals, strict=True):
        wanted = len(signal) if component.is_whole else int((signal >= least).sum())
        component.width = max(wanted, 1)


def spans(components: Sequence[Component], start: int) -> Iterator[tuple[Component, slice]]:
    return zip(components, end_to_end((each.width for each in components), start), strict=True)


def build_columns(
    plain: Floats, components: Sequence[Component], spots: Mapping[Axis, Spots], dtype: Any
) -> NDArray[Any]:
    """Columns by rows: the plain ones, and then each component's."""
    needed: dict[Basis, int] = {}
    for component in components:
        for basis, picks in zip(component.bases, component.picks, strict=True):
            needed[basis] = max(needed.get(basis, 0), int(picks[: component.width].max()) + 1)
    factors = {
        basis: interpolate(basis.functions[:count].astype(dtype), spots[basis.axis])
        for basis, count in needed.items()
    }
    columns = np.empty((len(plain) + sum(each.width for each in components), plain.shape[1]), dtype)
    columns[: len(plain)] = plain
    for component, span in spans(components, len(plain)):
        first, *second = (factors[basis] for basis in component.bases)
        if not second:
            columns[span] = first[: component.width]
            continue
        for column, one, other in zip(columns[span], *component.picks, strict=False):
            np.multiply(first[one], second[0][other], column)
    return columns
