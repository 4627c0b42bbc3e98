"""From a request's bytes to a model that is ready to store. This runs in any process."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InvalidInputError, ModelNeededError, Notice
from ..core.model import Trained
from ..core.options import Limits
from ..core.retraining.baseline import Baseline, Trial
from ..core.text import fold_text
from ..core.training import train
from ..registry.document import Document, named_as_time
from ..registry.drafts import Draft
from ..registry.names import parse_name, parse_note
from ..registry.provenance import Data, Provenance
from ..registry.verification import read_import
from ..tables.formats.json_documents import AS_RECORDS, parse_object
from ..tables.formats.json_tables import (
    Lists,
    is_by_index,
    is_positional,
    pop_lists,
    training_table,
)
from ..tables.options import ColumnOptions, ReadOptions, TableLimits
from ..tables.parsing.style import CLUSTER, EXPOSURE, WEIGHTS, Styles, Y
from ..tables.table import Table
from ..tables.training_data import Remote, prepare
from .digests import describing
from .recipes import LISTS, Recipe, Template
from .requests import TRAIN_JSON
from .scratch import Body, contents

_DEFAULTS = vars(ReadOptions())


def fit_json(body: Body, limits: Limits, template: Template | None = None) -> Draft:
    """Only parsing the body shows whether it needs a `template`."""
    with describing([text := contents(body)], []) as data:
        values = parse_object(text)
        del text
        if "x" not in values and is_by_index(values):
            raise InvalidInputError(f"The body needs a name, and the table as x. {AS_RECORDS}")
        nulls = {name: None for name in LISTS if values.get(name, "") is None}
        x, lists = values.pop("x", None), pop_lists(values, Y, WEIGHTS, EXPOSURE, CLUSTER)
        given = {name: True for name in LISTS if name.upper() in lists}
        values = nulls | TRAIN_JSON.from_json(values) | given
        if values.get("like") and not template:
            raise ModelNeededError(values["like"])
        recipe = Recipe.of(values, template)
        if x is None:
            raise InvalidInputError("x is required: the features, such as [80, 100, 120].")
        table, columns = json_table(x, lists, recipe)
        return _draft(*fit_table(table, recipe, columns, limits), recipe, data())


def json_table(x: Any, lists: Lists, recipe: Recipe) -> tuple[Table, ColumnOptions]:
    is_named = not is_positional(x) or (Y in lists and not recipe.columns.features)
    columns = recipe.columns_in_use if is_named else recipe.columns
    table = training_table(
        x, columns.features, lists, columns.target or "y", skips=recipe.reading.skips
    )
    if is_positional(x):  # Here `features` names every column, whatever its part.
        others = [columns.target or "", columns.weights or "", columns.exposure or ""]
        others += columns.exclude
        used = [n for n in columns.features if fold_text(n) not in map(fold_text, others)]
        columns = replace(columns, features=tuple(used))
    return table, columns


def fit_files(
    paths: Sequence[Path],
    recipe: Recipe,
    table_limits: TableLimits,
    folder: Path,
    limits: Limits,
    remote: Remote | None = None,
    names: Sequence[str] = (),
) -> Draft:
    """`names` is what the caller knows the files by."""
    from ..tables.formats.files import Opener

    columns = recipe.columns_in_use
    with describing(paths, names) as data:
        wanted = [columns.target or "", *columns.features]
        table = Opener(recipe.reading, table_limits, folder).open(paths, wanted)
        return _draft(*fit_table(table, recipe, columns, limits, folder, remote), recipe, data())


def fit_table(
    table: Table,
    recipe: Recipe,
    columns: ColumnOptions,
    limits: Limits,
    folder: Path | None = None,
    remote: Remote | None = None,
) -> tuple[Document, Trial]:
    prepared = prepare(table, columns, recipe.reading, recipe.fitting, limits, folder, remote)
    trained = train(prepared.source, recipe.fitting, limits)
    return document_of(trained, recipe, prepared.styles, prepared.notices)


def document_of(
    trained: Trained, recipe: Recipe, styles: Styles, notices: Sequence[Notice] = ()
) -> tuple[Document, Trial]:
    """`notices` are those of reading the table."""
    model, given = trained.model, vars(recipe.columns) | vars(recipe.reading)
    with np.errstate(all="ignore"):
        baseline = Baseline.of(trained, trial := Trial.of(trained), named_as_time(model))
    document = Document(
        name=recipe.release.name,
        table_options={
            name: list(value) if isinstance(value, tuple) else _plain(value)
            for name, value in given.items()
            if value not in (None, (), _DEFAULTS.get(name)) and name not in ("target", "features")
        },
        styles=styles,
        model=replace(model, warnings=(*notices, *model.warnings)),
        baseline=baseline,
        provenance=Provenance(recipe.release.note, None, recipe.asked),
    )
    return document, trial


def _draft(document: Document, trial: Trial, recipe: Recipe, data: Data) -> Draft:
    document = replace(document, provenance=replace(document.provenance, data=data))
    return Draft.of(document, recipe.release.promote, trial)


def _plain(value: str | bool) -> str | bool:
    """An inherited option is of a subclass of `str`, which JSON cannot take."""
    return str(value) if isinstance(value, str) else value


def check_import(
    body: Body, name: str | None, promote: bool | None, note: str | None, limits: Limits
) -> Draft:
    document = read_import(contents(body), limits)
    provenance = replace(document.provenance, note=parse_note(note) or document.provenance.note)
    name = parse_name(name or document.name)
    return Draft.of(replace(document, name=name, provenance=provenance), promote)
