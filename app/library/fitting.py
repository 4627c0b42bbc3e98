"""`fit`: a training on a frame, on records or on arrays."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..core.arrays import train_on_arrays
from ..core.data.blocks import refuse_masked
from ..core.errors import InvalidInputError, bad_option, counted, quote
from ..core.options import FitOptions, Limits
from ..core.text import fold_text
from ..registry.description import warning_view
from ..registry.document import Document
from ..services.fitting import document_of, fit_table, json_table
from ..services.recipes import Recipe
from ..services.requests import FIT
from ..tables.formats.python_values import plain_cell, plain_values, refuse_path
from ..tables.parsing.style import CLUSTER, EXPOSURE, WEIGHTS, Styles, Y
from ..tables.schema.notation import fresh_style
from .model import Model, frame_of
from .options import plain_options, pop_lists
from .warnings import warn

_FOR_ARRAYS = {"name", "note", "features", *(each.name for each in fields(FitOptions))}


def fit(x: Any, y: Any = None, **options: Any) -> Model:
    """Train as the service would, with its options.

    `x` is a pandas or polars frame, records, a dict of columns, or an array. Name a column of it
    as `target`, or give `y`. `weights`, `exposure` and `cluster` may also be either.
    """
    refuse_path(x)
    if y is not None and options.get("target") is not None and isinstance(y, str):
        raise bad_option("The target is named twice. Give it as target alone.")
    options |= {"target": y} if isinstance(y, str) else {"y": y}
    lists = pop_lists(options, Y, WEIGHTS, EXPOSURE, CLUSTER)
    options.pop("y", None)
    values = {"name": "model"} | plain_options(options, FIT)
    values |= {key.lower(): True for key in lists if key != Y}
    if Y in lists:
        _refuse_gaps(lists[Y])
    document = _train(x, lists, values)
    warn(map(warning_view, document.model.warnings))
    return Model(document)


def _train(x: Any, lists: dict[str, Any], values: dict[str, Any]) -> Document:
    if (frame := frame_of(x)) is not None:
        if Y in lists:
            values = _with_name_of(lists[Y], frame.names, values)
        recipe = Recipe.of(values)
        table = replace(frame.table(lists, recipe.columns.target or "y"), precision=frame.precision)
        return fit_table(table, recipe, recipe.columns, Limits())[0]
    recipe = Recipe.of(values)
    if Y in lists and _FOR_ARRAYS.issuperset(values.keys() - map(str.lower, lists)):
        matrix = _as_matrix(x)
        if matrix is not None:
            beside = {key.lower(): each for key, each in lists.items()}
            trained = train_on_arrays(matrix, recipe.fitting, values.get("features"), **beside)
            return document_of(trained, recipe, Styles(fresh_style(), {}))[0]
    plain = {key: plain_values(each, key.lower()) for key, each in lists.items()}
    table, columns = json_table(plain_values(x, "x"), plain, recipe)
    return fit_table(table, recipe, columns, Limits())[0]


def _as_matrix(x: Any) -> np.ndarray | None:
    """None unless it is all numbers, which leave the rules for cells nothing to decide."""
    refuse_masked(x, "x")
    try:
        array = np.asarray(x)
    except ValueError:
        return None
    return array if array.dtype.kind in "fiub" else None


def _with_name_of(y: Any, columns: list[str], values: Mapping[str, Any]) -> dict[str, Any]:
    """A series lends the target its name, and a column of that name is then no feature."""
    name = getattr(y, "name", None)
    if "target" in values or not (isinstance(name, str) and name.strip()):
        return dict(values)
    is_wanted = fold_text(name) in map(fold_text, values.get("features", ()))
    return dict(values) if is_wanted and name in columns else {**values, "target": name}


def _refuse_gaps(y: Any) -> None:
    refuse_masked(y, "y")
    try:
        array = np.asarray(y if hasattr(y, "dtype") else np.array(y, object)).ravel()
    except ValueError:
        return  # Its shape is refused later.
    gaps = [plain_cell(v) is None for v in array] if array.dtype == object else array != array
    if len(rows := np.flatnonzero(gaps)):
        raise InvalidInputError(
            f"y[{rows[0]}] is {quote(array[rows[0]])}, and y is missing in "
            f"{counted(len(rows), 'row')} in all. Drop those rows, or give each a value."
        )
