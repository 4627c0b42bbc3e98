"""Real servers on loopback, for the tests and the benchmarks."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

ROOT = Path(__file__).parents[2]
SLOPEWISE = [sys.executable, "-m", "app"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60, pause=0.02):
    """The first true result. The limit only ends a test that would otherwise hang."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(pause)
    return result


def environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("SLOPEWISE_")}
    own = {f"SLOPEWISE_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | own | {"PYTHONPATH": str(ROOT)}


def command_line(*words, cwd=None, **settings):
    command, env = [*SLOPEWISE, *map(str, words)], environment(**settings)
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=120)


def fails_in_a_line(result, *words):
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert all(word in result.stderr for word in words), result.stderr


class Process:
    """A program that serves HTTP on the port that stands for `{port}` in its command."""

    def __init__(self, command, folder, env=None, ready="/health/ready", port=None):
        self.port, self.folder = port or free_port(), Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url, self.log = f"http://127.0.0.1:{self.port}", self.folder / f"{self.port}.log"
        self.command = [str(word).replace("{port}", str(self.port)) for word in command]
        self._env, self._ready = env or environment(), ready
        self.http = httpx.Client(base_url=self.url, timeout=900, trust_env=False)

    def launch(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self._env, stdout=log, stderr=log
            )

    def start(self):
        self.launch()
        return self.wait()

    def wait(self):
        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(httpx.TransportError):
                return self.http.get(self._ready).is_success

        eventually(is_ready, pause=0.01)
        return self

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def connect(self, sent=b""):
        """A bare connection, for a client that does what no library would."""
        client = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        client.sendall(sent)
        return client

    @contextmanager
    def asleep(self):
        process = self.family()[0]
        process.suspend()
        try:
            yield
        finally:
            process.resume()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.http.close()
        self.stop()


class Uvicorn(Process):
    """The application under uvicorn's own command."""

    def __init__(self, folder, *flags, **settings):
        command = [sys.executable, "-m", "uvicorn", "app.main:app", "--port", "{port}", *flags]
        super().__init__(command, folder, environment(**settings))


class Server(Process):
    """`slopewise serve`, with settings by their lower-case names."""

    def __init__(self, folder, prefix=(), **settings):
        self.temp = Path(folder) / "temp"
        command = [*prefix, *SLOPEWISE, "serve", "--port", "{port}"]
        super().__init__(command, folder, environment(**{"temp_dir": self.temp, **settings}))

    def busy_worker(self):
        def find():
            workers = [p for p in self.family()[1:] if p.nice() > 0]
            return next((p for p in workers if p.status() == psutil.STATUS_RUNNING), None)

        return eventually(find)

    def health(self):
        return self.http.get("/health/ready").json()["database"]

    def temporary_files(self):
        """Unlike rglob, os.walk passes over a folder that the server removes meanwhile."""
        paths = (Path(folder, name) for folder, _, names in os.walk(self.temp) for name in names)
        return [path for path in paths if path.is_file()]


def memory(processes):
    """Resident bytes over these processes."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def read_all(client):
    """What comes until the server closes or resets the connection."""
    pieces = []
    with suppress(ConnectionResetError):
        while piece := client.recv(2**20):
            pieces.append(piece)
    return b"".join(pieces)


def peak_memory(process):
    """The most bytes that it has ever had resident, as Linux tells it."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1_024 * int(status.partition("VmHWM:")[2].split()[0])
