"""Sends a request again while the service is away, and raises its problems as errors."""

import io
import random
import time
from contextlib import suppress
from typing import Any

import httpx

from .. import __version__
from ..core.errors import InvalidInputError, SlopewiseError, UnavailableError, quote
from ..problems import error_of

_AWAY = (502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE, _CONNECT_SECONDS = 0.2, 30, 10


class Transport:
    """Every request is safe to repeat: it only reads, sets a state, or has an idempotency key."""

    def __init__(
        self, url: str, key: str | None, retries: int, timeout: float | None, **more: Any
    ) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise InvalidInputError(
                f"The URL must be like http://localhost:8000, not {quote(url)}."
            )
        if key and not ((key := key.strip()).isascii() and key.isprintable()):
            raise InvalidInputError("The key may hold only printable ASCII characters.")
        waits = httpx.Timeout(timeout, connect=_CONNECT_SECONDS)
        self.http, self.retries = httpx.Client(base_url=url, timeout=waits, **more), retries
        self.http.headers["User-Agent"] = f"slopewise/{__version__}"
        if key:
            self.http.headers["Authorization"] = f"Bearer {key}"

    def send(self, method: str, path: str, **parts: Any) -> httpx.Response:
        attempt = 0
        while True:
            response = self._attempt(method, path, parts, is_last=attempt >= self.retries)
            if response is not None:
                # An earlier attempt may have deleted it, though its answer was lost.
                is_gone = attempt and method == "DELETE" and response.status_code == 404
                if response.is_success or (is_gone and path.startswith("/models/")):
                    return response
                if response.status_code not in _AWAY or attempt >= self.retries:
                    raise _error_in(response)
            pause(attempt, "" if response is None else response.headers.get("retry-after", ""))
            attempt += 1

    def _attempt(
        self, method: str, path: str, parts: dict[str, Any], *, is_last: bool
    ) -> httpx.Response | None:
        if isinstance(file := parts.get("content"), io.IOBase):
            file.seek(0)
        try:
            return self.http.request(method, path, **parts)
        except httpx.TransportError as error:
            if is_last or isinstance(error, httpx.ReadTimeout):
                address = self.http.base_url.copy_with(userinfo=b"")
                raise UnavailableError(f"There is no answer from {address}: {error}") from error
            return None


def pause(attempt: int, retry_after: str = "") -> None:
    """A little longer at random, so that many clients do not come back at once."""
    seconds = int(retry_after) if retry_after.isdecimal() else _FIRST_PAUSE * 2**attempt
    time.sleep(min(seconds, _LONGEST_PAUSE) * random.uniform(1, 1.2))


def _error_in(response: httpx.Response) -> SlopewiseError:
    status = response.status_code
    with suppress(ValueError, LookupError, TypeError):
        problem = response.json()
        return error_of(status, problem["detail"], problem["code"])
    detail = f"The answer was {status} {response.reason_phrase}, and not from Slopewise."
    if response.has_redirect_location:
        detail += f" It points to {response.headers['location']}."
    return error_of(status, detail)
