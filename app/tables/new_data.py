"""Reads new rows as a model's training table was read."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from ..core.data.blocks import NO_LEVEL, Locate, Rows
from ..core.data.features import Feature
from ..core.data.passes import Threads
from ..core.errors import InvalidInputError, Notice, listing, quote
from ..core.model import Model
from ..core.options import PredictOptions
from ..core.predict.warnings import MISSING, unknown
from ..core.text import fold_text, label_key
from ..core.types import Floats, Ints
from .cache import MemoryCache, fetch
from .options import ReadOptions, Spelling
from .parsing.cells import NUMBER_TYPES, Cells
from .parsing.conversion import stack, to_codes, to_numbers
from .parsing.scalar import Readable, parse_cell
from .schema import column_types
from .schema.column_types import require_outcome_and_weights
from .schema.locale import settle, writes_commas
from .schema.scan import Scanner, is_total
from .schema.totals import refuse_labelled_total
from .table import Table, nearest

_UNSEEN = -2


@dataclass(slots=True)
class NewData:
    rows: Rows
    locate: Locate
    notices: list[Notice]
    decimal_comma: bool
    y: Floats | None = None
    weights: Floats | None = None


class NewDataReader:
    def __init__(self, model: Model, spelling: Spelling) -> None:
        self._model, self._spelling = model, spelling
        self.names = model.design.names
        self._numbers, self._categories = model.design.numbers, model.design.categories
        self._number_names = [feature.name for feature in self._numbers]
        self._dates = [index for index, f in enumerate(self._numbers) if f.type == "date"]
        self.only_numbers = all(feature.type == "number" for feature in model.features)
        self._exact = [
            (feature.name, {level: code for code, level in enumerate(feature.levels)})
            for feature in self._categories
        ]
        # A stored pool may be named like a real level. The real one is earlier, and gets the key.
        self._folded = [
            {fold_text(level): code for level, code in reversed(codes.items())}
            for _, codes in self._exact
        ]
        self._keys = frozenset(self.names)
        self._named_total = {
            fold_text(f.name) for f in self._categories if any(map(is_total, f.levels))
        }

    def clean_records(self, records: Sequence[Any]) -> Rows | None:
        """A shortcut for records that leave the rules nothing to decide. Else None."""
        try:
            numbers = [record[name] for record in records for name in self._number_names]
            codes = [levels[record[name]] for record in records for name, levels in self._exact]
            for start in self._dates:
                self._read_dates(numbers, start)
            if not NUMBER_TYPES.issuperset(map(type, numbers)) or self._may_repeat(records):
                return None
            return Rows(
                np.array(numbers, float).reshape(len(records), len(self._numbers)),
                np.array(codes, np.intp).reshape(len(records), len(self._exact)),
            )
        except (LookupError, TypeError, AttributeError, OverflowError):
            return None

    def _read_dates(self, values: list[Any], start: int) -> None:
        column = slice(start, None, len(self._numbers))
        cells = map(parse_cell, values[column])
        values[column] = [
            c.usual if c.kind == "date" and c.usual == c.other else None for c in cells
        ]

    def _may_repeat(self, records: Sequence[Any]) -> bool:
        """Whether a further key is a feature's name, spelt another way."""
        if sum(map(len, records)) == len(records) * len(self.names):
            return False
        further = set().union(*records) - self._keys
        return not set(map(fold_text, further)).isdisjoint(map(fold_text, self.names))

    def read(
        self,
        table: Table,
        reading: ReadOptions,
        options: PredictOptions,
        target: str | None = None,
        weights: str | None = None,
    ) -> NewData:
        """`target` and `weights` are the keys of further columns to read, for scoring."""
        features = {table.header.find(f.name, "a feature"): f for f in self._model.features}
        labels = self._model.target.labels
        keys = list(dict.fromkeys([*features, *filter(None, [target, weights])]))
        kinds: dict[str, Readable] = {
            key: feature.type for key, feature in features.items() if feature.type != "category"
        }
        as_text = (features.keys() - kinds.keys()) | ({target} if labels and target else set())
        scanner = Scanner(table, Threads(), MemoryCache())
        scanner.scan(keys, as_text, work=0)
        if not scanner.column_stats[keys[0]].rows:
            raise InvalidInputError("There are no rows. Give at least one.")
        if target:
            refuse_labelled_total(scanner, target, self._named_total)
        for key, kind in kinds.items():
            remedy = "Write it as 2024-01-31." if kind == "date" else "Correct or empty it."
            column_types.require(scanner, key, kind, remedy)
        numbers = list(kinds)
        if target:
            kinds |= require_outcome_and_weights(scanner, target, weights, has_labels=bool(labels))
        readings = settle(scanner, kinds, reading, self._spelling)

        chunks = [
            fetch(chunk, number, scanner.cache, keys, scanner.as_text)
            for number, chunk in enumerate(table.chunks)
        ]
        columns = _Columns(table, chunks, list(accumulate(c[keys[0]].rows for c in chunks)))
        values = {
            key: np.concatenate([to_numbers(chunk[key], readings.get(key)) for chunk in chunks])
            for key in kinds
        }
        notices: list[Notice] = []
        codes = [
            columns.levels(feature, folded, exact, options, notices)
            for feature, folded, (_, exact) in zip(
                self._categories, self._folded, self._exact, strict=True
            )
        ]
        count = columns.ends[-1]
        rows = Rows(stack([values[k] for k in numbers], count, float), stack(codes, count, np.intp))
        data = NewData(
            rows, columns.locate_feature, notices, writes_commas(scanner, kinds, readings)
        )
        if target:
            data.y = columns.outcomes(target, labels) if labels else values[target]
        if weights:
            data.weights = columns.weights(weights, values[weights])
        return data


@dataclass(frozen=True)
class _Columns:
    """A table's columns across its chunks."""

    table: Table
    chunks: list[dict[str, Cells]]
    ends: list[int]

    def _find(self, row: int) -> tuple[int, int]:
        chunk = bisect_right(self.ends, row)
        return chunk, row - (self.ends[chunk - 1] if chunk else 0)

    def _locate(self, row: int, key: str) -> str:
        chunk, row = self._find(row)
        return self.table.chunks[chunk].locate(row, key)

    def locate_feature(self, row: int, name: str) -> str:
        return self._locate(row, fold_text(name))

    def _text(self, row: int, key: str) -> str:
        chunk, row = self._find(row)
        cells = self.chunks[chunk][key]
        assert cells.index is not None
        return cells.texts[int(cells.index[row])]

    def _codes(self, key: str, folded: dict[str, int], exact: dict[str, int] | None = None) -> Ints:
        return np.concatenate(
            [to_codes(chunk[key], folded, _UNSEEN, exact) for chunk in self.chunks]
        )

    def levels(
        self,
        feature: Feature,
        folded: dict[str, int],
        exact: dict[str, int],
        options: PredictOptions,
        notices: list[Notice],
    ) -> Ints:
        key = fold_text(feature.name)
        codes = self._codes(key, folded, exact)
        if feature.has_gaps:
            codes[codes == NO_LEVEL] = len(feature.levels)
        if feature.pooled:
            codes[codes == _UNSEEN] = len(feature.levels) - 1
        if len(odd := np.flatnonzero(codes < 0)):
            complaint = MISSING
            if codes[odd[0]] == _UNSEEN:
                text = self._text(odd[0], key)
                close = nearest(text, feature.levels) or nearest(text, feature.levels, cutoff=0)
                complaint = (
                    f"is {quote(text)}, a level of {quote(feature.name)} that training never saw. "
                    f"The nearest known: {listing(close)}. Use a known level"
                )
            notices.append(unknown(options, self.locate_feature, feature.name, odd, complaint))
            codes[odd] = NO_LEVEL
        return codes

    def outcomes(self, key: str, labels: Sequence[Any]) -> Floats:
        known = {label_key(label): code for code, label in enumerate(labels)}
        codes = self._codes(key, known)
        for row in np.flatnonzero(codes == _UNSEEN).tolist():
            if parse_cell(text := self._text(row, key)).kind != "gap":
                raise InvalidInputError(
                    f"{self._locate(row, key)} is {quote(text)}. Use one of {listing(labels)}."
                )
        return np.where(codes < 0, math.nan, codes)

    def weights(self, key: str, values: Floats) -> Floats:
        if (wrong := ~(values >= 0)).any():
            place = self._locate(int(wrong.argmax()), key)
            raise InvalidInputError(f"{place} is not a weight. Give a number, 0 or more.")
        return values
