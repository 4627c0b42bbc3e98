"""Reads new rows as a model's training table was read."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from ..core.data.blocks import NO_LEVEL, FeatureType, Locate, Rows
from ..core.data.features import Feature
from ..core.data.passes import Threads
from ..core.errors import InvalidInputError, Notice, listing, quote
from ..core.model import Model
from ..core.options import PredictOptions
from ..core.predict.warnings import MISSING, unknown, unpriced_rows
from ..core.text import fold_text, label_key
from ..core.types import Floats, Ints
from .cache import MemoryCache
from .options import ReadOptions
from .parsing.cells import NUMBER_TYPES, Cells
from .parsing.conversion import stack, to_codes, to_numbers
from .parsing.scalar import listed_gaps, parse_cell, sure_value
from .parsing.style import Readable, Style, Styles
from .parsing.units import needs_no_agreement
from .schema.columns import as_category, settle_outcomes, settle_readings
from .schema.locale import writes_commas
from .schema.notation import with_options, with_unit
from .schema.scan import Scanner, is_total
from .schema.strays import SKIP, settle_strays, skipped_lines, strays_of
from .schema.totals import settle_totals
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
    def __init__(self, model: Model, styles: Styles) -> None:
        self._model, self._styles = model, styles
        target = styles.of_target(model.target.name, model.design.names)
        self._target_style = (
            as_category(target) if model.target.labels else target._replace(type="number")
        )
        self.names = model.design.names
        self._numbers, self._categories = model.design.numbers, model.design.categories
        self._number_names = [feature.name for feature in self._numbers]
        self._feature_styles = {
            fold_text(each.name): self._style(fold_text(each.name), each.type)
            for each in model.features
        }
        numbers = [self._feature_styles[fold_text(name)] for name in self._number_names]
        self._spelt = [(n, s) for n, s in enumerate(numbers) if s.type == "date" or s.unit]
        self._listed = listed_gaps(styles.common) if styles.common.na_values else None
        self._only_numbers = all(feature.type == "number" for feature in model.features)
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

    def _style(self, key: str, kind: FeatureType) -> Style:
        style = self._styles.of(key)
        return as_category(style) if kind == "category" else style._replace(type=kind)

    def clean_numbers(self, numbers: Floats) -> Rows | None:
        """A shortcut for rows of numbers that leave the rules nothing to decide. Else None."""
        is_clean = self._only_numbers and not self._has_listed_gap(numbers)
        return Rows.of_numbers(numbers) if is_clean else None

    def clean_records(self, records: Sequence[Any]) -> Rows | None:
        """The same for records."""
        try:
            values = [record[name] for record in records for name in self._number_names]
            codes = [levels[record[name]] for record in records for name, levels in self._exact]
            for start, style in self._spelt:
                column = slice(start, None, len(self._numbers))
                values[column] = [sure_value(value, style) for value in values[column]]
            if not NUMBER_TYPES.issuperset(map(type, values)) or self._may_repeat(records):
                return None
            numbers = np.array(values, float).reshape(len(records), len(self._numbers))
            if self._listed and self._has_listed_gap(numbers):
                return None
            return Rows(numbers, np.array(codes, np.intp).reshape(len(records), len(self._exact)))
        except (LookupError, TypeError, AttributeError, OverflowError):
            return None

    def _has_listed_gap(self, numbers: Floats) -> bool:
        return self._listed is not None and bool(self._listed.hold(numbers, "number").any())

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
        known = {key: self._feature_styles[key] for key in features}
        if weights:
            known.setdefault(weights, self._style(weights, "number"))
        if target:
            known.setdefault(target, self._target_style)
        scanner = Scanner(table, Threads(), MemoryCache())
        scanner.scan({key: with_options(style, reading) for key, style in known.items()}, work=0)
        if not next(iter(scanner.column_stats.values())).rows:
            raise InvalidInputError("There are no rows. Give at least one.")
        notices = table.notices_about(known) + skipped_lines(scanner, reading)
        _fit_styles_to_cells(scanner, known)
        if target:
            notices += settle_totals(scanner, target, self._named_total, skips=reading.skips)

        kinds: dict[str, Readable] = {
            key: style.type for key, style in known.items() if style.type in ("number", "date")
        }
        numbers = [key for key in kinds if key in features]
        # Unless a stray cell is to be a gap, it leaves its row without a price.
        unpriced = options.unknown == "skip" and not reading.skips
        skips, ways_out = reading.skips or unpriced, ["set unknown to skip"]
        about_strays = []
        for key in numbers:
            stats, style = scanner.column_stats[key], scanner.styles[key]
            strays = strays_of(stats, style, kinds[key], trained=bool(known[key].unit))
            ways = [SKIP] * features[key].has_gaps + ways_out
            about_strays += settle_strays(scanner, key, strays, skips=skips, ways_out=ways)
        outcomes = [key for key in kinds if key not in features]
        notices += settle_outcomes(scanner, outcomes, reading, trained=True)
        about_strays += settle_readings(scanner, kinds, reading, skips=skips, ways_out=ways_out)

        columns = _Columns.of(scanner)
        values = [columns.numbers(key, math.inf if unpriced else math.nan) for key in numbers]
        for notice in about_strays:
            key = fold_text(notice.feature or "")
            if key in numbers:
                rows = np.flatnonzero(np.isinf(columns.numbers(key, math.inf)))
                notice = notice._replace(rows=rows)
                if unpriced:
                    cell = notice.message.rpartition(" In all,")[0]
                    notice = notice._replace(message=f"{cell} {unpriced_rows(len(rows))}")
            notices.append(notice)
        codes = [
            columns.levels(feature, folded, exact, options, notices)
            for feature, folded, (_, exact) in zip(
                self._categories, self._folded, self._exact, strict=True
            )
        ]
        count = len(columns.kept)
        data = NewData(
            Rows(stack(values, count, float), stack(codes, count, np.intp)),
            columns.locate_feature,
            notices,
            writes_commas(scanner, kinds),
        )
        if target:
            data.y = (
                columns.outcomes(target, labels, skips=reading.skips)
                if labels
                else columns.numbers(target)
            )
        if weights:
            data.weights = columns.weights(weights)
        return data


def _fit_styles_to_cells(scanner: Scanner, known: Mapping[str, Style]) -> None:
    """A given `date_format` is for the columns that it fits. Money may join bare numbers."""
    changed = {}
    for key, style in scanner.styles.items():
        stats = scanner.column_stats[key]
        if style.date_format != known[key].date_format and not stats.count("formatted"):
            changed[key] = style._replace(date_format=known[key].date_format)
        elif style.type == "number" and not style.unit and not stats.is_plain:
            style = with_unit(stats, style)
            if style.unit and needs_no_agreement(style.unit):
                scanner.styles[key] = style
    scanner.scan(changed, work=0)


@dataclass(frozen=True)
class _Columns:
    """A table's columns across its chunks."""

    scanner: Scanner
    chunks: list[dict[str, Cells]]
    ends: list[int]
    kept: Ints
    """The rows that are data, counted through the whole table."""

    @staticmethod
    def of(scanner: Scanner) -> "_Columns":
        chunks = [part.fetch(scanner.styles, scanner.cache) for part in scanner.parts]
        ends = list(accumulate(next(iter(chunk.values())).rows for chunk in chunks))
        kept = np.arange(ends[-1])
        if left_out := [rows + [0, *ends][chunk] for chunk, rows in scanner.left_out.items()]:
            kept = np.delete(kept, np.concatenate(left_out))
        return _Columns(scanner, chunks, ends, kept)

    def _join(self, parts: list[Any]) -> Any:
        joined = np.concatenate(parts)
        return joined[self.kept] if self.scanner.left_out else joined

    def numbers(self, key: str, stray: float = math.nan) -> Floats:
        style = self.scanner.styles[key]
        values: Floats = self._join([to_numbers(c[key], style, stray) for c in self.chunks])
        return values

    def _find(self, row: int) -> tuple[int, int]:
        row = int(self.kept[row])
        chunk = bisect_right(self.ends, row)
        return chunk, row - (self.ends[chunk - 1] if chunk else 0)

    def _locate(self, row: int, key: str) -> str:
        chunk, row = self._find(row)
        return self.scanner.table.chunks[chunk].locate(row, key)

    def locate_feature(self, row: int, name: str) -> str:
        return self._locate(row, fold_text(name))

    def _text(self, row: int, key: str) -> str:
        chunk, row = self._find(row)
        return self.chunks[chunk][key].text_at(row)

    def _codes(self, key: str, folded: dict[str, int], exact: dict[str, int] | None = None) -> Ints:
        style = self.scanner.styles[key]
        codes: Ints = self._join(
            [to_codes(c[key], style, folded, _UNSEEN, exact) for c in self.chunks]
        )
        return codes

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

    def outcomes(self, key: str, labels: Sequence[Any], *, skips: bool) -> Floats:
        known = {label_key(label): code for code, label in enumerate(labels)}
        codes = self._codes(key, known)
        for row in np.flatnonzero(codes == _UNSEEN).tolist():
            if not skips and parse_cell(text := self._text(row, key)).kind != "gap":
                raise InvalidInputError(
                    f"{self._locate(row, key)} is {quote(text)}. Use one of {listing(labels)}, "
                    f"or {SKIP}."
                )
        return np.where(codes < 0, math.nan, codes)

    def weights(self, key: str) -> Floats:
        values = self.numbers(key, stray=0)
        if (wrong := ~(values >= 0)).any():
            place = self._locate(int(wrong.argmax()), key)
            raise InvalidInputError(f"{place} is not a weight. Give a number, 0 or more.")
        return values
