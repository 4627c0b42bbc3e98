"""Versions, drift and exports, and the key."""

import re
import sqlite3

import pytest

from tests.support.api import EXAMPLE, THREE, Api, line, new_name, ok
from tests.support.servers import Server, eventually

HEADER, *ROWS = EXAMPLE.read_text().splitlines(keepends=True)


def live(api, name):
    return ok(api.http.get(f"/models/{name}"))["version"]


def test_a_version_with_another_target_goes_live_only_after_a_question(user, api):
    name = api.upload(EXAMPLE.read_bytes())["name"]
    api.upload(EXAMPLE.read_bytes(), name=name, target="size")
    user.open(f"#/models/{name}:2")
    user.sees("It was held back, as its features lack 'size' and add 'price'")
    assert "PUT" not in user.texts()[0]
    user.open(f"#/models/{name}/versions")
    user.press("Promote")
    user.sees("It predicts size, but callers now get price ($).", "dialog")
    user.tab.key("Enter")
    user.until(lambda: not user.texts("dialog"), "It is still asking")
    assert live(api, name) == 1
    user.press("Promote")
    user.press("Make it live")
    user.sees("Predicts size.", ".lead")
    user.sees("Made live: version 2")
    assert live(api, name) == 2


def test_the_table_stays_when_a_promotion_fails(user, api):
    name = api.train(**line(1))["name"]
    api.train(name=name, **line(2))
    user.open(f"#/models/{name}/versions")
    user.sees("Roll back")
    api.http.delete(f"/models/{name}:1")
    user.press("Roll back")
    user.sees(f"There is no model '{name}:1'.")
    assert "GET" not in user.texts()[0]
    user.sees(f"{name}:2", "table")


def test_deleting_asks_first(user, api):
    name = api.train(**line(1))["name"]
    api.train(name=name, **line(2))
    user.open(f"#/models/{name}:1/versions")
    user.press(f"Delete {name}:1")
    user.press("Cancel")
    ok(api.http.get(f"/models/{name}:1"))
    user.press(f"Delete {name}:1")
    user.press("Delete")
    user.sees("Deleted: version 1")
    user.press(f"Delete {name}")
    user.press("Delete")
    user.sees("Models", "h1")
    assert api.http.get(f"/models/{name}").status_code == 404


def test_two_versions_are_compared_on_a_file(user, api, tmp_path):
    name, earlier = new_name(), "".join([HEADER, *ROWS[:150]])
    api.upload(earlier, name=name, features="rooms")
    api.upload(earlier, name=name)
    (path := tmp_path / "later.csv").write_text("".join([HEADER, *ROWS[150:]]))
    user.open(f"#/models/{name}:2/versions")
    user.choose(path, "Choose a file to test on")
    user.sees(f"{name}:2 is better")
    user.pick("For each", "town")
    user.sees("Ashby", "#compared")
    errors = []
    for version in (2, 1):
        route, headers = f"/models/{name}:{version}/metrics", {"Content-Type": "text/csv"}
        mae = ok(api.http.post(route, content=path.read_bytes(), headers=headers))["mae"]
        errors.append(f"${float(f'{mae:.3g}'):,.0f}")
    user.sees("\t".join(["All rows", "90", *errors]))


def test_drift_names_the_column(user, api):
    model = api.train(x={"size": list(range(200)), "age": [3, 9] * 100}, y=list(range(200)))
    api.predict(model, {"size": list(range(0, 2_000, 10)), "age": [3, 9] * 100})
    eventually(lambda: ok(api.http.get(f"/models/{model['id']}/drift"))["rows"])
    user.open(f"#/models/{model['id']}/drift")
    user.sees("Over 200 rows, 1 column drifted.")
    user.sees(re.compile(r"size drifted\s+[\d.]+\s+age\s+0\.00"))


def test_the_sql_runs(user, api):
    model = api.train(**THREE)
    user.open(f"#/models/{model['id']}/export")
    user.pick("Database", "SQLite")
    user.fill("Table", "flats")
    user.sees('"flats"', "pre")
    sql = user.downloads("Download the SQL", f"{model['name']}-1.sql").decode()
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE flats AS SELECT 90 AS x")
    assert database.execute(sql).fetchall() == [(90, pytest.approx(135_000))]
    database.close()


def test_the_newest_of_many_versions_come_first(user, tmp_path):
    with Server(tmp_path, database="memory") as server:
        for _ in range(28):
            Api(server).train(name="m", **THREE, promote=False)
        user.url = server.url
        user.open("#/models")
        user.follow("Version 1")
        user.sees(re.compile(r"^m:28"), "tbody tr")
        assert user.texts("[aria-label=Versions] tbody a")[-1] == "m:4"
        user.press("Show more of the 28")
        user.sees("m:1 live", "table")


def gives_key(user, key, prompt):
    user.sees(prompt, "dialog")
    user.fill("API key", f"{key}\n")


def test_a_key_can_be_retried_changed_and_forgotten(user, locked):
    api, user.url = Api(locked), locked.url
    for _ in range(2):
        api.train(name="house", **THREE)
    user.open("#/models/house/versions")
    user.press("Cancel")
    user.press("Enter a key")
    gives_key(user, "reader", "needs a key")
    user.press("Roll back")
    gives_key(user, "secert", "may only read")
    user.sees("does not know that key", "dialog")
    user.press("Cancel")
    user.follow("Drift")
    user.sees("It has predicted 0 rows")
    user.follow("Versions")
    user.press("Roll back")
    gives_key(user, "secret", "may only read")
    user.sees("Promote")
    assert live(api, "house") == 1
    user.press("Key")
    user.press("Forget the key")
    user.sees("This server needs a key", "dialog")
