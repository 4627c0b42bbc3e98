"""Starts the peers, and calls any service in the same way."""

import json
import socket
import statistics
import sys

import joblib

from tests.support.load import hammer, raw_post
from tests.support.servers import ROOT, Process, environment, free_port


def peer(module, folder):
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        f"benchmarks.peers.{module}:app",
        "--port",
        "{port}",
    ]
    flags = ["--no-access-log", "--no-proxy-headers", "--no-server-header", "--ws", "none"]
    return Process(command + flags, folder / module)


def mlserver(model, folder):
    (folder / "m").mkdir(parents=True)
    joblib.dump(model, folder / "m" / "model.joblib")
    port = free_port()
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port()}
    settings |= {"metrics_port": free_port(), "parallel_workers": 0, "debug": False}
    (folder / "settings.json").write_text(json.dumps(settings))
    described = {"name": "m", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "m" / "model-settings.json").write_text(json.dumps(described))
    command = [ROOT / ".peers/mlserver/bin/mlserver", "start", "."]
    env = environment() | {"OTEL_SDK_DISABLED": "true"}
    return Process(command, folder, env, "/v2/models/m/ready", port)


def call(service, request):
    """A function that sends these bytes and reads the whole answer, with no client's overhead."""
    request = request.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)

    def send():
        with socket.create_connection(("127.0.0.1", service.port)) as connection:
            connection.sendall(request)
            answer = connection.makefile("rb").read()
        assert answer[9:10] == b"2", answer[:600]

    return send


def post_json(path, body):
    return raw_post(path, json.dumps(body).encode())


def post_file(name, content, form="csv", **options):
    fields = "".join(
        f'--cut\r\nContent-Disposition: form-data; name="{key}"\r\n\r\n{value}\r\n'
        for key, value in {"name": name, "target": "price", **options}.items()
    )
    head = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="t.{form}"\r\n\r\n'
    body = (fields + head).encode() + content + b"\r\n--cut--\r\n"
    return raw_post("/models/from-file", body, "multipart/form-data; boundary=cut")


def rates(*contenders):
    """Median requests a second over 16 connections, for each service and its requests, in turns."""
    found = [[] for _ in contenders]
    for _ in range(5):
        for (service, requests), each in zip(contenders, found, strict=True):
            rate, statuses = hammer(service.port, requests, seconds=1)
            assert set(statuses) == {200}, statuses
            each.append(rate)
    return [statistics.median(each) for each in found]
