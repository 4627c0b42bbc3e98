"""Errors as answers."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.routing import Match

from ..core import errors
from ..core.errors import SlopewiseError, quote
from ..problems import MethodNotAllowedError, problem_of

PROBLEM_JSON = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "2"},
}


def error_response(error: SlopewiseError, path: str) -> Response:
    problem = problem_of(error)
    status, headers = problem["status"], _HEADERS.get(problem["status"])
    if path == "/v2" or path.startswith("/v2/"):
        return JSONResponse({"error": error.detail}, 400 if status == 422 else status, headers)
    return JSONResponse(problem, status, headers, PROBLEM_JSON)


async def on_routing_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    path = request.scope["path"].removeprefix(request.scope["root_path"])
    if error.status_code != 405:
        raise errors.NotFoundError(f"There is no route {quote(path)}. /docs lists them.")
    allowed = ", ".join(
        method
        for method in ("GET", "POST", "PUT", "DELETE")
        if any(
            route.matches({**request.scope, "method": method})[0] == Match.FULL
            for route in request.app.routes
        )
    )
    detail = f"{quote(path)} does not take {request.method}. Use {allowed}."
    response = error_response(MethodNotAllowedError(detail), path)
    response.headers["Allow"] = allowed
    return response


async def on_bad_parameter(_request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    raise errors.bad_option(f"{quote(first['loc'][-1])} is not valid: {first['msg']}.")


async def pass_on(_request: Request, error: Exception) -> Response:
    """To `Front`, which answers for every error. Starlette would send a bare 500 first."""
    raise error
