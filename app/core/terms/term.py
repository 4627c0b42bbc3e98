"""What the rest of the core may ask of a term."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..data.blocks import Rows
from ..data.features import Bounds, Feature
from ..expression import Expression, Spot, read
from ..linalg.double_double import DoubleDouble
from ..options import FitOptions
from ..types import Floats, Ints


class Column(NamedTuple):
    """One column of the model matrix, which has one coefficient."""

    name: str
    expression: str
    """What the coefficient multiplies, as the equation writes it."""
    features: tuple[str, ...]
    among: str | None = None
    """The name of the term, if the column is one of several in it, as a level is."""
    season: str | None = None

    @staticmethod
    def indicator(name: str, feature: Feature, among: str | None = None) -> Column:
        """Brackets are 1 where what they hold is true, and 0 elsewhere."""
        return Column(name, f"[{name}]", (feature.name,), among)


@dataclass(frozen=True)
class Penalty:
    """alpha · (l1_ratio · Σ|β| + (1 - l1_ratio) · Σβ²/2), over one term's coefficients."""

    alpha: float | None
    """None until validation has chosen it."""
    l1_ratio: float = 0.0
    standardize: bool = True
    """Whether the coefficients are those of the columns at unit variance."""

    @staticmethod
    def of(options: FitOptions) -> Penalty | None:
        """The penalty that the options put on every term."""
        if not options.penalised:
            return None
        alpha = None if options.chooses_alpha else options.strength
        return Penalty(alpha, options.l1_share, options.standardize)


@dataclass(frozen=True)
class Term(ABC):
    """Some columns of the model matrix: learnt once in training, kept as data, and replayed."""

    kind: ClassVar[str]
    """Its tag in the stored format."""
    is_indicator: ClassVar[bool] = False
    """Whether its columns hold only 0 and 1."""

    features: tuple[Feature, ...]
    penalty: Penalty | None

    @classmethod
    @abstractmethod
    def learn(cls, features: Sequence[Feature], options: FitOptions) -> Sequence[Self]:
        """The terms of this kind that the options call for, if any."""

    @abstractmethod
    def columns(self) -> Sequence[Column]: ...

    @abstractmethod
    def expression(self, beta: Floats, means: Floats) -> Expression:
        """What it adds to a row, given its columns' coefficients and training means."""

    @property
    def width(self) -> int:
        """How many columns it has. A term that may have very many counts without naming them."""
        return len(self.columns())

    @property
    def highest_power(self) -> int:
        """High powers nearly cancel each other, so their coefficients are shown to more digits."""
        return 1

    @property
    def logged(self) -> Sequence[Feature]:
        """The features that must be above zero."""
        return ()

    @property
    def proviso(self) -> str | None:
        """Where its part of the equation stops applying, if it does."""
        return None

    def agrees_with(self, options: FitOptions) -> bool:
        """Whether a training with these options could have made it, which imports must show."""
        return all(feature.type != "category" for feature in self.features)

    def straight_beyond(self, bounds: Bounds) -> Self:
        """The same term, but continued along its tangent outside these bounds."""
        return self

    def rounding(self, precision: float) -> Floats | float:
        """How much of each column's spread may be just the rounding of its inputs."""
        return 0.0

    def unscaling(self) -> Iterable[tuple[int | None, int, Fraction]]:
        """For a term that shifts or scales its features: how to undo that.

        Each triple is a column in the caller's units (None for the intercept), a column as it is
        fitted, and how much of the first is in the second.
        """
        return ()

    def shares_of_rows(self, means: Floats) -> dict[str, Floats]:
        """By feature, at each level and then at any gap, if its columns' means tell them."""
        return {}

    def numbers(self, rows: Rows) -> Floats:
        """The values of its features, with the training mean for each gap."""
        numbers = rows.numbers[:, self._slots]
        return numbers if self._fill is None else np.where(np.isnan(numbers), self._fill, numbers)

    @cached_property
    def _slots(self) -> slice | list[int]:
        """A slice where one will do, since that copies nothing."""
        slots = [feature.slot for feature in self.features]
        start, stop = slots[0], slots[-1] + 1
        return slice(start, stop) if slots == list(range(start, stop)) else slots

    @cached_property
    def _fill(self) -> Floats | None:
        has_gaps = any(feature.has_gaps for feature in self.features)
        return np.array([feature.mean for feature in self.features]) if has_gaps else None


class DenseTerm(Term):
    """A term that has a number in each of its columns."""

    @abstractmethod
    def values(self, rows: Rows) -> Floats:
        """Rows by its columns."""

    def exact_values(self, rows: Rows) -> DoubleDouble:
        """Its columns by rows, to 32 digits if it can compute them so."""
        return DoubleDouble.of(self.values(rows).T)


class LevelTerm(Term):
    """A term that puts each row in just one of its columns, and so is held as a code."""

    is_indicator = True

    @abstractmethod
    def codes(self, rows: Rows) -> Ints:
        """Each row's column, counted from this term's first; or NO_LEVEL."""

    @abstractmethod
    def code_expression(self) -> Expression: ...

    def expression(self, beta: Floats, means: Floats) -> Expression:
        return read(np.append(beta, means @ beta), Spot(self.code_expression()))

    def column(self, code: int) -> Column:
        return self.columns()[code]

    @property
    def noun(self) -> str:
        """What a message calls one of its columns."""
        return "level"
