"""`fit`: a training straight from NumPy arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .data.blocks import Block, Field, Schema, as_numbers, default_names, no_codes, place_in_arrays
from .data.passes import Source, Threads, rows_per_chunk
from .errors import InvalidInputError, bad_option, listing
from .model import Model
from .options import FitOptions, Limits
from .text import fold_text, order_labels
from .training import train
from .types import EPSILON, Label


@dataclass(frozen=True)
class _ArrayChunk:
    x: NDArray[Any]
    y: NDArray[Any]
    weights: NDArray[Any] | None
    start: int

    def load(self) -> Block:
        rows = len(self.y)
        weights = None if self.weights is None else np.ascontiguousarray(self.weights, float)
        x, y = self.x.astype(float, copy=False), np.ascontiguousarray(self.y, float)
        return Block(x, no_codes(rows), y, weights, np.arange(rows))

    def locate(self, row: int, column: str) -> str:
        return place_in_arrays(self.start + row, column)


def fit(
    x: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    features: Sequence[str] | None = None,
    **options: Any,
) -> Model:
    """Fit `y` to `x`, which is one feature or rows of them. NaN marks a missing value."""
    if unknown := sorted(options.keys() - {field.name for field in fields(FitOptions)}):
        raise bad_option(f"There is no option {listing(unknown)}.")
    settings = FitOptions(**options)
    matrix = as_numbers(x, "x")
    if matrix.ndim not in (1, 2) or not matrix.size:
        raise InvalidInputError("x must be a list of numbers, or rows of them, and not empty.")
    names = default_names(matrix.shape[-1], flat=matrix.ndim == 1)
    if features is not None and not len(features) == len(set(features)) == len(names):
        raise bad_option(f"features must give {len(names)} different names.")
    matrix = matrix.reshape(len(matrix), -1) if matrix.ndim == 1 else matrix

    names = names if features is None else list(features)
    if formula := settings.formula:
        formula.check_names(names)
        if not formula.auto:
            used = np.isin([fold_text(n) for n in names], [fold_text(n) for n in formula.names])
            names, matrix = list(compress(names, used)), matrix if used.all() else matrix[:, used]

    labels = None
    if settings.family.has_labels:
        labels, y = _as_outcomes(np.asarray(y), settings.positive_label)
    target = _one_for_each_row(y, "y", len(matrix))
    row_weights = None if weights is None else _one_for_each_row(weights, "weights", len(matrix))

    size = rows_per_chunk(*matrix.shape)
    slices = [slice(start, start + size) for start in range(0, len(matrix), size)]
    chunks = [
        _ArrayChunk(matrix[s], target[s], None if row_weights is None else row_weights[s], s.start)
        for s in slices
    ]
    precision = float(np.finfo(matrix.dtype).eps) if matrix.dtype.kind == "f" else EPSILON
    schema = Schema(tuple(map(Field, names)), labels=labels, precision=max(precision, EPSILON))
    return train(Source(schema, chunks, Threads()), settings, Limits())


def _one_for_each_row(values: ArrayLike, name: str, rows: int) -> NDArray[Any]:
    array = as_numbers(values, name)
    if array.shape not in ((rows,), (rows, 1)):
        raise InvalidInputError(
            f"x has {rows:,} rows, but {name} has the shape {array.shape}. Give one for each row."
        )
    return array.reshape(rows)


def _as_outcomes(y: NDArray[Any], positive: Label | None) -> tuple[tuple[Label, Label], ArrayLike]:
    gaps = np.isnan(y) if y.dtype.kind == "f" else np.zeros(y.shape, bool)
    labels = order_labels(np.unique(y[~gaps]).tolist(), positive)
    return labels, np.where(gaps, np.nan, y == labels[1])
