"""The one tree of errors, and the warnings that go with an answer."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from .types import Ints


class SlopewiseError(Exception):
    """A failure, with a sentence for people and a code for programs."""

    code = "internal_error"
    status: int | None = None
    """That of the answer, if it came from a server."""

    def __init__(self, detail: str, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code


class InvalidInputError(SlopewiseError, ValueError):
    code = "invalid_input"


class FitError(InvalidInputError):
    """Well-formed data that has no fit under these options."""


class TooHeavyError(SlopewiseError):
    """Not a failure: the fit belongs in a process of its own."""


class ModelNeededError(SlopewiseError):
    """Not a failure: the request's body names a further model, whose id is the detail."""


class NotFoundError(SlopewiseError):
    code = "not_found"


class ConflictError(SlopewiseError):
    code = "conflict"


class IdleError(SlopewiseError):
    code = "request_timeout"


class TooLargeError(SlopewiseError):
    code = "too_large"


class NoRoomError(SlopewiseError):
    """Not a failure: the answer needs more bytes than were set aside for it."""

    size: int

    def past(self, limit: int) -> TooLargeError:
        return TooLargeError(
            f"The answer would be about {self.size:,} bytes, and the limit is {int(limit):,}. "
            "Ask for less at a time."
        )


class UnsupportedError(SlopewiseError):
    code = "unsupported_media_type"


class UnauthorizedError(SlopewiseError):
    code = "unauthorized"


class ForbiddenError(SlopewiseError):
    code = "forbidden"


class UnavailableError(SlopewiseError):
    code = "unavailable"


class Notice(NamedTuple):
    """A warning. There is one for each cause, with the feature and the rows that it applies to."""

    code: str
    message: str
    feature: str | None = None
    rows: Ints | None = None
    total: int | None = None
    """How many rows or cells it is about, where `rows` does not list them."""


def bad_option(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, "invalid_option")


def refuse_unknown_options(given: Iterable[str], known: Collection[str]) -> None:
    for name in (each for each in given if each not in known):
        close = get_close_matches(name[:40], known, 1)
        hint = f"Did you mean {quote(close[0])}?" if close else "Remove it."
        raise bad_option(f"There is no option {quote(name)} here. {hint}")


def check_room(size: int, room: int) -> None:
    if size > room:
        error = NoRoomError("The answer needs more room.")
        error.size = size
        raise error


def overflow(what: str) -> FitError:
    return FitError(f"{what} would overflow 64-bit numbers. Use smaller values.", "overflow")


def quote(value: object) -> str:
    """Show users' text in a message, cut short."""
    text = str(value).encode(errors="replace").decode()
    return f"'{text}'" if len(text) <= 40 else f"'{text[:37]}...'"


def listing(values: Sequence[object], most: int = 6) -> str:
    shown = ", ".join(map(quote, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
