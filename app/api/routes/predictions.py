"""The routes that use a model."""

import re
from functools import lru_cache, partial
from typing import Annotated, get_args

import msgspec
from anyio import to_thread
from fastapi import APIRouter, Path, Query, Response

from ...core.errors import ModelNeededError, NotFoundError, listing, quote
from ...registry.names import parse_id
from ...registry.traffic import KEPT_HOURS
from ...services import requests, scoring
from ...services.answers import AnswerFormat
from ...services.drift import USUAL_HOURS, DriftView, drift_of
from ...services.effects import EffectList, effects_as_json
from ...web import PlotKind, draw
from .. import examples, openapi
from ..context import Id, Incoming, Use
from ..dispatch import answer, off_the_loop, read_json, read_table
from ..replies import Reply
from ..schemas import ModelMetrics, ModelScores, Predictions

router = APIRouter(tags=["Predict"])
_TABLE = re.compile(rb"csv|tab-separated|tsv|ndjson|jsonl|parquet|arrow|spreadsheetml|ms-excel")
_ANSWERS: dict[str, AnswerFormat] = {
    "application/json": "json",
    "text/csv": "csv",
    "multipart/form-data": "report",
    "application/vnd.apache.parquet": "parquet",
    "application/x-parquet": "parquet",
    "application/vnd.apache.arrow.file": "arrow file",
    "application/vnd.apache.arrow.stream": "arrow stream",
}
_TABLE_ANSWERS = {
    kind: {"schema": {"type": "string"}} for kind in ("text/csv", "multipart/form-data")
} | {kind: {"schema": openapi.BINARY} for kind in _ANSWERS if "vnd.apache" in kind}
_IMAGE_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


@lru_cache(maxsize=64)
def _is_table(content_type: bytes) -> bool:
    return bool(_TABLE.search(content_type.partition(b";")[0].lower()))


@lru_cache(maxsize=64)
def _preferred_type(accept: bytes) -> str:
    """Of those that the header names, the first with the greatest weight."""
    ranges = re.findall(
        r"([\w/.+-]+)(?:[^,]*?;\s*q=([01](?:\.\d*)?))?[^,]*", accept.decode("latin-1").lower()
    )
    weights = [(kind, float(weight or 1)) for kind, weight in ranges if kind in _ANSWERS]
    kind, weight = max(weights, key=lambda each: each[1], default=("", 0))
    return kind if weight else "application/json"


@router.post(
    "/models/{id}/predict",
    response_model=Predictions,
    responses={200: {"content": _TABLE_ANSWERS}},
    openapi_extra=openapi.or_table(
        openapi.options_body(
            requests.PREDICT_JSON,
            {"x": openapi.X_TO_PREDICT, **openapi.EXPOSURE},
            examples.PREDICTION,
        ),
        requests.PREDICT_FILE,
    ),
)
async def predict(id: Id, call: Incoming) -> Reply:
    """Predict from JSON or a table. `Accept` CSV, Parquet or Arrow to get it back, with prices."""
    services, model = call.services, parse_id(id)
    served = services.catalog.peek(model) or await services.served(model)
    kind = _preferred_type(call.headers.get(b"accept", b""))
    as_table = (form := _ANSWERS[kind]) != "json"
    work = partial(served.predict, call.scope["query_string"], form)
    if is_minimal := as_table and b"return=minimal" in call.headers.get(b"prefer", b"").lower():
        work = partial(work, is_minimal=True)
    if _is_table(call.headers.get(b"content-type", b"")):
        built = await off_the_loop(call, work, await read_table(call))
    else:
        built = await answer(call, served, work, may_stall=as_table)
    if built.priced:
        services.traffic.add(served, built.priced)
    if not as_table:
        return Reply(call, built.content)
    kind += "; charset=utf-8" * (form == "csv")
    applied = [(b"preference-applied", b"return=minimal")] * is_minimal
    return Reply(
        call,
        built.content,
        built.content_type or kind.encode(),
        (b"x-model-id", served.id.encode()),
        *applied,
    )


@router.get("/models/{id}/metrics", response_model=ModelMetrics)
async def get_metrics(id: Id, call: Incoming, services: Use) -> Response:
    """How good the fit is, on its own rows and on held-out ones."""
    served = await services.served(parse_id(id))

    def encoded() -> bytes:
        return msgspec.json.encode(ModelMetrics(model=served.id, **served.model.metrics))

    # A row for each of very many levels would hold up the event loop.
    return Reply(call, await to_thread.run_sync(encoded, limiter=services.threads))


@router.post(
    "/models/{id}/metrics",
    response_model=ModelScores,
    openapi_extra=openapi.or_table(
        openapi.options_body(
            requests.SCORE_JSON, {"x": openapi.X_TO_PREDICT, **openapi.OUTCOMES}, examples.SCORING
        ),
        requests.SCORE_FILE,
    ),
)
async def score(id: Id, call: Incoming) -> Reply:
    """Score the model on new rows whose target is known. Nothing is stored."""
    services, query = call.services, call.scope["query_string"]
    served = await services.served(parse_id(id))
    is_table = _is_table(call.headers.get(b"content-type", b""))
    body = await (read_table(call) if is_table else read_json(call, served))
    try:
        built = await off_the_loop(call, partial(scoring.score, served, None, query), body)
    except ModelNeededError as needed:
        other = await services.served(parse_id(needed.detail))
        built = await off_the_loop(call, partial(scoring.score, served, other, query), body)
    return Reply(call, built.content)


@router.get("/models/{id}/drift")
async def get_drift(
    id: Id,
    services: Use,
    hours: Annotated[
        float, Query(gt=0, le=KEPT_HOURS, description="How far back. Counts are kept by the hour.")
    ] = USUAL_HOURS,
) -> DriftView:
    """How the rows lately priced differ from the training rows."""
    served = await services.served(parse_id(id))
    return await services.reads.run(drift_of, served, services.traffic.store, hours)


@router.get("/models/{id}/effects", response_model=EffectList)
async def get_effects(id: Id, call: Incoming, services: Use) -> Response:
    """What each feature and pair adds to a prediction, the most important first."""
    served = await services.served(parse_id(id))
    with call.while_connected():
        return Reply(call, await services.batches.run(partial(effects_as_json, served)))


@router.get(
    "/models/{id}/plots/{kind}.svg",
    response_class=Response,
    responses={200: {"content": {"image/svg+xml": {"schema": {"type": "string"}}}}},
)
async def plot(
    id: Id,
    kind: Annotated[
        str,
        Path(
            json_schema_extra={"enum": list(get_args(PlotKind))},
            openapi_examples={"fit": {"value": "fit"}},
        ),
    ],
    call: Incoming,
    services: Use,
    feature: Annotated[
        list[str] | None, Query(description="For effect: a feature, or two for a map.")
    ] = None,
) -> Response:
    """A plot of the fit, its residuals, loss or coefficients, or of the features' effects."""
    if kind not in get_args(PlotKind):
        raise NotFoundError(f"There is no plot {quote(kind)}. Use {listing(get_args(PlotKind))}.")
    served = await services.served(parse_id(id))
    work = partial(draw, kind, served, feature or [], shows_rows=call.may_write)
    with call.while_connected():
        image = await services.batches.run(work)
    return Response(image, media_type="image/svg+xml", headers=_IMAGE_HEADERS)
