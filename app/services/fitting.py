"""From a request's bytes to a model that is ready to store. This runs in any process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.errors import InvalidInputError, bad_option
from ..core.options import FitOptions, Limits
from ..core.text import fold_text
from ..core.training import train
from ..registry.document import Document
from ..registry.names import ReleaseOptions, parse_name
from ..registry.repository import Draft
from ..registry.verification import read_import
from ..tables.formats.json_documents import AS_RECORDS, parse_object
from ..tables.formats.json_tables import is_by_index, is_positional, pop_lists, training_table
from ..tables.options import ColumnOptions, ReadOptions, TableLimits
from ..tables.parsing.style import CLUSTER, EXPOSURE, WEIGHTS, Y
from ..tables.table import Table
from ..tables.training_data import Remote, prepare
from .requests import TRAIN_JSON, pick
from .scratch import Body, contents

_DEFAULTS = vars(ReadOptions())


@dataclass(frozen=True)
class Recipe:
    """A training's options, in their groups."""

    release: ReleaseOptions
    columns: ColumnOptions
    reading: ReadOptions
    fitting: FitOptions

    @staticmethod
    def of(values: Mapping[str, Any]) -> "Recipe":
        release, columns = pick(ReleaseOptions, values), pick(ColumnOptions, values)
        return Recipe(release, columns, pick(ReadOptions, values), pick(FitOptions, values))

    @staticmethod
    def for_files(values: Mapping[str, Any]) -> "Recipe":
        if "target" not in values:
            raise bad_option("target is required: the name of the column to predict.")
        return Recipe.of(values)


def fit_json(body: Body, limits: Limits) -> Draft:
    values = parse_object(contents(body))
    if "x" not in values and is_by_index(values):
        raise InvalidInputError(f"The body needs a name, and the table as x. {AS_RECORDS}")
    x, lists = values.pop("x", None), pop_lists(values, Y, WEIGHTS, EXPOSURE, CLUSTER)
    recipe = Recipe.of(TRAIN_JSON.from_json(values))
    if x is None:
        raise InvalidInputError("x is required: the features, such as [80, 100, 120].")
    columns = recipe.columns
    table = training_table(
        x, columns.features, lists, columns.target or "y", skips=recipe.reading.skips
    )
    if is_positional(x):  # Here `features` names every column, whatever its part.
        others = [columns.target or "", columns.weights or "", columns.exposure or ""]
        others += columns.exclude
        used = [name for name in columns.features if fold_text(name) not in map(fold_text, others)]
        recipe = replace(recipe, columns=replace(columns, features=tuple(used)))
    return _fit(table, recipe, limits)


def fit_files(
    paths: Sequence[Path],
    recipe: Recipe,
    table_limits: TableLimits,
    folder: Path,
    limits: Limits,
    remote: Remote | None = None,
) -> Draft:
    from ..tables.formats.files import Opener

    wanted = [recipe.columns.target or "", *recipe.columns.features]
    table = Opener(recipe.reading, table_limits, folder).open(paths, wanted)
    return _fit(table, recipe, limits, folder, remote)


def _fit(
    table: Table,
    recipe: Recipe,
    limits: Limits,
    folder: Path | None = None,
    remote: Remote | None = None,
) -> Draft:
    prepared = prepare(
        table, recipe.columns, recipe.reading, recipe.fitting, limits, folder, remote
    )
    model = train(prepared.source, recipe.fitting, limits)
    given = vars(recipe.columns) | vars(recipe.reading)
    document = Document(
        name=recipe.release.name,
        table_options={
            name: list(value) if isinstance(value, tuple) else value
            for name, value in given.items()
            if value not in (None, (), _DEFAULTS.get(name)) and name not in ("target", "features")
        },
        styles=prepared.styles,
        model=replace(model, warnings=(*prepared.notices, *model.warnings)),
    )
    return Draft.of(document, recipe.release.promote)


def check_import(body: Body, name: str | None, promote: bool | None, limits: Limits) -> Draft:
    document = read_import(contents(body), limits)
    return Draft.of(replace(document, name=parse_name(name or document.name)), promote)
