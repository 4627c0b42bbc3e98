"""Clients that stall, trickle or leave hold up nobody else."""

import json
import socket
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support.api import ASYNC, EXAMPLE, SLOW, THREE, Api, new_name, ok
from tests.support.load import raw_post, repeating
from tests.support.servers import Server, Uvicorn, eventually, read_all

ONE_BYTE = raw_post("/models", b"{" + b" " * 99)[:-99]


def many_rows(name):
    """A request whose answer, of 20 MB, no socket's buffers can take."""
    body = json.dumps({"x": [91] * 250_000, "explain": True, "interval": 0.9}).encode()
    return raw_post(f"/models/{name}/predict", body)


def is_open(server, client):
    ports = (each.raddr and each.raddr.port for each in server.family()[0].net_connections())
    return client.getsockname()[1] in ports


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("impatient"), max_idle_seconds=1) as server:
        Api(server).train(name="m", **THREE)
        yield server


def test_stalled_bodies_take_no_place_and_block_no_rollback(tmp_path):
    limits = {"max_trainings_waiting": 2, "max_held_memory_bytes": "1MB"}
    with Server(tmp_path, **limits) as server, ExitStack() as stack:
        api = Api(server)
        api.train(name="m", **THREE)
        large = raw_post("/models/m/predict", b" " * 5_000_000)[:-1]
        for sent in [ONE_BYTE] * 40 + [large] * 8:
            stack.enter_context(server.connect(sent))
        assert api.train(name="m", **THREE)["version"] == 2
        assert api.upload(EXAMPLE.read_bytes())["rows"] == 240
        assert len(api.predict("m", [90] * 30_000)["predictions"]) == 30_000

        # These are held in memory, and leave less of its budget than a batch needs.
        for _ in range(12):
            small = raw_post("/models/m/predict", b" " * 100_001)[:-1]
            stack.enter_context(server.connect(small))
        eventually(lambda: api.ask("m", [90] * 30_000).status_code == 503)
        assert ok(api.promote("m", 1))["live"]
        assert api.predict("m", 90)["predictions"] == [135_000]


def test_a_trickle_gives_its_memory_back(tmp_path):
    with Server(tmp_path, max_held_memory_bytes="1MB") as server:
        api = Api(server)
        api.train(name="m", **THREE)
        request = raw_post("/models/m/predict", b'{"x": 90}'.ljust(990_000))
        with server.connect(request[:-1_000]) as client:
            sent = []

            def is_on_disk():
                sent.append(client.send(b" "))
                return server.temporary_files()

            eventually(is_on_disk, pause=0.2)
            assert api.ask("m", [90] * 30_000).status_code == 200
            client.sendall(b" " * (1_000 - len(sent)))
            client.shutdown(socket.SHUT_WR)
            assert b"[135000.0]" in read_all(client)


@pytest.mark.parametrize("path", ["/models", "/models/m/predict", "/v2/models/m/infer"])
@pytest.mark.parametrize("size", [100, 5_000_000])
def test_a_stalled_body_gets_a_408(impatient, path, size):
    with impatient.connect(raw_post(path, b" " * size)[:-1]) as client:
        assert read_all(client).startswith(b"HTTP/1.1 408")
    eventually(lambda: not impatient.temporary_files())


def test_plain_uvicorn_times_bodies_and_answers_too(tmp_path):
    with Uvicorn(tmp_path, max_idle_seconds=1, temp_dir=tmp_path / "temp") as server:
        Api(server).train(name="m", **THREE)
        with server.connect(ONE_BYTE) as client:
            assert b"request_timeout" in read_all(client)
        with server.connect(many_rows("m")) as client:
            client.recv(1)
            eventually(lambda: not list(tmp_path.glob("temp/*/*/answer")))


def test_stalled_headers_are_dropped_but_not_a_kept_connection(impatient):
    request = raw_post("/models/m/predict", b'{"x": 90}')
    with ExitStack() as stack:
        kept, later = (stack.enter_context(impatient.connect(request)) for _ in range(2))
        assert all(b"135000" in each.recv(999) for each in (kept, later))
        later.sendall(request[:30])
        stalled = [stack.enter_context(impatient.connect(sent)) for sent in (b"", request[:30])]
        assert [read_all(each) for each in (*stalled, later)] == [b""] * 3
        time.sleep(1)
        kept.sendall(request)
        assert b"135000" in kept.recv(999)


def test_endless_headers_are_refused(server):
    with server.connect(b"GET / HTTP/1.1\r\n") as client, pytest.raises(ConnectionError):
        for _ in range(10_000):
            client.sendall(b"Filler: " + b"x" * 10_000 + b"\r\n")


def test_a_client_that_never_reads_is_dropped(impatient):
    with impatient.connect(many_rows("m")) as client:
        client.recv(1)
        assert impatient.temporary_files()
        eventually(lambda: not is_open(impatient, client) and not impatient.temporary_files())
    with impatient.connect() as client, pytest.raises(ConnectionError):
        while True:  # Each answer is small, and together they fill the buffers.
            client.sendall(raw_post("/models/m/predict", b'{"x": [%s1]}' % (b"91," * 2_000)))


def test_a_slow_client_is_served(impatient):
    request = many_rows("m")
    with impatient.connect(request[:-8]) as client:
        for byte in request[-8:]:
            time.sleep(0.25)
            client.sendall(bytes([byte]))
        client.shutdown(socket.SHUT_WR)
        answer = b""
        for _ in range(40):
            answer += client.recv(2**16)
            time.sleep(0.05)
        answer += read_all(client)
    assert len(json.loads(answer.partition(b"\r\n\r\n")[2])["explanations"]) == 250_000


def test_no_client_keeps_sigterm_waiting(tmp_path):
    with Server(tmp_path, max_idle_seconds=2) as server, ExitStack() as stack:
        Api(server).train(name="m", **THREE)
        reader = stack.enter_context(server.connect(many_rows("m")))
        reader.recv(1)
        sender = stack.enter_context(server.connect(raw_post("/models", b" " * 9_999)[:-9_000]))
        stack.enter_context(server.connect(ONE_BYTE))

        def trickle():
            with suppress(ConnectionError):
                sender.sendall(b" ")
                reader.recv(2**15)
            time.sleep(0.1)

        with repeating(trickle):
            server.health()
            server.process.terminate()
            server.process.wait(30)
    assert not list(server.temp.iterdir())


@pytest.mark.parametrize("half_closes", [False, True])
def test_a_training_ends_when_its_client_leaves(server, api, half_closes):
    name = new_name()
    with server.connect(raw_post("/models", json.dumps({"name": name, **SLOW}).encode())) as client:
        if half_closes:
            client.shutdown(socket.SHUT_WR)
        eventually(lambda: server.busy_worker().cpu_times().user > 1)
        worker = server.busy_worker()
        assert not half_closes or b"HTTP/1.1 ".startswith(client.recv(99))
    assert not psutil.wait_procs([worker], 20)[1]
    assert api.train(name=name, **THREE)["version"] == 1


def test_a_small_upload_passes_a_long_training(api):
    job = ok(api.post(ASYNC, **SLOW), 202)
    api.job_in(job, "running")
    heavy = {key: value for key, value in SLOW.items() if key not in "xy"}
    waiting = ok(api.post_file(EXAMPLE.read_bytes(), ASYNC, **heavy), 202)
    assert api.upload("size,price\n1,2\n2,4\n3,7\n")["rows"] == 3
    states = [ok(api.http.get(f"/jobs/{each['id']}"))["state"] for each in (job, waiting)]
    for each in (waiting, job):
        ok(api.http.delete(f"/jobs/{each['id']}"))
    assert states == ["running", "queued"]


def test_a_small_table_passes_large_batches(tmp_path):
    with Server(tmp_path) as server, ExitStack() as stack:
        Api(server).train(name="m", **THREE)
        for _ in range(2):
            stack.enter_context(server.connect(many_rows("m")))
        workers = eventually(lambda: len(found := server.family()[1:]) == 2 and found, pause=0.005)
        for worker in workers:
            worker.suspend()
            stack.callback(worker.resume)
        answer = server.http.post(
            "/models/m/predict", content="x\n90\n", headers={"Content-Type": "text/csv"}, timeout=15
        )
        assert ok(answer)["predictions"] == [135_000]


def test_plots_are_not_drawn_for_clients_that_have_left(tmp_path):
    with Server(tmp_path) as server:
        Api(server).train(name="m", **THREE)
        for _ in range(200):
            server.connect(
                b"GET /models/m/plots/fit.svg HTTP/1.1\r\nHost: localhost\r\n\r\n"
            ).close()
        eventually(lambda: server.log.read_text().count("fit.svg") == 200)
        assert server.log.read_text().count('"status": 499') > 150
        assert server.http.get("/models/m/plots/fit.svg").status_code == 200
        eventually(lambda: len(server.family()) <= 3)
