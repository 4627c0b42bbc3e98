"""Prices a frame on the server, in parts that its limits allow."""

import io
import json
from pathlib import Path
from typing import Any

import polars as pl
from arro3.io import read_ipc

from ..core.errors import SlopewiseError
from ..library.warnings import warn
from ..registry.description import WarningView, merged_warnings
from ..tables.formats.frames import Frame
from .bodies import ANY_TABLE, ARROW
from .transport import Transport

_PART_BYTES, _TEXT_BYTES = 24 * 2**20, 16
_PARQUET = "application/vnd.apache.parquet"
_HEADERS = {"Content-Type": ARROW, "Accept": ARROW, "Prefer": "return=minimal"}


def predict_frame(transport: Transport, model: str, frame: Frame, query: dict[str, Any]) -> Any:
    rows, parts, views = frame.as_polars(), [], list[WarningView]()
    # Arrow keeps this much for each text, besides its characters.
    size = rows.estimated_size() + _TEXT_BYTES * len(rows) * rows.dtypes.count(pl.String())
    step = max(len(rows) * _PART_BYTES // int(size + 1), 1)
    for start in range(0, max(len(rows), 1), step):
        rows.slice(start, step).write_ipc(content := io.BytesIO())
        try:
            path = f"/models/{model}/predict"
            answer = transport.send(
                "POST", path, content=content.getvalue(), params=query, headers=_HEADERS
            )
        except SlopewiseError as error:
            if start and error.status == 422:
                error.detail += f" Those rows are counted after the frame's first {start:,}."
                error.args = (error.detail,)
            raise
        model = answer.headers["x-model-id"]  # Another version may go live meanwhile.
        added = read_ipc(io.BytesIO(answer.content)).read_all()
        parts.append(pl.DataFrame(added))
        for view in json.loads(added.schema.metadata_str["warnings"]):
            views.append(view | {"rows": [start + row for row in view.get("rows", ())]})
    warn(merged_warnings(views))
    return frame.with_columns(pl.concat(parts, how="diagonal"))


def predict_file(
    transport: Transport, path: str, file: Path, query: dict[str, Any]
) -> pl.DataFrame:
    with file.open("rb") as content:
        headers = ANY_TABLE | {"Accept": _PARQUET}
        answer = transport.send("POST", path, content=content, params=query, headers=headers)
    warn(json.loads(pl.read_parquet_metadata(io.BytesIO(answer.content))["warnings"]))
    return pl.read_parquet(answer.content)
