"""Reads new rows as a model's training table was read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..core.data.blocks import Locate, Rows, offset_of
from ..core.data.features import Feature
from ..core.data.passes import Threads, map_in_threads
from ..core.errors import InvalidInputError, Notice, counted, quote
from ..core.model import Model
from ..core.options import PredictOptions
from ..core.predict.predictor import Prediction, check_exposure
from ..core.predict.warnings import unpriced_rows
from ..core.text import fold_text
from ..core.types import Floats
from .cache import Cache, MemoryCache, Part
from .clean_rows import CleanRows
from .new_columns import Levels, NewColumns
from .options import ReadOptions
from .parsing.conversion import stack
from .parsing.style import EXPOSURE, Readable, Style, Styles, Y
from .parsing.units import needs_no_agreement
from .schema.column_stats import is_total
from .schema.locale import writes_commas
from .schema.notation import with_options, with_unit
from .schema.outcomes import settle_outcomes
from .schema.readings import settle_readings
from .schema.roles import role_key
from .schema.scan import Scanner
from .schema.strays import SKIP, Handling, settle_strays, skipped_lines, strays_of
from .schema.totals import settle_totals
from .table import Header, Table

_MANY_ROWS = 50_000
_UNKNOWN_SKIP = "set unknown to skip"


@dataclass(slots=True)
class NewData:
    rows: Rows
    locate: Locate
    """It knows the target by the name Y."""
    notices: list[Notice]
    decimal_comma: bool
    columns: NewColumns
    y: Floats | None = None
    weights: Floats | None = None

    def predict(self, model: Model, options: PredictOptions) -> Prediction:
        prediction = model.predictor.predict(self.rows, options, self.locate)
        prediction.notices[:0] = self.notices
        return prediction


@dataclass(frozen=True)
class Settled:
    """How a whole table is to be read, so that each part of it is read alike."""

    scanner: Scanner
    numbers: list[str]
    exposure: str | None
    """These are keys."""
    stray: float
    """What a stray cell becomes."""
    decimal_comma: bool
    notices: list[Notice]
    about_strays: list[Notice]


class NewDataReader:
    def __init__(self, model: Model, styles: Styles) -> None:
        self._model, self._styles, self.names = model, styles, model.design.names
        self._levels = list(map(Levels.of, model.design.categories))
        self._feature_styles = {
            fold_text(each.name): styles.of_feature(each.name, each.type) for each in model.features
        }
        target = styles.of_target(model.target.name, self.names)
        self._target_style = target.as_type("category" if model.target.labels else "number")
        exposure = styles.of(fold_text(model.target.exposure or ""))
        self._exposure_style = styles.columns.get(EXPOSURE, exposure).as_type("number")
        self._named_total = {
            fold_text(f.name) for f in model.design.categories if any(map(is_total, f.levels))
        }
        self.clean_rows = CleanRows(model, styles, self._levels).of

    def read(
        self,
        table: Table,
        reading: ReadOptions,
        options: PredictOptions,
        exposure: str | None,
        target: str | None = None,
        weights: str | None = None,
    ) -> NewData:
        """`target` and `weights` are the keys of further columns to read, for scoring."""
        settled = self.settle(table, reading, options, exposure, target, weights, MemoryCache())
        data = self.rows(settled, settled.scanner.parts, options, target)
        data.notices[:0] = settled.notices
        if target and (labels := self._model.target.labels):
            data.y = data.columns.outcomes(target, labels, skips=reading.skips)
        elif target:
            data.y = data.columns.numbers(target)
        if weights:
            data.weights = data.columns.weights(weights)
        return data

    def settle(
        self,
        table: Table,
        reading: ReadOptions,
        options: PredictOptions,
        exposure: str | None,
        target: str | None = None,
        weights: str | None = None,
        cache: Cache | None = None,
    ) -> Settled:
        features = {table.header.find(f.name, "a feature"): f for f in self._model.features}
        known = dict(self._feature_styles)
        if target:
            known.setdefault(target, self._target_style)
        if weights:
            known.setdefault(weights, self._styles.of(weights).as_type("number"))
        if exposure := self._exposure_key(table.header, exposure, is_needed=bool(target)):
            known.setdefault(exposure, self._exposure_style)
        scanner = _scan(Scanner(table, Threads(), cache), known, reading)
        notices = table.notices_about(known) + skipped_lines(scanner, reading)
        if target:
            notices += settle_totals(scanner, target, self._named_total, skips=reading.skips)
        kinds: dict[str, Readable] = {
            key: style.type for key, style in known.items() if style.type in ("number", "date")
        }
        outcomes = [key for key in kinds if key not in features]
        notices += settle_outcomes(scanner, outcomes, weights, reading, trained=True)

        # Unless a stray cell is to be a gap, it leaves its row without a price.
        handling, stray = Handling(reading.skips, [_UNKNOWN_SKIP]), math.nan
        if options.unknown == "skip" and not reading.skips:
            handling, stray = Handling(skips=True, outcome=unpriced_rows), math.inf
        numbers = {key: features[key] for key in kinds if key in features}
        about_strays = self._settle_strays(
            scanner, numbers, handling, lenient=options.unknown != "error"
        )
        about_strays += settle_readings(scanner, kinds, reading, handling)
        commas = writes_commas(scanner, kinds)
        return Settled(scanner, list(numbers), exposure, stray, commas, notices, about_strays)

    def rows(
        self,
        settled: Settled,
        parts: Sequence[Part],
        options: PredictOptions,
        target: str | None = None,
    ) -> NewData:
        columns, exposure = NewColumns.of(settled.scanner, parts), settled.exposure
        notices = list(map(columns.with_stray_rows, settled.about_strays))
        rows = self._features(columns, settled, options, notices)
        if exposure:
            rows.offset = offset_of(columns.numbers(exposure, math.inf))
            if len(gaps := np.flatnonzero(np.isnan(rows.offset))):
                name = settled.scanner.table.header.names[exposure]
                some = counted(len(gaps), "row")
                message = f"{quote(name)} is missing in {some}, so one unit stood in."
                notices.append(Notice("unknown_value", message, name, gaps))
        locate = partial(_locate, columns, {self._model.target.exposure: exposure, Y: target})
        return NewData(rows, locate, notices, settled.decimal_comma, columns)

    def _features(
        self, columns: NewColumns, settled: Settled, options: PredictOptions, notices: list[Notice]
    ) -> Rows:
        count = len(columns.kept)
        numbers = np.empty((len(settled.numbers), count))
        codes = np.empty((len(self._levels), count), np.intp)

        def fill_numbers(slot: int) -> None:
            numbers[slot] = columns.numbers(settled.numbers[slot], settled.stray)

        def fill_codes(slot: int) -> tuple[Floats | None, list[Notice]]:
            own: list[Notice] = []
            codes[slot], shifts = columns.levels(self._levels[slot], options, own)
            return shifts, own

        each = map_in_threads if count > _MANY_ROWS else map
        list(each(fill_numbers, range(len(numbers))))
        coded, rows = list(each(fill_codes, range(len(codes)))), Rows(numbers.T, codes.T)
        notices += [notice for _, own in coded for notice in own]
        if any(shifts is not None for shifts, _ in coded):
            rows.shifts = stack(
                [np.zeros(count) if s is None else s for s, _ in coded], count, float
            )
        return rows

    def _exposure_key(self, header: Header, named: str | None, *, is_needed: bool) -> str | None:
        """A score needs it: without, totals would be held against predictions for one unit."""
        own = self._model.target.exposure
        if key := role_key(header, EXPOSURE, named):
            check_exposure(self._model.target)
            return key
        if own and (is_needed or fold_text(own) in header.names):
            return header.find(own, "the exposure")
        return None

    def _settle_strays(
        self, scanner: Scanner, numbers: Mapping[str, Feature], handling: Handling, *, lenient: bool
    ) -> list[Notice]:
        notices = []
        for key, feature in numbers.items():
            kind: Readable = "date" if feature.type == "date" else "number"
            trained = bool(self._feature_styles[key].unit)
            if strays := strays_of(
                scanner.column_stats[key], scanner.styles[key], kind, trained=trained
            ):
                # A gap helps only if the model has a price for one, or unknown is `lenient`.
                helps = feature.has_gaps or None in feature.carried or lenient
                ways_out = [*[SKIP] * helps, *handling.ways_out]
                own = Handling(handling.skips and helps, ways_out, helps, handling.outcome)
                notices += settle_strays(scanner, key, strays, own)
        return notices


def _locate(columns: NewColumns, keys: Mapping[str | None, str | None], row: int, name: str) -> str:
    return columns.locate(row, keys.get(name) or fold_text(name))


def _scan(scanner: Scanner, known: Mapping[str, Style], reading: ReadOptions) -> Scanner:
    """A given `date_format` is for the columns that it fits. Money may join bare numbers."""
    scanner.scan({key: with_options(style, reading) for key, style in known.items()}, work=0)
    if not next(iter(scanner.column_stats.values())).rows:
        raise InvalidInputError("There are no rows. Give at least one.")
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
    return scanner
