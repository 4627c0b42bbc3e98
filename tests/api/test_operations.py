"""Jobs, isolation, limits, metrics and shutting down."""

import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import ASYNC, EXAMPLE, SLOW, THREE, Api, new_name, ok, refused
from tests.support.servers import Server, eventually
from tests.tables.test_formats import SAME


def test_a_job_is_followed_and_cancelled_from_another_replica(replicas):
    (here, there), name = replicas, new_name()
    response = here.post_file(EXAMPLE.read_bytes(), ASYNC, name=name)
    job = ok(response, 202)
    assert response.headers["location"] == f"/jobs/{job['id']}"
    assert there.finished(job) == job | {"state": "succeeded", "progress": 1, "model": f"{name}:1"}
    refused(there.http.delete(f"/jobs/{job['id']}"), "succeeded", status=409)

    failed = there.finished(ok(here.post(ASYNC, x=[1, 2], y=[1]), 202))
    assert (failed["state"], failed["error"]["status"]) == ("failed", 422)

    slow = ok(here.post(ASYNC, name=name, **SLOW), 202)
    eventually(lambda: 0 < there.job_in(slow, "running")["progress"] < 1)
    assert ok(there.http.delete(f"/jobs/{slow['id']}"))["state"] == "cancelled"
    # The one training process is free again, and the cancelled job stored nothing.
    assert here.upload(EXAMPLE.read_bytes(), name=name)["version"] == 2
    refused(there.http.get("/jobs/%00"), status=404)


def test_a_killed_training_fails_alone(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor(1) as pool:
        api = Api(server)
        model, answer = api.train(**THREE), pool.submit(api.post, **SLOW)
        server.busy_worker().kill()
        refused(answer.result(), "killed", status=503)
        assert api.predict(model, 90)["predictions"] == [135_000]
        assert api.upload(EXAMPLE.read_bytes())["rows"] == 240


def test_a_crash_fails_its_job_and_leaves_no_file_or_process(tmp_path):
    with Server(tmp_path) as server:
        api = Api(server)
        options = {key: value for key, value in SLOW.items() if key not in "xy"}
        job = ok(api.post_file(EXAMPLE.read_bytes(), ASYNC, **options), 202)
        worker = server.busy_worker()
        server.kill()
        assert server.temporary_files()
        eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
        server.start()
        assert not server.temporary_files()
        assert api.finished(job)["error"]["code"] == "job_lost"


def test_sigterm_finishes_the_request_in_hand(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(Api(server).post, **SLOW | {"max_iterations": 8_000})
        server.busy_worker()
        family = server.family()
        for process in family:
            process.terminate()
        assert ok(answer.result(), 201)["rows"] == 20
        server.process.wait(60)
        assert not list(server.temp.iterdir())
        assert not psutil.wait_procs(family[1:], 30)[1]


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"max_body_bytes": "100kB", "max_upload_bytes": "200kB", "max_xlsx_bytes": 1_000}
    limits |= {"max_quantile_bytes": 2_000, "max_trainings_waiting": 1, "max_training_seconds": 3}
    with Server(
        tmp_path_factory.mktemp("strict"), **limits, max_held_memory_bytes="150kB"
    ) as server:
        yield server


def test_sizes_past_a_limit_are_refused(strict):
    api, rows = Api(strict), b"x,price\n" + b"1,2\n" * 60_000
    model = api.train(**THREE)
    refused(api.post(x=[1] * 60_000), "100,000 bytes", status=413)
    refused(api.ask_table(model, rows), status=413)
    refused(api.ask_table(model, gzip.compress(rows)), status=413)
    refused(api.post_file(rows), "200,000 bytes", status=413)
    refused(api.post_file(gzip.compress(rows)), "200,000 bytes", status=413)
    refused(api.post_file(SAME["xlsx"]), "workbook", status=413)
    refused(api.post(x=list(range(200)), y=list(range(200)), loss="quantile"), "2,000 bytes")
    assert strict.http.post(f"/v2/models/{model['name']}/infer", content=rows).status_code == 413
    eventually(lambda: not strict.temporary_files())


def test_a_full_queue_and_the_time_limit(strict):
    api = Api(strict)
    jobs = [ok(api.post(ASYNC, **SLOW), 202) for _ in range(2)]
    response = api.post(**THREE)
    refused(response, "trainings waiting", status=503)
    assert response.headers["retry-after"].isdigit()
    ok(api.http.delete(f"/jobs/{jobs[1]['id']}"))
    assert api.finished(jobs[0])["error"]["code"] == "time_limit"
    eventually(lambda: api.post(**THREE).status_code == 201)


def test_bodies_held_at_once_are_limited_and_released(strict):
    api = Api(strict)
    model = api.train(**THREE)
    head = f"POST /models/{model['id']}/predict HTTP/1.1\r\n"
    head += "Host: localhost\r\nContent-Length: 99000\r\n\r\n"

    def status():
        return api.ask(model, [90] * 25_000).status_code

    def is_refused_beside_a_stall():
        with socket.create_connection(("127.0.0.1", strict.port)) as stalled:
            stalled.sendall(head.encode() + b" " * 90_000)
            # If our body is counted first, the stalled one is refused instead: then try again.
            return any(status() == 503 for _ in range(3))

    eventually(is_refused_beside_a_stall)
    eventually(lambda: status() == 200)


def test_metrics_add_up_over_workers(tmp_path):
    with Server(tmp_path, workers=2) as server:
        model = Api(server).train(**THREE)

        def predict(_):  # Each on a connection of its own, so that both workers get some.
            url = f"{server.url}/models/{model['id']}/predict"
            return httpx.post(url, content=json.dumps({"x": 90}), verify=False).status_code

        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(predict, range(100))) == {200}
        text = server.http.get("/metrics").text
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
    counts = {s.name: s.value for s in samples if s.labels.get("route") == "/models/{id}/predict"}
    assert counts["slopewise_requests_total"] == 100
    assert counts["slopewise_request_duration_seconds_count"] == 100
    assert model["id"] not in text
