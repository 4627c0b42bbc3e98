"""The first thing that every request meets, and the last: its id, the guards, errors, metrics."""

import itertools
import re
import secrets
from time import perf_counter

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import monitoring
from app.api.access import Access
from app.api.errors import error_response
from app.api.routes.predictions import predict
from app.core.errors import SlopewiseError
from app.services.workers import as_our_error
from app.settings import Settings

_PREDICT = re.compile(r"/models/([^/]+)/predict")
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE"})
_CLIENT_LEFT = 499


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
        scope["header_map"], status, route = headers, 0, None

        def send_tagged(message: Message) -> object:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        tagged: Send = send_tagged  # type: ignore[assignment]
        try:
            self._access.check(scope, path, headers)
            if method == "POST" and (match := _PREDICT.fullmatch(path)):
                # The very handler that the router has, which would cost more than the prediction.
                route = "/models/{id}/predict"
                await (await predict(match[1], Request(scope, receive)))(scope, receive, tagged)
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
