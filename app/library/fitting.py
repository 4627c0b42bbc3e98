"""`fit`: a training on a frame, on records or on arrays."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..core.arrays import train_on_arrays
from ..core.data.blocks import refuse_masked
from ..core.options import FitOptions, Limits
from ..registry.description import warning_view
from ..registry.document import Document
from ..services.fitting import document_of, fit_table, json_table
from ..services.recipes import Recipe
from ..services.requests import FIT
from ..tables.formats.python_values import plain_values, refuse_path
from ..tables.parsing.style import Styles, Y
from ..tables.schema.notation import fresh_style
from .inputs import by_name, frame_of, pop_checked_lists, target_name, with_target
from .model import Model
from .options import plain_options
from .warnings import warn

_FOR_ARRAYS = {"name", "note", "features", *(each.name for each in fields(FitOptions))}


def fit(x: Any, y: Any = None, **options: Any) -> Model:
    """Train as the service would, with its options.

    `x` is a pandas or polars frame, records, a dict of columns, or an array. Name a column of it
    as `target`, or give `y`. `weights`, `exposure` and `cluster` may also be either.
    """
    refuse_path(x)
    lists = pop_checked_lists(x, options := with_target(y, options))
    values = {"name": "model"} | plain_options(options, FIT)
    values |= {key.lower(): True for key in lists if key != Y}
    document = _train(by_name(x), lists, values)
    warn(map(warning_view, document.model.warnings))
    return Model(document)


def _train(x: Any, lists: dict[str, Any], values: dict[str, Any]) -> Document:
    if (frame := frame_of(x)) is not None:
        if Y in lists and (name := target_name(lists[Y], frame)):
            values = {"target": name} | values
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
