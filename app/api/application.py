"""Puts the application together."""

import logging.config
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from app import __version__
from app.api import errors, openapi
from app.api.front import Front
from app.api.routes import inference, jobs, models, operations, pages, predictions, training
from app.logs import log_config
from app.services.container import Services, open_services
from app.settings import Settings

_DESCRIPTION = """Train regression models from posted data, and ask them for predictions.

Press **Try it out** and **Execute** from the top down: the first example trains `house`, which the
others use. If the server has keys, give yours under **Authorize**.
With a spreadsheet, [the web page](./) is easier."""


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[dict[str, Services]]:
        logging.config.dictConfig(log_config(settings.log_level, "slopewise"))
        async with open_services(settings) as services:
            yield {"services": services}

    app = FastAPIOffline(
        title="Slopewise",
        description=_DESCRIPTION,
        version=__version__,
        lifespan=lifespan,
        redoc_url=None,
        static_url="/static-docs",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for routes in (training, predictions, models, jobs, inference, operations, pages):
        app.include_router(routes.router)
    app.mount("/static", pages.static_files)
    app.add_exception_handler(HTTPException, errors.on_routing_error)
    app.add_exception_handler(RequestValidationError, errors.on_bad_parameter)
    app.add_middleware(Front, settings=settings)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in settings.cors_origins],
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Location", "Retry-After", "X-Model-Id", "X-Request-Id"],
        )
    openapi.complete(app)
    return app
