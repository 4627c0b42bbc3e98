"""Faults and load, on loopback. `make stress` runs these at full size, and prints the figures."""

import gzip
import itertools
import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

from tests.support.api import EXAMPLE, THREE, TWENTY, Api, line, new_name, ok, refused
from tests.support.load import hammer, raw_post, repeating
from tests.support.servers import Server, eventually, memory, peak_memory


def test_kills_lose_no_acknowledged_model(tmp_path, database, full):
    acknowledged, slopes, rng = [], itertools.count(1), random.Random(0)
    with Server(tmp_path, database=database) as server:
        api = Api(server)

        def train():
            slope = next(slopes)
            try:
                acknowledged.append((slope, api.train(name=f"m{slope % 3}", **line(slope))))
            except httpx.TransportError:
                time.sleep(0.1)

        with repeating(*[train] * 8):
            for _ in range(100 if full else 3):
                enough = len(acknowledged) + rng.randint(1, 30)
                eventually(lambda enough=enough: len(acknowledged) >= enough, pause=0.003)
                server.kill()
                server.start()
        assert len({model["id"] for _, model in acknowledged}) == len(acknowledged)
        for slope, model in acknowledged:
            assert api.predict(model, 1)["predictions"] == [slope]
            assert ok(api.http.get(f"/models/{model['id']}"))["created_at"] == model["created_at"]
    print(f"\n{len(acknowledged)} acknowledged models, all intact")


def test_many_clients_train_one_name_through_two_workers(tmp_path, database, full):
    count = 32 * (50 if full else 3)
    with Server(tmp_path, database=database, workers=2) as server, ThreadPoolExecutor(32) as pool:
        models = pool.map(lambda n: Api(server).train(name="one", **line(n)), range(count))
        assert sorted(model["version"] for model in models) == list(range(1, count + 1))
    print(f"\n{count} trainings, all stored")


def test_promotion_under_load(replicas, full):
    name, wrong, answered, delays = new_name(), [], [], []
    for version in (1, 2):
        replicas[0].train(name=name, **line(version))

    def check(status, body):
        answer = json.loads(body) if status == 200 else {}
        answered.append(status)
        if answer.get("predictions") != [float(answer.get("model", "0")[-1])] * 2:
            wrong.append(body)

    def load(api):
        request = raw_post(f"/models/{name}/predict", b'{"x": [1, 1]}')
        return lambda: hammer(api.http.base_url.port, [request], seconds=1, on_answer=check)

    with repeating(*map(load, replicas)):
        for turn in range(200 if full else 10):
            here, there = replicas if turn % 4 < 2 else reversed(replicas)
            wanted = ok(here.promote(name, 1 + turn % 2))["id"]
            started = time.perf_counter()
            assert here.predict(name, 1)["model"] == wanted
            eventually(lambda t=there, w=wanted: t.predict(name, 1)["model"] == w, pause=0.002)
            delays.append(time.perf_counter() - started)
    assert answered and not wrong
    print(f"\n{len(answered)} answers, none wrong; followed within {max(delays):.3f} s at worst")


def test_postgresql_goes_away_and_comes_back(tmp_path, postgres, full):
    with Server(tmp_path, database=postgres.new_database()) as server:
        api = Api(server)
        name = api.train(**THREE)["name"]

        def predict():
            assert api.predict(name, 90)["predictions"] == [135_000]

        predict()
        with repeating(predict):
            for _ in range(10 if full else 1):
                with postgres.stopped():
                    refused(api.post(**THREE), "database", status=503)
                    refused(api.http.get("/models"), status=503)
                    eventually(lambda: ok(api.http.get("/health/ready"))["database"] == "away")
                eventually(lambda: api.post(**THREE).status_code == 201)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_the_disk_fills_and_is_cleared(tmp_path):
    with Server(tmp_path, log_level="error") as server:
        api, process = Api(server), psutil.Process(server.process.pid)
        model = api.train(**THREE)
        api.predict(model, 90)
        # No file may grow past the registry's present size: writes fail as on a full disk.
        size = (tmp_path / "slopewise.db").stat().st_size
        process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))
        refused(api.post(name="late", x=list(range(2_000)), y=[1, 5, 2, 9] * 500), status=503)
        refused(api.post_file(EXAMPLE.read_bytes() * 50), "disk", status=503)
        assert api.predict(model["name"], 90)["predictions"] == [135_000]
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        assert api.train(name="late", **THREE)["version"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="caps another process's memory")
def test_each_limit_under_a_memory_cap(tmp_path, full):
    megabyte, count = b" " * 2**20, 1_000 if full else 70
    bomb, wide = gzip.compress(megabyte) * 1_000, np.eye(41)[:, :40].tolist()
    with Server(tmp_path, prefix=["prlimit", "--data=1000000000"]) as server:
        api, http = Api(server), server.http
        name = api.train(**THREE)["name"]
        trials = {
            "terms": (422, lambda: api.post(x=wide, y=[1] * 41, degree=12, interactions=True))
        }
        for path in ("/models", f"/models/{name}/predict"):
            for kind, (status, sent) in {
                "huge": (413, {"content": megabyte * 70}),
                "chunked": (413, {"content": (megabyte for _ in range(count))}),
                "gzipped": (413, {"content": bomb, "headers": {"Content-Encoding": "gzip"}}),
                "deep": (422, {"content": b'{"x":' + b"[" * 10**6}),
            }.items():
                trials[f"{kind} to {path[-7:]}"] = (
                    status,
                    lambda p=path, s=sent: http.post(p, **s),
                )
        for kind, (status, send) in trials.items():
            started = time.perf_counter()
            refused(send(), status=status)
            print(f"\n{kind}: {status} in {time.perf_counter() - started:.2f} s", end="")

        x = np.random.default_rng(0).uniform(size=(100_000, 8)).round(3)
        heavy = {"loss": "quantile", "degree": 5, "interactions": True, "folds": 0}
        refused(api.post(x=x.tolist(), y=x[:, 0].tolist(), **heavy), code="out_of_memory")
        assert api.predict(name, 90)["predictions"] == [135_000]
        assert api.upload(EXAMPLE.read_bytes())["rows"] == 240


@pytest.mark.skipif(sys.platform != "linux", reason="caps another process's memory")
def test_large_answers_at_once_under_a_memory_cap(tmp_path, full):
    rows, callers = (2_000_000, 8) if full else (500_000, 4)
    body = gzip.compress(b'{"explain": true, "interval": 0.9, "x": [%s9]}' % (b"9," * (rows - 1)))
    with Server(tmp_path, prefix=["prlimit", "--data=1500000000"]) as server:
        Api(server).train(name="m", **TWENTY)
        before, started = peak_memory(server.process), time.perf_counter()

        def size(_):
            sent = {"content": body, "headers": {"Content-Encoding": "gzip"}}
            with server.http.stream("POST", "/models/m/predict", **sent) as answer:
                return answer.status_code, sum(map(len, answer.iter_raw()))

        with ThreadPoolExecutor(callers) as pool:
            ((status, length),) = set(pool.map(size, range(callers)))
        seconds, peaks = time.perf_counter() - started, list(map(peak_memory, server.family()))
        assert (status, peaks[0] < before + length) == (200, True)
        eventually(lambda: memory(server.family()[1:]) < 300e6)
    print(
        f"\n{callers} answers of {length / 1e6:.0f} MB to {len(body):,} bytes in {seconds:.1f} s; "
        f"the server grew by {(peaks[0] - before) / 1e6:.0f} MB, and a worker peaked at "
        f"{max(peaks[1:]) / 1e6:.0f} MB"
    )


def test_schemathesis_finds_no_fault(tmp_path, full):
    (tmp_path / "schemathesis.toml").write_text(
        '[[operations]]\ninclude-method = ["GET", "POST", "PUT"]\n'
        'parameters = { "path.id" = "house", "path.name" = "house" }\n'
    )
    checks = "not_a_server_error,status_code_conformance,"
    checks += "content_type_conformance,response_schema_conformance"
    with Server(tmp_path, database="memory", max_trainings_waiting=10_000) as server:
        Api(server).train(name="house", **TWENTY)
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
        ]
        command += ["--checks", checks, "--seed", "1", "--max-examples", "300" if full else "15"]
        command += ["--phases", "examples,coverage,fuzzing" if full else "examples,fuzzing"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(result.stdout[-400:])
    assert result.returncode == 0, result.stdout[-8_000:]
    assert "unexpected error" not in server.log.read_text()


def test_memory_stays_flat_over_many_predictions(tmp_path, full):
    models, predictions = (1_000, 10**6) if full else (50, 50_000)
    with Server(tmp_path, database="memory") as server:
        names = [Api(server).train(**TWENTY)["name"] for _ in range(models)]
        requests = [
            raw_post(f"/models/{name}/predict", b'{"x": 90, "interval": 0.9}') for name in names
        ]
        sizes = []
        for _ in range(10):
            _, statuses = hammer(server.port, requests, seconds=300, most=predictions // 10)
            assert statuses == {200: predictions // 10}
            sizes.append(memory(server.family()) / 1e6)
    assert sizes[-1] < sizes[0] + 2
    print(f"\n{predictions:,} predictions: {sizes[0]:.1f} MB, then {sizes[-1]:.1f} MB")
