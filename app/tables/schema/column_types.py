"""From a column's cells to its type: a number, a date, a category, or nothing of use."""

import re
from collections import Counter

import numpy as np

from ...core.data.blocks import FeatureType
from ...core.errors import Notice, quote
from ...core.text import fold_text, label_text
from ...core.types import Label
from ..parsing.scalar import Readable, parse_cell, tidy_level
from .scan import ColumnStats, Scanner

_POSTCODE = re.compile(r"(.*[\W_])?(zip([\W_]?code|5)?|post(al)?[\W_]?code|plz|c[oó]digo.postal)")
_ARTICLE = {"number": "a number", "date": "a date"}


def is_postcode(key: str) -> bool:
    return bool(_POSTCODE.fullmatch(key))


def _is_stray(odd: int, stats: ColumnStats) -> bool:
    return odd <= max(2, stats.filled / 10) and 2 * odd <= stats.filled


def feature_type(scanner: Scanner, key: str) -> FeatureType:
    stats = scanner.column_stats[key]
    counts = stats.counts
    kind: Readable = "date" if counts["date"] > counts["number"] else "number"
    if not _is_stray(stats.filled - counts[kind] - counts["infinity"], stats):
        return "category"
    if kind == "number" and counts["padded"] and stats.whole:
        # Codes have one length, or many zeros. One 007 among 80 and 120 is a slip.
        if len(stats.digits) == 1 or not _is_stray(counts["padded"], stats):
            return "category"
        complaint = (
            "with a leading zero among plain numbers. Remove the zero, or name the column in "
            "categorical if these are codes."
        )
        raise scanner.refuse(key, stats.first("padded"), complaint, "stray_cell")
    require(scanner, key, kind, "Correct or empty it, or name the column in categorical.")
    return kind


def require(scanner: Scanner, key: str, kind: Readable, remedy: str) -> None:
    """Refuse the first cell that is neither of this kind nor missing."""
    stats = scanner.column_stats[key]
    if stats.filled > stats.counts[kind]:
        example = stats.first(*{"number", "date", "infinity", "text"} - {kind})
        wanted = "finite" if example == stats.examples.get("infinity") else _ARTICLE[kind]
        raise scanner.refuse(key, example, f"which is not {wanted}. {remedy}", "stray_cell")
    if stats.counts["percent"] and stats.counts["bare"]:
        rarer = min("bare", "percent", key=stats.counts.__getitem__)
        complaint = "in a column where some numbers have % and some do not. Write them one way."
        raise scanner.refuse(key, stats.first(rarer), complaint, "stray_cell")
    currencies = sorted(e for tag, e in stats.examples.items() if tag.startswith("currency:"))
    if len(currencies) > 1:
        complaint = (
            f"in another currency than {quote(currencies[0].text)} before it. Convert them to one."
        )
        raise scanner.refuse(key, currencies[1], complaint, "stray_cell")


def reason_to_skip(stats: ColumnStats, kind: FeatureType) -> str | None:
    if not stats.filled:
        return "it is empty"
    if kind == "number":
        ids = stats.smallest
        is_id = stats.whole and len(ids) > 1 and np.diff(ids).all()
        return "it numbers the rows" if is_id else None
    if kind == "category":
        distinct, rows = len(levels_of(stats)) + stats.forgotten, stats.filled + stats.counts["gap"]
        if distinct == rows > 2 or distinct > max(rows / 2, 10):
            return "it is text that is mostly distinct"
    return None


def mixed_notice(name: str, stats: ColumnStats) -> Notice | None:
    kind = "date" if stats.counts["date"] > stats.counts["number"] else "number"
    if not (stats.counts[kind] and stats.counts["text"]):
        return None
    message = (
        f"{quote(name)} mixes {kind}s with text such as {quote(stats.first('text').text)}, "
        "so it is read as a category."
    )
    return Notice("mixed_column", message, name)


def levels_of(stats: ColumnStats) -> dict[str, str]:
    """Each level's key, and its commonest spelling."""
    tidied: Counter[str] = Counter()
    for text, count in stats.spellings.items():
        tidied[tidy_level(text)] += count
    levels: dict[str, str] = {}
    # Between equally common spellings, Madrid is better than MADRID or madrid.
    for text in sorted(tidied, key=lambda text: (-tidied[text], not text.istitle(), text)):
        levels.setdefault(fold_text(text), text)
    return levels


def outcomes_of(stats: ColumnStats) -> list[Label]:
    """A yes-or-no target's values, in the types that JSON would give them."""
    levels = [text for text in levels_of(stats).values() if parse_cell(text).kind != "gap"]
    if set(levels) <= {"true", "false"}:
        return [text == "true" for text in levels]
    numbers = [parse_cell(text).usual for text in levels]
    if any(n is None or label_text(n) != text for n, text in zip(numbers, levels, strict=True)):
        return list(levels)
    return [int(n) if n.is_integer() else n for n in numbers if n is not None]


def require_outcome_and_weights(
    scanner: Scanner, target: str, weights: str | None, *, has_labels: bool
) -> dict[str, Readable]:
    kinds: dict[str, Readable] = {}
    if not has_labels:
        remedy = "Correct or empty it; for a yes-or-no target, use loss: logistic."
        require(scanner, target, "number", remedy)
        kinds[target] = "number"
    if weights:
        require(scanner, weights, "number", "A weight is a number, 0 or more.")
        kinds[weights] = "number"
    return kinds
