"""From a request's bytes to its answer's bytes: predictions and scores, in any process."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import msgspec
import numpy as np

from ..core.data.features import Feature
from ..core.errors import InvalidInputError, Notice, check_room, counted
from ..core.families.family import outside_support
from ..core.families.scores import Fitted
from ..core.options import PredictOptions
from ..core.predict.predictor import Prediction
from ..core.text import fold_text
from ..registry.document import Document
from ..registry.names import ModelId
from ..tables.formats.json_documents import parse_object
from ..tables.formats.json_tables import pop_lists, prediction_table
from ..tables.new_data import NewData, NewDataReader
from ..tables.options import ColumnOptions, ReadOptions, TableLimits
from ..tables.parsing.style import EXPOSURE, WEIGHTS, Y
from ..tables.schema.roles import outcome_keys
from ..tables.table import Table
from . import answer_sizes, answers, requests
from .answer_sizes import AnswerSizes, Layout
from .answers import Answer, AnswerFormat
from .requests import OptionSet, pick
from .scratch import Body, contents

_SHORT_BYTES = 4_096


class Asked(NamedTuple):
    predicting: PredictOptions
    reading: ReadOptions
    columns: ColumnOptions
    allows_shortcut: bool = True
    """Only the long way knows the options of reading, and names a skipped row by its place."""

    @staticmethod
    def of(values: Mapping[str, Any]) -> "Asked":
        predicting, reading = pick(PredictOptions, values), pick(ReadOptions, values)
        is_special = reading.na_values or reading.date_format or predicting.unknown == "skip"
        columns = pick(ColumnOptions, values)
        return Asked(predicting, reading, columns, not (is_special or columns.exposure))


def _asked(options: OptionSet, query: bytes, in_body: bytes = b"{}") -> Asked:
    """Callers repeat their options, so each short spelling of them is checked only once."""
    check = _checked if len(query) + len(in_body) < _SHORT_BYTES else _checked.__wrapped__
    return check(options, query, in_body)


@lru_cache(maxsize=256)
def _checked(options: OptionSet, query: bytes, in_body: bytes) -> Asked:
    values = options.from_text(parse_qsl(query.decode(errors="replace"))) | options.from_json(
        msgspec.json.decode(in_body)
    )
    return Asked.of(values)


PLAIN = Asked(PredictOptions(), ReadOptions(), ColumnOptions())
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
        self._reader = NewDataReader(document.model, document.styles)
        self._sizes = AnswerSizes(document.model)
        design = self.model.design
        self.terms = design.narrow.width + design.wide + 4 * len(self.model.parameters.smooth_terms)
        """As a measure of a row's work, in which a smooth term reads up to four values."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps((self.identity, self.document))

    def predict(
        self, query: bytes, form: AnswerFormat, body: Body | TableBody, room: int
    ) -> Answer:
        """`room` is the most bytes that the answer may take, here and below."""
        if isinstance(body, TableBody):
            asked = _asked(requests.PREDICT_FILE, query)
            table = body.open(asked.reading, self._reader.names, has_target=False)
        else:
            values = parse_object(contents(body))
            x, asked, lists = values.pop("x", None), PLAIN, None
            if values or query:
                lists = pop_lists(values, EXPOSURE)
                asked = _asked(requests.PREDICT_JSON, query, _OPTIONS_ENCODER.encode(values))
            if form == "json" and not lists:
                return self._as_json(self.predict_x(x, asked, form, room), asked.predicting, room)
            table = prediction_table(x, self._reader.names, lists)
        read = self._read(table, asked, form, room)
        prediction = self._predict(read, asked)
        if form == "json":
            return self._as_json(prediction, asked.predicting, room)
        check = partial(self._sizes.check, prediction, asked.predicting, form, room)
        check(notes := answer_sizes.of_warning_column(prediction.notices))
        content = answers.as_table(
            table,
            self.model,
            prediction,
            form,
            lambda own: check(notes + own),
            decimal_comma=read.decimal_comma,
        )
        return Answer(content)

    def _as_json(self, prediction: Prediction, options: PredictOptions, room: int) -> Answer:
        if prediction.notices:
            listed = answer_sizes.of_listed_rows(prediction.notices, options)
            self._sizes.check(prediction, options, "json", room, listed)
        return Answer(answers.as_json(self.id, self.model, prediction, options))

    def counts_days(self, feature: Feature) -> bool:
        """Whether a number for it counts days since 1970, as it does unless training had others."""
        return (
            feature.type == "date" and not self.document.styles.of(fold_text(feature.name)).digits
        )

    def predict_x(self, x: Any, asked: Asked, layout: Layout, room: int) -> Prediction:
        if asked.allows_shortcut and (rows := self._reader.clean_rows(x)) is not None:
            self._sizes.check_rows(rows, asked.predicting, layout, room)
            try:
                return self.model.predictor.predict(rows, asked.predicting)
            except InvalidInputError:
                pass  # The long way fails alike, but can say where.
        table = prediction_table(x, self._reader.names)
        return self._predict(self._read(table, asked, layout, room), asked)

    def _read(self, table: Table, asked: Asked, layout: Layout, room: int) -> NewData:
        read = self._reader.read(table, asked.reading, asked.predicting, asked.columns.exposure)
        self._sizes.check_rows(read.rows, asked.predicting, layout, room)
        return read

    def _predict(self, read: NewData, asked: Asked) -> Prediction:
        prediction = self.model.predictor.predict(read.rows, asked.predicting, read.locate)
        prediction.notices[:0] = read.notices
        return prediction

    def score(self, query: bytes, body: Body | TableBody, room: int) -> Answer:
        model = self.model
        if isinstance(body, TableBody):
            asked = _asked(requests.SCORE_FILE, query)
            table = body.open(asked.reading, [*self._reader.names, model.target.name])
        else:
            values = parse_object(contents(body))
            x, lists = values.pop("x", None), pop_lists(values, Y, WEIGHTS, EXPOSURE)
            asked = _asked(requests.SCORE_JSON, query, _OPTIONS_ENCODER.encode(values))
            table = prediction_table(x, self._reader.names, lists)
        named = asked.columns.target or model.target.name
        target, weights = outcome_keys(table.header, named, asked.columns.weights)
        read = self._reader.read(
            table, asked.reading, asked.predicting, asked.columns.exposure, target, weights
        )
        prediction = self._predict(read, asked)
        check_room(answer_sizes.of_listed_rows(prediction.notices, asked.predicting), room)
        return Answer(msgspec.json.encode(self._scores(read, prediction, asked)))

    def _scores(self, read: NewData, prediction: Prediction, asked: Asked) -> dict[str, Any]:
        assert read.y is not None
        notices = prediction.notices
        kept = ~np.isnan(read.y) & (True if read.weights is None else read.weights > 0)
        if not kept.any():
            raise InvalidInputError("No row can be scored: each lacks a target or has weight 0.")
        if left_out := int((~kept).sum()):
            message = f"Left out {counted(left_out, 'row')} with no target, or of weight 0."
            notices.append(Notice("rows_dropped", message, total=left_out))
        kept &= ~np.isnan(prediction.values)
        if not kept.any():
            raise InvalidInputError(f"No row can be scored. {notices[0].message}")
        target = self.model.target
        least, most = target.family.support
        if len(wrong := np.flatnonzero(kept & ((read.y < least) | (read.y > most)))):
            raise InvalidInputError(f"{read.locate(wrong[0], Y)} {outside_support(target.family)}")
        weights = None if read.weights is None else read.weights[kept] / read.weights[kept].max()
        with np.errstate(all="ignore"):
            rows = Fitted(read.y[kept], prediction.linear[kept], weights)
            scores = target.score(rows, prediction.values[kept])
        return {"model": self.id, **scores, "warnings": answers.warnings(notices, asked.predicting)}


@lru_cache(maxsize=2)
def _unpickled(pickled: bytes) -> Served:
    """A worker gets the model with each table, and indexing many levels anew would be slow."""
    return Served(*pickle.loads(pickled))
