"""From a table to what the core trains on: choose the columns, type them, convert the pieces."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from ..core import progress
from ..core.blocks import Block, Column, FeatureType, Part, Schema
from ..core.errors import InvalidInputError, Notice, bad_option, listing, quote
from ..core.features import fold_text, label_key, order_labels
from ..core.options import FitOptions
from ..core.passes import Runner, Source, Threads
from . import column_types
from .conversion import fetch, stack, to_codes, to_numbers
from .options import ColumnOptions, ReadOptions, Spelling
from .readings import Readable, Reading, settle, spelling_of
from .shelf import DiskShelf, MemoryShelf, Shelf
from .survey import Surveyor
from .table import Header, Piece, Table
from .totals import refuse_labelled_total, refuse_summing_row

IN_MEMORY_BYTES = 64 * 2**20
Y, WEIGHTS = "Y", "WEIGHTS"
"""The keys of JSON's own lists, which no column's name folds to."""


class Remote(Runner, Protocol):
    @property
    def shelf(self) -> Shelf: ...


@dataclass(frozen=True)
class Roles:
    target: str
    weights: str | None
    features: list[str]
    named: set[str]
    categorical: set[str]

    @property
    def keys(self) -> list[str]:
        return [*self.features, self.target, *([self.weights] if self.weights else [])]


@dataclass(frozen=True)
class Prepared:
    source: Source
    spelling: Spelling
    notices: list[Notice]


def prepare(
    table: Table,
    columns: ColumnOptions,
    reading: ReadOptions,
    fitting: FitOptions,
    folder: Path | None = None,
    remote: Remote | None = None,
) -> Prepared:
    """Unless they are remote the passes run here, and a large text file is parsed into `folder`."""
    roles, logistic = _roles(table.header, columns), fitting.loss == "logistic"
    in_memory = remote is None and table.size <= IN_MEMORY_BYTES
    shelf: Shelf | None = remote.shelf if remote else MemoryShelf() if in_memory else None
    if shelf is None and table.is_text and folder:
        shelf = DiskShelf(folder)
    surveyor = Surveyor(table, remote or Threads(), shelf)
    parsing = 6 if table.is_text else 1
    progress.expect(parsing + fitting.expected_passes)
    as_text = roles.categorical | ({roles.target} if logistic else set())
    surveyor.survey(roles.keys, as_text, parsing)
    if not surveyor.tallies[roles.target].rows:
        raise InvalidInputError("The table has no rows below its header.")
    refuse_labelled_total(surveyor, roles.target, roles.categorical & roles.named)

    types, notices = _feature_types(surveyor, roles)
    kinds: dict[str, Readable] = {key: kind for key, kind in types.items() if kind != "category"}
    kinds |= require_outcome_and_weights(surveyor, roles.target, roles.weights, logistic=logistic)
    readings = settle(surveyor, kinds, reading, Spelling())
    if table.is_file:
        refuse_summing_row(surveyor, roles.target, kinds, readings)

    names, tallies = table.header.names, surveyor.tallies
    levels = {key: column_types.levels_of(tallies[key]) for key in types if key not in kinds}
    codes = {key: {level: code for code, level in enumerate(each)} for key, each in levels.items()}
    labels = None
    if logistic:
        outcomes = column_types.outcomes_of(tallies[roles.target])
        labels = order_labels(outcomes, fitting.positive_label)
    schema = Schema(
        tuple(Column(names[k], t, tuple(levels.get(k, {}).values())) for k, t in types.items()),
        names[roles.target],
        names[roles.weights] if roles.weights else "weights",
        labels,
        table.precision,
    )
    roles = replace(roles, features=list(types))
    plan = _Plan(schema, roles, readings, codes, frozenset(surveyor.as_text), shelf)
    parts: list[Part] = [_TablePart(plan, *numbered) for numbered in enumerate(table.pieces)]
    if in_memory:
        parts = surveyor.runner.reduce(_converted, parts, operator.add, 0)
        plan.shelf = None
    source = Source(schema, parts, surveyor.runner, in_memory)
    return Prepared(source, spelling_of(kinds, readings), notices)


def require_outcome_and_weights(
    surveyor: Surveyor, target: str, weights: str | None, *, logistic: bool
) -> dict[str, Readable]:
    kinds: dict[str, Readable] = {}
    if not logistic:
        remedy = "Correct or empty it; for a yes-or-no target, use loss: logistic."
        column_types.require(surveyor, target, "number", remedy)
        kinds[target] = "number"
    if weights:
        column_types.require(surveyor, weights, "number", "A weight is a number, 0 or more.")
        kinds[weights] = "number"
    return kinds


def outcome_keys(header: Header, target: str | None, weights: str | None) -> tuple[str, str | None]:
    """JSON's own lists if they are given, or else the columns of these names."""
    if Y not in header.names and target is None:
        raise bad_option("Give y, or name the column to predict in target.")
    target = Y if Y in header.names else header.find(target or "", "the target")
    if weights is not None:
        weights = header.find(weights, "named as the weights")
    if weights == target:
        raise bad_option("weights and target must be different columns.")
    return target, WEIGHTS if WEIGHTS in header.names else weights


def _roles(header: Header, options: ColumnOptions) -> Roles:
    target, weights = outcome_keys(header, options.target, options.weights)
    given = [header.find(name, "named in features") for name in options.features]
    categorical = {header.find(name, "named in categorical") for name in options.categorical}
    excluded = {fold_text(name) for name in options.exclude}
    for name in options.exclude:
        if fold_text(name) not in header.repeated:
            header.find(name, "named in exclude")
    outcome = {target, fold_text(options.target or "")}
    others = [key for key in header.keys if key not in (*outcome, weights)]
    features = [key for key in given or others if key not in excluded]
    for broken, detail in (
        (outcome.intersection(given), "is the target, so it cannot be in features"),
        (excluded.intersection([*given, target]), "is in exclude, but is also to be used"),
        (categorical.difference(features), "is in categorical, but is not a feature"),
        ({key for key in given if given.count(key) > 1}, "is in features twice"),
    ):
        if broken:
            raise bad_option(f"{quote(header.names[min(broken)])} {detail}. Remove it there.")
    for key in features:
        header.check_single(key)
    postcodes = set(filter(column_types.is_postcode, features))
    return Roles(target, weights, features, {*given, *categorical}, categorical | postcodes)


def _feature_types(surveyor: Surveyor, roles: Roles) -> tuple[dict[str, FeatureType], list[Notice]]:
    header, tallies = surveyor.table.header, surveyor.tallies
    types: dict[str, FeatureType] = {
        key: "category" if key in roles.categorical else column_types.feature_type(surveyor, key)
        for key in roles.features
    }
    categories = [key for key, kind in types.items() if kind == "category"]
    if uncounted := [key for key in categories if tallies[key].counts["plain"]]:
        surveyor.survey(uncounted, uncounted, work=1)
    surveyor.as_text.update(categories)

    notices = []
    for key in roles.features:
        name, tally = header.names[key], tallies[key]
        reason = None if key in roles.named else column_types.reason_to_skip(tally, types[key])
        if reason:
            del types[key]
            if tally.filled or key not in header.unnamed:
                message = f"Left out {quote(name)}: {reason}. To use it, name it in features."
                notices.append(Notice("column_skipped", message, name))
        elif key not in roles.categorical and (mixed := column_types.mixed_notice(name, tally)):
            notices.append(mixed)
    if not types:
        skipped = [notice.feature for notice in notices]
        why = f" Empty, ids or mostly distinct text: {listing(skipped)}." if skipped else ""
        raise InvalidInputError(
            f"No column is left to predict from.{why} Add one, or name one in features.",
            "no_usable_feature",
        )
    return types, notices


@dataclass
class _Plan:
    schema: Schema
    roles: Roles
    readings: Mapping[str, Reading]
    codes: Mapping[str, Mapping[str, int]]
    as_text: frozenset[str]
    shelf: Shelf | None


@dataclass(frozen=True)
class _TablePart:
    plan: _Plan
    number: int
    piece: Piece

    def load(self) -> Block:
        plan, roles = self.plan, self.plan.roles
        cells = fetch(self.piece, self.number, plan.shelf, roles.keys, plan.as_text)
        rows = cells[roles.target].rows

        def numbers(key: str) -> np.ndarray:
            return to_numbers(cells[key], plan.readings.get(key))

        if labels := plan.schema.labels:
            outcomes = {label_key(label): code for code, label in enumerate(labels)}
            y = np.array([0.0, 1.0, np.nan])[to_codes(cells[roles.target], outcomes, 2)]
        else:
            y = numbers(roles.target)
        codes = [to_codes(cells[key], each, len(each)) for key, each in plan.codes.items()]
        return Block(
            stack([numbers(key) for key in roles.features if key not in plan.codes], rows, float),
            stack(codes, rows, np.intp),
            y,
            numbers(roles.weights) if roles.weights else None,
            np.arange(rows),
        )

    def locate(self, row: int, column: str) -> str:
        schema, roles = self.plan.schema, self.plan.roles
        keys = {each.name: key for each, key in zip(schema.columns, roles.features, strict=True)}
        keys = {schema.weights: roles.weights or "", schema.target: roles.target} | keys
        return self.piece.locate(row, keys[column])


@dataclass(frozen=True)
class _LoadedPart:
    block: Block
    origin: Part

    def load(self) -> Block:
        return self.block

    def locate(self, row: int, column: str) -> str:
        return self.origin.locate(row, column)


def _converted(part: Part) -> list[Part]:
    return [_LoadedPart(part.load(), part)]
