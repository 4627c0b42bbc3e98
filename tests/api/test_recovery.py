"""Failovers, restores, outages and deletions never give a wrong model or lose a job."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from app.core.errors import UnavailableError
from app.core.options import Limits
from app.registry import ticks
from app.registry.database import Database
from app.registry.repository import Origin, Repository
from app.services.catalog import Catalog
from app.services.fitting import fit_json
from tests.support.api import (
    ASYNC,
    EXAMPLE,
    FIXTURES,
    SLOW,
    THREE,
    Api,
    line,
    new_name,
    ok,
    refused,
)
from tests.support.load import raw_post, repeating
from tests.support.postgres import Postgres, execute
from tests.support.servers import (
    ROOT,
    Server,
    command_line,
    environment,
    eventually,
    fails_in_a_line,
)

FEW_SECONDS = SLOW | {"max_iterations": 6_000}


def price(api, model):
    answer = api.ask(model, 1)
    return answer.json()["predictions"][0] if answer.is_success else answer.status_code


@pytest.fixture
def own_postgres(postgres):
    running = Postgres()
    yield running
    running.remove()


def test_a_failover_that_loses_writes(tmp_path, own_postgres):
    url = own_postgres.new_database()
    with Server(tmp_path / "a", database=url) as a, Server(tmp_path / "b", database=url) as b:
        both = Api(a), Api(b)
        for name, slope in (("house", 1), ("flat", 1), ("flat", 2), ("shed", 1)):
            both[0].train(name=name, **line(slope))
        own_postgres.copy()
        both[0].train(name="house", **line(2))
        both[0].train(name="new", **line(1))
        ok(both[0].promote("flat", 1))
        both[0].http.delete("/models/shed")
        names = ("house", "house:2", "flat", "new", "shed")
        for api in both:
            eventually(lambda api=api: [price(api, n) for n in names] == [2, 2, 1, 1, 404])

        # One replica sleeps through it all, and finds a registry that has moved on since.
        with b.asleep():
            own_postgres.fail_over()
            eventually(lambda: "lost versions" in a.log.read_text())
            other = ["--name", "house", "--target", "y", "--database", url]
            (tmp_path / "three.csv").write_text("x,y\n1,3\n2,6\n3,9\n")
            assert '"id": "house:3"' in command_line("train", tmp_path / "three.csv", *other).stdout
        for api in both:
            eventually(lambda api=api: [price(api, n) for n in names] == [3, 404, 2, 404, 1])
        assert both[1].train(name="new", **line(5))["id"] == "new:2"


def test_a_lost_id_that_is_given_out_again_is_served_as_it_now_is(tmp_path, own_postgres):
    """The only server that knew of the lost version is asleep, so nobody can prevent it."""
    url = own_postgres.new_database()
    with Server(tmp_path / "a", database=url) as server:
        api = Api(server)
        api.train(name="house", **line(1))
        own_postgres.copy()
        api.train(name="house", **line(2))
        assert price(api, "house:2") == 2
        with server.asleep():
            own_postgres.fail_over()
            with Server(tmp_path / "b", database=url) as other:
                assert Api(other).train(name="house", **line(7))["id"] == "house:2"
        eventually(lambda: [price(api, "house"), price(api, "house:2")] == [7, 7])


def test_a_server_that_has_yet_to_notice_a_failover_skips_what_it_has_seen(own_postgres):
    draft = fit_json(json.dumps({"name": "house", **THREE}).encode(), Limits())
    with closing(Database(own_postgres.new_database())) as database:
        catalog = Catalog(Repository(database), 10**6)
        catalog.close()  # It no longer polls.
        own_postgres.copy()
        assert catalog.add(draft, Origin(0, 0))["version"] == 1
        own_postgres.fail_over()
        assert catalog.add(draft, Origin(0, 0))["version"] == 2


@pytest.mark.parametrize("is_watched", [False, True])
def test_a_start_after_a_promotion_skips_unless_a_server_saw_it(tmp_path, own_postgres, is_watched):
    url = own_postgres.new_database()
    with Server(tmp_path, database=url) as server:
        Api(server).train(name="house", **line(1))
        own_postgres.copy()
        Api(server).train(name="house", **line(2))
        if is_watched:
            home = execute(url, "SELECT home FROM clock")
            own_postgres.fail_over(promotes=True)
            eventually(lambda: execute(url, "SELECT home FROM clock") != home)
    if not is_watched:
        own_postgres.fail_over(promotes=True)
    with Server(tmp_path, database=url) as server:
        version = Api(server).train(name="house", **line(3))["version"]
    assert version == 3 if is_watched else version > 1_000


def test_a_commit_that_is_not_confirmed_says_so(tmp_path, own_postgres):
    url = own_postgres.new_database()
    with Server(tmp_path, database=url) as server:
        execute(
            url, "ALTER SYSTEM SET synchronous_standby_names = 'gone'", "SELECT pg_reload_conf()"
        )
        answer = eventually(lambda: (each := Api(server).post(**THREE)).is_error and [each])[0]
        refused(answer, "may have been made", status=503)


def test_a_deletion_during_an_upload_holds(server, api):
    name = api.train(**THREE)["name"]
    request = raw_post("/models", json.dumps({"name": name, **THREE}).encode())
    head, blank, body = request.partition(b"\r\n\r\n")
    with server.connect(head + b"\r\nExpect: 100-continue" + blank) as client:
        assert client.recv(99).startswith(b"HTTP/1.1 100")
        api.http.delete(f"/models/{name}")
        client.sendall(body)
        assert client.recv(999).startswith(b"HTTP/1.1 409")


def documented(kind):
    """The commands that back it up and restore it."""
    text = (ROOT / "docs/operations.md").read_text()
    return re.search(rf"\| {kind} \| `(.*)` \| `(.*)` \|", text).groups()


@pytest.mark.parametrize("kind", ["SQLite", "PostgreSQL"])
def test_the_documented_backup_and_restore(tmp_path, request, kind):
    env, url = environment(), "sqlite:///slopewise.db"
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    if kind == "PostgreSQL":
        postgres = request.getfixturevalue("postgres")
        url, env["PATH"] = postgres.new_database(), f"{postgres.binaries}:{env['PATH']}"
    back_up, restore = (command.replace("URL", url) for command in documented(kind))

    def shell(command):
        subprocess.run(command, shell=True, cwd=tmp_path, env=env, check=True, timeout=120)

    issued = []
    with Server(tmp_path, database=url) as server:
        api = Api(server)
        model = api.upload(EXAMPLE.read_bytes(), name="houses")
        expected = api.predict(model, model["example"], interval=0.9)
        with repeating(*[lambda: issued.append(api.train(name="busy", **THREE)["id"])] * 4):
            eventually(lambda: len(issued) > 20)
            kept = list(issued)
            shell(back_up)
        issued += [api.train(name=name, **THREE)["id"] for name in ("houses", "later")]
    for _ in range(2):
        shell(restore)
        with Server(tmp_path, database=url) as server:
            api = Api(server)
            assert api.predict("houses", model["example"], interval=0.9) == expected
            assert all(api.predict(each, 90)["predictions"] == [135_000] for each in kept)
            assert price(api, "later") == 404
            issued += [api.train(name=name, **THREE)["id"] for name in ("houses", "later", "busy")]
        time.sleep(1)
    assert len(set(issued)) == len(issued)
    with Server(tmp_path, database=url) as server:  # A mere restart skips nothing.
        version = Api(server).train(name="busy", **THREE)["version"]
        assert issued[-1] == f"busy:{version - 1}"


def test_a_backup_that_fails_leaves_the_last_one(tmp_path):
    def back_up(file, **settings):
        return command_line("backup", file, cwd=tmp_path, **settings)

    fails_in_a_line(back_up("backup.db"), "no registry")
    assert not list(tmp_path.iterdir())
    command_line("train", EXAMPLE, "--name", "m", "--target", "price", cwd=tmp_path)
    assert [back_up("backup.db").stdout for _ in "12"] == [
        "Backed up 1 version to backup.db.\n"
    ] * 2
    (tmp_path / "notes.txt").write_text("Not a database at all.")
    (tmp_path / "empty.db").touch()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    fails_in_a_line(back_up("backup.db", database="sqlite:///notes.txt"), "not a database")
    fails_in_a_line(back_up("backup.db", database="sqlite:///empty.db"), "cannot be copied")
    fails_in_a_line(back_up("backup.db", database="postgresql://localhost/db"), "pg_dump")
    fails_in_a_line(back_up("slopewise.db"), "the registry itself")
    fails_in_a_line(back_up("notes.txt"), "no earlier backup")
    fails_in_a_line(back_up("slopewise.db", database="sqlite:///backup.db"), "no earlier backup")
    fails_in_a_line(back_up("absent/backup.db"), "no folder")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_backup_of_the_first_release_can_be_marked_as_restored(tmp_path):
    shutil.copy(FIXTURES / "format-1/registry.sqlite", tmp_path / "slopewise.db")
    first = int(re.search(r"from (\d+)", command_line("restored", cwd=tmp_path).stdout)[1])
    trained = command_line("train", EXAMPLE, "--name", "m", "--target", "price", cwd=tmp_path)
    assert json.loads(trained.stdout)["version"] == first > 1_000


@pytest.mark.parametrize("trained_again", [False, True])
def test_a_job_does_not_bring_a_deleted_name_back(replicas, trained_again):
    (here, there), name = replicas, new_name()
    here.train(name=name, **THREE)
    blocker = ok(here.post(ASYNC, **SLOW), 202)
    here.job_in(blocker, "running")
    job = ok(here.post(ASYNC, name=name, **FEW_SECONDS, promote=False), 202)
    assert there.http.delete(f"/models/{name}").status_code == 204
    if trained_again:
        there.train(name=name, **THREE)
    ok(there.http.delete(f"/jobs/{blocker['id']}"))
    error = there.finished(job)["error"]
    assert (error["status"], "was deleted" in error["detail"]) == (409, True)
    assert there.http.get(f"/models/{name}/versions").json().get("total", 0) == trained_again


@pytest.mark.parametrize("manner", [{}, ASYNC], ids=["at once", "as a job"])
def test_a_key_is_not_answered_with_a_deleted_model(replicas, manner):
    (here, there), name, key = replicas, new_name(), {"Idempotency-Key": new_name()} | manner
    first = here.post(key, name=name, **THREE).json()
    if manner:
        here.finished(first)
    here.http.delete(f"/models/{name}")
    refused(there.post(key, name=name, **THREE), f"{name}:1", "deleted", status=409)
    refused(there.http.get(f"/models/{name}"), status=404)


def test_jobs_outlast_a_restart_of_postgresql(tmp_path, postgres):
    url = postgres.new_database()
    with (
        Server(tmp_path / "a", database=url, training_processes=2) as a,
        Server(tmp_path / "b", database=url) as b,
    ):
        long, short = (ok(Api(a).post(ASYNC, **body), 202) for body in (SLOW, FEW_SECONDS))
        Api(a).job_in(long, "running")
        with ExitStack() as stack:
            with postgres.stopped():
                time.sleep(11)
                stack.enter_context(a.asleep())  # So that the other replica is the first to look.
            eventually(lambda: b.health() == "up")
            assert ok(b.http.get(f"/jobs/{long['id']}"))["state"] == "running"
        assert Api(b).finished(short)["state"] == "succeeded"
        assert ok(b.http.delete(f"/jobs/{long['id']}"))["state"] == "cancelled"


@contextmanager
def holding_the_clock(url):
    import psycopg

    with psycopg.connect(url) as connection:
        connection.execute("SELECT * FROM clock FOR UPDATE")
        yield
        # Each writer that gave up has also ended its wait in the database.
        waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
        eventually(lambda: execute(url, waiting)[0][0] <= 1, seconds=20)


@contextmanager
def locking(file):
    with closing(sqlite3.connect(file, timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize("fault", ["frozen", "clock held", "SQLite locked"])
def test_a_hung_database_holds_up_only_its_own_callers(tmp_path, request, fault):
    url, hung = "sqlite:///slopewise.db", locking(tmp_path / "slopewise.db")
    if fault != "SQLite locked":
        postgres = request.getfixturevalue("postgres")
        url = postgres.new_database()
        hung = postgres.frozen() if fault == "frozen" else holding_the_clock(url)
    with Server(tmp_path, database=url) as server, ThreadPoolExecutor(90) as pool:
        api = Api(server)
        api.train(name="m", **THREE)
        api.ask_table("m", "x\n90\n")
        with hung:
            eventually(lambda: server.health() == "away")
            writes = [pool.submit(api.promote, "m", 1) for _ in range(45)]
            writes += [pool.submit(api.post, **THREE) for _ in range(5)]
            reads = [pool.submit(api.http.get, "/models") for _ in range(40)]
            time.sleep(0.5)
            assert len(api.predict("m", [90] * 20_000)["predictions"]) == 20_000
            assert ok(api.ask_table("m", "x\n90\n"))["predictions"] == [135_000]
            assert ok(api.http.get("/v2/models/m"))["versions"] == ["1"]
            assert "slopewise_database_up 0" in api.http.get("/metrics").text
            for write in writes:
                refused(write.result(), status=503, code="database_unavailable")
            assert {each.result().status_code for each in reads} == {
                503 if fault == "frozen" else 200
            }
        eventually(lambda: server.health() == "up")
        assert api.train(name="m", **THREE)["version"] == 2
        assert ok(api.http.get("/models"))["total"] == 1


def test_a_frozen_replica_does_not_hold_up_the_others_for_long(tmp_path, postgres):
    url = postgres.new_database()
    with (
        Server(tmp_path, database=url) as server,
        closing(Database(url)) as frozen,
        pytest.raises(UnavailableError),
        frozen.write() as connection,
    ):
        ticks.advance(connection)
        eventually(lambda: Api(server).post(**THREE).status_code == 201, seconds=30)
