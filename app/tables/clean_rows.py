"""A shortcut for JSON that leaves the rules for cells nothing to decide, as most requests do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.data.blocks import Rows
from ..core.model import Model
from ..core.text import fold_text
from ..core.types import Floats
from .new_columns import Levels
from .parsing.cells import NUMBER_TYPES
from .parsing.levels import level_key
from .parsing.scalar import listed_gaps, sure_value
from .parsing.style import Styles

_NUMBERS = NUMBER_TYPES | {np.float64, np.float32, np.int64, np.int32, np.int16, np.int8}
"""A row of a frame may hold NumPy's."""
_NUMBER_OR_GAP = _NUMBERS | {type(None)}


class CleanRows:
    def __init__(self, model: Model, styles: Styles, levels: Sequence[Levels]) -> None:
        numbers, self._names = model.design.numbers, model.design.names
        self._number_names, self._keys = [f.name for f in numbers], frozenset(self._names)
        self._exposure, self._folded = (
            model.target.exposure,
            set(map(fold_text, model.predictor.parts)),
        )
        self._keys |= {self._exposure} if self._exposure else set()
        self._exact = [(each.feature.name, _Codes(each, styles)) for each in levels]
        self._only_numbers = all(feature.type == "number" for feature in model.features)
        self._listed = listed_gaps(styles.common) if styles.common.na_values else None
        own = (styles.of_feature(feature.name, feature.type) for feature in numbers)
        self._spelt = [(n, s) for n, s in enumerate(own) if s.type == "date" or s.unit]

    def of(self, x: Any) -> Rows | None:
        """None if `x` must go the long way."""
        if type(x) is dict:
            return self._of_records([x])
        if type(x) is list:
            return self._of_records(x) if x else None
        if type(x) is float or (type(x) is int and abs(x) < 2**63):
            x = np.array([x], float)
        if type(x) is not np.ndarray or not x.size or not self._only_numbers:
            return None
        if x.ndim == 1:
            x = x[:, None] if len(self._names) == 1 else x[None]
        if x.shape[1] != len(self._names) or (self._listed and self._has_listed_gap(x)):
            return None
        return Rows.of_numbers(x)

    def _of_records(self, records: Sequence[Any]) -> Rows | None:
        try:
            values = [record[name] for record in records for name in self._number_names]
            codes = [levels[record[name]] for record in records for name, levels in self._exact]
            for start, style in self._spelt:
                column = slice(start, None, len(self._number_names))
                values[column] = [sure_value(value, style) for value in values[column]]
            if not _NUMBER_OR_GAP.issuperset(map(type, values)) or self._may_repeat(records):
                return None
            numbers = np.array(values, float).reshape(len(records), len(self._number_names))
            if self._listed and self._has_listed_gap(numbers):
                return None
            rows = Rows(numbers, np.array(codes, np.intp).reshape(len(records), len(self._exact)))
            return self._with_exposure(rows, records) if self._exposure else rows
        except LookupError, TypeError, AttributeError, OverflowError:
            return None

    def _with_exposure(self, rows: Rows, records: Sequence[Any]) -> Rows | None:
        if not any(self._exposure in record for record in records):
            return rows
        values = [record.get(self._exposure) for record in records]
        if not (_NUMBERS.issuperset(map(type, values)) and min(values) > 0) or self._listed:
            return None
        rows.offset = np.log(np.array(values, float))
        return rows

    def _has_listed_gap(self, numbers: Floats) -> bool:
        return self._listed is not None and bool(self._listed.hold(numbers, "number").any())

    def _may_repeat(self, records: Sequence[Any]) -> bool:
        """Whether a further key is a feature's name, spelt another way."""
        if sum(map(len, records)) == len(records) * len(self._names):
            return False
        further = set().union(*records) - self._keys
        return not self._folded.isdisjoint(map(fold_text, further))


class _Codes(dict[Any, int]):
    """By a level's very spelling. Any other is folded when it is asked for, and is not kept."""

    def __init__(self, levels: Levels, styles: Styles) -> None:
        super().__init__(levels.exact)
        if levels.feature.has_gaps:
            self[None] = len(levels.feature.levels)
        self._folded = {} if styles.common.na_values else levels.folded

    def __missing__(self, text: Any) -> int:
        if (code := self._folded[level_key(text)]) < 0:
            raise KeyError(text)  # It was carried over, which takes a warning.
        return code
