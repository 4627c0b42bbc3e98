"""Scores a model on new rows: overall, for each level of a column, and against another model."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from ..core.errors import (
    InvalidInputError,
    ModelNeededError,
    Notice,
    bad_option,
    check_room,
    counted,
    quote,
)
from ..core.families.family import outside_support
from ..core.families.target import Target
from ..core.inference.scoring import ScoredRows
from ..core.predict.predictor import Prediction
from ..core.text import fold_text, label_key
from ..core.types import Floats, Mask
from ..tables.formats.json_documents import parse_object
from ..tables.formats.json_tables import pop_lists, prediction_table
from ..tables.groups import groups_of
from ..tables.new_data import NewData
from ..tables.parsing.style import EXPOSURE, WEIGHTS, Y
from ..tables.schema.roles import outcome_keys
from ..tables.table import Table
from . import answer_sizes, answers, requests
from .answers import Answer
from .prediction import Asked, Served, TableBody, asked_in
from .scratch import Body, contents

MOST_GROUPS = 10_000
_GROUP_BYTES = 400


def score(
    served: Served, other: Served | None, query: bytes, body: Body | TableBody, room: int
) -> Answer:
    """Only parsing the body shows whether it needs an `other` model."""
    names, target = served.reader.names, served.model.target
    if isinstance(body, TableBody):
        asked = asked_in(requests.SCORE_FILE, query)
    else:
        values = parse_object(contents(body))
        x, lists = values.pop("x", None), pop_lists(values, Y, WEIGHTS, EXPOSURE)
        asked = asked_in(requests.SCORE_JSON, query, values)
    if asked.scoring.against and not other:
        raise ModelNeededError(asked.scoring.against)
    if asked.predicting.interval and not target.family.has_outcome_intervals:
        raise bad_option(
            f"A {target.family.name} model's interval is for the probability, which no row shows, "
            "so it has no coverage. Leave out interval."
        )
    if isinstance(body, TableBody):
        table = body.open(asked.reading, [*names, target.name])
    else:
        table = prediction_table(x, names, lists)
    keys = outcome_keys(table.header, asked.columns.target or target.name, asked.columns.weights)
    read, prediction = _predict(served, table, asked, keys)
    kept, others = _rows_to_score(read, prediction, target), None
    if other:
        others = _predictions_of(other, target, table, asked, keys, len(kept))
    assert read.y is not None
    rows = ScoredRows(
        read.y,
        read.weights,
        prediction.linear,
        prediction.values,
        prediction.lower,
        prediction.upper,
        others,
    ).take(kept)
    size = answer_sizes.of_listed_rows(prediction.notices, asked.predicting)
    check_room(size, room)
    against = other.id if other else ""
    answer: dict[str, Any] = {"model": served.id, **rows.scores(target, against)}
    if by := asked.scoring.by:
        groups = groups_of(read, table.header.find(by, "named in by"), kept, MOST_GROUPS)
        check_room(size + sum(_GROUP_BYTES + len(level) for level in groups), room)
        answer["groups"] = {
            k: rows.take(some).scores(target, against) for k, some in groups.items()
        }
    answer["warnings"] = answers.warnings(prediction.notices, asked.predicting)
    return Answer(msgspec.json.encode(answer))


def _predict(
    served: Served, table: Table, asked: Asked, keys: tuple[str, str | None]
) -> tuple[NewData, Prediction]:
    exposure = asked.columns.exposure
    read = served.reader.read(table, asked.reading, asked.predicting, exposure, *keys)
    return read, read.predict(served.model, asked.predicting)


def _rows_to_score(read: NewData, prediction: Prediction, target: Target) -> Mask:
    assert read.y is not None
    notices = prediction.notices
    kept: Mask = ~np.isnan(read.y) & (True if read.weights is None else read.weights > 0)
    if not kept.any():
        raise InvalidInputError("No row can be scored: each lacks a target or has weight 0.")
    if left_out := int((~kept).sum()):
        message = f"Left out {counted(left_out, 'row')} with no target, or of weight 0."
        notices.append(Notice("rows_dropped", message, total=left_out))
    kept &= ~np.isnan(prediction.values)
    if not kept.any():
        raise InvalidInputError(f"No row can be scored. {notices[0].message}")
    least, most = target.family.support
    if len(wrong := np.flatnonzero(kept & ((read.y < least) | (read.y > most)))):
        place = read.locate(wrong.item(0), Y)
        raise InvalidInputError(f"{place} {outside_support(target.family)}")
    return kept


def _predictions_of(
    other: Served, own: Target, table: Table, asked: Asked, keys: tuple[str, str | None], rows: int
) -> Floats:
    theirs = other.model.target
    if [*map(label_key, own.labels or ())] != [*map(label_key, theirs.labels or ())]:
        what = f"the probability of {quote(theirs.labels[1])}" if theirs.labels else "an amount"
        raise bad_option(f"{other.id} predicts {what}, unlike this model. Name another in against.")
    names = {fold_text(each.name) for each in (own, theirs)} - {"y"}
    if len(names) > 1 and not asked.columns.target:
        raise bad_option(
            f"{other.id} predicts {quote(theirs.name)}, and this model {quote(own.name)}. If those "
            "are the same, name the column in target."
        )
    # A model with no median or mean of its own is compared by its usual prediction.
    options = replace(asked.predicting, interval=None, interval_method="auto")
    if not other.model.predictor.answers(options):
        options = replace(options, estimate=None)
    try:
        values = _predict(other, table, asked._replace(predicting=options), keys)[1].values
    except InvalidInputError as error:
        raise InvalidInputError(f"For {other.id}: {error.detail}", error.code) from None
    if len(values) != rows:
        raise InvalidInputError(
            f"{other.id} takes other rows of this table for totals than this model. Remove those."
        )
    return values
