"""A model's terms side by side, and the matrix that they make of some rows."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.blocks import Block, Rows, end_to_end
from ..data.features import Bounds, Dimension, Feature, bounds_of, numbers_of
from ..errors import InvalidInputError, quote
from ..frozen import read_only
from ..linalg.double_double import DoubleDouble
from ..linalg.gram import Gram
from ..options import FitOptions
from ..types import Floats, Ints, Mask
from . import TERMS
from .matrix import ModelMatrix
from .term import Column, DenseTerm, LevelTerm, Term

_INTERCEPT = Column("intercept", "", ())
WIDE = 250
"""A category with more levels than this is wide."""
_SQUARE_LEVELS, _SQUARE_BESIDE_WIDE = 2_000, 1_200
"""The most levels that a dense matrix is made for: in all, and beside an absorbed category."""


@dataclass(frozen=True)
class Design:
    """The columns are the intercept's and then each term's. Dense terms precede level terms."""

    features: tuple[Feature, ...]
    terms: tuple[Term, ...]
    wide: int = 0
    """How many of the last terms are categories of too many levels to describe one by one."""

    @staticmethod
    def learn(features: tuple[Feature, ...], options: FitOptions) -> Design:
        """The degree must be settled. This builds no column, so it is cheap at any size."""
        terms = (term for kind in TERMS.values() for term in kind.learn(features, options))
        ordered = _dense_first(terms)
        wide = [] if options.descends else _wide_terms(ordered)
        return Design(features, (*(term for term in ordered if term not in wide), *wide), len(wide))

    def agrees_with(self, options: FitOptions) -> bool:
        in_order = self.terms == _dense_first(self.terms)
        in_order &= self.wide <= len(self.groups)
        in_order &= all(term.features[0].type == "category" for term, _ in self.wide_spans)
        return in_order and all(term.agrees_with(options) for term in self.terms)

    def with_alpha(self, alpha: float) -> Design:
        """With this strength for each penalty that was left to validation."""

        def settled(term: Term) -> Term:
            if term.penalty is None or term.penalty.alpha is not None:
                return term
            return replace(term, penalty=replace(term.penalty, alpha=alpha))

        return replace(self, terms=tuple(map(settled, self.terms)))

    def straight_beyond(self, bounds: Bounds) -> Design:
        return replace(self, terms=tuple(term.straight_beyond(bounds) for term in self.terms))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def numbers(self) -> tuple[Feature, ...]:
        return numbers_of(self.features)

    @cached_property
    def categories(self) -> tuple[Feature, ...]:
        return tuple(feature for feature in self.features if feature.type == "category")

    @property
    def bounds(self) -> Bounds:
        return bounds_of(self.numbers)

    @cached_property
    def spans(self) -> tuple[tuple[Term, slice], ...]:
        """Each term, with its columns."""
        return tuple(zip(self.terms, end_to_end((t.width for t in self.terms), 1), strict=True))

    @cached_property
    def level_spans(self) -> tuple[tuple[LevelTerm, slice], ...]:
        return tuple((term, span) for term, span in self.spans if isinstance(term, LevelTerm))

    @cached_property
    def groups(self) -> tuple[slice, ...]:
        """The columns of each level term."""
        return tuple(span for _, span in self.level_spans)

    @property
    def wide_spans(self) -> tuple[tuple[LevelTerm, slice], ...]:
        return self.level_spans[len(self.groups) - self.wide :]

    @property
    def narrow(self) -> Design:
        """Without the wide terms. Its columns are the first of this one's."""
        return self._narrow if self.wide else self

    @cached_property
    def _narrow(self) -> Design:
        return Design(self.features, self.terms[: -self.wide])

    @cached_property
    def absorbed(self) -> int:
        """How many of the wide terms a fit eliminates. Past one, that takes iterations."""
        others = sum(term.width for term, _ in self.level_spans[:-1])
        return min(self.wide, 1) if others <= _SQUARE_BESIDE_WIDE else self.wide

    @property
    def corner(self) -> int:
        """How many columns are not absorbed."""
        return self.groups[-self.absorbed].start if self.absorbed else self.width

    @cached_property
    def _corner(self) -> Design:
        return Design(self.features, self.terms[: -self.absorbed])

    @cached_property
    def _dense_terms(self) -> tuple[DenseTerm, ...]:
        return tuple(term for term in self.terms if isinstance(term, DenseTerm))

    @cached_property
    def width(self) -> int:
        return 1 + sum(term.width for term in self.terms)

    @property
    def coefficient_count(self) -> int:
        """Less the intercept, and the reference level of each term that has no penalty."""
        return self.width - 1 - sum(term.penalty is None for term, _ in self.level_spans)

    @property
    def term_count(self) -> int:
        """What the limit on terms applies to. Levels have a limit of their own."""
        return self.width - 1 - sum(term.width for term, _ in self.level_spans)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """For a wide design this is slow, so prefer `narrow.columns` or `column`."""
        return (_INTERCEPT, *chain.from_iterable(term.columns() for term in self.terms))

    def column(self, index: int) -> Column:
        for term, span in self.wide_spans:
            if span.start <= index < span.stop:
                return term.column(index - span.start)
        return self.narrow.columns[index]

    @property
    def repeated_name(self) -> str | None:
        """A name that two columns share, as the square of `a` and a feature `a^2` would."""
        starts = tuple(term.features[0].name + sign for term, _ in self.wide_spans for sign in "=:")
        columns = self.narrow.columns[1:]
        if any(name.startswith(starts) for name in (*self.names, *(c.name for c in columns))):
            columns = self.columns[1:]
        counts = Counter(column.name for column in columns)
        return next((name for name, count in counts.items() if count > 1), None)

    def check_names(self) -> None:
        if (name := self.repeated_name) is not None:
            raise InvalidInputError(
                f"Two terms would both be named {quote(name)}. Rename the column of that name."
            )

    @cached_property
    def order(self) -> Ints:
        """The columns as people read them: by feature with ascending powers, then products."""
        if self.wide:
            return read_only(np.append(self.narrow.order, range(self.narrow.width, self.width)))
        place = {name: index for index, name in enumerate(self.names)}
        keys = [
            place[c.features[0]] if len(c.features) == 1 else len(place) for c in self.columns[1:]
        ]
        return read_only(np.argsort([-1, *keys], kind="stable"))

    def in_order(self, dimensions: Iterable[Dimension]) -> tuple[Dimension, ...]:
        return tuple(sorted(dimensions, key=lambda d: (self.names.index(d.feature), d.name)))

    def by_dimensions(self) -> dict[tuple[Dimension, ...], list[int]]:
        """The columns of each feature, season and product of features."""
        groups: dict[tuple[Dimension, ...], list[int]] = {}
        for index, column in enumerate(self.narrow.columns[1:], 1):
            key = tuple([Dimension(name, column.season) for name in column.features])
            groups.setdefault(key if len(key) == 1 else self.in_order(key), []).append(index)
        for term, span in self.wide_spans:
            groups[Dimension(term.features[0].name),] = list(range(span.start, span.stop))
        return groups

    @property
    def highest_power(self) -> int:
        return max((term.highest_power for term in self.terms), default=1)

    @cached_property
    def logged(self) -> tuple[Feature, ...]:
        logged = {feature.name for term in self.terms for feature in term.logged}
        return tuple(feature for feature in self.numbers if feature.name in logged)

    @cached_property
    def is_penalised(self) -> bool:
        """Whether any term is."""
        return any(term.penalty for term in self.terms)

    @cached_property
    def penalised(self) -> Mask:
        return read_only(self.by_column(lambda term: term.penalty is not None, False))

    def by_column(self, ask: Callable[[Term], Any], intercept: bool | float) -> NDArray[Any]:
        """Each term's answer, which is one value for all its columns or a value for each."""
        answers = np.full(self.width, intercept)
        for term, span in self.spans:
            answers[span] = ask(term)
        return answers

    def average_rows(self, count: int, code: int = 0) -> Rows:
        """With each number at its mean and each category at this code, for a caller to vary."""
        numbers = np.tile([feature.mean for feature in self.numbers], (count, 1))
        return Rows(numbers, np.full((count, len(self.categories)), code, np.intp))

    def matrix(self, rows: Rows) -> ModelMatrix:
        terms = self._dense_terms
        if len(terms) == 1:  # The usual case, which need not copy the numbers.
            dense = terms[0].values(rows)
        else:
            dense = np.hstack([term.values(rows) for term in terms] or [np.empty((len(rows), 0))])
        codes = [term.codes(rows) for term, _ in self.level_spans] if self.groups else ()
        return ModelMatrix(dense, codes, self.groups, self.width)

    def exact_columns(self, rows: Rows) -> DoubleDouble:
        """The whole matrix to 32 digits, as columns by rows."""
        columns = DoubleDouble.of(np.ascontiguousarray(self.matrix(rows).toarray().T))
        for term, span in self.spans:
            if isinstance(term, DenseTerm):
                columns[span] = term.exact_values(rows)
        return columns

    def batch_rows(self, *, with_indicators: bool = False) -> int:
        """How many rows' matrix to build at once, so that memory stays bounded."""
        dense = (self.groups[0].start if self.groups else self.width) - 1
        width = self.corner if with_indicators else dense + len(self.groups) + 4
        # Work on codes waits on memory, so its batches are to fit in the processor's cache.
        cells = 1_000_000 if self.groups and not with_indicators else 2_000_000
        return max(cells // width, 4 * width, 1_024, 0 if with_indicators else 8 * self.width)

    def large_batches(self, block: Block) -> Iterator[tuple[Block, ModelMatrix]]:
        """For sums by level, which are as large for a small batch as for a large one."""
        for batch in block.split(max(20_000_000 // (self.term_count + 8), 1_024)):
            yield batch, self.matrix(batch)

    def batches(
        self, block: Block, *, with_indicators: bool = False
    ) -> Iterator[tuple[Block, ModelMatrix]]:
        for batch in block.split(self.batch_rows(with_indicators=with_indicators)):
            yield batch, self.matrix(batch)

    def linear(self, block: Block, beta: Floats) -> Floats:
        """Each row's prediction, on the scale of the fit."""
        return block.with_offset(self.times(block, beta))

    def times(self, block: Block, beta: Floats) -> Floats:
        parts = [self.matrix(batch).times(beta) for batch in block.split(self.batch_rows())]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def gram(self, block: Block, *, precise: bool) -> Gram:
        batches = (self._corner if self.absorbed else self).batches(block, with_indicators=precise)
        gram = reduce(operator.add, (m.gram(b.y, b.weights, precise=precise) for b, m in batches))
        if not self.absorbed:
            return gram
        parts = (m.absorbed(self.absorbed, b.y, b.weights) for b, m in self.large_batches(block))
        return replace(gram, absorbed=reduce(operator.add, parts))


def _wide_terms(terms: Sequence[Term]) -> list[Term]:
    """The widest last. Many categories of fewer levels can be too many together."""
    levels = [term for term in terms if isinstance(term, LevelTerm)]
    left, wide = sum(term.width for term in levels), list[Term]()
    is_crowded = left > _SQUARE_LEVELS
    for term in sorted(levels, key=lambda term: -term.width):
        if term.features[0].type == "category" and (left if is_crowded else term.width) > WIDE:
            wide.insert(0, term)
            left -= term.width
    return wide


def _dense_first(terms: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(sorted(terms, key=lambda term: isinstance(term, LevelTerm)))
