"""Names, ids, and the options that say where a new version goes."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ..core.errors import InvalidInputError, NotFoundError, bad_option, quote
from ..core.options import option
from ..core.text import MOST_CHARACTERS

NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
LAST_VERSION = 999_999_999
_ID = re.compile(f"({NAME_PATTERN})(?::([0-9]{{1,9}}))?")


class ModelId(NamedTuple):
    name: str
    version: int | None = None
    """None stands for the live one."""

    def __str__(self) -> str:
        return self.name if self.version is None else f"{self.name}:{self.version}"

    def not_found(self) -> NotFoundError:
        listed = "/models" if self.version is None else f"/models/{self.name}/versions"
        return NotFoundError(f"There is no model {quote(self)}. GET {listed} lists what there is.")


@lru_cache(maxsize=4_096)
def parse_id(text: str) -> ModelId:
    if not (match := _ID.fullmatch(text)):
        raise NotFoundError(f"There is no model {quote(text)}. An id is like house or house:3.")
    return ModelId(match[1].lower(), None if match[2] is None else int(match[2]))


def parse_name(text: str) -> str:
    if not re.fullmatch(NAME_PATTERN, text):
        raise InvalidInputError(
            f"{quote(text)} cannot be a name. Use 1 to 64 letters, digits, '.', '_' or '-', "
            "beginning with a letter or digit.",
            "invalid_name",
        )
    return text.lower()


def parse_note(text: str | None) -> str | None:
    if text and len(text) > MOST_CHARACTERS:
        raise bad_option(f"note may have at most {MOST_CHARACTERS:,} characters. Shorten it.")
    return text.encode(errors="replace").decode() if text else None


@dataclass(frozen=True, kw_only=True)
class ReleaseOptions:
    name: str = option("", "The model's name. Using it again adds a version.")
    like: str | None = option(
        None, "A model's id. Its name, target, columns and options apply, unless given now."
    )
    promote: bool | None = option(
        None, "Whether it goes live; by default, if it passes the gate against the live version."
    )
    note: str | None = option(None, "Text to keep with the version, and in its history.")

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", parse_name(self.name))
        object.__setattr__(self, "note", parse_note(self.note))
