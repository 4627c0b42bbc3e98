"""Where a version came from."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict


class Data(TypedDict):
    sha256: str
    bytes: int
    files: list[str]
    """Their names; none for JSON."""
    file_count: NotRequired[int]
    """Where there are too many to name."""


@dataclass(frozen=True)
class Provenance:
    """A model of format 1 has none of these."""

    note: str | None = None
    data: Data | None = None
    asked: dict[str, Any] | None = None
    """The options of its training as they were given, with each `auto` still open."""
