"""The routes that add a model."""

import hashlib
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import msgspec
from anyio import to_thread
from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.datastructures import QueryParams
from fastapi.responses import JSONResponse

from ...core.errors import bad_option, quote
from ...registry.description import ModelView
from ...registry.idempotency import Repeatable
from ...registry.repository import Origin
from ...services.fitting import check_import, fit_files, fit_json
from ...services.inspection import Columns, inspect
from ...services.prediction import TableBody
from ...services.recipes import Recipe
from ...services.requests import INSPECT_FILE, TRAIN_FILE, TRAIN_JSON, pick
from ...services.scratch import Body, contents, size_of
from ...services.training import Order, Size
from ...tables.options import ColumnOptions, ReadOptions
from .. import examples, openapi
from ..bodies import read_body
from ..call import Call
from ..context import Incoming, Use
from ..forms import read_upload
from ..schemas import JobView, job_view

router = APIRouter(tags=["Train"])
_LIGHT_BYTES = 2**20
_ANSWERS: dict[str, Any] = {
    "status_code": 201,
    "response_model": ModelView,
    "responses": {202: {"model": JobView, "description": "With Prefer: respond-async, a job."}},
}


class Ticket:
    """A request for a training. It has no place in the queue until its body has arrived."""

    def __init__(self, call: Call, origin: Origin, prefer: str, key: str | None) -> None:
        self._call, self._origin, self._key = call, origin, key
        self._later = "respond-async" in prefer.lower()
        self._held = "hold" in map(str.strip, prefer.lower().split(","))
        if self._held and not self._later:
            raise bad_option("Only a job can be held. Send Prefer: respond-async, hold.")

    async def train(
        self, fit: Callable[..., Any], digest: Callable[[], str], size: Size
    ) -> Response:
        call, services, repeatable = self._call, self._call.services, None
        repository, trainer = services.catalog.repository, services.trainer
        call.workspace.hold(trainer.places, 1)
        if self._key:
            with call.while_connected():  # A client that gave up could not cancel the job.
                digested = await to_thread.run_sync(digest, abandon_on_cancel=True)
            repeatable = Repeatable(_sha256(self._key.encode()), digested)
        order = Order(fit, call.workspace, self._origin._replace(repeatable=repeatable), size)
        if self._later:
            job = await services.jobs.add(order, is_held=self._held)
            applied = "respond-async" + ", hold" * self._held
            headers = call.location(f"/jobs/{job.id}") | {"Preference-Applied": applied}
            return JSONResponse(job_view(job), 202, headers)
        model = None
        if repeatable:
            model = await services.reads.run(repository.first_answer, repeatable)
        if model is None:
            with call.while_connected():
                model = await trainer.store(await trainer.fit(order), order.origin)
        await call.workspace.close()  # A client that reads slowly keeps no place.
        location = call.location(f"/models/{model['id']}")
        return Response(msgspec.json.encode(model), 201, location, "application/json")


async def _ticket(
    call: Incoming,
    prefer: Annotated[
        str,
        Header(description="respond-async answers at once, with a job. With hold too, it waits."),
    ] = "",
    idempotency_key: Annotated[
        str | None, Header(description="Sent again with the same key, it gets its first answer.")
    ] = None,
) -> Ticket:
    services = call.services
    services.trainer.places.check(1)  # Refuse now, and not after a long upload.
    origin = Origin(time.time(), await services.reads.run(services.catalog.repository.latest_tick))
    return Ticket(call, origin, prefer, idempotency_key)


Place = Annotated[Ticket, Depends(_ticket)]


def _size_of_json(body: Body) -> Size:
    return "small JSON" if isinstance(body, bytes) else "large"


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _refuse_query(call: Call) -> None:
    for name in QueryParams(call.scope["query_string"]):
        raise bad_option(f"{quote(name)} is in the query, but this route's options go in its body.")


@router.post(
    "/models",
    **_ANSWERS,
    openapi_extra=openapi.options_body(
        TRAIN_JSON,
        {"x": openapi.X_TO_TRAIN, **openapi.OUTCOMES, **openapi.CLUSTER},
        examples.TRAINING,
    ),
)
async def train(call: Incoming, ticket: Place) -> Response:
    """Train a model from JSON, and store it as the next version of its name."""
    _refuse_query(call)
    body = await read_body(call, _LIGHT_BYTES)
    fit = partial(fit_json, body)
    return await ticket.train(fit, lambda: _sha256(contents(body)), _size_of_json(body))


@router.post(
    "/models/from-file",
    **_ANSWERS,
    openapi_extra=openapi.form_body(TRAIN_FILE, {"name": "houses", "target": "price"}),
)
async def train_from_file(call: Incoming, ticket: Place, services: Use) -> Response:
    """Train from a CSV, TSV, JSON Lines, Parquet, Arrow or xlsx file, which may be gzipped."""
    _refuse_query(call)
    upload = await read_upload(call)
    values = TRAIN_FILE.from_text(upload.fields)
    template = await services.trainer.template(values["like"]) if "like" in values else None
    recipe = Recipe.for_files(values, template)
    limits = services.settings.table_limits(services.settings.max_upload_bytes)
    fit = partial(
        fit_files, [upload.path], recipe, limits, call.workspace.folder, names=[upload.name]
    )
    size: Size = "large" if size_of(upload.path) > _LIGHT_BYTES else "small file"
    return await ticket.train(fit, upload.digest, size)


@router.post("/tables/columns", openapi_extra=openapi.form_body(INSPECT_FILE, {}))
async def list_columns(call: Incoming, services: Use) -> Columns:
    """Show a table as training would read it, to choose a target from. Nothing is stored."""
    upload = await read_upload(call)
    values = INSPECT_FILE.from_text(upload.fields)
    limits = services.settings.table_limits(services.settings.max_upload_bytes)
    body, reading = TableBody(upload.path, limits), pick(ReadOptions, values)
    lane = services.lane_for(size_of(upload.path))
    with call.while_connected():
        return await lane.run(partial(inspect, body, reading, pick(ColumnOptions, values)))


@router.post("/models/import", **_ANSWERS, openapi_extra=openapi.json_body({"type": "object"}, {}))
async def import_model(
    call: Incoming,
    ticket: Place,
    name: Annotated[
        str | None,
        Query(
            description="By default, the name that it was trained under.",
            openapi_examples={"house-copy": {"value": "house-copy"}},
        ),
    ] = None,
    promote: Annotated[bool | None, Query(description="As in training.")] = None,
    note: Annotated[str | None, Query(description="In place of the note that it has.")] = None,
) -> Response:
    """Store an exported model as the next version of a name."""
    body = await read_body(call, _LIGHT_BYTES)

    def digest() -> str:
        return _sha256(contents(body) + call.scope["query_string"])

    check = partial(check_import, body, name, promote, note)
    return await ticket.train(check, digest, _size_of_json(body))
