"""Settles what each column of a table is, and how its cells are to be read."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...core.data.blocks import FeatureType
from ...core.errors import InvalidInputError, Notice, counted, listing, quote
from ...core.text import label_key, label_text, order_labels
from ...core.types import Label
from ..options import ReadOptions
from ..parsing.levels import level_key
from ..parsing.style import Readable, Style
from . import advice, column_types, locale
from .roles import Roles
from .scan import Scanner
from .short_dates import rival_reading, with_century
from .strays import SKIP, Stray, settle_strays, strays_of

_AS_CATEGORY = "name the column in categorical"


def settle_features(
    scanner: Scanner, roles: Roles, options: ReadOptions
) -> tuple[dict[str, FeatureType], list[Notice]]:
    """The type of each feature that is of use, and warnings about the others."""
    header, column_stats, styles = scanner.table.header, scanner.column_stats, scanner.styles
    types: dict[str, FeatureType] = {}
    strays: dict[str, list[Stray]] = {}
    reasons = {}
    for key in roles.features:
        stats, style = column_stats[key], styles[key]
        types[key], strays[key] = (
            ("category", [])
            if style.as_text
            else column_types.feature_type(stats, style, skips=options.skips)
        )
        if types[key] == "category" and not style.as_text:
            reasons[key] = advice.why_not_read(header.names[key], stats, style)
    _count_as_levels(scanner, [key for key in types if types[key] == "category"])

    notices = []
    filled = [key for key in roles.features if column_stats[key].filled]
    filled = [key for key in filled if not column_types.is_index(header, key)] or filled
    for key in roles.features:
        name, stats = header.names[key], column_stats[key]
        skip = (
            None
            if key in roles.named
            else column_types.reason_to_skip(stats, types[key], header, key)
        )
        if skip == column_types.NUMBERS_THE_ROWS and filled == [key]:
            skip = None
        if skip:
            del types[key]
            if stats.filled or key not in header.unnamed:
                notices.append(_skipped(name, skip, reasons.get(key)))
        elif reason := reasons.get(key):
            message = (
                f"{quote(name)} {reason[0]}, so it is read as a category. {reason[1]} "
                f"If it is a category, {_AS_CATEGORY}."
            )
            notices.append(Notice("mixed_column", message, name))
        elif types[key] != "category":
            ways_out = [_AS_CATEGORY, SKIP]
            notices += settle_strays(
                scanner, key, strays[key], skips=options.skips, ways_out=ways_out
            )
            if types[key] == "number" and (cell := advice.looks_dated(stats)):
                message = (
                    f"{quote(name)} is read as numbers, but {quote(cell)} may be a date. "
                    "To read dates, set date_format to %Y%m%d."
                )
                notices.append(Notice("mixed_column", message, name))
    if not types:
        raise _nothing_left(
            notices, [key for key in roles.features if reasons.get(key)], header.names
        )
    return types, notices


def _count_as_levels(scanner: Scanner, keys: Sequence[str]) -> None:
    """Cells that were read as numbers or as listed gaps have to be read again, as text."""
    recount = {}
    for key in keys:
        style, stats = scanner.styles[key], scanner.column_stats[key]
        if not style.as_text:
            scanner.styles[key] = as_category(style)
            if stats.count("plain") or (style.na_values and stats.count("gap")):
                recount[key] = scanner.styles[key]
    scanner.scan(recount)


def as_category(style: Style) -> Style:
    return Style(type="category", na_values=style.na_values, edition=style.edition)


def _skipped(name: str, why: str, reason: tuple[str, str] | None) -> Notice:
    message = f"Left out {quote(name)}: {why}. To use it, name it in features."
    if reason:
        message = (
            f"Left out {quote(name)}: it {reason[0]}, and as text is mostly distinct. {reason[1]}"
        )
    return Notice("column_skipped", message, name)


def _nothing_left(
    notices: Sequence[Notice], unread: Sequence[str], names: Mapping[str, str]
) -> InvalidInputError:
    skipped = [notice.feature for notice in notices]
    why = f" Empty, ids or mostly distinct text: {listing(skipped)}." if skipped else ""
    why += " Add one, or name one in features."
    if unread:
        why = " " + next(notice.message for notice in notices if notice.feature == names[unread[0]])
    return InvalidInputError(f"No column is left to predict from.{why}", "no_usable_feature")


def settle_outcomes(
    scanner: Scanner, keys: Sequence[str], options: ReadOptions, *, trained: bool
) -> list[Notice]:
    """The target and the weights, which must be numbers."""
    notices = []
    for key in keys:
        stats, style = scanner.column_stats[key], scanner.styles[key]
        strays = strays_of(stats, style, "number", trained=trained)
        has_numbers = stats.count(*(stray.tag for stray in strays)) < stats.filled
        if not (has_numbers or trained) and len(column_types.levels_of(stats)) == 2:
            advised = "For a yes-or-no target, use loss: logistic"
            strays = [stray._replace(remedy=advised) for stray in strays]
        skips, ways_out = options.skips and has_numbers, [SKIP] * has_numbers
        notices += settle_strays(scanner, key, strays, skips=skips, ways_out=ways_out)
    return notices


def settle_labels(
    scanner: Scanner, key: str, positive: Label | None, options: ReadOptions
) -> tuple[tuple[Label, Label], list[Notice]]:
    """A yes-or-no target's two values. Under `stray: skip`, a few others are gaps."""
    stats, notices = scanner.column_stats[key], []
    labels = column_types.outcomes_of(stats)
    if options.skips and len(labels) > 2:
        counts: Counter[str] = Counter()
        for text, count in stats.spellings.items():
            counts[level_key(text)] += count
        *strays, second, first = sorted(labels, key=lambda label: counts[label_key(label)])
        odd = sum(counts[label_key(label)] for label in strays)
        if stats.are_few(odd) and odd < counts[label_key(second)]:
            stats.spellings = dict.fromkeys(map(label_text, (first, second)), 1)
            labels, name = column_types.outcomes_of(stats), scanner.table.header.names[key]
            message = (
                f"{quote(name)} has {listing(strays, 3)} beside its two outcomes. "
                f"In all, {counted(odd, 'such cell')} became {'gaps' if odd > 1 else 'a gap'}."
            )
            notices.append(Notice("stray_cell", message, name, total=odd))
    return order_labels(labels, positive), notices


def settle_readings(
    scanner: Scanner,
    kinds: Mapping[str, Readable],
    options: ReadOptions,
    *,
    skips: bool,
    ways_out: Sequence[str] = (SKIP,),
) -> list[Notice]:
    """Gives each column of numbers or dates its type, and one way to read each cell."""
    styles = scanner.styles
    for key, kind in kinds.items():
        if styles[key].type is None:
            styles[key] = _typed(scanner, key, kind)
    notices = []
    for key, stray in locale.settle(scanner, kinds, options).items():
        notices += settle_strays(scanner, key, [stray], skips=skips, ways_out=ways_out)
    return notices


def _typed(scanner: Scanner, key: str, kind: Readable) -> Style:
    stats, style = scanner.column_stats[key], scanner.styles[key]
    if kind == "number":
        return style._replace(type=kind, day_first=None, digits=None, date_format=None)
    style = style._replace(type=kind, unit=None)
    if not (years := stats.by_prefix("year:")):
        return style
    if rival := rival_reading(stats, style):
        complaint = (
            f"which may have {rival}. Give date_format, such as "
            f"{'%y/%m/%d or %d/%m/%y' if 'year' in rival else '%b-%d or %b-%y'}."
        )
        example = stats.first(*(f"year:{year}" for year in years))
        if mark := next((each for each in "-." if each in example.text[:3]), None):
            complaint = complaint.replace("/", mark)
        raise scanner.refuse(key, example, complaint, "ambiguous_date")
    return with_century(stats, style)
