"""Real clients and proxies, each with habits of its own."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import urllib.error
import urllib.request

import pytest

from tests.support.api import EXAMPLE, SLOW, THREE, Api, new_name
from tests.support.load import raw_post
from tests.support.servers import ROOT, Process, Server, Uvicorn, read_all

JAVA = """
import java.net.URI;
import java.net.http.*;

public class Post {
    public static void main(String[] words) throws Exception {
        var client = HttpClient.newHttpClient();
        for (int n = 0; n < words.length; n += 2) {
            var body = HttpRequest.BodyPublishers.ofString(words[n + 1]);
            var request = HttpRequest.newBuilder(URI.create(words[n])).POST(body).build();
            System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
"""
UPGRADE = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"


def upgrading(request):
    return request.replace(b"Host:", UPGRADE + b"Host:")


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, timeout=120).stdout


def test_javas_default_client(server, need, tmp_path):
    need(shutil.which("javac"), "Java")
    (tmp_path / "Post.java").write_text(JAVA)
    name = new_name()
    words = [f"{server.url}/models", json.dumps({"name": name, **THREE})]
    words += [f"{server.url}/models/{name}/predict", '{"x": 90}']
    model, answer = map(json.loads, output("java", tmp_path / "Post.java", *words).splitlines())
    assert (model["id"], answer["predictions"]) == (f"{name}:1", [135_000])


@pytest.mark.parametrize(
    "header", ["Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"]
)
def test_curl_asking_for_http2(server, need, header):
    curl = [need(shutil.which("curl"), "curl"), "--http2", "--noproxy", "*", "-H", header]
    form = ["-F", f"file=@{EXAMPLE}", "-F", f"name={new_name()}", "-F", "target=price"]
    assert json.loads(output(*curl, *form, f"{server.url}/models/from-file"))["rows"] == 240


def test_an_upgrade_in_any_packets(server, api):
    name = api.train(**THREE)["name"]
    request = upgrading(raw_post(f"/models/{name}/predict", b'{"x": 90}'))
    for cut in range(1, len(request), 7):
        with server.connect(request[:cut]) as client:
            server.health()  # By its answer, the server has read the first part.
            client.sendall(request[cut:] + request)
            client.shutdown(socket.SHUT_WR)
            assert read_all(client).count(b"[135000.0]") == 2
    with server.connect(b"CONNECT localhost:1 HTTP/1.1\r\nHost: localhost\r\n\r\n") as client:
        assert read_all(client).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize(("parser", "said"), [("httptools", b"--http h11"), ("h11", b"[135000.0]")])
def test_an_upgrade_under_plain_uvicorn(tmp_path, parser, said):
    with Uvicorn(tmp_path, "--http", parser) as server:
        Api(server).train(name="m", **THREE)
        with server.connect(upgrading(raw_post("/models/m/predict", b'{"x": 90}'))) as client:
            answer = http.client.HTTPResponse(client)
            answer.begin()
            assert said in answer.read()


def test_a_client_that_half_closes_gets_every_answer(server, api):
    name = api.train(**THREE)["name"]
    slow = json.dumps({"name": name, **SLOW, "max_iterations": 2_000, "promote": False}).encode()
    cases = [(raw_post(f"/models/{name}/predict", b'{"x": 90}'), 200)] * 100
    cases += [(raw_post(f"/models/{name}/predict", b"x\n90\n", "text/csv"), 200)]
    cases += [(raw_post("/models", slow), 201), (raw_post("/models", b"{}"), 422)]
    for request, status in cases:
        with server.connect(request) as client:
            client.shutdown(socket.SHUT_WR)
            head, _, body = read_all(client).partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 %d " % status)
        assert json.loads(body)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("guarded"), api_key="k", max_body_bytes="1MB") as server:
        yield server


@pytest.fixture
def nginx(guarded, need, tmp_path):
    """deploy/nginx.conf, with only its addresses changed."""
    program = need(shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin"), "nginx")
    proxy = Process([program, "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"], tmp_path)
    site = (ROOT / "deploy/nginx.conf").read_text()
    site = site.replace("listen 8080", f"listen 127.0.0.1:{proxy.port}")
    site = site.replace("$replicas replica;", "$replicas 127.0.0.1;")
    site = site.replace(":8000", f":{guarded.port}").replace("resolver ", "# resolver ")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {folders} {site} }}"
    )
    with proxy:
        yield proxy


@pytest.mark.parametrize("way", ["guarded", "nginx"])
@pytest.mark.parametrize(("key", "status"), [("wrong", 401), ("k", 413)])
def test_an_early_refusal_reaches_urllib(request, way, key, status):
    url, headers = f"{request.getfixturevalue(way).url}/models", {"Authorization": f"Bearer {key}"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(20):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            opener.open(urllib.request.Request(url, b" " * 20_000_000, headers), timeout=60)
        with refusal.value as answer:
            assert (answer.status, json.load(answer)["status"]) == (status, status)


def test_a_refusal_comes_before_the_body_is_sent(guarded):
    request = raw_post("/models", b" " * 1_000)[:-1_000]
    for head in (request, request.replace(b"Host:", b"Expect: 100-continue\r\nHost:")):
        with guarded.connect(head) as client:
            assert client.recv(999).startswith(b"HTTP/1.1 401")
