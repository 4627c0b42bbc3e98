"""Trains and predicts in this process, through the JSON and the stored form that a server uses."""

import json

import numpy as np

from app.core.options import Limits
from app.registry.document import Document
from app.registry.names import ModelId
from app.registry.verification import read_import
from app.services.fitting import fit_json
from app.services.prediction import Served
from app.services.scoring import score

LIMITS = Limits()


def as_json(**body):
    return json.dumps(body, default=lambda array: array.tolist()).encode()


class Trained:
    def __init__(self, x, y, limits=LIMITS, **options):
        draft = fit_json(as_json(name="m", x=x, y=y, **options), limits)
        # Whatever is trained must pass as an import too.
        read_import(draft.document.encode(), limits)
        self.draft, self.view = draft, json.loads(draft.description)
        self._served = Served(ModelId("m", 1), Document.decode(draft.document))
        self.model = self._served.model
        self.metrics = self.model.metrics
        self.rows = {row["term"]: row for row in self.metrics["coefficients"]}
        self.warnings = [warning["code"] for warning in self.view["warnings"]]

    def column(self, key, terms=None):
        return np.array([self.rows[term][key] for term in terms or self.rows], float)

    def answer(self, x, **options):
        body = as_json(x=x, **options)
        return json.loads(self._served.predict(b"", "json", body, 2**30).content)

    def predict(self, x, **options):
        return np.array(self.answer(x, **options)["predictions"], float)

    def bounds(self, x, interval=0.9, **options):
        answer = self.answer(x, interval=interval, **options)
        return np.array(answer["lower"]), np.array(answer["upper"])

    def score(self, x, y, **options):
        return json.loads(
            score(self._served, None, b"", as_json(x=x, y=y, **options), 2**30).content
        )


def labels(codes, prefix="s"):
    return [f"{prefix}{code:05}" for code in codes]


def dummies(x):
    """The names and the columns of a plain model of these columns, as R would code them."""
    names, columns = ["intercept"], [np.ones(len(next(iter(x.values()))))]
    for name, values in x.items():
        if isinstance(values[0], str):
            levels = sorted(set(values))[1:]
            names += [f"{name}={level}" for level in levels]
            columns += list(np.array(values) == np.array(levels)[:, None])
        else:
            names.append(name)
            columns.append(values)
    return names, np.array(columns, float).T


def rows_of(x, rows):
    return {name: np.array(values)[rows].tolist() for name, values in x.items()}
