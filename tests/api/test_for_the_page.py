"""What the API offers a page: a first look at a table, held jobs, and a report on a priced file."""

import email
import json
import sys
import time

import pytest

from tests.support.api import THREE, Api, new_name, ok, refused
from tests.support.servers import Process, environment, eventually
from tests.support.tables import as_csv, look_at

HOLD = {"Prefer": "respond-async, hold"}


def test_the_first_look_tells_what_each_column_is_good_for(api):
    rows = range(60)
    content = as_csv(
        id=rows,
        sold=["Yes", "no", "NO"] * 19 + ["maybe", "", "Yes"],
        flag=[0, 1] * 30,
        town=["a", "b", "c"] * 20,
        faults=[0, 1, 4] * 20,
        n_visits=[300 + n % 7 for n in rows],
        price=[0, 15, 9] * 20,
        size=[80 + n % 9 for n in rows],
    )
    found = look_at(api, content)
    assert found["skipped"] == {"id": "it numbers the rows"}
    assert found["outcomes"] == {"sold": ["NO", "Yes"], "flag": [0, 1]}
    assert found["counts"] == ["faults", "n_visits"]
    retyped = look_at(api, content, categorical="Size")
    assert (retyped["columns"][-1]["type"], retyped["rows"][0]["size"]) == ("category", "80")


def test_a_held_job_trains_only_once_it_is_started(replicas):
    one, other = replicas
    job = ok(one.post(HOLD, name=(name := new_name()), **THREE), 202)
    one.finished(ok(one.post({"Prefer": "respond-async"}, **THREE), 202))
    time.sleep(0.5)
    assert ok(other.http.get(f"/jobs/{job['id']}"))["state"] == "held"
    ok(other.http.post(f"/jobs/{job['id']}/start"))
    assert other.finished(job)["model"] == f"{name}:1"
    assert ok(other.http.post(f"/jobs/{job['id']}/start"))["state"] == "succeeded"


def test_a_held_job_that_is_cancelled_cannot_be_started(api):
    job = ok(api.post(HOLD, **THREE), 202)
    ok(api.http.delete(f"/jobs/{job['id']}"))
    assert ok(api.http.post(f"/jobs/{job['id']}/start"))["state"] == "cancelled"
    refused(api.http.post("/jobs/none/start"), status=404)
    refused(api.post({"Prefer": "hold"}, **THREE), "respond-async")


def test_a_held_job_that_nobody_starts_gives_up_its_place(tmp_path):
    impatient = "from app.services import jobs; jobs.HOLD_SECONDS = 0.5; import app.__main__ as m"
    command = [sys.executable, "-c", f"{impatient}; m.main()", "serve", "--port", "{port}"]
    with Process(command, tmp_path, environment(max_trainings_waiting=0)) as server:
        api = Api(server)
        assert "nobody started" in api.finished(ok(api.post(HOLD, **THREE), 202))["error"]["detail"]
        assert ok(api.http.get("/models"))["total"] == 0
        eventually(lambda: api.post(**THREE).status_code == 201)


@pytest.mark.parametrize("copies", [1, 40_000])
def test_a_priced_table_comes_with_its_report(api, copies):
    x = {"size": [1, 2, 3, 4], "town": ["a", "b", "a", "b"]}
    model = api.train(x=x, y=[10, 25, 30, 45])
    content = "size,town\n" + "2,a\n" * copies + "9,b\nbig,a\n9,c\n"
    answer = api.ask_table(model, content, accept="multipart/form-data", unknown="skip")
    head = f"Content-Type: {answer.headers['content-type']}\r\n\r\n".encode()
    report, file = email.message_from_bytes(head + answer.content).get_payload()
    alone = api.ask_table(model, content, accept="text/csv", unknown="skip")
    assert file.get_payload(decode=True) == alone.content
    report = json.loads(report.get_payload())
    assert [report[key] - copies for key in ("rows", "priced")] == [3, 1]
    assert report["flagged"] == 3
    assert [(each["row"] - copies, each["prediction"]) for each in report["first_flagged"]] == [
        (1, None),
        (2, None),
        (0, pytest.approx(95)),
    ]
    assert report["first_flagged"][0]["cells"] == {"size": "big"}
    assert report["first_flagged"][1]["cells"]["town"] == "c"
