"""The first thing that every request meets, and the last: its id, the guards, errors, metrics."""

import itertools
import re
import secrets
from collections.abc import Awaitable, Callable
from functools import lru_cache
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core.errors import SlopewiseError
from ..services.workers import as_our_error
from ..settings import Settings
from . import monitoring
from .access import Access
from .context import Call
from .errors import error_response
from .routes.inference import infer
from .routes.predictions import predict

_START = "http.response.start"
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE"})
_CLIENT_LEFT = 499


@lru_cache(maxsize=4_096)
def _shortcut(path: str) -> tuple[str, Callable[[str, Call], Awaitable[Response]], str] | None:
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
        self._access = Access(settings)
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
        status, route = 0, None

        def send_tagged(message: Message) -> object:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        tagged: Send = send_tagged  # type: ignore[assignment]
        try:
            self._access.check(scope, path, headers)
            if method == "POST" and len(path) < 200 and (shortcut := _shortcut(path)):
                route, handler, model = shortcut
                response = await handler(model, Call(scope, receive, headers))
                response.raw_headers.append((b"x-request-id", request_id))
                status = 200
                await send({"type": _START, "status": 200, "headers": response.raw_headers})
                await send({"type": "http.response.body", "body": response.body})
            else:
                await self._app(scope, receive, tagged)
        except ClientDisconnect:
            status = _CLIENT_LEFT
        except Exception as error:
            if (known := as_our_error(error)) is None:
                fields = {"request_id": request_id.decode()}
                monitoring.logger.exception("unexpected error", extra={"fields": fields})
                known = SlopewiseError("The server failed. Its log has this request's id.")
            if not status:
                await error_response(known, path)(scope, receive, tagged)
        finally:
            route = route or getattr(scope.get("route"), "path", "other")
            method = method if method in _METHODS else "other"
            monitoring.record(request_id, method, path, route, status, perf_counter() - started)

    def _route_path(self, scope: Scope) -> str:
        """The path below the prefix, whether or not the proxy has stripped that."""
        root = scope["root_path"] = self._root or scope["root_path"]
        path: str = scope["path"]
        if path == root or path.startswith(f"{root}/"):
            path = path.removeprefix(root) or "/"
        scope["path"] = root + path
        return path
