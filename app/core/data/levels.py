"""A category's levels: their order, their limit, and the pool of the rare ones."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..errors import InvalidInputError, Notice, quote
from ..frozen import read_only
from ..text import fold_text
from ..types import Ints
from .blocks import NO_LEVEL, Field
from .features import OTHER, Feature


def describe_category(
    column: Field, slot: int, counts: Ints, max_levels: int | None
) -> tuple[Feature, Ints]:
    """The feature, and the map from the column's codes to its own."""
    texts = column.vocabulary
    # Python orders text by code point, which is the byte order of UTF-8.
    seen = np.array(sorted(np.flatnonzero(counts[: len(texts)]).tolist(), key=texts.__getitem__))
    kept = seen = seen.astype(np.intp)
    if max_levels and len(seen) > max_levels:
        kept = seen[np.sort(np.argsort(-counts[seen], kind="stable")[:max_levels])]
    levels = tuple(map(texts.__getitem__, kept.tolist()))
    if pooled := bool(len(kept) < len(seen) or counts[len(texts)]):
        levels += (_pool_name(levels),)
    recoding = np.full(len(counts), len(kept))
    recoding[kept] = np.arange(len(kept))
    recoding[NO_LEVEL] = len(levels)
    has_gaps = bool(counts[NO_LEVEL])
    shares = read_only(np.bincount(recoding, counts)[: len(levels) + has_gaps] / counts.sum())
    feature = Feature(
        column.name, "category", slot, has_gaps, levels=levels, pooled=pooled, shares=shares
    )
    return feature, recoding


def _pool_name(levels: Sequence[str]) -> str:
    """A name that no real level has, in any spelling."""
    name, taken = OTHER, set(map(fold_text, levels))
    while name in taken:
        name = f"({name})"
    return name


def check_level_count(features: Iterable[Feature], most: int) -> None:
    counts = {feature.name: len(feature.levels) - feature.pooled for feature in features}
    if (total := sum(counts.values())) > most:
        widest = max(counts, key=counts.__getitem__)
        raise too_many_levels(f"The categories have {total:,} levels", widest, most)


def too_many_levels(finding: str, widest: str, most: int) -> InvalidInputError:
    return InvalidInputError(
        f"{finding}, and the limit is {most:,}. Leave out {quote(widest)}, pool its rare levels "
        "with max_levels, or raise SLOPEWISE_MAX_LEVELS.",
        "too_many_terms",
    )


def pooling_notices(features: Iterable[Feature]) -> Iterator[Notice]:
    for feature in (each for each in features if each.pooled):
        message = (
            f"The rarest levels of {quote(feature.name)} share one effect, as "
            f"{quote(feature.levels[-1])}. That can bias the other coefficients too. To keep every "
            "level, train again without max_levels."
        )
        yield Notice("levels_pooled", message, feature.name)
