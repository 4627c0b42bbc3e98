"""How large an answer will be, which is known long before it is built."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from ..core.data.blocks import Rows
from ..core.errors import InvalidInputError, Notice, check_room
from ..core.model import Model
from ..core.options import PredictOptions
from ..core.predict.predictor import Prediction
from .answers import AnswerFormat, encode

Layout = AnswerFormat | Literal["tensors"]
_TEXT = ("json", "csv", "report", "tensors")
_LONGEST_NUMBER, _BINARY_NUMBER, _ROW_NUMBER = 25, 8, 7
_SAMPLE_ROWS = 101
_EVERYTHING = PredictOptions(interval=0.9, explain=True)
_AROUND_EXPLANATION = len('{"baseline":,"contributions":}')


class AnswerSizes:
    """Each check raises NoRoomError if the answer needs more than `room` bytes."""

    def __init__(self, model: Model) -> None:
        self._model, names = model, model.predictor.parts
        self._label = max((len(encode(each)) + 1 for each in model.target.labels or ()), default=0)
        self._features, self._keys = len(names), len(encode(names)) + _AROUND_EXPLANATION
        self._copies = 2 if model.target.family.variance_power else 1  # With multipliers.
        self.longest_row = self._of_row(_EVERYTHING, "json", _LONGEST_NUMBER)

    def check_rows(self, rows: Rows, options: PredictOptions, layout: Layout, room: int) -> None:
        """Before they are predicted. If it may be close, a few are, to see how long numbers are."""
        count = len(rows.numbers)
        if (size := count * self._of_row(options, layout, _LONGEST_NUMBER)) > room:
            some = _some_of(count)
            with suppress(InvalidInputError):
                sample = rows.take(some)
                width = _width(self._model.predictor.predict(sample, options))
                size = count * self._of_row(options, layout, width)
            check_room(int(size), room)

    def check(
        self, prediction: Prediction, options: PredictOptions, layout: Layout, room: int, more: int
    ) -> None:
        """With so many `more` bytes, of warnings or of the caller's own cells."""
        count = len(prediction.values)
        if more + count * self._of_row(options, layout, _LONGEST_NUMBER) > room:
            check_room(more + int(count * self._of_row(options, layout, _width(prediction))), room)

    def _of_row(self, options: PredictOptions, layout: Layout, width: float) -> float:
        number = width if layout in _TEXT else _BINARY_NUMBER
        size = self._label + (number if options.interval is None else 3 * number)
        if options.explain:
            keys = self._keys if layout == "json" else 0
            size += self._copies * ((1 + self._features) * number + keys)
        return size


def _some_of(count: int) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(count, _SAMPLE_ROWS), replace=False)


def _width(prediction: Prediction) -> float:
    """The bytes of an average number as text, with its comma."""
    parts = [prediction.values, prediction.lower, prediction.upper, prediction.contributions]
    some = _some_of(len(prediction.values))
    numbers = [part[some].ravel() for part in parts if part is not None]
    if prediction.contributions is not None:
        numbers.append(np.full(len(some), prediction.baseline))
    sample = np.concatenate(numbers)
    return (len(encode(sample)) - 1) / len(sample)


def of_listed_rows(notices: Sequence[Notice], options: PredictOptions) -> int:
    counts = (min(len(n.rows), options.warning_rows) for n in notices if n.rows is not None)
    return _ROW_NUMBER * sum(counts)


def of_warning_column(notices: Sequence[Notice]) -> int:
    notes = ((n.rows, f"{n.code}: {n.feature or ''}; ") for n in notices)
    return sum(len(rows) * len(note.encode()) for rows, note in notes if rows is not None)
