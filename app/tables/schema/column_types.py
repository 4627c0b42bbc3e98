"""From a column's cells to its type: a number, a date, a category, or nothing of use."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from ...core.data.blocks import FeatureType
from ...core.text import fold_text, label_key, label_text
from ...core.types import Label
from ..parsing.levels import level_key, tidy_levels
from ..parsing.scalar import parse_cell
from ..parsing.style import Readable, Style
from ..parsing.units import is_known
from ..table import Header
from . import names
from .column_stats import ColumnStats
from .strays import Stray, strays_of

FEW_LEVELS = 10
NUMBERS_THE_ROWS = "it numbers the rows"
_TOO_MANY_TO_BE_CHANCE = 50
_PADDED = Stray("padded", "with a leading zero among plain numbers", "Remove the zero")


def likeliest_kind(stats: ColumnStats) -> Readable:
    return "date" if stats.count("date") > stats.count("number") else "number"


def feature_type(
    stats: ColumnStats, style: Style, *, skips: bool
) -> tuple[FeatureType, list[Stray]]:
    """And the cells that do not belong in it."""
    kind = likeliest_kind(stats)
    strays = strays_of(stats, style, kind, trained=False)
    odd = stats.count(*(stray.tag for stray in strays if stray.makes_text))
    if odd and (is_labelled_by_numbers(stats, style) or not stats.count(kind)):
        return "category", []
    if not (stats.are_few(odd) or (skips and 2 * odd < stats.filled)):
        return "category", []
    if kind == "number" and stats.count("padded") and stats.whole:
        if are_padded_codes(stats):
            return "category", []
        strays.append(_PADDED)
    return kind, strays


def are_padded_codes(stats: ColumnStats) -> bool:
    """Codes have one length, or many zeros. One 007 among 80 and 120 is a slip."""
    padded = stats.count("padded")
    return bool(padded and stats.whole) and (len(stats.widths) == 1 or not stats.are_few(padded))


def is_labelled_by_numbers(stats: ColumnStats, style: Style) -> bool:
    """Whether its unit may be just the end of a few names, such as 4WD."""
    has_few = not stats.count("plain") and len(stats.spellings) <= FEW_LEVELS
    return bool(has_few and style.unit and not (style.notation or is_known(style.unit)))


def is_index(header: Header, key: str) -> bool:
    """Whether it has no name but one that pandas gave it."""
    name = header.names[key]
    return key in header.unnamed or name.startswith("Unnamed: ") or names.is_pandas_index(name)


def are_repeated_ids(stats: ColumnStats, name: str) -> bool:
    is_bare = stats.whole and not stats.by_prefix("unit:")
    return names.names_a_group(name) and is_bare and not np.diff(stats.smallest).all()


def reason_to_skip(stats: ColumnStats, kind: FeatureType, header: Header, key: str) -> str | None:
    name = header.names[key]
    if not stats.filled:
        return "it is empty"
    if names.is_pandas_index(name):
        return "it is the index of a pandas frame"
    if kind == "number":
        is_unnamed = is_index(header, key)
        return NUMBERS_THE_ROWS if _numbers_rows(stats, name, is_unnamed=is_unnamed) else None
    rows = stats.filled + stats.count("gap")
    if kind == "category" and len(stats.spellings) + stats.forgotten > rows / 2:
        distinct = len(levels_of(stats)) + stats.forgotten
        if distinct == rows > 2 or distinct > max(rows / 2, FEW_LEVELS):
            return "it is text that is mostly distinct"
    return None


def _numbers_rows(stats: ColumnStats, name: str, *, is_unnamed: bool) -> bool:
    ids = stats.smallest
    if not stats.whole or len(ids) < 2 or stats.by_prefix("unit:"):
        return False
    steps = np.diff(ids)
    if not steps.all():
        # Frames that were joined end to end each count from 0 again.
        return bool(is_unnamed and ids[0] == 0 and steps.max() == 1 and steps.sum() > FEW_LEVELS)
    if not (is_unnamed or names.may_number_rows(name)):
        return False
    is_run = len(ids) >= _TOO_MANY_TO_BE_CHANCE or steps.mean() <= 2
    return bool(is_unnamed or names.is_id(name) or is_run)


def levels_of(stats: ColumnStats) -> dict[str, str]:
    """Each level's key, and its commonest spelling."""
    shown, keys = tidy_levels(list(stats.spellings))
    if len(only := dict(zip(keys, shown, strict=True))) == len(keys):
        return only
    tidied: Counter[str] = Counter()
    for text, count in zip(shown, stats.spellings.values(), strict=True):
        tidied[text] += count
    levels: dict[str, str] = {}
    # Between equally common spellings, Madrid is better than MADRID or madrid.
    for text in sorted(tidied, key=lambda text: (-tidied[text], not text.istitle(), text)):
        levels.setdefault(fold_text(text), text)
    return levels


def by_rarity(labels: Collection[Label], stats: ColumnStats) -> dict[Label, int]:
    """How many cells each of a column's outcomes has, the rarest first."""
    counts: Counter[str] = Counter()
    for text, count in stats.spellings.items():
        counts[level_key(text)] += count
    counted = ((label, counts[label_key(label)]) for label in labels)
    return dict(sorted(counted, key=lambda each: each[1]))


def outcomes_of(found: Collection[str]) -> list[Label]:
    """A yes-or-no target's values, in the types that JSON would give them."""
    levels = [text for text in found if parse_cell(text).kind != "gap"]
    if len(levels) == 1:  # Then None or a minus is the other outcome, and no gap.
        levels += [text for text in found if fold_text(text) in ("none", "-")][:1]
    if set(levels) <= {"true", "false"}:
        return [text == "true" for text in levels]
    numbers = [parse_cell(text).usual for text in levels]
    if any(n is None or label_text(n) != text for n, text in zip(numbers, levels, strict=True)):
        return list(levels)
    return [int(n) if n.is_integer() else n for n in numbers if n is not None]
