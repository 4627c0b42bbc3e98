"""From a table to what the core trains on: choose the columns, type them, convert the chunks."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from ..core import progress
from ..core.data.blocks import Block, Chunk, FeatureType, Field, Schema
from ..core.data.passes import Runner, Source, Threads
from ..core.errors import InvalidInputError, Notice, listing, quote
from ..core.options import FitOptions
from ..core.text import label_key, order_labels
from .cache import Cache, DiskCache, MemoryCache, fetch
from .options import ColumnOptions, ReadOptions, Spelling
from .parsing.conversion import stack, to_codes, to_numbers
from .parsing.scalar import Readable, Reading
from .schema import column_types
from .schema.column_types import require_outcome_and_weights
from .schema.locale import settle, spelling_of
from .schema.roles import Roles, assign_roles
from .schema.scan import Scanner
from .schema.totals import refuse_labelled_total, refuse_summing_row
from .table import RawChunk, Table

IN_MEMORY_BYTES = 64 * 2**20


class Remote(Runner, Protocol):
    @property
    def cache(self) -> Cache: ...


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
    roles, has_labels = assign_roles(table.header, columns), fitting.family.has_labels
    in_memory = remote is None and table.size <= IN_MEMORY_BYTES
    cache: Cache | None = remote.cache if remote else MemoryCache() if in_memory else None
    if cache is None and table.is_text and folder:
        cache = DiskCache(folder)
    scanner = Scanner(table, remote or Threads(), cache)
    parsing = 6 if table.is_text else 1
    progress.expect(parsing + fitting.expected_passes)
    as_text = roles.categorical | ({roles.target} if has_labels else set())
    scanner.scan(roles.keys, as_text, parsing)
    if not scanner.column_stats[roles.target].rows:
        raise InvalidInputError("The table has no rows below its header.")
    refuse_labelled_total(scanner, roles.target, roles.categorical & roles.named)

    types, notices = _feature_types(scanner, roles)
    kinds: dict[str, Readable] = {key: kind for key, kind in types.items() if kind != "category"}
    kinds |= require_outcome_and_weights(
        scanner, roles.target, roles.weights, has_labels=has_labels
    )
    readings = settle(scanner, kinds, reading, Spelling())
    if table.is_file:
        refuse_summing_row(scanner, roles.target, kinds, readings)

    names, column_stats = table.header.names, scanner.column_stats
    levels = {key: column_types.levels_of(column_stats[key]) for key in types if key not in kinds}
    codes = {key: {level: code for code, level in enumerate(each)} for key, each in levels.items()}
    labels = None
    if has_labels:
        outcomes = column_types.outcomes_of(column_stats[roles.target])
        labels = order_labels(outcomes, fitting.positive_label)
    schema = Schema(
        tuple(Field(names[k], t, tuple(levels.get(k, {}).values())) for k, t in types.items()),
        names[roles.target],
        names[roles.weights] if roles.weights else "weights",
        labels,
        table.precision,
    )
    roles = replace(roles, features=list(types))
    plan = _Plan(schema, roles, readings, codes, frozenset(scanner.as_text), cache)
    chunks: list[Chunk] = [_TableChunk(plan, *numbered) for numbered in enumerate(table.chunks)]
    if in_memory:
        chunks = scanner.runner.reduce(_converted, chunks, operator.add, 0)
        plan.cache = None
    source = Source(schema, chunks, scanner.runner, in_memory)
    return Prepared(source, spelling_of(kinds, readings), notices)


def _feature_types(scanner: Scanner, roles: Roles) -> tuple[dict[str, FeatureType], list[Notice]]:
    header, column_stats = scanner.table.header, scanner.column_stats
    types: dict[str, FeatureType] = {
        key: "category" if key in roles.categorical else column_types.feature_type(scanner, key)
        for key in roles.features
    }
    categories = [key for key, kind in types.items() if kind == "category"]
    if uncounted := [key for key in categories if column_stats[key].counts["plain"]]:
        scanner.scan(uncounted, uncounted, work=1)
    scanner.as_text.update(categories)

    notices = []
    for key in roles.features:
        name, stats = header.names[key], column_stats[key]
        reason = None if key in roles.named else column_types.reason_to_skip(stats, types[key])
        if reason:
            del types[key]
            if stats.filled or key not in header.unnamed:
                message = f"Left out {quote(name)}: {reason}. To use it, name it in features."
                notices.append(Notice("column_skipped", message, name))
        elif key not in roles.categorical and (mixed := column_types.mixed_notice(name, stats)):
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
    cache: Cache | None


@dataclass(frozen=True)
class _TableChunk:
    plan: _Plan
    number: int
    chunk: RawChunk

    def load(self) -> Block:
        plan, roles = self.plan, self.plan.roles
        cells = fetch(self.chunk, self.number, plan.cache, roles.keys, plan.as_text)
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
        keys = {each.name: key for each, key in zip(schema.fields, roles.features, strict=True)}
        keys = {schema.weights: roles.weights or "", schema.target: roles.target} | keys
        return self.chunk.locate(row, keys[column])


@dataclass(frozen=True)
class _LoadedChunk:
    block: Block
    origin: Chunk

    def load(self) -> Block:
        return self.block

    def locate(self, row: int, column: str) -> str:
        return self.origin.locate(row, column)


def _converted(chunk: Chunk) -> list[Chunk]:
    return [_LoadedChunk(chunk.load(), chunk)]
