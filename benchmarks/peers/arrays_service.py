"""The usual service: FastAPI, pydantic and scikit-learn."""

import joblib
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.linear_model import LinearRegression

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})
models = {}


class Rows(BaseModel):
    x: list[list[float]]


class Training(Rows):
    name: str
    y: list[float]


class Predictions(BaseModel):
    predictions: list[float]


@app.get("/health/ready")
async def ready():
    return {}


@app.post("/models", status_code=201)
def train(body: Training):
    model = LinearRegression().fit(np.array(body.x), np.array(body.y))
    joblib.dump(model, f"{body.name}.joblib")
    models[body.name] = model
    return {"coefficients": model.coef_.tolist(), "intercept": model.intercept_}


# Async, which spares it the thread pool and is its fastest form.
@app.post("/models/{name}/predict")
async def predict(name: str, body: Rows) -> Predictions:
    return Predictions(predictions=models[name].predict(np.array(body.x)).tolist())
