"""From a column's tally to its type: a number, a date, a category, or nothing of use."""

import re
from collections import Counter

import numpy as np

from ..core.blocks import FeatureType, Label
from ..core.errors import Notice, quote
from ..core.features import fold_text, label_text
from .readings import Readable
from .survey import Surveyor, Tally
from .words import read_word, tidy_level

_POSTCODE = re.compile(r"(.*[\W_])?(zip([\W_]?code|5)?|post(al)?[\W_]?code|plz|c[oó]digo.postal)")
_ARTICLE = {"number": "a number", "date": "a date"}


def is_postcode(key: str) -> bool:
    return bool(_POSTCODE.fullmatch(key))


def _is_stray(odd: int, tally: Tally) -> bool:
    return odd <= max(2, tally.filled / 10) and 2 * odd <= tally.filled


def feature_type(surveyor: Surveyor, key: str) -> FeatureType:
    tally = surveyor.tallies[key]
    counts = tally.counts
    kind: Readable = "date" if counts["date"] > counts["number"] else "number"
    if not _is_stray(tally.filled - counts[kind] - counts["infinity"], tally):
        return "category"
    if kind == "number" and counts["padded"] and tally.whole:
        # Codes have one length, or many zeros. One 007 among 80 and 120 is a slip.
        if len(tally.digits) == 1 or not _is_stray(counts["padded"], tally):
            return "category"
        complaint = (
            "with a leading zero among plain numbers. Remove the zero, or name the column in "
            "categorical if these are codes."
        )
        raise surveyor.refuse(key, tally.first("padded"), complaint, "stray_cell")
    require(surveyor, key, kind, "Correct or empty it, or name the column in categorical.")
    return kind


def require(surveyor: Surveyor, key: str, kind: Readable, remedy: str) -> None:
    """Refuse the first cell that is neither of this kind nor missing."""
    tally = surveyor.tallies[key]
    if tally.filled > tally.counts[kind]:
        example = tally.first(*{"number", "date", "infinity", "text"} - {kind})
        wanted = "finite" if example == tally.examples.get("infinity") else _ARTICLE[kind]
        raise surveyor.refuse(key, example, f"which is not {wanted}. {remedy}", "stray_cell")
    if tally.counts["percent"] and tally.counts["bare"]:
        rarer = min("bare", "percent", key=tally.counts.__getitem__)
        complaint = "in a column where some numbers have % and some do not. Write them one way."
        raise surveyor.refuse(key, tally.first(rarer), complaint, "stray_cell")
    currencies = sorted(e for tag, e in tally.examples.items() if tag.startswith("currency:"))
    if len(currencies) > 1:
        complaint = (
            f"in another currency than {quote(currencies[0].text)} before it. Convert them to one."
        )
        raise surveyor.refuse(key, currencies[1], complaint, "stray_cell")


def reason_to_skip(tally: Tally, kind: FeatureType) -> str | None:
    if not tally.filled:
        return "it is empty"
    if kind == "number":
        ids = tally.smallest
        is_id = tally.whole and len(ids) > 1 and np.diff(ids).all()
        return "it numbers the rows" if is_id else None
    if kind == "category":
        distinct, rows = len(levels_of(tally)) + tally.forgotten, tally.filled + tally.counts["gap"]
        if distinct == rows > 2 or distinct > max(rows / 2, 10):
            return "it is text that is mostly distinct"
    return None


def mixed_notice(name: str, tally: Tally) -> Notice | None:
    kind = "date" if tally.counts["date"] > tally.counts["number"] else "number"
    if not (tally.counts[kind] and tally.counts["text"]):
        return None
    message = (
        f"{quote(name)} mixes {kind}s with text such as {quote(tally.first('text').text)}, "
        "so it is read as a category."
    )
    return Notice("mixed_column", message, name)


def levels_of(tally: Tally) -> dict[str, str]:
    """Each level's key, and its commonest spelling."""
    tidied: Counter[str] = Counter()
    for text, count in tally.spellings.items():
        tidied[tidy_level(text)] += count
    levels: dict[str, str] = {}
    # Between equally common spellings, Madrid is better than MADRID or madrid.
    for text in sorted(tidied, key=lambda text: (-tidied[text], not text.istitle(), text)):
        levels.setdefault(fold_text(text), text)
    return levels


def outcomes_of(tally: Tally) -> list[Label]:
    """A yes-or-no target's values, in the types that JSON would give them."""
    levels = [text for text in levels_of(tally).values() if read_word(text).kind != "gap"]
    if set(levels) <= {"true", "false"}:
        return [text == "true" for text in levels]
    numbers = [read_word(text).usual for text in levels]
    if any(n is None or label_text(n) != text for n, text in zip(numbers, levels, strict=True)):
        return list(levels)
    return [int(n) if n.is_integer() else n for n in numbers if n is not None]
