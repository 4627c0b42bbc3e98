"""The first pass: which rows count, and each column's range, mean, gaps and levels."""

import operator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from ..errors import InvalidInputError, Notice, counted, overflow, quote
from ..families.family import outside_support
from ..linalg.vectors import product, weighted_sum
from ..options import FitOptions, Limits
from ..text import check_lengths, fold_text
from ..types import Floats, Ints, Mask
from .blocks import NO_EXPOSURE, NO_LEVEL, Block, Chunk, Field, Schema
from .features import Feature
from .levels import check_level_count, describe_category, pooling_notices
from .passes import Dataset, Source, add_each


@dataclass(frozen=True)
class Profile:
    schema: Schema
    features: tuple[Feature, ...]
    target: Feature
    level_rows: dict[str, Ints]
    """For each category, the rows that have each of its codes."""
    mean_weight: float
    log_weights: float
    notices: tuple[Notice, ...]
    unit_mean: float
    """The target's mean for one unit of exposure."""
    is_count: bool
    clusters: int


@dataclass
class _Totals:
    """Arrays have an entry for each number, and then one for y."""

    kept: list[int]
    without_target: int
    with_gaps: int
    weightless: int
    weight: float
    log_weights: float
    low: Floats
    high: Floats
    total: Floats
    gap_rows: Floats
    gap_weight: Floats
    code_rows: list[Ints]
    cluster_rows: Ints
    per_unit: Floats
    """The sums of the target and of the weights, as they are for one unit of exposure."""
    fractions: int

    def __add__(self, other: _Totals) -> _Totals:
        special = {"low": np.fmin, "high": np.fmax, "code_rows": add_each}
        return _Totals(
            **{
                name: special.get(name, operator.add)(value, getattr(other, name))  # type: ignore[operator]
                for name, value in vars(self).items()
            }
        )


def profile(source: Source, options: FitOptions, limits: Limits) -> tuple[Profile, Dataset]:
    """Describe the table, and return its usable rows with their final level codes."""
    schema = source.schema
    totals = source.runner.reduce(partial(_totals, schema, options), source.chunks, operator.add, 1)
    rows = sum(totals.kept)
    if not rows:
        raise InvalidInputError(
            "No row is left to train on: each lacks a target, has weight 0 or is dropped for a gap."
        )
    if not np.isfinite(totals.total).all():
        raise overflow("The sum of a column")

    if 0 < max(-totals.low[-1], totals.high[-1]) < 1e-130:
        raise InvalidInputError("The target is too near zero to square. Use smaller units.")
    if options.family.variance_power and not totals.high[-1]:
        raise InvalidInputError(f"The target is 0 in every row, so no {options.loss} model fits.")

    numbers = [column for column in schema.fields if column.type != "category"]
    categories = [column for column in schema.fields if column.type == "category"]
    *described, target = _describe_numbers([*numbers, Field(schema.target)], totals)
    by_name = {feature.name: feature for feature in described}
    recodings, level_rows = [], {}
    for slot, (column, counts) in enumerate(zip(categories, totals.code_rows, strict=True)):
        by_name[column.name], recoding = describe_category(column, slot, counts, options.max_levels)
        recodings.append(recoding)
        level_rows[column.name] = np.bincount(recoding, counts).astype(np.intp)
    check_level_count(by_name.values(), limits.levels)
    has_rows = totals.cluster_rows > 0
    if schema.cluster and has_rows.sum() < 2:
        raise InvalidInputError(f"{quote(schema.cluster)} has just one cluster. It needs several.")

    drops = bool(totals.without_target or totals.with_gaps or totals.weightless)
    prepare = partial(_prepare, options if drops else None, recodings, np.cumsum(has_rows) - 1)
    starts = accumulate(totals.kept, initial=0)
    loaders = [
        partial(prepare, chunk, start)
        for chunk, start, kept in zip(source.chunks, starts, totals.kept, strict=False)
        if kept
    ]
    data = Dataset(loaders, source.runner, rows)
    if source.in_memory and recodings:
        data = Dataset.of(data.reduce(lambda block: [block]), 1)
    features = tuple(by_name[column.name] for column in schema.fields)
    for feature in features:
        check_lengths(feature.name, feature.levels)
    check_lengths(schema.target, map(str, schema.labels or ()))
    return Profile(
        schema,
        features,
        target,
        level_rows,
        mean_weight=totals.weight / rows,
        log_weights=totals.log_weights,
        notices=(*_dropped(totals), *pooling_notices(features)),
        unit_mean=float(np.divide(*totals.per_unit)) if schema.exposure else target.mean,
        is_count=options.family.variance_power == 1 and not totals.fractions,
        clusters=int(has_rows.sum()),
    ), data


def _unusable(block: Block, options: FitOptions) -> tuple[Mask, Mask, Mask]:
    """The rows with weight 0, of the rest those with no target, and of the rest those with gaps."""
    weightless = none = np.zeros(len(block), bool)
    without_target = np.isnan(block.y)
    if block.weights is not None:
        weightless = block.weights == 0
        without_target &= ~weightless
    if options.missing != "drop":
        return weightless, without_target, none
    gaps = np.isnan(block.numbers).any(axis=1) | (block.codes == NO_LEVEL).any(axis=1)
    for values in (block.weights, block.offset):
        gaps |= values is not None and np.isnan(values)
    gaps |= block.clusters is not None and block.clusters == NO_LEVEL
    return weightless, without_target, gaps & ~weightless & ~without_target


def _prepare(
    dropping: FitOptions | None, recodings: list[Ints], by_cluster: Ints, chunk: Chunk, start: int
) -> Block:
    block = chunk.load()
    if dropping:
        block = block.take(np.flatnonzero(~np.logical_or.reduce(_unusable(block, dropping))))
    codes = np.empty(block.codes.shape, np.intp, order="F")
    for index, recoding in enumerate(recodings):
        recoding.take(block.codes[:, index], out=codes[:, index], mode="wrap")
    positions = np.arange(start, start + len(block))
    clusters = None if block.clusters is None else by_cluster[block.clusters]
    return replace(block, codes=codes, positions=positions, clusters=clusters)


def _totals(schema: Schema, options: FitOptions, chunk: Chunk) -> _Totals:
    block = chunk.load()
    reasons = _unusable(block, options)
    weightless, without_target, with_gaps = (int(np.count_nonzero(rows)) for rows in reasons)
    if weightless or without_target or with_gaps:
        block = block.take(np.flatnonzero(~np.logical_or.reduce(reasons)))
    weights = np.ones(len(block)) if block.weights is None else block.weights
    columns = [_column_sums(values, weights) for values in (block.numbers, block.y[:, None])]
    low, high, total, gap_rows, gap_weight = np.hstack(columns)
    categories = [column for column in schema.fields if column.type == "category"]
    # The last count is of the gaps, where NO_LEVEL indexes it.
    code_rows = [
        np.roll(np.bincount(codes + 1, minlength=len(column.vocabulary) + 2), -1)
        for column, codes in zip(categories, block.codes.T, strict=True)
    ]
    cluster_rows, per_unit = np.zeros(0, np.intp), np.zeros(2)
    if block.clusters is not None:
        cluster_rows = np.bincount(block.clusters + 1, minlength=schema.cluster_codes + 1)[1:]
    if block.offset is not None:
        rates, rate_weights = options.family.per_unit(block.y, block.weights, block.offset)
        per_unit[:] = (
            weighted_sum(rates, rate_weights),
            weighted_sum(np.ones(len(block)), rate_weights),
        )
    may_count = options.family.variance_power == 1
    totals = _Totals(
        [len(block)],
        without_target,
        with_gaps,
        weightless,
        len(block) if block.weights is None else float(weights.sum()),
        0.0 if block.weights is None else float(np.log(weights).sum()),
        low,
        high,
        total,
        gap_rows,
        gap_weight,
        code_rows,
        cluster_rows,
        per_unit,
        int(np.count_nonzero(block.y != np.floor(block.y))) if may_count else 0,
    )
    _check(schema, options, chunk, block, totals)
    return totals


def _column_sums(values: Floats, weights: Floats) -> Floats:
    """Each column's minimum, maximum, weighted sum, and the count and weight of its gaps."""
    sums = np.zeros((5, values.shape[1]))
    sums[0], sums[1] = _extreme(np.fmin, values), _extreme(np.fmax, values)
    sums[2] = product(weights, values)
    for column in np.flatnonzero(np.isnan(sums[2])):
        gaps = np.isnan(values[:, column])
        filled = weights[~gaps] @ values[~gaps, column]
        sums[2:, column] = filled, gaps.sum(), weights[gaps].sum()
    return sums


def _extreme(pick: np.ufunc, values: Floats) -> Floats:
    rows, columns = values.shape
    if values.flags.c_contiguous and rows > 512 and 1 < columns < 512:
        # NumPy reduces row by row, which is slow for short rows: treat 64 of them as one.
        whole = rows - rows % 64
        folded = pick.reduce(values[:whole].reshape(-1, 64 * columns), axis=0)
        values = np.vstack([folded.reshape(64, columns), values[whole:]])
    extremes: Floats = pick.reduce(values, axis=0, initial=np.nan)
    return extremes


def _check(
    schema: Schema, options: FitOptions, chunk: Chunk, block: Block, totals: _Totals
) -> None:
    def refuse(rows: Mask, column: str, complaint: str) -> None:
        if rows.any():
            place = chunk.locate(int(block.positions[rows.argmax()]), column)
            raise InvalidInputError(f"{place} {complaint}")

    names = [column.name for column in schema.fields if column.type != "category"]
    for index in np.flatnonzero(np.isinf(totals.low) | np.isinf(totals.high)):
        values = block.y if index == len(names) else block.numbers[:, index]
        refuse(np.isinf(values), [*names, schema.target][index], "is infinite. Give a number.")
    if block.weights is not None:
        wrong = ~((block.weights > 0) & np.isfinite(block.weights))
        refuse(wrong, schema.weights, "is not a weight. Give a finite number, 0 or more.")
    if block.offset is not None and schema.exposure:
        refuse(np.isinf(block.offset), schema.exposure, f"{NO_EXPOSURE}, or remove the row.")
        refuse(np.isnan(block.offset), schema.exposure, f"{NO_EXPOSURE}, or set missing to drop.")
    if block.clusters is not None and schema.cluster:
        complaint = "is missing, and each row needs a cluster. Fill it in, or set missing to drop."
        refuse(block.clusters == NO_LEVEL, schema.cluster, complaint)
    least, most = options.family.support
    if totals.low[-1] < least or totals.high[-1] > most:
        complaint = outside_support(options.family)
        refuse((block.y < least) | (block.y > most), schema.target, complaint)
    if options.target_transform == "log" and totals.low[-1] <= 0:
        complaint = "is not above 0, so it has no logarithm. Use target_transform: none."
        refuse(block.y <= 0, schema.target, complaint)
    if formula := options.formula:
        complaint = "is not above 0, so it has no logarithm. Correct it, or use smooth for log."
        for index in np.flatnonzero(totals.low[:-1] <= 0):
            if fold_text(names[index]) in formula.logged_keys:
                refuse(block.numbers[:, index] <= 0, names[index], complaint)
    if options.missing == "error":
        complaint = "is missing. Fill it in, or set missing to impute or drop."
        for name, values in zip(names, block.numbers.T, strict=True):
            refuse(np.isnan(values), name, complaint)
        categories = [column.name for column in schema.fields if column.type == "category"]
        for name, codes in zip(categories, block.codes.T, strict=True):
            refuse(codes == NO_LEVEL, name, complaint)


def _describe_numbers(columns: list[Field], totals: _Totals) -> list[Feature]:
    means = np.clip(totals.total / (totals.weight - totals.gap_weight), totals.low, totals.high)
    facts = np.column_stack([totals.low, totals.high, means])
    facts[np.isnan(facts)] = 0
    return [
        Feature(column.name, column.type, slot, bool(totals.gap_rows[slot]), *values)
        for slot, (column, values) in enumerate(zip(columns, facts.tolist(), strict=True))
    ]


def _dropped(totals: _Totals) -> tuple[Notice, ...]:
    reasons = {
        "with no target": totals.without_target,
        "with a gap, as missing is drop": totals.with_gaps,
        "of weight 0": totals.weightless,
    }
    return tuple(
        Notice("rows_dropped", f"Left out {counted(rows, 'row')} {reason}.", total=rows)
        for reason, rows in reasons.items()
        if rows
    )
