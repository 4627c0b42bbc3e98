"""`fit`: a training straight from NumPy arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .data.blocks import (
    NO_LEVEL,
    Block,
    Field,
    Schema,
    as_numbers,
    default_names,
    no_codes,
    offset_of,
    one_for_each_row,
    place_in_arrays,
    refuse_masked,
)
from .data.passes import Source, Threads, rows_per_chunk
from .errors import InvalidInputError, bad_option, refuse_unknown_options
from .model import Model, Trained
from .options import FitOptions, Limits
from .selection.resolution import check_exposure_name, check_roles
from .text import fold_text, order_labels
from .training import train
from .types import EPSILON, Ints, Label


@dataclass(frozen=True)
class _ArrayChunk:
    x: NDArray[Any]
    lists: dict[str, NDArray[Any]]
    """y, and as they are given the weights, the exposure and the cluster."""
    start: int

    def load(self) -> Block:
        def floats(name: str) -> Any:
            return np.ascontiguousarray(self.lists[name], float) if name in self.lists else None

        rows, exposure = len(self.x), floats("exposure")
        return Block(
            self.x.astype(float, copy=False),
            no_codes(rows),
            floats("y"),
            floats("weights"),
            np.arange(rows),
            offset=None if exposure is None else offset_of(exposure),
            clusters=self.lists.get("cluster"),
        )

    def locate(self, row: int, column: str) -> str:
        return place_in_arrays(self.start + row, column)


def fit(
    x: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    features: Sequence[str] | None = None,
    **options: Any,
) -> Model:
    """Fit `y` to `x`, which is one feature or rows of them. NaN marks a missing value."""
    refuse_unknown_options(options, [field.name for field in fields(FitOptions)])
    return train_on_arrays(x, FitOptions(**options), features, y, weights, exposure, cluster).model


def train_on_arrays(
    x: ArrayLike,
    settings: FitOptions,
    features: Sequence[str] | None,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
) -> Trained:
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
    given = {"y": y, "weights": weights, "exposure": exposure}
    lists = {k: one_for_each_row(v, k, len(matrix)) for k, v in given.items() if v is not None}
    precision = float(np.finfo(matrix.dtype).eps) if matrix.dtype.kind == "f" else EPSILON
    schema = Schema(tuple(map(Field, names)), labels=labels, precision=max(precision, EPSILON))
    if exposure is not None:
        check_exposure_name("exposure", names)
        schema = replace(schema, exposure="exposure")
    if cluster is not None:
        lists["cluster"], count = _as_clusters(cluster, len(matrix))
        schema = replace(schema, cluster="cluster", cluster_codes=count)
    check_roles(settings, schema.exposure, schema.cluster)

    size = rows_per_chunk(*matrix.shape)
    slices = [slice(start, start + size) for start in range(0, len(matrix), size)]
    chunks = [_ArrayChunk(matrix[s], {k: v[s] for k, v in lists.items()}, s.start) for s in slices]
    return train(Source(schema, chunks, Threads()), settings, Limits())


def _as_clusters(labels: ArrayLike, rows: int) -> tuple[Ints, int]:
    """Each row's code, and how many there are."""
    refuse_masked(labels, "cluster")
    array = np.asarray(labels)
    gaps = (array != array) | np.equal(array, np.array(None)) if array.dtype.kind in "fO" else False
    distinct, codes = np.unique(
        array.astype(str) if array.dtype == object else array, return_inverse=True
    )
    return one_for_each_row(np.where(gaps, NO_LEVEL, codes), "cluster", rows), len(distinct)


def _as_outcomes(y: NDArray[Any], positive: Label | None) -> tuple[tuple[Label, Label], ArrayLike]:
    gaps = np.isnan(y) if y.dtype.kind == "f" else np.zeros(y.shape, bool)
    labels = order_labels(np.unique(y[~gaps]).tolist(), positive)
    return labels, np.where(gaps, np.nan, y == labels[1])
