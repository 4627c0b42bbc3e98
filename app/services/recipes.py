"""A training's options: those that it was given, and those of a model that it is to be like."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from itertools import combinations
from typing import Any, NamedTuple

from ..core.errors import InvalidInputError, bad_option
from ..core.options import FitOptions, Unset
from ..core.retraining.records import Change
from ..core.selection.resolution import check_roles
from ..core.text import fold_text
from ..registry.document import Document
from ..registry.names import ReleaseOptions
from ..tables.options import ColumnOptions, ReadOptions
from .requests import FILES_ONLY, TRAIN_JSON, pick

_FITTING = [each.name for each in fields(FitOptions)]
_RELEASING = [each.name for each in fields(ReleaseOptions)]
_NOT_SHAPING = ("folds", "order_by", "solver", "std_errors", "positive_label")
LISTS = ("weights", "exposure", "cluster")
"""JSON may give these as lists, and `asked` then has them as true."""
_ROLES = ("target", "weights", "exposure")
_NAMING_FEATURES = {"features", "categorical", "increasing", "decreasing"}
_MOST_DISPLACED = 4
_LEVELS_OF_FORMAT_1 = 200


class Template(NamedTuple):
    """What `like` takes from a model."""

    name: str
    asked: dict[str, Any]
    features: tuple[str, ...]

    @staticmethod
    def of(document: Document) -> Template:
        target, features = document.model.target.name, document.model.design.names
        # JSON's own list is named y, and so may a feature be.
        named = {} if fold_text(target) in map(fold_text, features) else {"target": target}
        return Template(document.name, named | asked_of(document), features)


@dataclass(frozen=True)
class Recipe:
    """A training's options, in their groups."""

    release: ReleaseOptions
    columns: ColumnOptions
    reading: ReadOptions
    fitting: FitOptions
    asked: dict[str, Any]
    """As they were given, but for those of the release."""
    usual: tuple[str, ...] = ()
    """The features of the model that it is like, unless other columns are asked for now."""

    @staticmethod
    def of(values: Mapping[str, Any], template: Template | None = None) -> Recipe:
        usual: tuple[str, ...] = ()
        if template:
            usual = template.features if _keeps_columns(template.asked, values) else ()
            values = {"name": template.name} | _inherited(template.asked, values) | dict(values)
        if "name" not in values:
            raise bad_option("name is required, unless like names a model.")
        named = {k: v for k, v in values.items() if not (k in LISTS and v is True)}
        release, columns = pick(ReleaseOptions, values), pick(ColumnOptions, named)
        asked = {k: v for k, v in values.items() if k not in _RELEASING and v not in (None, [])}
        asked = {k: str(v) if isinstance(v, Unset) else v for k, v in asked.items()}
        reading, fitting = pick(ReadOptions, values), pick(FitOptions, values)
        return Recipe(release, columns, reading, fitting, asked, usual)

    @staticmethod
    def for_files(values: Mapping[str, Any], template: Template | None = None) -> Recipe:
        if "target" not in values and not template:
            raise bad_option("target is required: the name of the column to predict.")
        return Recipe.of(values, template)

    @property
    def columns_in_use(self) -> ColumnOptions:
        """So that a new column in the file, or a new order, gives the same model."""
        if not self.usual:
            return self.columns
        return replace(self.columns, features=self.usual, exclude=())


def _keeps_columns(asked: Mapping[str, Any], given: Mapping[str, Any]) -> bool:
    """Named terms pick their own columns."""
    names_terms = (each.get("terms") not in (None, [], "auto", ["auto"]) for each in (asked, given))
    deciding: tuple[str, ...] = (*_ROLES, "features", "exclude")
    deciding += ("terms",) * any(names_terms)
    return all(given[n] in (asked.get(n), True) for n in deciding if n in given)


def _inherited(asked: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that are given now, or that cannot go with what is."""
    lists = [name for name in LISTS if asked.get(name) is True]
    for name in (each for each in lists if each not in given):
        raise bad_option(
            f"That model's {name} came as a list, which like cannot repeat. Give {name} again, or "
            "in JSON null for none."
        )
    # An import may have been asked for anything.
    kept = TRAIN_JSON.from_json({k: v for k, v in asked.items() if k not in (*FILES_ONLY, *lists)})
    # Tonight's file may be of another format, to which these do not apply.
    kept |= {name: Unset(asked[name]) for name in FILES_ONLY if name in asked}
    kept = {name: value for name, value in kept.items() if name not in (*given, *_RELEASING)}
    if "degree" in given:
        kept.pop("terms", None)
    roles = [given[role] for role in _ROLES if isinstance(given.get(role), str)]
    chosen = set(map(fold_text, given.get("features", ())))
    unused = set(map(fold_text, [*given.get("exclude", ()), *roles]))

    def is_feature(name: str) -> bool:
        return fold_text(name) not in unused and (not chosen or fold_text(name) in chosen)

    for option in kept.keys() & _NAMING_FEATURES:
        names = [kept[option]] if isinstance(kept[option], str) else kept[option]
        kept[option] = list(filter(is_feature, names))
    if "exclude" in kept:
        used = chosen.union(map(fold_text, roles))
        kept["exclude"] = [name for name in kept["exclude"] if fold_text(name) not in used]
    if (order := kept.get("order_by")) not in (None, "none") and not is_feature(order or ""):
        del kept["order_by"]
    return _largest_fitting_part(kept, given)


def _largest_fitting_part(kept: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """With `penalty: none` given, an earlier `alpha` must go. If nothing helps, all of them."""
    candidates = [name for name in (*reversed(_FITTING), "exposure", "cluster") if name in kept]
    for count in range(_MOST_DISPLACED + 1):
        for dropped in combinations(candidates, count):
            part = {name: value for name, value in kept.items() if name not in dropped}
            values = part | dict(given)
            try:
                check_roles(pick(FitOptions, values), values.get("exposure"), values.get("cluster"))
            except InvalidInputError:
                continue
            return part
    return kept


def asked_of(document: Document) -> dict[str, Any]:
    """Format 1 kept only what each option was settled as, but its candidates show the autos."""
    if document.provenance.asked is not None:
        return document.provenance.asked
    model, options = document.model, document.model.options
    settled = {name: getattr(options, name) for name in _FITTING}
    tried = [tuple(each.items()) for each in model.report["candidates"]]
    for name in ("degree", "target_transform", "alpha"):
        if len({value for each in tried for key, value in each if key == name}) > 1:
            settled[name] = "auto"
    usual = vars(FitOptions()) | {"order_by": None if _has_dates(document) else "none"}
    usual["extrapolate"] = "tangent" if settled["degree"] == "auto" else "polynomial"
    usual["solver"] = replace(options, solver="auto").chosen_solver()
    if not any(feature.pooled for feature in model.features):
        usual["max_levels"] = _LEVELS_OF_FORMAT_1
    own = {k: v for k, v in settled.items() if v not in (usual[k], None)}
    lists = {name: list(value) for name, value in own.items() if isinstance(value, tuple)}
    return own | lists | document.table_options


def _has_dates(document: Document) -> bool:
    return any(feature.type == "date" for feature in document.model.features)


def change_of_options(live: Document, new: Document) -> Change:
    before, after = (_shaping(asked_of(each)) for each in (live, new))
    are_fewer = all(before.get(name) == value for name, value in after.items())
    return Change(before == after, tuple(n for n in before if n not in after and are_fewer))


def _shaping(asked: Mapping[str, Any]) -> dict[str, Any]:
    usual, names = vars(FitOptions()), (n for n in _FITTING if n in asked and n not in _NOT_SHAPING)
    given = {name: asked[name] for name in names if asked[name] != usual[name]}
    return given | ({"terms": [terms]} if isinstance(terms := given.get("terms"), str) else {})
