"""Puts the application together."""

import logging.config
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from .. import __version__
from ..logs import log_config
from ..services.container import open_services
from ..settings import Settings
from . import errors, model_metrics, openapi
from .front import Front
from .routes import inference, jobs, models, operations, pages, predictions, training

_DESCRIPTION = """Train regression models from posted data, and ask them for predictions.

Press **Try it out** and **Execute** from the top down: the first example trains `house`, which the
others use. If the server has keys, give yours under **Authorize**.
With a spreadsheet, [the web page](./) is easier."""
_EXPOSED = "Inference-Header-Content-Length Location Retry-After X-Model-Id X-Request-Id".split()


class Application(FastAPI):
    def __init__(self, settings: Settings) -> None:
        super().__init__(
            title="Slopewise",
            description=_DESCRIPTION,
            version=__version__,
            lifespan=_lifespan,
            openapi_tags=[{"name": name} for name in ("Train", "Predict", "Manage")],
            docs_url=None,
            redoc_url=None,
            generate_unique_id_function=lambda route: route.name,
            redirect_slashes=False,
        )
        self.settings = settings
        for routes in (training, predictions, models, jobs, inference, operations, pages):
            self.include_router(routes.router)
        for path, files in pages.FILES.items():
            self.mount(path, files)
        self.add_exception_handler(HTTPException, errors.on_routing_error)
        self.add_exception_handler(RequestValidationError, errors.on_bad_parameter)
        self.add_exception_handler(Exception, errors.pass_on)
        self._outermost = self._wrap(Front(super().__call__, settings))

    def _wrap(self, front: Front) -> ASGIApp:
        if not self.settings.cors_origins:
            return front.__call__
        return CORSMiddleware(
            front,
            allow_origins=[origin.rstrip("/") for origin in self.settings.cors_origins],
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=_EXPOSED,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._outermost(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            openapi.complete(super().openapi())
        return super().openapi()


@asynccontextmanager
async def _lifespan(app: Application) -> AsyncIterator[dict[str, object]]:
    logging.config.dictConfig(log_config(app.settings.log_level, "slopewise"))
    async with open_services(app.settings, model_metrics.count) as services:
        yield {"services": services, "drift": model_metrics.DriftGauges()}
