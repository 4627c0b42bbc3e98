"""Turns the declared options into schemas, and a caller's keys and values into options."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from ..core.errors import bad_option, quote, refuse_unknown_options
from ..core.options import FitOptions, PredictOptions, ScoreOptions, Unset, wrong_value
from ..registry.names import ReleaseOptions
from ..sql.options import ExportOptions, SqlOptions
from ..tables.options import ColumnOptions, ReadOptions
from ..tables.table import MOST_COLUMNS


class OptionSet:
    """The options that one kind of request takes."""

    def __init__(
        self, title: str, *groups: Any, without: Iterable[str] = (), is_json: bool = False
    ) -> None:
        self.fields = {
            f.name: f for group in groups for f in fields(group) if f.name not in without
        }
        self.lists = {name for name, f in self.fields.items() if get_origin(f.type) is tuple}
        definitions: dict[str, Any] = {}
        for name, field in self.fields.items():
            kind = list[get_args(field.type)[0]] if name in self.lists else field.type  # type: ignore[misc]
            default = [] if name in self.lists else field.default
            if field.metadata["or_one"] and is_json:
                kind |= str
            # A form that is filled in with such a default would overrule auto, or like.
            if isinstance(default, Unset) or default == "":
                default = None
            definitions[name] = (kind, Field(default, description=field.metadata["description"]))
        config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)
        self.schema: type[BaseModel] = create_model(title, __config__=config, **definitions)

    def from_json(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return self._validate(values, strict=True)

    def from_text(self, pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
        """From a form, a query or flags. An empty value is none, as browsers send blank fields."""
        values: dict[str, Any] = {}
        for name, value in pairs:
            if value and name in self.lists:
                values.setdefault(name, []).append(value)
            elif value and values.setdefault(name, value) != value:
                raise bad_option(f"{quote(name)} is given twice. Give it once.")
        return self._validate(values, strict=False)

    def _validate(self, values: Mapping[str, Any], *, strict: bool) -> dict[str, Any]:
        refuse_unknown_options(values, self.fields)
        for name in self.lists.intersection(values):
            if isinstance(values[name], list) and len(values[name]) > MOST_COLUMNS:
                raise bad_option(f"{name} lists more than a table can have columns. Shorten it.")
        try:
            return self.schema.model_validate(values, strict=strict).model_dump(exclude_unset=True)
        except ValidationError as error:
            field = self.fields[str(error.errors()[0]["loc"][0])]
            within = field.metadata["within"]
            raise wrong_value(field.name, field.type, within, values[field.name]) from None


def pick[G](group: type[G], values: Mapping[str, Any]) -> G:
    """One group's options, out of a request's."""
    return group(**{f.name: values[f.name] for f in fields(group) if f.name in values})  # type: ignore[arg-type]


FILES_ONLY = ("delimiter", "encoding", "sheet")
_TRAINING = (ReleaseOptions, ColumnOptions, FitOptions, ReadOptions)
_CHOOSING = ("features", "exclude", "categorical", "cluster")
_NOT_PREDICTING = (*_CHOOSING, "target", "weights")
_NOT_SCORING = (*_CHOOSING, "explain")

TRAIN_FILE = OptionSet("TrainFileOptions", *_TRAINING)
TRAIN_JSON = OptionSet("TrainOptions", *_TRAINING, without=FILES_ONLY, is_json=True)
FIT = OptionSet("FitOptions", *_TRAINING, without=(*FILES_ONLY, "like", "promote"))
_ON_NEW_ROWS = (ColumnOptions, PredictOptions, ReadOptions)
PREDICT_FILE = OptionSet("PredictFileOptions", *_ON_NEW_ROWS, without=_NOT_PREDICTING)
PREDICT_JSON = OptionSet("PredictOptions", *_ON_NEW_ROWS, without=_NOT_PREDICTING + FILES_ONLY)
_SCORING = (*_ON_NEW_ROWS, ScoreOptions)
SCORE_FILE = OptionSet("ScoreFileOptions", *_SCORING, without=_NOT_SCORING)
SCORE_JSON = OptionSet("ScoreOptions", *_SCORING, without=_NOT_SCORING + FILES_ONLY)
INSPECT_FILE = OptionSet(
    "InspectOptions",
    ColumnOptions,
    ReadOptions,
    without=("features", "exclude", "cluster", "weights", "exposure"),
)
EXPORT = OptionSet("ExportOptions", ExportOptions, SqlOptions)
SQL = OptionSet("SqlOptions", SqlOptions)
