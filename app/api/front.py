"""The first thing that every request meets, and the last: its id, the guards, errors, metrics."""

import itertools
import re
import secrets
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import lru_cache
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from ..core.errors import IdleError, SlopewiseError
from ..services.workers import as_our_error
from ..settings import Settings
from . import monitoring
from .access import Access
from .call import Call
from .errors import error_response
from .patience import Patience
from .replies import Reply
from .routes.inference import infer
from .routes.predictions import predict

_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE"})
_CLIENT_LEFT = 499


@lru_cache(maxsize=4_096)
def _shortcut(path: str) -> tuple[str, Callable[[str, Call], Awaitable[Reply]], str] | None:
    """The router's own handler for a prediction, since routing would cost more than predicting."""
    match path.split("/"):
        case ["", "models", model, "predict"]:
            return "/models/{id}/predict", predict, model
        case ["", "v2", "models", name, "infer"]:
            return "/v2/models/{name}/infer", infer, name
        case ["", "v2", "models", name, "versions", version, "infer"]:
            return "/v2/models/{name}/versions/{version}/infer", infer, f"{name}:{version}"
    return None


class Front:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._root = app, settings.root_path
        self._access, self._patience = Access(settings), Patience(settings.max_idle_seconds)
        self._id_pattern, self._ids = secrets.token_hex(4).encode() + b"-%x", itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, method, headers = perf_counter(), scope["method"], dict(scope["headers"])
        path = self._route_path(scope) if self._root or scope["root_path"] else scope["path"]
        request_id = headers.get(b"x-request-id")
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = self._id_pattern % next(self._ids)
        call, route = Call(scope, receive, send, headers, request_id, self._patience), None
        try:
            call.may_write = self._access.check(scope, path, headers)
            if method == "POST" and len(path) < 200 and (shortcut := _shortcut(path)):
                route, handler, model = shortcut
                reply = await handler(model, call)
                if reply.is_small and isinstance(reply.content, bytes):
                    await call.send_at_once(reply.raw_headers, reply.content)
                else:
                    await reply(scope, receive, call.send)
            else:
                scope["state"]["call"] = call
                await self._app(scope, receive, call.send)
        except ClientDisconnect:
            call.status = _CLIENT_LEFT
        except Exception as error:
            await _refuse(call, error, path, receive)
        finally:
            route = route or getattr(scope.get("route"), "path", "other")
            method = method if method in _METHODS else "other"
            seconds = perf_counter() - started
            monitoring.record(request_id, method, path, route, call.status, seconds)
            if call.held:
                await call.held.close()

    def _route_path(self, scope: Scope) -> str:
        """The path below the prefix, whether or not the proxy has stripped that."""
        root = scope["root_path"] = self._root or scope["root_path"]
        path: str = scope["path"]
        if path == root or path.startswith(f"{root}/"):
            path = path.removeprefix(root) or "/"
        scope["path"] = root + path
        return path


async def _refuse(call: Call, error: Exception, path: str, receive: Receive) -> None:
    if (known := as_our_error(error)) is None:
        fields = {"request_id": call.request_id.decode()}
        monitoring.logger.exception("unexpected error", extra={"fields": fields})
        known = SlopewiseError("The server failed. Its log has this request's id.")
    if call.status:
        call.status = _CLIENT_LEFT if isinstance(error, IdleError) else call.status
        return
    # The frames hold what was read of the body, and discarding the rest of it may take long.
    traceback.clear_frames(error.__traceback__)
    with suppress(IdleError):
        await error_response(known, path)(call.scope, receive, call.send)
