"""Short ways to call the API, which check the status as they go."""

import uuid

from tests.support.servers import ROOT, eventually

EXAMPLE = ROOT / "examples" / "houses.csv"
FIXTURES = ROOT / "tests" / "fixtures"
THREE = {"x": [80, 100, 120], "y": [120_000, 150_000, 180_000]}
SIZES = [45, 50, 55, 60, 65, 70, 75, 80, 85, 90, 95, 100, 110, 120, 130, 140, 150, 160, 170, 180]
PRICES = [90, 95, 100, 115, 120, 125, 135, 140, 150, 160]
PRICES += [165, 175, 190, 210, 220, 240, 255, 265, 280, 300]
TWENTY = {"x": SIZES, "y": PRICES}
# A small body that takes a minute or more to train.
SLOW = TWENTY | {"learning_rate": 1e-9, "max_iterations": 10**6, "tolerance": 0, "folds": 20}
ASYNC = {"Prefer": "respond-async"}


def new_name():
    return f"m{uuid.uuid4().hex[:12]}"


def line(slope):
    return {"x": [1, 2, 3], "y": [slope, 2 * slope, 3 * slope]}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, *words, status=422, code=None):
    problem = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert set(problem) == {"title", "status", "code", "detail"}
    assert len(problem["detail"]) < 500
    assert code in (None, problem["code"]), problem
    for word in words:
        assert word in problem["detail"], problem
    return problem


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


def messages(answer):
    return " ".join(warning["message"] for warning in answer["warnings"])


class Api:
    def __init__(self, server):
        self.http = server.http

    def post(self, headers=None, **body):
        return self.http.post("/models", json={"name": new_name(), **body}, headers=headers)

    def train(self, **body):
        return ok(self.post(**body), 201)

    def post_file(self, content, headers=None, **fields):
        content = content.encode() if isinstance(content, str) else content
        fields = {"name": new_name(), "target": "price", **fields}
        files = {"file": ("table", content)}
        return self.http.post("/models/from-file", data=fields, files=files, headers=headers)

    def upload(self, content, **fields):
        return ok(self.post_file(content, **fields), 201)

    def ask(self, model, x, **options):
        return self.http.post(f"/models/{_id(model)}/predict", json={"x": x, **options})

    def predict(self, model, x, **options):
        return ok(self.ask(model, x, **options))

    def ask_table(self, model, content, kind="text/csv", accept="*/*", **query):
        headers = {"Content-Type": kind, "Accept": accept}
        path = f"/models/{_id(model)}/predict"
        return self.http.post(path, content=content, headers=headers, params=query)

    def metrics(self, model):
        return ok(self.http.get(f"/models/{_id(model)}/metrics"))

    def promote(self, name, version):
        return self.http.put(f"/models/{name}/live", json={"version": version})

    def job_in(self, job, *states):
        def reached():
            now = ok(self.http.get(f"/jobs/{job['id']}"))
            return now["state"] in states and now

        return eventually(reached)

    def finished(self, job):
        return self.job_in(job, "succeeded", "failed", "cancelled")


def _id(model):
    return model if isinstance(model, str) else model["id"]
