"""The Open Inference Protocol's routes, as KServe, Triton and MLServer serve them."""

from contextlib import suppress
from functools import partial
from typing import Annotated, TypedDict

from fastapi import APIRouter

from ... import __version__
from ...core.errors import UnavailableError
from ...registry.names import parse_id
from .. import examples, openapi, v2
from ..context import Incoming, Name, Use, example
from ..dispatch import answer
from ..replies import Reply

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])
Version = Annotated[str, example("1", "The version's number.")]
_JSON_LENGTH = b"inference-header-content-length"
_INFER = openapi.json_body(v2.REQUEST_SCHEMA, examples.INFERENCE)


class ServerMetadata(TypedDict):
    name: str
    version: str
    extensions: list[str]


@router.get("")
async def server_metadata() -> ServerMetadata:
    """The server's name, version and extensions."""
    return ServerMetadata(name="slopewise", version=__version__, extensions=["binary_tensor_data"])


@router.get("/health/live")
async def server_live() -> dict[str, bool]:
    """The process answers."""
    return {"live": True}


@router.get("/health/ready")
async def server_ready() -> dict[str, bool]:
    """The server takes requests."""
    return {"ready": True}


@router.get("/models/{name}")
async def model_metadata(name: Name, services: Use) -> v2.ModelMetadata:
    """The live version's inputs and output, and the name's versions."""
    served, catalog = await services.served(parse_id(name)), services.catalog
    model, versions = served.identity, []
    if catalog.database_is_up:
        with suppress(UnavailableError):
            versions = await services.reads.run(catalog.repository.version_numbers, model.name)
    return v2.metadata(served, versions)


@router.get("/models/{name}/ready")
async def model_ready(name: Name, services: Use) -> dict[str, str | bool]:
    """Whether the model can be served."""
    return {"name": (await services.served(parse_id(name))).identity.name, "ready": True}


@router.post("/models/{name}/infer", response_model=v2.Inference, openapi_extra=_INFER)
async def infer(name: Name, call: Incoming) -> Reply:
    """Predict from one tensor of [rows, features], or from one tensor for each feature by name."""
    served = await call.services.served(parse_id(name))
    work = partial(v2.infer, served, call.headers.get(_JSON_LENGTH, b""))
    built = await answer(call, served, work)
    if built.priced:
        call.services.traffic.add(served, built.priced)
    if built.json_length is None:
        return Reply(call, built.content)
    length = (_JSON_LENGTH, b"%d" % built.json_length)
    return Reply(call, built.content, b"application/octet-stream", length)


@router.get("/models/{name}/versions/{version}")
async def version_metadata(name: Name, version: Version, services: Use) -> v2.ModelMetadata:
    """One version's inputs and output."""
    return await model_metadata(f"{name}:{version}", services)


@router.get("/models/{name}/versions/{version}/ready")
async def version_ready(name: Name, version: Version, services: Use) -> dict[str, str | bool]:
    """Whether that version can be served."""
    return await model_ready(f"{name}:{version}", services)


@router.post(
    "/models/{name}/versions/{version}/infer",
    response_model=v2.Inference,
    openapi_extra=_INFER,
)
async def version_infer(name: Name, version: Version, call: Incoming) -> Reply:
    """Predict with one version."""
    return await infer(f"{name}:{version}", call)
