"""The client, against a real server, and through a gateway that fails."""

import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal

from app import (
    Client,
    InvalidInputError,
    NotFoundError,
    SlopewiseError,
    SlopewiseWarning,
    UnavailableError,
    fit,
)
from tests.support.api import SLOW, line, new_name
from tests.support.servers import ROOT, Server, environment, eventually, free_port

pytestmark = pytest.mark.filterwarnings("ignore::app.SlopewiseWarning")
PATH = ROOT / "examples/houses.csv"
HOUSES = pd.read_csv(PATH)


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, trust_env=False) as opened:
        yield opened


@pytest.fixture(scope="module")
def house(client):
    return client.train(new_name(), HOUSES, target="price", terms="auto")["name"]


def test_a_frame_a_path_and_records_train_what_fit_does(client):
    options = {"target": "price", "exclude": ["rooms", "id"], "interactions": True, "degree": 2}
    expected = fit(HOUSES, **options).equation
    for x in (HOUSES, pl.read_csv(PATH), PATH, str(PATH), HOUSES.to_dict("records")):
        assert client.train(new_name(), x, **options)["equation"] == expected
    model = client.train(new_name(), np.arange(3), np.arange(3) * 2.0)
    assert model["coefficients"] == {"x": pytest.approx(2)}


def test_a_frame_comes_back_as_from_predict_frame(client, house):
    model, options = client.load(house), {"interval": 0.9, "explain": True, "unknown": "skip"}
    rows = HOUSES[5:9].assign(town=["Ashby", "Atlantis", "ashby", None], lower=[[1], 2, "a", None])
    with pytest.warns(SlopewiseWarning, match="Atlantis") as caught:
        priced = client.predict(house, rows, **options)
    assert (caught[0].message.code, caught[0].message.rows) == ("unknown_value", [1, 3])
    pd.testing.assert_frame_equal(priced, model.predict_frame(rows, **options))
    rows = pl.read_csv(PATH)
    assert_frame_equal(client.predict(house, rows), model.predict_frame(rows))
    assert_array_equal(client.predict(house, PATH)["prediction"], model.predict(rows))
    record = HOUSES.to_dict("records")[0]
    assert client.predict(house, record)["predictions"] == model.predict(record).tolist()


def test_it_takes_what_fit_and_predict_take(client):
    frame = pd.DataFrame({"a": np.arange(30.0), "b": np.arange(30) % 7, "y": np.arange(30) % 4})
    frame["sold"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(30) ** 2 % 11, "D")
    y, weights, name = np.sqrt(frame["a"]).rename("a"), frame["b"] + 1, new_name()
    model = fit(frame, y, weights=weights)
    assert client.train(name, frame, y, weights=weights)["intercept"] == model.intercept
    assert client.score(name, frame, y)["rows"] == 30
    swapped = frame[frame.columns[::-1]].assign(wait=pd.Timedelta(1, "h"))
    for x in (swapped.iloc[3], next(swapped.itertuples()), swapped.to_dict("records")):
        assert client.predict(name, x)["predictions"] == model.predict(x).tolist()
    assert list(client.predict(name, frame[:0]).columns) == [*frame.columns, "prediction"]
    with pytest.raises(InvalidInputError, match="not finite"):
        client.predict(name, {**swapped.iloc[0], "a": np.inf}, unknown="average")


def test_a_frame_past_the_limit_on_bodies_goes_in_parts(client):
    name = client.train(new_name(), **line(2))["name"]
    x = np.full(9_000_000, 2.0)
    x[[5, -5]] = 100
    with pytest.warns(SlopewiseWarning, match="in 2 rows") as caught:
        priced = client.predict(name, pl.DataFrame({"x": x}))
    assert len(caught) == 1
    assert np.allclose(priced["prediction"], 2 * x)
    assert priced["warnings"].is_not_null().arg_true().to_list() == [5, len(x) - 5]


def test_every_route_has_a_method(server, api, tmp_path):
    called = set()
    hooks = {"response": [lambda r: called.add((r.request.method, r.request.url.path))]}
    client, name = Client(server.url, event_hooks=hooks, trust_env=False), new_name()
    first = client.train(name, HOUSES, "price", note="first")
    fit(HOUSES, target="price", terms="auto").save(tmp_path / "model.json")
    assert not client.publish(name, tmp_path / "model.json", promote=False)["live"]
    assert client.promote(name, 2)["live"] and client.model(name)["version"] == 2
    assert client.versions(name, limit=1)["versions"][0]["note"] == "first"
    assert client.models(limit=1)["total"] >= 1
    assert client.history(name)["events"][-1]["event"] == "promoted"
    assert client.metrics(first["id"])["validation"] == first["validation"]
    scores = client.score(first["id"], HOUSES)
    assert scores["mae"] == pytest.approx(client.metrics(first["id"])["train"]["mae"])
    assert client.score(first["id"], PATH)["mae"] == scores["mae"]
    assert client.score(first["id"], HOUSES.to_dict("list"), HOUSES["price"])["rows"] == len(HOUSES)
    assert client.effects(name)["effects"][0]["features"] == ["size"]
    assert "<svg" in client.plot(name, "effect", "size")
    assert client.predict(name, first["example"])["model"] == f"{name}:2"
    assert client.drift(name, hours=1)["model"] == f"{name}:2"
    assert client.columns(HOUSES)["columns"][1]["name"] == "town"
    assert "DuckDB" in client.export(name, format="sql", dialect="duckdb")
    job = client.start_training(name, **SLOW, hold=True)
    assert (job["state"], client.start_job(job["id"])["state"]) == ("held", "queued")
    assert client.cancel(job["id"])["state"] == client.job(job["id"])["state"] == "cancelled"
    assert client.live()["status"] == client.ready()["status"] == "ok"
    assert "slopewise_" in client.prometheus_metrics()
    client.delete(name)

    def shape(path):
        parts = path.split("/")
        return [
            "*" if part.startswith(("{", name, job["id"], "effect.")) else part for part in parts
        ]

    paths = api.http.get("/openapi.json").json()["paths"]
    own = {path: methods for path, methods in paths.items() if not path.startswith("/v2")}
    routes = {(m.upper(), *shape(path)) for path, methods in own.items() for m in methods}
    assert routes <= {(method, *shape(path)) for method, path in called}


def test_a_published_model_is_judged_and_served(client):
    name, model = new_name(), fit(HOUSES, target="price")
    assert client.publish(name, model)["live"]
    assert_array_equal(client.predict(name, HOUSES)["prediction"], model.predict(HOUSES))
    cents = HOUSES.assign(price=HOUSES["price"] + ",000")
    with pytest.warns(SlopewiseWarning, match="not_promoted"):
        assert not client.publish(name, fit(cents, target="price"))["live"]
    with pytest.warns(SlopewiseWarning, match="not_promoted"):
        assert not client.train(name, cents, like=name)["live"]


@pytest.mark.parametrize(
    ("call", "kind", "code"),
    [
        (lambda c, _: c.model("absent"), NotFoundError, "not_found"),
        (lambda c, name: c.delete(f"{name}/../{name}"), NotFoundError, "not_found"),
        (lambda c, name: c.predict(name, HOUSES[["size"]]), InvalidInputError, "missing_column"),
        (lambda c, _: c.train("a", HOUSES, target="cost"), InvalidInputError, "missing_column"),
        (lambda c, _: c.train("a b", HOUSES, target="price"), InvalidInputError, "invalid_name"),
        (lambda c, _: c.train("a", HOUSES, traget="price"), InvalidInputError, "invalid_option"),
        (lambda c, _: c.train("a", PATH, HOUSES["size"]), InvalidInputError, "invalid_option"),
        (lambda c, name: c.predict(c.model(name), HOUSES), InvalidInputError, "invalid_input"),
    ],
)
def test_a_problem_is_an_exception_with_its_code(client, house, call, kind, code):
    with pytest.raises(kind) as caught:
        call(client, house)
    assert caught.value.code == code


def test_the_key_is_sent(tmp_path):
    with Server(tmp_path, api_key="k" * 32) as server:
        assert Client(server.url, "k" * 32, trust_env=False).models()["total"] == 0
        with pytest.raises(SlopewiseError) as caught:
            Client(server.url, trust_env=False).models()
    assert (caught.value.status, caught.value.code) == (401, "unauthorized")


@contextmanager
def gateway(server, failures):
    """It passes each request on, but so many times answers 503 in place of the answer."""
    left = [failures]

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {k: v for k, v in self.headers.items() if k.lower() != "host"}
            answer = server.http.request(self.command, self.path, content=body, headers=headers)
            left[0] -= 1
            status, content = (
                (503, b"away") if left[0] >= 0 else (answer.status_code, answer.content)
            )
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_DELETE = relay  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as relaying:
        threading.Thread(target=relaying.serve_forever, args=[0.01]).start()
        try:
            yield Client(f"http://127.0.0.1:{relaying.server_port}", retries=2, trust_env=False)
        finally:
            relaying.shutdown()


@pytest.mark.parametrize(
    "add",
    [
        lambda client, name: client.train(name, HOUSES, target="price"),
        lambda client, name: client.train(name, PATH, target="price"),
        lambda client, name: client.train(name, **line(2)),
        lambda client, name: client.publish(name, fit(**line(2))),
    ],
)
def test_a_lost_answer_is_asked_for_again_and_makes_one_version(server, client, add):
    name = new_name()
    with gateway(server, failures=2) as flaky:
        assert add(flaky, name)["version"] == 1
    assert client.versions(name)["total"] == 1
    with gateway(server, failures=1) as flaky:
        flaky.delete(name)


def test_it_gives_up_after_its_retries(server):
    with gateway(server, failures=3) as flaky, pytest.raises(UnavailableError, match="503"):
        flaky.models()
    with pytest.raises(UnavailableError, match="no answer from"):
        Client(f"http://127.0.0.1:{free_port()}", retries=1, trust_env=False).models()


def test_ctrl_c_cancels_the_job_behind_the_progress_bar(tmp_path):
    with Server(tmp_path) as server, (log := tmp_path / "client.log").open("w") as errors:
        code = f"""
import app, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
show = lambda request: print(request.url.path, flush=True)
client = app.Client({server.url!r}, event_hooks={{"request": [show]}}, trust_env=False)
client.train("slow", progress=True, **{SLOW!r})
"""
        command, pipes = [sys.executable, "-c", code], {"stdout": subprocess.PIPE, "stderr": errors}
        with subprocess.Popen(command, env=environment(), text=True, **pipes) as process:
            job = next(each for each in process.stdout if each.startswith("/jobs")).strip()
            eventually(lambda: "Training" in log.read_text())
            process.send_signal(signal.SIGINT)
            process.communicate()
        assert "KeyboardInterrupt" in log.read_text() and "nothing was stored" in log.read_text()
        assert server.http.get(job).json()["state"] == "cancelled"
