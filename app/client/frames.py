"""Prices a frame on the server, in parts that its limits allow."""

import io
import json
from pathlib import Path
from typing import Any

import polars as pl
from arro3.io import read_ipc

from ..core.errors import SlopewiseError
from ..core.text import fold_text
from ..library.warnings import warn
from ..registry.description import ModelView, merged_warnings
from ..services.requests import PREDICT_FILE
from ..tables.formats.frames import Frame
from .bodies import ANY_TABLE, ARROW, as_text, with_lists
from .transport import Transport

_PART_BYTES, _TEXT_BYTES = 24 * 2**20, 16
_PARQUET = "application/vnd.apache.parquet"
_HEADERS = {"Content-Type": ARROW, "Accept": ARROW, "Prefer": "return=minimal"}


def predict_frame(
    transport: Transport, model: ModelView, frame: Frame, options: dict[str, Any]
) -> Any:
    """The version is named in each part, since another may go live meanwhile."""
    rows, parts, views = with_lists(frame, options, _needed(model, frame, options)), [], []
    path, query = f"/models/{model['id']}/predict", as_text(options, PREDICT_FILE)
    # Arrow keeps this much for each text, besides its characters.
    size = rows.estimated_size() + _TEXT_BYTES * len(rows) * rows.dtypes.count(pl.String())
    step = max(len(rows) * _PART_BYTES // int(size + 1), 1)
    for start in range(0, max(len(rows), 1), step):
        rows.slice(start, step).write_ipc(content := io.BytesIO())
        try:
            answer = transport.send(
                "POST", path, content=content.getvalue(), params=query, headers=_HEADERS
            )
        except SlopewiseError as error:
            if start and error.status == 422:
                error.detail += f" Those rows are counted after the frame's first {start:,}."
                error.args = (error.detail,)
            raise
        added = read_ipc(io.BytesIO(answer.content)).read_all()
        parts.append(pl.DataFrame(added))
        listed = json.loads(added.schema.metadata_str["warnings"])
        views += [each | {"rows": [start + row for row in each.get("rows", ())]} for each in listed]
    warn(merged_warnings(views))
    return frame.with_columns(pl.concat(parts, how="diagonal"))


def _needed(model: ModelView, frame: Frame, options: dict[str, Any]) -> set[str] | None:
    """The keys of the columns to send. If one is absent, all go, for the server to suggest one."""
    features = {fold_text(each["name"]) for each in model["features"]}
    exposures = options.get("exposure"), model.get("exposure")
    named = {fold_text(str(name)) for name in exposures if isinstance(name, str | int)}
    return features | named if features <= set(map(fold_text, frame.names)) else None


def predict_file(
    transport: Transport, path: str, file: Path, query: dict[str, Any]
) -> pl.DataFrame:
    with file.open("rb") as content:
        headers = ANY_TABLE | {"Accept": _PARQUET}
        answer = transport.send("POST", path, content=content, params=query, headers=headers)
    warn(json.loads(pl.read_parquet_metadata(io.BytesIO(answer.content))["warnings"]))
    return pl.read_parquet(answer.content)
