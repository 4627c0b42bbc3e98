"""A training table's chunks as blocks: converted in each pass, or once into memory or a file."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.data.blocks import Block, Chunk, Schema, offset_of
from ..core.text import label_key
from .cache import Cache, Part
from .level_codes import Codes
from .parsing.conversion import stack, to_codes, to_numbers
from .parsing.style import Style
from .schema.roles import Roles


@dataclass
class Plan:
    schema: Schema
    roles: Roles
    styles: Mapping[str, Style]
    codes: Mapping[str, Codes]
    clusters: Codes | None
    cache: Cache | None


@dataclass(frozen=True)
class TableChunk:
    plan: Plan
    part: Part

    def load(self) -> Block:
        plan, roles, styles = self.plan, self.plan.roles, self.plan.styles
        cells = self.part.fetch(styles, plan.cache)
        rows = cells[roles.target].rows

        def numbers(key: str, stray: float = np.nan) -> np.ndarray:
            return to_numbers(cells[key], styles[key], stray)

        coded = {key: codes.of_cells(cells[key]) for key, codes in plan.codes.items()}
        clusters = coded.get(key := roles.cluster or "")
        if plan.clusters and clusters is None:
            own = (
                cells if styles[key].as_text else self.part.fetch({key: plan.clusters.style}, None)
            )
            clusters = plan.clusters.of_cells(own[key])
        if labels := plan.schema.labels:
            outcomes = {label_key(label): code for code, label in enumerate(labels)}
            found = to_codes(cells[roles.target], styles[roles.target], outcomes, 2)
            y = np.array([0.0, 1.0, np.nan])[found]
        else:
            y = numbers(roles.target)
        block = Block(
            stack([numbers(key) for key in roles.features if key not in plan.codes], rows, float),
            stack(list(coded.values()), rows, np.intp),
            y,
            numbers(roles.weights, stray=0) if roles.weights else None,
            np.arange(rows),
            offset=offset_of(numbers(roles.exposure)) if roles.exposure else None,
            clusters=clusters,
        )
        left_out = self.part.left_out
        return block if left_out is None else block.take(np.delete(block.positions, left_out))

    def locate(self, row: int, column: str) -> str:
        schema, roles = self.plan.schema, self.plan.roles
        keys = {each.name: key for each, key in zip(schema.fields, roles.features, strict=True)}
        others = {schema.weights: roles.weights, schema.exposure: roles.exposure}
        others |= {schema.cluster: roles.cluster, schema.target: roles.target}
        keys = {name: key for name, key in others.items() if name and key} | keys
        return self.part.chunk.locate(row, keys[column])


@dataclass(frozen=True)
class _LoadedChunk:
    block: Block
    origin: Chunk

    def load(self) -> Block:
        return self.block

    def locate(self, row: int, column: str) -> str:
        return self.origin.locate(row, column)


def converted(chunk: Chunk) -> list[Chunk]:
    return [_LoadedChunk(chunk.load(), chunk)]


@dataclass(frozen=True)
class _SpiltChunk:
    """Only the process that wrote its file reads it, and its folder is private."""

    path: Path
    origin: Chunk

    def load(self) -> Block:
        with self.path.open("rb") as file:
            block: Block = pickle.load(file)
        return block

    def locate(self, row: int, column: str) -> str:
        return self.origin.locate(row, column)


def spilt(folder: Path, numbered: tuple[int, Chunk]) -> list[Chunk]:
    number, chunk = numbered
    block = chunk.load()
    with (path := folder / f"block-{number}").open("wb") as file:
        pickle.dump(replace(block, codes=block.codes.astype(np.int32)), file, protocol=5)
    return [_SpiltChunk(path, chunk)]
