"""`like`, and what a version and its history say of where it came from."""

import hashlib
import io
import json
import shutil

import pandas as pd
import pytest

from tests.support.api import ASYNC, EXAMPLE, FIXTURES, THREE, TWENTY, Api, new_name, ok, refused
from tests.support.servers import Server, command_line

CSV = EXAMPLE.read_bytes()
TABLE = pd.read_csv(EXAMPLE)
RIDGE = {"penalty": "ridge", "alpha": 0.5, "degree": 2, "exclude": ["garage"]}


def like(api, model, content=CSV, **fields):
    data, files = {"like": model["id"], **fields}, {"file": ("tonight.csv", content)}
    return api.http.post("/models/from-file", data=data, files=files)


def names(model):
    return [feature["name"] for feature in model["features"]]


def test_like_repeats_a_training_through_each_interface(api):
    model = api.upload(CSV, **RIDGE, categorical=["rooms"], delimiter=",", note="First")
    records = json.loads(TABLE.to_json(orient="records"))
    shuffled_columns = TABLE.assign(agent=range(5, 725, 3)).iloc[:, ::-1].to_parquet()
    job = ok(
        api.http.post("/models", json={"like": model["name"], "x": records}, headers=ASYNC), 202
    )
    by_job = ok(api.http.get(f"/models/{api.finished(job)['model']}"))
    for again in (by_job, *(ok(like(api, model, each), 201) for each in (CSV, shuffled_columns))):
        assert (again["name"], again["live"], again["note"]) == (model["name"], True, None)
        assert again["coefficients"] == pytest.approx(model["coefficients"])
        assert (again["options"], again["asked"]) == (model["options"], model["asked"])


def test_like_takes_lists_and_a_large_body(api):
    model = api.train(**TWENTY, features=["size"], target="rent", degree=2)
    again = api.train(like=model["id"], x=TWENTY["x"] * 20_000, y=TWENTY["y"] * 20_000)
    assert (again["name"] != model["name"], again["target"]) == (True, "rent")
    assert again["coefficients"] == pytest.approx(model["coefficients"])


def test_like_tells_a_feature_named_y_from_the_list(api):
    body = {"x": {"x": [1, 2, 3, 5], "y": [4, 1, 3, 2]}, "y": [1, 2, 4, 7]}
    model = api.train(**body)
    assert api.train(like=model["id"], **body)["coefficients"] == model["coefficients"]


def test_like_asks_for_a_list_that_it_cannot_repeat(api):
    weights = [1, 9] * 10
    model = api.train(**TWENTY, weights=weights)
    refused(api.post(like=model["id"], **TWENTY), "weights came as a list")
    for given, same in ((weights, model), (None, api.train(**TWENTY))):
        again = api.train(like=model["id"], **TWENTY, weights=given)
        assert (again["coefficients"], again["asked"].get("weights")) == (
            same["coefficients"],
            same["asked"].get("weights"),
        )


def test_like_settles_each_auto_anew(api):
    x = list(range(1, 41))
    line = api.train(x=x, y=[2 * n + n % 3 for n in x], degree="auto", order_by="none")
    curve = api.train(like=line["id"], x=x, y=[n * n + n % 3 for n in x])
    assert [each["options"]["degree"] for each in (line, curve)] == [1, 2]


@pytest.mark.parametrize(
    ("first", "now", "asked"),
    [
        (RIDGE, {"alpha": 2}, RIDGE | {"alpha": 2}),
        (RIDGE, {"penalty": "none"}, {"penalty": "none", "degree": 2, "exclude": ["garage"]}),
        (RIDGE, {"terms": ["auto"]}, {"terms": ["auto"], "exclude": ["garage"]}),
        ({"terms": "auto"}, {"degree": 1}, {"degree": 1}),
        ({"loss": "quantile", "quantile": 0.9}, {"loss": "huber"}, {"loss": "huber"}),
        ({"exclude": "size"}, {"features": ["size"]}, {"features": ["size"]}),
        ({"increasing": "size"}, {"exclude": ["size"]}, {"exclude": ["size"]}),
        ({"categorical": "rooms"}, {"exclude": ["rooms"]}, {"exclude": ["rooms"]}),
    ],
)
def test_options_given_now_win(api, first, now, asked):
    again = ok(like(api, api.upload(CSV, **first), **now), 201)
    assert again["asked"] == {"target": "price"} | asked
    assert again["coefficients"] == api.upload(CSV, **asked)["coefficients"]


def test_like_names_what_is_wrong(api):
    model = api.upload(CSV)
    refused(like(api, {"id": "absent"}), "no model 'absent'", status=404)
    refused(api.post(like="absent:2", **THREE), "absent:2", status=404)
    refused(like(api, model, TABLE.drop(columns="size").to_csv()), "'size'", code="missing_column")
    refused(like(api, model, alpha=1), "alpha needs a penalty")
    refused(api.http.post("/models", json=THREE), "name is required")
    refused(api.post(**THREE, note="x" * 1_001), "1,000 characters")


def test_data_and_note_travel_with_a_version(api):
    note, body = "Précio \0 <b>", json.dumps({"name": new_name(), **THREE}).encode()
    large = CSV + CSV.partition(b"\n")[2] * 200
    model = ok(like(api, api.upload(CSV), large, note=note), 201)
    data = {
        "sha256": hashlib.sha256(large).hexdigest(),
        "bytes": len(large),
        "files": ["tonight.csv"],
    }
    export = api.http.get(f"/models/{model['id']}/export").content
    copy = ok(api.http.post(f"/models/import?name={new_name()}", content=export), 201)
    for each in (model, copy, ok(api.http.get(f"/models/{model['name']}/versions"))["versions"][1]):
        assert (each["data"], each["note"]) == (data, note)
    assert ok(api.http.post("/models/import?note=Other", content=export), 201)["note"] == "Other"
    from_json = ok(api.http.post("/models", content=body), 201)["data"]
    assert from_json == {
        "sha256": hashlib.sha256(body).hexdigest(),
        "bytes": len(body),
        "files": [],
    }


def test_several_files_are_hashed_end_to_end(tmp_path):
    (tmp_path / "parts").mkdir()
    for name, part in (("a.csv", TABLE[:100]), ("b.csv", TABLE[100:])):
        part.to_csv(tmp_path / "parts" / name, index=False)
    whole = b"".join(path.read_bytes() for path in sorted((tmp_path / "parts").iterdir()))
    done = command_line("train", "parts", "--name", "m", "--target", "price", cwd=tmp_path)
    data = {"sha256": hashlib.sha256(whole).hexdigest(), "bytes": len(whole)}
    assert json.loads(done.stdout)["data"] == data | {"files": ["a.csv", "b.csv"]}


def events(api, name, **query):
    return ok(api.http.get(f"/models/{name}/history", params=query))["events"]


def test_history_tells_each_event_and_outlasts_the_name(replicas):
    (here, there), name = replicas, new_name()
    here.train(name=name, **THREE, note="日本\0")
    here.train(name=name, **THREE, promote=False)
    export = here.http.get(f"/models/{name}/export").content
    ok(there.http.post("/models/import", content=export), 201)
    for _ in range(2):
        ok(here.http.put(f"/models/{name}/live", json={"version": 1, "note": "Too dear"}))
    refused(here.http.delete(f"/models/{name}:1"), status=409)
    here.http.delete(f"/models/{name}:2")
    here.http.delete(f"/models/{name}")
    found = events(there, name)
    expected = [
        ("trained", 1, "Note: 日本\0"),
        ("promoted", 1, "only version"),
        ("trained", 2, "3 rows"),
        ("held_back", 2, "promote is false"),
        ("imported", 3, "SHA-256"),
        ("promoted", 3, "under 30 rows"),
        ("promoted", 1, "rolling back version 3. Note: Too dear"),
        ("deleted", 2, "by request"),
        ("deleted", 1, "with its name"),
        ("deleted", 3, "with its name"),
    ]
    assert [(each["event"], each["version"]) for each in found] == [each[:2] for each in expected]
    assert all(why in each["reason"] for each, (*_, why) in zip(found, expected, strict=True))
    assert [each["at"] for each in found] == sorted(each["at"] for each in found)
    assert events(here, name, limit=2) == found[-2:]
    assert events(here, name, limit=2, offset=1) == found[1:3]
    refused(here.http.get(f"/models/{new_name()}/history"), status=404)


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def test_what_release_0_1_0_stored_has_a_history_and_no_bins(tmp_path, folder):
    shutil.copy(folder / "registry.sqlite", tmp_path / "slopewise.db")
    with Server(tmp_path) as server:
        api = Api(server)
        for model in ok(api.http.get("/models"))["models"]:
            found = events(api, model["name"])
            stored = ok(api.http.get(f"/models/{model['name']}/versions"))["versions"]
            trained = [each["version"] for each in found if each["event"] == "trained"]
            promoted = [each["version"] for each in found if each["event"] == "promoted"]
            assert (trained, promoted[-1]) == ([m["version"] for m in stored], model["version"])
            assert (model["note"], model["data"]) == (None, None)
            api.predict(model, model["example"])
            drift = api.http.get(f"/models/{model['id']}/drift")
            refused(drift, "format 1", "no bins", code="drift_unavailable")


def test_like_recovers_the_options_of_format_1(api):
    export = io.BytesIO((FIXTURES / "format-1" / "export.json").read_bytes())
    model = ok(api.http.post(f"/models/import?name={new_name()}", content=export), 201)
    again = ok(like(api, model), 201)
    assert names(again) == names(model)
    assert again["coefficients"] == pytest.approx(model["coefficients"])
