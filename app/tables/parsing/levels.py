"""How names and levels are shown and compared."""

import re
import unicodedata
from collections.abc import Sequence

from ...core.text import fold_text

_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)\.0+")
_MAY_END_IN_POINT = re.compile(r"\.0+\s*\n")


def tidy_name(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


def tidy_level(text: str) -> str:
    """A level as it is shown: `12.0` and `TRUE` are the levels that JSON's 12 and true are."""
    text = tidy_name(text.rstrip("\0"))  # Fixed-width exports pad with NULs.
    if whole := _WHOLE_WITH_POINT.fullmatch(text):
        return whole[1]
    return text.lower() if text.lower() in ("true", "false") else text


def level_key(text: str) -> str:
    return fold_text(tidy_level(text))


def tidy_levels(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each as it is shown, and its key. Most need no rule, and are done as one long text."""
    joined = "\n".join([*texts, ""])
    if joined.count("\n") == len(texts) and not (
        "\0" in joined or _MAY_END_IN_POINT.search(joined)
    ):
        keys = list(map(str.strip, unicodedata.normalize("NFKC", joined).casefold().split("\n")))
        if "true" not in keys and "false" not in keys:
            shown = texts if joined.isascii() else unicodedata.normalize("NFC", joined).split("\n")
            return list(map(str.strip, shown[: len(texts)])), keys[:-1]
    shown = list(map(tidy_level, texts))
    return shown, list(map(fold_text, shown))
