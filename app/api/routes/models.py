"""The registry's routes."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Response

from ...core.errors import InvalidInputError, NotFoundError
from ...registry.description import ModelView
from ...registry.document import Document
from ...registry.names import LAST_VERSION, ModelId, parse_id
from ...services.scratch import Workspace
from ...tables.formats.json_documents import parse_object
from .. import examples, openapi
from ..bodies import read_body
from ..context import Id, Incoming, Name, Use, example
from ..schemas import ModelList, VersionList

router = APIRouter(tags=["Manage"])
_PROMOTION = {
    "type": "object",
    "properties": {"version": {"type": "integer", "minimum": 1, "maximum": LAST_VERSION}},
    "required": ["version"],
    "additionalProperties": False,
}


def _bare(name: str) -> str:
    model = parse_id(name)
    if model.version is not None:
        raise NotFoundError(f"This route takes a name with no version: use {model.name}.")
    return model.name


@router.get("/models")
def list_models(
    services: Use,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    offset: Annotated[int, Query(ge=0, le=2**31 - 1)] = 0,
) -> ModelList:
    """The live version of each name, in order of name."""
    models, total = services.catalog.repository.live_models(limit, offset)
    return ModelList(models=models, total=total)


@router.get("/models/{id}")
def get_model(id: Id, services: Use) -> ModelView:
    """One version of a model."""
    return services.catalog.repository.get(parse_id(id))


@router.get("/models/{name}/versions")
def list_versions(name: Name, services: Use) -> VersionList:
    """A name's versions, oldest first."""
    versions = services.catalog.repository.versions_of(_bare(name))
    return VersionList(versions=versions, total=len(versions))


@router.put("/models/{name}/live", openapi_extra=openapi.json_body(_PROMOTION, examples.PROMOTION))
async def promote(name: Name, call: Incoming, services: Use) -> ModelView:
    """Make one version the one that the bare name serves: promote it, or roll back to it."""
    async with Workspace(services.scratch) as workspace:
        body = await read_body(call, workspace, in_memory=1_024)
    values = parse_object(body) if isinstance(body, bytes) else {}
    version = values.pop("version", None)
    if values or type(version) is not int or not 1 <= version <= LAST_VERSION:
        raise InvalidInputError('The body must be just a version number, such as {"version": 1}.')
    return await to_thread.run_sync(services.catalog.promote, ModelId(_bare(name), version))


@router.get("/models/{id}/export", response_model=dict[str, object])
async def export_model(id: Id, services: Use) -> Response:
    """The model as a JSON file for `/models/import`. It holds no training rows."""
    served = await services.served(parse_id(id))
    content = await to_thread.run_sync(Document.encode, served.document.without_rows())
    disposition = f'attachment; filename="{served.id.replace(":", "-")}.json"'
    return Response(content, 200, {"Content-Disposition": disposition}, "application/json")


@router.delete("/models/{id}", status_code=204)
def delete_model(
    id: Annotated[str, example("house-copy", "name:version, or a bare name for all its versions.")],
    services: Use,
) -> None:
    """Delete a version, or a whole name. The live version goes last."""
    services.catalog.delete(parse_id(id))
