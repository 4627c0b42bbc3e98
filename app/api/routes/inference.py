"""The Open Inference Protocol's routes, as KServe, Triton and MLServer serve them."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response
from typing_extensions import TypedDict

from ... import __version__
from ...registry.names import parse_id
from .. import examples, openapi, tensors
from ..context import Incoming, Name, Use, example
from ..dispatch import JsonBytes, answer

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])
Version = Annotated[str, example("1", "The version's number.")]
_INFER = openapi.json_body(tensors.REQUEST_SCHEMA, examples.INFERENCE)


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
async def model_metadata(name: Name, services: Use) -> tensors.ModelMetadata:
    """The live version's inputs and output."""
    return tensors.metadata(await services.served(parse_id(name)))


@router.get("/models/{name}/ready")
async def model_ready(name: Name, services: Use) -> dict[str, str | bool]:
    """Whether the model can be served."""
    return {"name": (await services.served(parse_id(name))).identity.name, "ready": True}


@router.post("/models/{name}/infer", response_model=tensors.Inference, openapi_extra=_INFER)
async def infer(name: Name, call: Incoming) -> Response:
    """Predict from one tensor of [rows, features], or from one tensor for each feature by name."""
    served = await call.services.served(parse_id(name))
    work = partial(tensors.infer, served, call.headers.get(b"inference-header-content-length", b""))
    return JsonBytes(await answer(call, served, work))


@router.get("/models/{name}/versions/{version}")
async def version_metadata(name: Name, version: Version, services: Use) -> tensors.ModelMetadata:
    """One version's inputs and output."""
    return await model_metadata(f"{name}:{version}", services)


@router.get("/models/{name}/versions/{version}/ready")
async def version_ready(name: Name, version: Version, services: Use) -> dict[str, str | bool]:
    """Whether that version can be served."""
    return await model_ready(f"{name}:{version}", services)


@router.post(
    "/models/{name}/versions/{version}/infer",
    response_model=tensors.Inference,
    openapi_extra=_INFER,
)
async def version_infer(name: Name, version: Version, call: Incoming) -> Response:
    """Predict with one version."""
    return await infer(f"{name}:{version}", call)
