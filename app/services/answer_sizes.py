"""How large an answer will be, which is known long before it is built."""

from collections.abc import Sequence

import msgspec

from ..core.errors import Notice
from ..core.model import Model
from ..core.options import PredictOptions

TEXT_NUMBER, BINARY_NUMBER = 20, 8
_ROW_NUMBER = 8
_AROUND_EXPLANATION = len('{"baseline":,"contributions":}')


class AnswerSizes:
    def __init__(self, model: Model) -> None:
        labels, names = model.target.labels or (), model.design.names
        self._features = len(names)
        self._label = max((len(msgspec.json.encode(each)) + 1 for each in labels), default=0)
        self._keys = len(msgspec.json.encode(names)) + _AROUND_EXPLANATION

    def of_row(self, options: PredictOptions, number: int, *, repeats_names: bool = False) -> int:
        size = self._label + (number if options.interval is None else 3 * number)
        if options.explain:
            size += (1 + self._features) * number + repeats_names * self._keys
        return size


def of_listed_rows(notices: Sequence[Notice], options: PredictOptions) -> int:
    counts = (min(len(n.rows), options.warning_rows) for n in notices if n.rows is not None)
    return _ROW_NUMBER * sum(counts)


def of_warning_column(notices: Sequence[Notice]) -> int:
    notes = ((n.rows, f"{n.code}: {n.feature or ''}; ") for n in notices)
    return sum(len(rows) * len(note.encode()) for rows, note in notes if rows is not None)
