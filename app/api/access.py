"""Who may ask for what. All of it is decided before a body is read."""

import re
from functools import lru_cache
from hmac import compare_digest

from starlette.types import Scope

from ..core.errors import ForbiddenError, UnauthorizedError
from ..settings import LOOPBACK_NAMES, Settings

OPEN_PATHS = re.compile(r"/|/docs|/openapi\.json|/static(-docs)?/.*|(/v2)?/health/(live|ready)")
_READING_POSTS = re.compile(r"/models/[^/]+/(predict|metrics)|/v2/models/.+/infer")
_FORWARDING = frozenset(
    b"forwarded via x-forwarded-for x-forwarded-host x-forwarded-proto x-real-ip".split()
)
Headers = dict[bytes, bytes]


def only_reads(method: str, path: str) -> bool:
    return method in ("GET", "HEAD") or (method == "POST" and bool(_READING_POSTS.fullmatch(path)))


class Access:
    def __init__(self, settings: Settings) -> None:
        self._full = [key.encode() for key in settings.api_key]
        self._reading = [key.encode() for key in settings.read_key]
        self._has_keys = settings.has_keys
        self._local_only = settings.auth == "on" and not settings.has_keys
        self._origins = {origin.rstrip("/").encode() for origin in settings.cors_origins}

    def check(self, scope: Scope, path: str, headers: Headers) -> bool:
        """Whether the caller may do everything."""
        if b"origin" in headers:
            self._check_origin(headers)
        if self._has_keys:
            return self._check_key(scope["method"], path, headers.get(b"authorization", b""))
        if self._local_only and not (_is_local(scope, headers) or OPEN_PATHS.fullmatch(path)):
            raise ForbiddenError(
                "With no key set, only callers on this machine are served, and not through a "
                "proxy. Set SLOPEWISE_API_KEY on the server."
            )
        return True

    def _check_origin(self, headers: Headers) -> None:
        origin = headers[b"origin"]
        # A proxy may rewrite Host, but a page cannot forge what its browser says of the site.
        own = headers.get(b"sec-fetch-site") == b"same-origin"
        own = own or origin.partition(b"://")[2].lower() == headers.get(b"host", b"?").lower()
        if not (own or origin in self._origins or b"*" in self._origins):
            raise ForbiddenError(
                "Another site's page may not call this service. To let it, list its origin in "
                "SLOPEWISE_CORS_ORIGINS."
            )

    def _check_key(self, method: str, path: str, authorization: bytes) -> bool:
        scheme, _, key = authorization.partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        if any(compare_digest(key, known) for known in self._full):
            return True
        if OPEN_PATHS.fullmatch(path):
            return False
        if not any(compare_digest(key, known) for known in self._reading):
            problem = "The key is not known" if key else "A key is needed"
            raise UnauthorizedError(f"{problem}. Send it as 'Authorization: Bearer KEY'.")
        if not only_reads(method, path):
            raise ForbiddenError("This key may only read and predict. Use one that may write.")
        return False


def _is_local(scope: Scope, headers: Headers) -> bool:
    client = scope.get("client")  # None on a Unix socket.
    address = client[0] if client else "::1"
    return _is_loopback(address, headers.get(b"host", b"")) and _FORWARDING.isdisjoint(headers)


@lru_cache(maxsize=64)
def _is_loopback(address: str, host: bytes) -> bool:
    """The Host counts too: another site can point its own name at 127.0.0.1."""
    name = re.sub(r":[0-9]*$", "", host.decode("latin-1")).strip("[]")
    return bool(LOOPBACK_NAMES.fullmatch(address) and LOOPBACK_NAMES.fullmatch(name))
