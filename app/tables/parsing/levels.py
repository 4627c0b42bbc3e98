"""How names and levels are shown and compared."""

import re
import unicodedata

from ...core.text import fold_text

_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)\.0+")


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
