"""The registry's routes."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import msgspec
from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Response
from fastapi.datastructures import QueryParams

from ...core.errors import InvalidInputError, NotFoundError
from ...registry.description import ModelView
from ...registry.history import History
from ...registry.names import LAST_VERSION, ModelId, parse_id, parse_note
from ...registry.repository import Page
from ...services import requests
from ...services.exporting import as_sql, sql_options
from ...tables.formats.json_documents import parse_object
from .. import examples, openapi
from ..bodies import read_body
from ..call import Call
from ..context import Id, Incoming, Name, Use, example
from ..dispatch import THREAD_ROOM, finding_room
from ..replies import JSON, Reply
from ..schemas import ModelList, VersionList

router = APIRouter(tags=["Manage"])
_SQL = b"application/sql; charset=utf-8"
_PROMOTION = {
    "type": "object",
    "properties": {
        "version": {"type": "integer", "minimum": 1, "maximum": LAST_VERSION},
        "note": {"type": "string", "description": "Why, for the name's history."},
    },
    "required": ["version"],
    "additionalProperties": False,
}


def _bare(name: str) -> str:
    model = parse_id(name)
    if model.version is not None:
        raise NotFoundError(f"This route takes a name with no version: use {model.name}.")
    return model.name


async def _page(
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    offset: Annotated[int, Query(ge=0, le=2**31 - 1)] = 0,
) -> Page:
    return Page(limit, offset)


Paged = Annotated[Page, Depends(_page)]


async def _listing(
    call: Call, key: str, fetch: Callable[[int], tuple[list[ModelView], int]]
) -> Response:
    def encoded(room: int) -> bytes:
        views, total = fetch(room)
        return msgspec.json.encode({key: views, "total": total})

    reads = call.services.reads
    return Reply(call, await finding_room(call, lambda room: reads.run(encoded, room), THREAD_ROOM))


@router.get("/models", response_model=ModelList)
async def list_models(page: Paged, call: Incoming, services: Use) -> Response:
    """The live version of each name, in order of name."""
    return await _listing(call, "models", partial(services.catalog.repository.live_models, page))


@router.get("/models/{id}", response_model=ModelView)
async def get_model(id: Id, call: Incoming, services: Use) -> Response:
    """One version of a model."""
    view = await services.reads.run(services.catalog.repository.get, parse_id(id))
    return Reply(call, msgspec.json.encode(view))


@router.get("/models/{name}/versions", response_model=VersionList)
async def list_versions(name: Name, page: Paged, call: Incoming, services: Use) -> Response:
    """A name's versions, oldest first."""
    fetch = partial(services.catalog.repository.versions_of, _bare(name), page)
    return await _listing(call, "versions", fetch)


@router.get("/models/{name}/history")
async def get_history(
    name: Name,
    services: Use,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 1_000,
    offset: Annotated[
        int | None, Query(ge=0, le=2**31 - 1, description="By default, that of the latest events.")
    ] = None,
) -> History:
    """What trained each version, and why it did or did not go live. Oldest first."""
    return await services.reads.run(services.catalog.repository.history, _bare(name), limit, offset)


@router.put("/models/{name}/live", openapi_extra=openapi.json_body(_PROMOTION, examples.PROMOTION))
async def promote(name: Name, call: Incoming, services: Use) -> ModelView:
    """Make one version the one that the bare name serves: promote it, or roll back to it."""
    body = await read_body(call, in_memory=16_384)
    values = parse_object(body) if isinstance(body, bytes) else {}
    version, note = values.pop("version", None), values.pop("note", "")
    if values or (type(version), type(note)) != (int, str) or not 1 <= version <= LAST_VERSION:
        raise InvalidInputError(
            'The body must be a version number, such as {"version": 1}, and may have a note.'
        )
    model = ModelId(_bare(name), version)
    return await services.writes.run(services.catalog.promote, model, parse_note(note))


@router.get(
    "/models/{id}/export",
    response_model=dict[str, object],
    responses={200: {"content": {"application/sql": {"schema": {"type": "string"}}}}},
    openapi_extra={"parameters": openapi.query_parameters(requests.EXPORT)},
)
async def export_model(id: Id, call: Incoming, services: Use) -> Response:
    """The model as a JSON file for `/models/import`, or as SQL. It holds no training rows."""
    sql = sql_options(QueryParams(call.scope["query_string"]).multi_items())
    served = await services.served(parse_id(id))
    if sql:
        with call.while_connected():
            content = await services.batches.run(partial(as_sql, served, sql))
    else:
        encode = served.document.without_rows().encode
        content = await to_thread.run_sync(encode, limiter=services.threads)
    kind, suffix = (_SQL, "sql") if sql else (JSON, "json")
    disposition = f'attachment; filename="{served.id.replace(":", "-")}.{suffix}"'
    return Reply(call, content, kind, (b"content-disposition", disposition.encode()))


@router.delete("/models/{id}", status_code=204)
async def delete_model(
    id: Annotated[str, example("house-copy", "name:version, or a bare name for all its versions.")],
    services: Use,
) -> None:
    """Delete a version, or a whole name. The live version goes last."""
    await services.writes.run(services.catalog.delete, parse_id(id))
