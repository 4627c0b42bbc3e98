"""The columns of new rows, joined across their chunks, in a model's numbers and codes."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..core.data.blocks import NO_LEVEL, UNPRICED
from ..core.data.features import ANY_LEVEL, Feature
from ..core.errors import InvalidInputError, Notice, counted, listing, quote
from ..core.options import PredictOptions
from ..core.predict.warnings import MISSING, carried_over, unknown
from ..core.text import fold_text, label_key
from ..core.types import Floats, Ints
from .cache import Part
from .parsing.cells import Cells
from .parsing.conversion import to_codes, to_numbers
from .parsing.scalar import parse_cell
from .schema.scan import Scanner
from .schema.strays import SKIP
from .table import nearest

_UNSEEN, _CARRIED = -3, -4
"""The levels that a model carries have the codes from _CARRIED down."""
_COMPARED = 300


class Levels(NamedTuple):
    """A category's codes, by each level's very spelling and by its key."""

    feature: Feature
    exact: dict[str, int]
    folded: dict[str, int]
    carried: dict[str | None, int]

    @staticmethod
    def of(feature: Feature) -> Levels:
        exact = {level: code for code, level in enumerate(feature.levels)}
        # A stored pool may be named like a real level. The real one is earlier, and gets the key.
        folded = {fold_text(level): code for level, code in reversed(exact.items())}
        carried = {level: _CARRIED - place for place, level in enumerate(feature.carried)}
        folded = {fold_text(level): code for level, code in carried.items() if level} | folded
        return Levels(feature, exact, folded, carried)


@dataclass(frozen=True)
class NewColumns:
    scanner: Scanner
    parts: Sequence[Part]
    chunks: list[dict[str, Cells]]
    ends: list[int]
    kept: Ints
    """The rows that are data, counted through these parts."""

    @staticmethod
    def of(scanner: Scanner, parts: Sequence[Part]) -> NewColumns:
        chunks = [part.fetch(scanner.styles, scanner.cache) for part in parts]
        ends = list(accumulate(next(iter(chunk.values())).rows for chunk in chunks))
        kept = np.arange(ends[-1])
        starts = zip(parts, [0, *ends], strict=False)
        if left_out := [p.left_out + start for p, start in starts if p.left_out is not None]:
            kept = np.delete(kept, np.concatenate(left_out))
        return NewColumns(scanner, parts, chunks, ends, kept)

    def _join(self, parts: list[Any]) -> Any:
        joined = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return joined[self.kept] if self.scanner.left_out else joined

    def numbers(self, key: str, stray: float = math.nan) -> Floats:
        style = self.scanner.styles[key]
        values: Floats = self._join([to_numbers(c[key], style, stray) for c in self.chunks])
        return values

    def with_stray_rows(self, notice: Notice) -> Notice:
        is_stray = np.isinf(self.numbers(fold_text(notice.feature or ""), math.inf))
        return notice._replace(rows=np.flatnonzero(is_stray))

    def _find(self, row: int) -> tuple[int, int]:
        row = int(self.kept[row])
        chunk = bisect_right(self.ends, row)
        return chunk, row - (self.ends[chunk - 1] if chunk else 0)

    def locate(self, row: int, key: str) -> str:
        chunk, row = self._find(row)
        return self.parts[chunk].chunk.locate(row, key)

    def locate_feature(self, row: int, name: str) -> str:
        return self.locate(row, fold_text(name))

    def _text(self, row: int, key: str) -> str:
        chunk, row = self._find(row)
        return self.chunks[chunk][key].text_at(row)

    def cell_of(self, row: int, name: str) -> dict[str, str]:
        """By its name and as it is written, if that is a column's."""
        key = fold_text(name)
        return {name: self._text(row, key)} if key in self.scanner.styles else {}

    def codes(self, key: str, folded: dict[str, int], exact: dict[str, int] | None = None) -> Ints:
        style = self.scanner.styles[key]
        codes: Ints = self._join(
            [to_codes(c[key], style, folded, _UNSEEN, exact) for c in self.chunks]
        )
        return codes

    def levels(
        self, levels: Levels, options: PredictOptions, notices: list[Notice]
    ) -> tuple[Ints, Floats | None]:
        """The codes, and any `Rows.shifts`."""
        feature, exact, folded, carried = levels
        key = fold_text(feature.name)
        codes = self.codes(key, folded, exact)
        if codes.min(initial=0) >= 0:
            return codes, None
        if feature.has_gaps:
            codes[codes == NO_LEVEL] = len(feature.levels)
        if feature.pooled:
            if len(pooled := np.flatnonzero(codes == _UNSEEN)):
                example = self._text(pooled.item(0), key)
                message = (
                    f"{quote(feature.name)} has a level that the model did not keep in "
                    f"{counted(len(pooled), 'row')}, such as {quote(example)}, "
                    f"so {quote(feature.levels[-1])} stood in."
                )
                notices.append(Notice("unknown_value", message, feature.name, pooled))
            codes[pooled] = len(feature.levels) - 1
        for level, code in ((ANY_LEVEL, _UNSEEN), (None, NO_LEVEL)):
            if level in carried:
                codes[codes == code] = carried[level]
        if len(odd := np.flatnonzero((codes < 0) & (codes > _CARRIED))):
            complaint = MISSING
            if codes[odd[0]] == _UNSEEN:
                text = self._text(odd.item(0), key)
                # Levels are in order, and comparing with all of very many would take seconds.
                start = max(bisect_right(feature.levels, text) - _COMPARED // 2, 0)
                some = feature.levels[start * (len(exact) > _COMPARED) :][:_COMPARED]
                close = nearest(text, some) or nearest(text, some, cutoff=0)
                complaint = (
                    f"is {quote(text)}, a level of {quote(feature.name)} that training never saw. "
                    f"The nearest known: {listing(close)}",
                    "Use a known level",
                )
            notices.append(unknown(options, self.locate_feature, feature.name, odd, complaint))
            codes[odd] = UNPRICED if options.unknown == "skip" else NO_LEVEL
        if not (carried and len(rows := np.flatnonzero(codes <= _CARRIED))):
            return codes, None
        notices.append(carried_over(feature.name, rows))
        shifts = np.zeros(len(codes))
        shifts[rows] = np.fromiter(feature.carried.values(), float)[_CARRIED - codes[rows]]
        return np.where(codes <= _CARRIED, NO_LEVEL, codes), shifts

    def outcomes(self, key: str, labels: Sequence[Any], *, skips: bool) -> Floats:
        known = {label_key(label): code for code, label in enumerate(labels)}
        codes = self.codes(key, known)
        for row in np.flatnonzero(codes == _UNSEEN).tolist():
            if not skips and parse_cell(text := self._text(row, key)).kind != "gap":
                raise InvalidInputError(
                    f"{self.locate(row, key)} is {quote(text)}. Use one of {listing(labels)}, "
                    f"or {SKIP}."
                )
        return np.where(codes < 0, math.nan, codes)

    def weights(self, key: str) -> Floats:
        values = self.numbers(key, stray=0)
        if (wrong := ~(values >= 0)).any():
            place = self.locate(int(wrong.argmax()), key)
            raise InvalidInputError(f"{place} is not a weight. Give a number, 0 or more.")
        return values
