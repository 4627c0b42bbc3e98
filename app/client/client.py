"""A method for each route."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast
from urllib.parse import quote

from ..core.errors import InvalidInputError
from ..library.inputs import by_name, is_labelled, with_target
from ..library.model import Model, from_export
from ..library.warnings import warn
from ..registry.names import parse_id
from ..services import requests
from ..tables.formats.python_values import plain_cell
from . import bodies
from .jobs import run_job
from .transport import Transport

if TYPE_CHECKING:
    from ..api.schemas import Health, JobView, ModelList, ModelMetrics, ModelScores, VersionList
    from ..registry.description import ModelView
    from ..registry.history import History
    from ..services.drift import DriftView
    from ..services.effects import EffectList
    from ..services.inspection import Columns


class Client:
    """`model` is an id such as house:3, or a name for its live version. Options are the API's.

    `timeout` is the seconds to wait for each answer. Further settings go to `httpx.Client`.
    """

    def __init__(
        self,
        url: str = "http://localhost:8000",
        key: str | None = None,
        *,
        retries: int = 5,
        timeout: float | None = 300,
        **settings: Any,
    ) -> None:
        self._transport = Transport(url, key, retries, timeout, **settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def train(
        self, name: str, x: Any, y: Any = None, *, progress: bool | None = None, **options: Any
    ) -> ModelView:
        """From a path, or from anything that `fit` takes. Ctrl-C cancels it."""
        with self._training(name, x, y, options) as start:
            model = self.model(run_job(self._transport, start, progress))
        warn(model["warnings"])
        return model

    def start_training(
        self, name: str, x: Any, y: Any = None, *, hold: bool = False, **options: Any
    ) -> JobView:
        """As `train`, but without waiting. A job on `hold` does nothing until `start_job`."""
        with self._training(name, x, y, options, hold=hold) as start:
            return start()

    def start_job(self, job: str) -> JobView:
        return cast("JobView", self._send("POST", f"/jobs/{quote(job, safe='')}/start"))

    def job(self, job: str) -> JobView:
        return cast("JobView", self._get(f"/jobs/{quote(job, safe='')}"))

    def cancel(self, job: str) -> JobView:
        return cast("JobView", self._send("DELETE", f"/jobs/{quote(job, safe='')}"))

    def columns(self, table: Any, **options: Any) -> Columns:
        """A frame or a file as training would read it."""
        if (opened := bodies.table_of(table)) is None:
            raise InvalidInputError("table must be a frame, or the path of a file.")
        with bodies.opened(opened, options, requests.INSPECT_FILE) as (file, form):
            seen = self._send("POST", "/tables/columns", data=form, files={"file": file})
        return cast("Columns", seen)

    def predict(self, model: str, x: Any, **options: Any) -> Any:
        """For a frame, as `Model.predict_frame`. A path gives a polars frame, and the rest JSON."""
        path = f"{_path(model)}/predict"
        if (table := bodies.table_of(x)) is None:
            if is_labelled(x):
                x = by_name(x, [each["name"] for each in self.model(model)["features"]])
            answer = self._send("POST", path, **bodies.as_json(x, options, requests.PREDICT_JSON))
            warn(answer["warnings"])
            return answer
        from .frames import predict_file, predict_frame

        if isinstance(table, Path):
            query = bodies.as_text(options, requests.PREDICT_FILE)
            return predict_file(self._transport, path, table, query)
        if not len(table):
            return self.load(model).predict_frame(table.native, **options)
        return predict_frame(self._transport, self.model(model), table, options)

    def score(self, model: str, x: Any, y: Any = None, **options: Any) -> ModelScores:
        """On new rows whose target is known."""
        path, options = f"{_path(model)}/metrics", with_target(y, options)
        if (table := bodies.table_of(x)) is None:
            parts = bodies.as_json(by_name(x), options, requests.SCORE_JSON)
            scores = self._send("POST", path, **parts)
        else:
            with bodies.opened(table, options, requests.SCORE_FILE) as ((_, file), query):
                headers = bodies.ANY_TABLE
                scores = self._send("POST", path, content=file, params=query, headers=headers)
        warn(scores["warnings"])
        return cast("ModelScores", scores)

    def metrics(self, model: str) -> ModelMetrics:
        return cast("ModelMetrics", self._get(f"{_path(model)}/metrics"))

    def effects(self, model: str) -> EffectList:
        return cast("EffectList", self._get(f"{_path(model)}/effects"))

    def drift(self, model: str, *, hours: float | None = None) -> DriftView:
        return cast("DriftView", self._get(f"{_path(model)}/drift", hours=hours))

    def plot(self, model: str, kind: str, *features: str) -> str:
        """As SVG."""
        path = f"{_path(model)}/plots/{quote(kind, safe='')}.svg"
        return self._transport.send("GET", path, params={"feature": features}).text

    def model(self, model: str) -> ModelView:
        return cast("ModelView", self._get(_path(model)))

    def models(self, *, limit: int | None = None, offset: int | None = None) -> ModelList:
        return cast("ModelList", self._get("/models", limit=limit, offset=offset))

    def versions(
        self, name: str, *, limit: int | None = None, offset: int | None = None
    ) -> VersionList:
        return cast("VersionList", self._get(f"{_path(name)}/versions", limit=limit, offset=offset))

    def history(self, name: str, *, limit: int | None = None, offset: int | None = None) -> History:
        return cast("History", self._get(f"{_path(name)}/history", limit=limit, offset=offset))

    def promote(self, name: str, version: int, *, note: str = "") -> ModelView:
        body = {"version": plain_cell(version), "note": note}
        return cast("ModelView", self._send("PUT", f"{_path(name)}/live", json=body))

    def delete(self, model: str) -> None:
        """A bare name deletes all its versions."""
        self._transport.send("DELETE", _path(model))

    def export(self, model: str, **options: Any) -> str:
        """As JSON, or with format="sql" as a SELECT."""
        query = bodies.as_text(options, requests.EXPORT)
        return self._transport.send("GET", f"{_path(model)}/export", params=query).text

    def load(self, model: str) -> Model:
        """To predict in this process."""
        return from_export(self.export(model).encode())

    def publish(
        self,
        name: str,
        model: Model | str | PathLike[str],
        *,
        promote: bool | None = None,
        note: str | None = None,
    ) -> ModelView:
        """Store a model, or its saved file, as the next version of a name."""
        if not isinstance(model, Model | str | PathLike):
            raise InvalidInputError("Give a Model, such as a regressor's model_, or a saved file.")
        content = model.export() if isinstance(model, Model) else Path(model).read_bytes()
        headers = {"Content-Type": "application/json"} | _new_key()
        parts = {"content": content, "params": _given(name=name, promote=promote, note=note)}
        stored = self._send("POST", "/models/import", headers=headers, **parts)
        warn(stored["warnings"])
        return cast("ModelView", stored)

    def live(self) -> Health:
        return cast("Health", self._get("/health/live"))

    def ready(self) -> Health:
        return cast("Health", self._get("/health/ready"))

    def prometheus_metrics(self) -> str:
        return self._transport.send("GET", "/metrics").text

    @contextmanager
    def _training(
        self, name: str, x: Any, y: Any, options: dict[str, Any], *, hold: bool = False
    ) -> Iterator[Callable[[], JobView]]:
        options = with_target(y, options) | {"name": name}
        headers = {"Prefer": "respond-async" + ", hold" * hold} | _new_key()
        if (table := bodies.table_of(x)) is None:
            parts = bodies.as_json(by_name(x), options, requests.TRAIN_JSON)
            parts["headers"] |= headers
            yield lambda: self._send("POST", "/models", **parts)
            return
        with bodies.opened(table, options, requests.TRAIN_FILE) as (file, form):
            parts = {"data": form, "files": {"file": file}, "headers": headers}
            yield lambda: self._send("POST", "/models/from-file", **parts)

    def _get(self, path: str, **query: Any) -> Any:
        return self._send("GET", path, params=_given(**query))

    def _send(self, method: str, path: str, **parts: Any) -> Any:
        return self._transport.send(method, path, **parts).json()


def _path(model: str) -> str:
    """A checked id cannot lead to another route."""
    if not isinstance(model, str):
        raise InvalidInputError("model must be a name or an id, such as trained['id'].")
    return f"/models/{parse_id(model)}"


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _new_key() -> dict[str, str]:
    return {"Idempotency-Key": uuid.uuid4().hex}
