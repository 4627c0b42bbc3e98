"""Errors as RFC 9457 problems, and back. Only this module knows which status an error has."""

from http import HTTPStatus
from typing import TypedDict

from .core import errors
from .core.errors import SlopewiseError


class Problem(TypedDict):
    title: str
    status: int
    code: str
    detail: str


class MethodNotAllowedError(SlopewiseError):
    code = "method_not_allowed"


_KINDS: dict[int, type[SlopewiseError]] = {
    401: errors.UnauthorizedError,
    403: errors.ForbiddenError,
    404: errors.NotFoundError,
    405: MethodNotAllowedError,
    408: errors.IdleError,
    409: errors.ConflictError,
    413: errors.TooLargeError,
    415: errors.UnsupportedError,
    422: errors.InvalidInputError,
    503: errors.UnavailableError,
}


def problem_of(error: SlopewiseError) -> Problem:
    status = next((status for status, kind in _KINDS.items() if isinstance(error, kind)), 500)
    title = HTTPStatus(status).phrase
    return Problem(title=title, status=status, code=error.code, detail=error.detail)


def error_of(status: int, detail: str, code: str | None = None) -> SlopewiseError:
    """A gateway's 502 and 504 also mean that the service is away."""
    error = _KINDS.get(503 if status in (502, 504) else status, SlopewiseError)(detail, code)
    error.status = status
    return error
