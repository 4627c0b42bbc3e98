"""A PostgreSQL server of the tests' own, on loopback, which they may stop and start."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.servers import free_port


def find_binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return found and Path(found).parent


def folder_for_daemon():
    """A folder, and the user who may write to it. PostgreSQL and pgbouncer refuse to be root."""
    folder, user = Path(tempfile.mkdtemp()), "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)
    return folder, user


class Postgres:
    def __init__(self):
        self.binaries, self.port = find_binaries(), free_port()
        self._folder, self._user = folder_for_daemon()
        self._run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def _run(self, program, *arguments, data="data"):
        command = [self.binaries / program, "--pgdata", self._folder / data, *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, capture_output=True)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Its connections stay open, and nothing answers on them."""
        main = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        main.suspend()
        children = main.children()
        try:
            for child in children:
                child.suspend()
            yield
        finally:
            for process in [*children, main]:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def copy(self):
        """As a standby has it, which gets nothing that is written from now on."""
        self._run(
            "pg_basebackup", *self._as_client(), "--checkpoint=fast", "--no-sync", data="copy"
        )

    def fail_over(self, promotes=False):
        """Unless it `promotes` the copy, nothing but its contents tells it from the original."""
        with self.stopped():
            shutil.rmtree(self._folder / "data")
            (self._folder / "copy").rename(self._folder / "data")
            if promotes:
                (self._folder / "data/standby.signal").touch()
        if promotes:
            self._run("pg_ctl", "promote", "--wait")

    def _as_client(self):
        return ["--host=127.0.0.1", f"--port={self.port}", "--username=test"]

    def new_database(self, options=""):
        server, name = f"postgresql://test@127.0.0.1:{self.port}", f"db_{uuid.uuid4().hex}"
        execute(f"{server}/postgres", f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"


def execute(url, *statements):
    """The rows of the last one."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
