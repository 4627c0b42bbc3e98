"""Settles what each feature is, or that it is of no use, and says why."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...core.data.blocks import FeatureType
from ...core.errors import InvalidInputError, Notice, listing, quote
from ..options import ReadOptions
from . import advice, column_types, names
from .roles import Roles
from .scan import Scanner
from .strays import SKIP, Handling, Stray, settle_strays

_AS_CATEGORY = "name the column in categorical"


class Verdict(NamedTuple):
    type: FeatureType
    strays: Sequence[Stray] = ()
    why_not_read: tuple[str, str] | None = None
    """For a category that looks like numbers or dates."""


def settle_features(
    scanner: Scanner, roles: Roles, options: ReadOptions
) -> tuple[dict[str, FeatureType], list[Notice]]:
    """The type of each feature that is of use, and warnings about them all."""
    header, column_stats = scanner.table.header, scanner.column_stats
    verdicts = {key: judge(scanner, key, options, key in roles.ordered) for key in roles.features}
    count_as_levels(scanner, [key for key, each in verdicts.items() if each.type == "category"])
    filled = [key for key in roles.features if column_stats[key].filled]
    filled = [key for key in filled if not column_types.is_index(header, key)] or filled

    types, notices = {}, []
    for key, verdict in verdicts.items():
        stats = column_stats[key]
        skip = key not in roles.named and column_types.reason_to_skip(
            stats, verdict.type, header, key
        )
        if not skip or (skip == column_types.NUMBERS_THE_ROWS and filled == [key]):
            types[key] = verdict.type
            notices += accept(scanner, key, verdict, options)
        elif stats.filled or key not in header.unnamed:
            notices.append(_skipped(header.names[key], skip, verdict.why_not_read))
    if not types:
        unread = {header.names[key] for key, each in verdicts.items() if each.why_not_read}
        raise _nothing_left(notices, unread)
    return types, notices


def judge(scanner: Scanner, key: str, options: ReadOptions, is_ordered: bool = False) -> Verdict:
    stats, style = scanner.column_stats[key], scanner.styles[key]
    if style.as_text:
        return Verdict("category")
    kind, strays = column_types.feature_type(stats, style, skips=options.skips)
    name = scanner.table.header.names[key]
    if kind == "number" and not is_ordered and column_types.are_repeated_ids(stats, name):
        return Verdict("category")
    if kind != "category":
        return Verdict(kind, strays)
    return Verdict(kind, (), advice.why_not_read(name, stats, style))


def accept(scanner: Scanner, key: str, verdict: Verdict, options: ReadOptions) -> list[Notice]:
    """Deals with a feature's stray cells, and warns if its type may not be what was meant."""
    name, handling = scanner.table.header.names[key], Handling(options.skips, [_AS_CATEGORY, SKIP])
    notices = settle_strays(scanner, key, verdict.strays, handling)
    doubt = None
    if verdict.why_not_read:
        finding, remedy = verdict.why_not_read
        doubt = f"{finding}, so it is read as a category. {remedy} To keep it so, {_AS_CATEGORY}."
    elif verdict.type == "number":
        doubt = advice.doubt_about_numbers(name, scanner.column_stats[key], scanner.styles[key])
    return [*notices, Notice("mixed_column", f"{quote(name)} {doubt}", name)] if doubt else notices


def cluster_as_a_slope(name: str) -> list[Notice]:
    message = (
        f"{quote(name)} is the cluster, and is also fitted as a slope. If its numbers are labels, "
        "name it in categorical or in exclude."
    )
    is_time = names.names_a_period(name) or "year" in name.lower()
    return [] if is_time else [Notice("mixed_column", message, name)]


def count_as_levels(scanner: Scanner, keys: Sequence[str]) -> None:
    """Cells that were read as numbers or as listed gaps have to be read again, as text."""
    recount = {}
    for key in keys:
        style, stats = scanner.styles[key], scanner.column_stats[key]
        if not style.as_text:
            scanner.styles[key] = style.as_category()
            if stats.count("plain") or (style.na_values and stats.count("gap")):
                recount[key] = scanner.styles[key]
    scanner.scan(recount)


def _skipped(name: str, why: str, reason: tuple[str, str] | None) -> Notice:
    message = f"Left out {quote(name)}: {why}. To use it, name it in features."
    if reason:
        message = (
            f"Left out {quote(name)}: it {reason[0]}, and as text is mostly distinct. {reason[1]}"
        )
    return Notice("column_skipped", message, name)


def _nothing_left(notices: Sequence[Notice], unread: Collection[str]) -> InvalidInputError:
    why = next((notice.message for notice in notices if notice.feature in unread), None)
    if why is None:
        skipped = [notice.feature for notice in notices]
        why = f"Empty, ids or mostly distinct text: {listing(skipped)}. " * bool(skipped)
        why += "Add one, or name one in features."
    return InvalidInputError(f"No column is left to predict from. {why}", "no_usable_feature")
