import json
import re
import socket
import subprocess

import pytest

from tests.support.api import THREE, Api, ok, refused
from tests.support.servers import SLOPEWISE, Process, Server, environment, eventually

FRIEND = "https://friend.example"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    keys = {"api_key": "old-secret, new-secret", "read_key": "read-secret"}
    folder = tmp_path_factory.mktemp("locked")
    with Server(
        folder, **keys, cors_origins=FRIEND, log_level="debug", root_path="/pricing/"
    ) as server:
        ok(Api(server).post(bearer("old-secret"), name="house", **THREE), 201)
        yield server


def test_every_route_is_guarded(locked):
    for template, operations in ok(locked.http.get("/openapi.json"))["paths"].items():
        path = re.sub("{(id|name)}", "absent", template).format(kind="fit", version=1)
        for method in operations:
            statuses = [
                locked.http.request(method, path, headers=headers).status_code
                for headers in ({}, bearer("wrong"), bearer("read-secret"), bearer("new-secret"))
            ]
            reads = method == "get" or path.endswith(("/predict", "/infer", "/metrics"))
            if "/health/" in path:
                assert statuses == [200] * 4
                continue
            assert statuses[:2] == [401, 401], path
            assert (statuses[2] == 403) == (not reads), path
            assert statuses[3] not in (401, 403, 500), path


def test_the_key_is_checked_before_the_body_is_read(locked):
    with socket.create_connection(("127.0.0.1", locked.port), timeout=30) as connection:
        connection.sendall(b"POST /models HTTP/1.1\r\nHost: a\r\nContent-Length: 999\r\n\r\n")
        assert connection.recv(99).startswith(b"HTTP/1.1 401")


def test_logs_are_json_with_the_request_id_and_no_key(locked):
    headers = bearer("read-secret") | {"X-Request-ID": "trace-1"}
    response = locked.http.post("/models/house/predict", json={"x": 90}, headers=headers)
    assert response.headers["x-request-id"] == "trace-1"
    made_up = locked.http.get("/models?key=old-secret", headers=bearer("wrong-secret"))
    eventually(lambda: made_up.headers["x-request-id"] in locked.log.read_text())
    entries = [json.loads(line) for line in locked.log.read_text().splitlines()]
    (entry,) = (each for each in entries if each.get("request_id") == "trace-1")
    assert (entry["path"], entry["status"]) == ("/models/house/predict", 200)
    assert "secret" not in locked.log.read_text()


def test_only_listed_sites_may_call(locked, api):
    def call(origin):
        return locked.http.get("/models", headers=bearer("read-secret") | {"Origin": origin})

    assert call(FRIEND).headers["access-control-allow-origin"] == FRIEND
    assert call(locked.url).status_code == 200
    refused(call("https://other.example"), "SLOPEWISE_CORS_ORIGINS", status=403)
    refused(api.post({"Origin": "null"}, **THREE), status=403)


@pytest.mark.parametrize("prefix", ["", "/pricing"])
def test_a_prefix_works_whether_or_not_the_proxy_strips_it(locked, prefix):
    http, headers = locked.http, bearer("new-secret")
    response = http.post(f"{prefix}/models", json={"name": "p", **THREE}, headers=headers)
    assert response.headers["location"].startswith("/pricing/models/p:")
    assert http.post(f"{prefix}/models/p/predict", json={"x": 90}).status_code == 401
    assert http.get(f"{prefix}/static/main.js").status_code == 200
    assert "/pricing/openapi.json" in http.get(f"{prefix}/docs").text
    assert ok(http.get(f"{prefix}/openapi.json"))["servers"] == [{"url": "/pricing"}]


@pytest.mark.parametrize(
    "headers",
    [{"Host": "prices.example"}, {"Host": "127.0.0.1.example"}, {"X-Forwarded-For": "127.0.0.1"}],
)
def test_with_no_key_only_direct_local_callers_are_served(api, headers):
    refused(api.http.get("/models", headers=headers), "SLOPEWISE_API_KEY", status=403)
    refused(api.http.post("/models/any/predict", headers=headers), status=403)
    assert api.http.get("/health/ready", headers=headers).status_code == 200


@pytest.mark.parametrize(("auth", "status"), [("on", 403), ("off", 200)])
def test_plain_uvicorn_has_the_same_guards(tmp_path, auth, status):
    command = [SLOPEWISE[0], "-m", "uvicorn", "app.main:app", "--port", "{port}"]
    with Process(command, tmp_path, environment(auth=auth)) as server:
        assert server.http.get("/models", headers={"Host": "prices.example"}).status_code == status
        assert Api(server).predict(Api(server).train(**THREE), 90)["predictions"] == [135_000]


@pytest.mark.parametrize(
    ("flags", "settings", "cause"),
    [
        (["--host", "prices.invalid"], {}, "needs a key"),
        (["--database", "memory", "--workers", "2"], {}, "memory"),
        (["--database", "mysql://user:secret@db"], {}, "postgresql://"),
        (["--database", "sqlite:///no/such/folder.db"], {}, "cannot be opened"),
        ([], {"max_terms": "many"}, "SLOPEWISE_MAX_TERMS"),
    ],
)
def test_serve_refuses_in_one_line(tmp_path, flags, settings, cause):
    result = subprocess.run(
        [*SLOPEWISE, "serve", *flags],
        cwd=tmp_path,
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=60,
    )
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert "secret" not in line
