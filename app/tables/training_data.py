"""From a table to what the core trains on: choose the columns, type them, convert the chunks."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Protocol

from ..core import progress
from ..core.data.blocks import Chunk, Field, Schema
from ..core.data.passes import Runner, Source, Threads
from ..core.errors import InvalidInputError, Notice
from ..core.options import FitOptions, Limits
from ..core.selection.resolution import check_roles
from ..core.terms.design import WIDE
from .cache import Cache, DiskCache, MemoryCache
from .level_codes import Codes, cluster_codes
from .options import ColumnOptions, ReadOptions
from .parsing.style import Readable, Styles
from .schema.features import cluster_as_a_slope, settle_features
from .schema.notation import fresh_style, learn_notation, with_options
from .schema.outcomes import settle_labels, settle_outcomes
from .schema.readings import settle_readings
from .schema.roles import assign_roles
from .schema.scan import Scanner
from .schema.strays import Handling, skipped_lines
from .schema.totals import settle_totals
from .table import Table
from .training_chunks import Plan, TableChunk, converted, spilt

IN_MEMORY_BYTES = 64 * 2**20


class Remote(Runner, Protocol):
    @property
    def cache(self) -> Cache: ...


@dataclass(frozen=True)
class Prepared:
    source: Source
    styles: Styles
    notices: list[Notice]


def prepare(
    table: Table,
    columns: ColumnOptions,
    reading: ReadOptions,
    fitting: FitOptions,
    limits: Limits,
    folder: Path | None = None,
    remote: Remote | None = None,
) -> Prepared:
    """Unless they are remote the passes run here, and a large text file is parsed into `folder`."""
    roles = assign_roles(table.header, columns, fitting)
    check_roles(fitting, roles.exposure, roles.cluster)
    has_labels = fitting.family.has_labels
    table.check_density(len(roles.keys), limits)
    in_memory = remote is None and table.size <= IN_MEMORY_BYTES
    cache: Cache | None = remote.cache if remote else MemoryCache() if in_memory else None
    if cache is None and table.is_text and folder:
        cache = DiskCache(Path(mkdtemp(dir=folder)))
    scanner = Scanner(table, remote or Threads(), cache, left_out=dict(table.left_out))
    scanner.most_spellings = max(scanner.most_spellings, limits.levels * 5 // 4)
    parsing = 6 if table.is_text else 1
    progress.expect(parsing + fitting.expected_passes)
    common = fresh_style()
    start, outcomes = (
        with_options(common, reading),
        [key for key in roles.outcomes if key not in roles.features],
    )
    as_text = roles.categorical | ({roles.target} if has_labels else set())
    as_text |= set(roles.keys).difference(roles.features, roles.outcomes)
    scanner.scan({k: start.as_category() if k in as_text else start for k in roles.keys}, parsing)
    if not scanner.column_stats[roles.target].rows:
        raise InvalidInputError("The table has no rows below its header.")
    notices = table.notices_about(roles.keys) + skipped_lines(scanner, reading)
    learn_notation(scanner, set(roles.features), reading)
    exempt = roles.categorical & roles.named | {roles.cluster or ""}
    notices += settle_totals(scanner, roles.target, exempt, skips=reading.skips)

    types, about_features = settle_features(scanner, roles, reading)
    outcomes = [key for key in outcomes if key not in as_text]
    notices += about_features + settle_outcomes(
        scanner, outcomes, roles.weights, reading, trained=False
    )
    kinds: dict[str, Readable] = {key: kind for key, kind in types.items() if kind != "category"}
    kinds |= dict.fromkeys(outcomes, "number")
    notices += settle_readings(scanner, kinds, reading, Handling(reading.skips))

    names = table.header.names
    most = None if fitting.max_levels else limits.levels
    codes = {key: Codes.of(scanner, key, most) for key in types if key not in kinds}
    clusters = cluster_codes(scanner, roles.cluster, codes, limits) if roles.cluster else None
    if types.get(roles.cluster or "") == "number" and roles.cluster not in roles.ordered:
        notices += cluster_as_a_slope(names[roles.cluster or ""])
    labels = None
    if has_labels:
        labels, about_labels = settle_labels(scanner, roles.target, fitting.positive_label, reading)
        notices += about_labels
    schema = Schema(
        tuple(
            Field(names[k], t, tuple(codes[k].exact if k in codes else ()))
            for k, t in types.items()
        ),
        names[roles.target],
        names[roles.weights] if roles.weights else "weights",
        labels,
        table.precision,
        names.get(roles.exposure or ""),
        names.get(roles.cluster or ""),
        len(clusters.exact) if clusters else 0,
    )
    roles = replace(roles, features=list(types))
    styles = {key: scanner.styles[key] for key in roles.keys}
    plan = Plan(schema, roles, styles, codes, clusters, cache)
    chunks: list[Chunk] = [TableChunk(plan, part) for part in scanner.parts]
    if in_memory:
        chunks = scanner.runner.reduce(converted, chunks, operator.add, 0)
        plan.cache = None
    elif folder and not remote and _is_worth_spilling([*codes.values(), clusters], fitting):
        spill = partial(spilt, Path(mkdtemp(dir=folder)))
        chunks = scanner.runner.reduce(spill, list(enumerate(chunks)), operator.add, 1)
    source = Source(schema, chunks, scanner.runner, in_memory)
    common = common._replace(na_values=start.na_values)
    return Prepared(source, Styles.to_remember(common, styles), notices)


def _is_worth_spilling(codes: Iterable[Codes | None], fitting: FitOptions) -> bool:
    """Coding levels anew in each pass is slow, if there are many of either."""
    most = WIDE if fitting.family.is_quadratic else 0
    return any(len(each.exact) > most for each in codes if each)
