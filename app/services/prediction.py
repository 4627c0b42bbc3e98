"""From a request's bytes to those of its predictions, in any process."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import msgspec

from ..core.data.features import Feature
from ..core.errors import InvalidInputError
from ..core.options import PredictOptions, ScoreOptions
from ..core.predict.predictor import Prediction
from ..core.retraining.drift import Binning
from ..core.text import fold_text
from ..registry.document import Document
from ..registry.names import ModelId
from ..tables.formats.json_documents import parse_object
from ..tables.formats.json_tables import pop_lists, prediction_table
from ..tables.new_data import NewData, NewDataReader
from ..tables.options import ColumnOptions, ReadOptions, TableLimits
from ..tables.parsing.style import EXPOSURE
from ..tables.table import Header, Table
from . import answer_sizes, answers, requests
from .answer_sizes import AnswerSizes, Layout
from .answers import Answer, AnswerFormat, Priced
from .priced_report import as_form, report_of
from .requests import OptionSet, pick
from .scratch import Body, contents

_SHORT_BYTES = 4_096


class Asked(NamedTuple):
    predicting: PredictOptions
    reading: ReadOptions
    columns: ColumnOptions
    scoring: ScoreOptions
    allows_shortcut: bool = True
    """Only the long way knows the options of reading, and names a skipped row by its place."""

    @staticmethod
    def of(values: Mapping[str, Any]) -> Asked:
        predicting, reading = pick(PredictOptions, values), pick(ReadOptions, values)
        is_special = reading.na_values or reading.date_format or predicting.unknown == "skip"
        columns, scoring = pick(ColumnOptions, values), pick(ScoreOptions, values)
        return Asked(predicting, reading, columns, scoring, not (is_special or columns.exposure))


def asked_in(options: OptionSet, query: bytes, values: Mapping[str, Any] | None = None) -> Asked:
    """Callers repeat their options, so each short spelling of them is checked only once."""
    in_body = _OPTIONS_ENCODER.encode(values or {})
    check = _checked if len(query) + len(in_body) < _SHORT_BYTES else _checked.__wrapped__
    return check(options, query, in_body)


@lru_cache(maxsize=256)
def _checked(options: OptionSet, query: bytes, in_body: bytes) -> Asked:
    values = options.from_text(parse_qsl(query.decode(errors="replace"))) | options.from_json(
        msgspec.json.decode(in_body)
    )
    return Asked.of(values)


PLAIN = Asked(PredictOptions(), ReadOptions(), ColumnOptions(), ScoreOptions())
_OPTIONS_ENCODER = msgspec.json.Encoder(enc_hook=lambda _array: [])


@dataclass(frozen=True)
class TableBody:
    path: Path
    limits: TableLimits

    def open(
        self, reading: ReadOptions, wanted: Sequence[str], *, has_target: bool = True
    ) -> Table:
        from ..tables.formats.files import Opener

        opener = Opener(reading, self.limits, self.path.parent)
        return opener.open([self.path], wanted, has_target=has_target)


class Served:
    """A loaded model."""

    def __init__(self, identity: ModelId, document: Document) -> None:
        self.identity, self.id = identity, str(identity)
        self.document, self.model = document, document.model
        self.reader = NewDataReader(document.model, document.styles)
        self._sizes = AnswerSizes(document.model)
        design = self.model.design
        self.terms = design.narrow.width + design.wide + 4 * len(self.model.parameters.smooth_terms)
        """As a measure of a row's work, in which a smooth term reads up to four values."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps((self.identity, self.document))

    @cached_property
    def binning(self) -> Binning | None:
        return Binning(self.document.version) if self.document.baseline else None

    def predict(
        self,
        query: bytes,
        form: AnswerFormat,
        body: Body | TableBody,
        room: int,
        *,
        is_minimal: bool = False,
    ) -> Answer:
        """`room` is the most bytes that the answer may take, here and below."""
        if isinstance(body, TableBody):
            asked = asked_in(requests.PREDICT_FILE, query)
            table = body.open(asked.reading, self.reader.names, has_target=False)
        else:
            values = parse_object(contents(body))
            x, asked, lists = values.pop("x", None), PLAIN, None
            if values or query:
                lists = pop_lists(values, EXPOSURE)
                asked = asked_in(requests.PREDICT_JSON, query, values)
            if form == "json" and not lists:
                prediction, priced = self.predict_x(x, asked, form, room)
                return self._as_json(prediction, priced, room)
            table = prediction_table(x, self.reader.names, lists)
        read = self._read(table, asked, form, room)
        prediction = read.predict(self.model, asked.predicting)
        priced = Priced.of(read.rows, prediction, asked.predicting)
        if form == "json":
            return self._as_json(prediction, priced, room)
        check = partial(self._sizes.check, prediction, asked.predicting, form, room)
        check(notes := answer_sizes.of_warning_column(prediction.notices))
        if form == "report" and (table.sheet or asked.reading.encoding):
            # Without the mark, a spreadsheet would read the answer in its system's encoding.
            table = replace(table, has_byte_order_mark=True)
        content = answers.as_table(
            replace(table, header=Header(), chunks=()) if is_minimal else table,
            self.model,
            prediction,
            asked.predicting,
            "csv" if form == "report" else form,
            lambda own: check(notes + own),
            decimal_comma=read.decimal_comma,
        )
        if form != "report":
            return Answer(content, priced)
        report = report_of(self.id, read.columns, prediction, asked.predicting)
        content, kind = as_form(report, content)
        return Answer(content, priced, content_type=kind)

    def _as_json(self, prediction: Prediction, priced: Priced, room: int) -> Answer:
        options = priced.options
        if prediction.notices:
            listed = answer_sizes.of_listed_rows(prediction.notices, options)
            self._sizes.check(prediction, options, "json", room, listed)
        return Answer(answers.as_json(self.id, self.model, prediction, options), priced)

    def counts_days(self, feature: Feature) -> bool:
        """Whether a number for it counts days since 1970, as it does unless training had others."""
        return (
            feature.type == "date" and not self.document.styles.of(fold_text(feature.name)).digits
        )

    def predict_x(
        self, x: Any, asked: Asked, layout: Layout, room: int
    ) -> tuple[Prediction, Priced]:
        if asked.allows_shortcut and (rows := self.reader.clean_rows(x)) is not None:
            # One row is the usual request, for which even a call is worth saving.
            count, options = len(rows.numbers), asked.predicting
            if count > 1 or self._sizes.longest_row > room:
                self._sizes.check_rows(rows, options, layout, room)
            try:
                prediction = self.model.predictor.predict(rows, options)
                if count == 1 and not prediction.notices:
                    return prediction, Priced(1, rows, (), options, 0)
                return prediction, Priced.of(rows, prediction, options)
            except InvalidInputError:
                pass  # The long way fails alike, but can say where.
        table = prediction_table(x, self.reader.names)
        read = self._read(table, asked, layout, room)
        prediction = read.predict(self.model, asked.predicting)
        return prediction, Priced.of(read.rows, prediction, asked.predicting)

    def _read(self, table: Table, asked: Asked, layout: Layout, room: int) -> NewData:
        read = self.reader.read(table, asked.reading, asked.predicting, asked.columns.exposure)
        self._sizes.check_rows(read.rows, asked.predicting, layout, room)
        return read


@lru_cache(maxsize=2)
def _unpickled(pickled: bytes) -> Served:
    """A worker gets the model with each table, and indexing many levels anew would be slow."""
    return Served(*pickle.loads(pickled))
