"""The usual service for tables: FastAPI, pandas, and a pipeline with one-hot encoding."""

import io
from typing import Annotated, Any

import joblib
import pandas as pd
from fastapi import FastAPI, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})
models = {}
READERS = {
    "csv": pd.read_csv,
    "parquet": pd.read_parquet,
    "arrow": pd.read_feather,
    "jsonl": lambda file: pd.read_json(file, lines=True),
}


class Records(BaseModel):
    x: list[dict[str, Any]] | dict[str, list[Any]]


class Training(Records):
    name: str
    target: str


@app.get("/health/ready")
async def ready():
    return {}


def fit(table, name, target):
    x = table.drop(columns=target)
    categories = list(x.select_dtypes(exclude="number"))
    encode = make_column_transformer(
        (OneHotEncoder(drop="first"), categories), remainder="passthrough", sparse_threshold=0.1
    )
    # Several times faster than LinearRegression, and with this alpha the same model.
    models[name] = make_pipeline(encode, Ridge(alpha=1e-9)).fit(x, table[target])
    joblib.dump(models[name], f"{name}.joblib")
    return {"name": name}


@app.post("/models", status_code=201)
def train(body: Training):
    return fit(pd.DataFrame(body.x), body.name, body.target)


@app.post("/models/from-file", status_code=201)
def train_from_file(file: UploadFile, name: Annotated[str, Form()], target: Annotated[str, Form()]):
    return fit(READERS[file.filename.rpartition(".")[2]](file.file), name, target)


@app.post("/models/{name}/predict")
async def predict(name: str, body: Records) -> dict[str, list[float]]:
    return {"predictions": models[name].predict(pd.DataFrame(body.x)).tolist()}


@app.post("/models/{name}/predict/{form}")
async def predict_table(name: str, form: str, request: Request):
    table = READERS[form](io.BytesIO(await request.body()))
    table["prediction"] = models[name].predict(table)
    if form == "csv":
        return Response(table.to_csv(index=False), media_type="text/csv")
    return JSONResponse({"predictions": table["prediction"].tolist()})
