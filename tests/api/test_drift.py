"""Drift, and the counts of predictions that it is made from."""

import json
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.api.model_metrics import MOST_NAMES
from tests.support import damage
from tests.support.api import THREE, Api, ok, refused
from tests.support.load import hammer, raw_post
from tests.support.prices import columns_of, generated_table
from tests.support.servers import Server, eventually

TABLE = generated_table(2, 23_000)
OLD, NEW = TABLE[:3_000], TABLE[3_000:]


def train(api, table=OLD, **options):
    return api.train(x=columns_of(table), target="price", **options)


def drift(api, model, rows, **query):
    def counted():
        found = ok(api.http.get(f"/models/{model['id']}/drift", params=query))
        return found["rows"] >= rows and found

    found = eventually(counted)
    assert (found["model"], found["rows"]) == (model["id"], rows)
    return found


def flagged(found):
    return [each["name"] for each in found["features"] if each["drifted"]]


def series(api, name):
    families = text_string_to_metric_families(api.http.get("/metrics").text)
    samples = (each for family in families for each in family.samples)
    return {
        (s.name, s.labels.get("code")): s.value for s in samples if s.labels.get("model") == name
    }


def test_only_the_column_that_changed_is_flagged(api):
    rows = NEW[:500]
    changes = {
        None: rows,
        "size": damage.rescaled(rows, "size", 10.76),
        "quality": rows.assign(quality=5),
        "plot": rows.assign(plot=rows["plot"].mask(rows.index % 3 == 0)),
        "town": rows.assign(town=rows["town"].replace("town 1", "Town One")),
    }
    models = {name: train(api) for name in changes}
    for name, table in changes.items():
        api.predict(models[name], columns_of(table), unknown="average")
    for name, model in models.items():
        assert flagged(drift(api, model, 500)) == [name] * bool(name)
    assert [drift(api, models[n], 500)["prediction"]["drifted"] for n in (None, "size")] == [0, 1]


def test_rows_that_were_skipped_are_evidence_too(api):
    model, rows = train(api), NEW[:600]
    rows = rows.assign(town=rows["town"].mask(rows.index % 2 == 0, "Elsewhere"))
    api.predict(model, columns_of(rows), unknown="skip")
    assert flagged(drift(api, model, 300)) == ["town"]


def test_each_way_of_predicting_is_counted_once_over_replicas(replicas):
    here, there = replicas
    model = train(here, OLD[["size", "age", "price"]])
    rows = damage.rescaled(NEW[["size", "age"]], "age", 12)
    tensor = {
        "name": "x",
        "shape": [3, 2],
        "datatype": "FP64",
        "data": rows[:3].to_numpy().tolist(),
    }
    here.predict(model, rows.to_numpy()[0].tolist())
    there.predict(model, rows.to_numpy().tolist(), explain=True)
    ok(there.http.post(f"/v2/models/{model['name']}/infer", json={"inputs": [tensor]}))
    here.ask_table(model, rows[:50].to_csv(index=False), accept="text/csv").raise_for_status()
    here.predict(model, [[90, 400], [90, None]], unknown="skip")
    refused(here.ask(model, [[90, None]]))
    ok(here.http.post(f"/models/{model['id']}/metrics", json={"x": [[90, 4]], "y": [1]}))
    assert flagged(drift(there, model, 20_055)) == ["age"]
    assert drift(here, model, 20_055, hours=0.5) == drift(there, model, 20_055, hours=720)
    assert series(here, model["name"])["slopewise_drifted_features", None] == 1
    refused(here.http.get(f"/models/{model['id']}/drift?hours=721"), "hours")


def test_a_flood_of_single_rows_is_counted_in_proportion(api, server):
    """Only the last rows are odd, and those are the ones that are sampled most thinly."""
    model, whole = (train(api, OLD[["size", "price"]]) for _ in range(2))
    sizes = NEW["size"][:6_000].to_numpy() * np.repeat([1, 50], 3_000)
    path = f"/models/{model['id']}/predict"
    requests = [raw_post(path, json.dumps({"x": size}).encode()) for size in sizes]
    assert hammer(server.port, requests, seconds=60, most=6_000)[1] == {200: 6_000}
    for part in np.split(sizes, 6):
        api.predict(whole, part.tolist())
    sampled, exact = (drift(api, each, 6_000)["features"][0]["score"] for each in (model, whole))
    assert sampled == pytest.approx(exact, rel=0.2)


@pytest.mark.parametrize("options", [{"seasonality": ["month"]}, {"terms": "auto"}])
def test_a_date_that_moves_forward_is_no_drift(api, options):
    days = pd.date_range("2020-01-01", periods=1_500).strftime("%Y-%m-%d")
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sold": days, "size": rng.normal(90, 9, 1_500)})
    table["price"] = table["size"] + table.index / 5 + rng.normal(0, 3, 1_500)
    later, earlier = (train(api, table[500:1_000], **options) for _ in range(2))
    api.predict(later, columns_of(table[1_000:]))
    api.predict(earlier, columns_of(table[:500]))
    found = drift(api, later, 500)
    assert (flagged(found), found["prediction"]["drifted"]) == ([], False)
    assert flagged(drift(api, earlier, 500)) == ["sold"]


def test_counts_are_not_rows_and_last_30_days(tmp_path):
    def stored(query):
        with closing(sqlite3.connect(tmp_path / "slopewise.db", timeout=60)) as registry, registry:
            return registry.execute(query).fetchall()

    with Server(tmp_path) as server:
        api = Api(server)
        kept, deleted = api.train(**THREE), api.train(**THREE)
        assert drift(api, kept, 0)["features"] == [{"name": "x", "score": 0, "drifted": False}]
        for model in (kept, deleted):
            api.predict(model, [91.234567] * 7)
        server.stop()  # At once, so only the shutdown can have written them.
        registry = (tmp_path / "slopewise.db").read_bytes()
        assert b"91.234567" not in registry and struct.pack("<d", 91.234567) not in registry
        copy = "INSERT INTO slopewise_traffic SELECT name, version, hour - {}, requests, counts"
        for hours in (30, 722):
            stored(
                f"{copy.format(hours)} FROM slopewise_traffic WHERE hour > unixepoch() / 3600 - 9"
            )
        server.start()
        drift(api, kept, 7)
        drift(api, kept, 14, hours=720)
        api.http.delete(f"/models/{deleted['name']}")
        api.predict(kept, 90)
        drift(api, kept, 8)
        ages = "SELECT DISTINCT name, (unixepoch() / 3600 - hour) / 24 FROM slopewise_traffic"
        eventually(lambda: sorted(stored(ages)) == [(kept["name"], 0), (kept["name"], 1)])


def test_a_locked_database_delays_no_prediction_and_loses_no_count(tmp_path):
    with Server(tmp_path) as server:
        api = Api(server)
        model = api.train(**THREE)
        api.predict(model, 90)
        with closing(sqlite3.connect(tmp_path / "slopewise.db", timeout=60)) as registry:
            registry.execute("BEGIN EXCLUSIVE")
            sent = 1
            while "cannot use the registry" not in server.log.read_text():
                sent += len(api.predict(model, [90, 500])["predictions"])
            counted = series(api, model["name"])
        assert counted["slopewise_predictions_total", None] == sent
        assert counted["slopewise_prediction_warnings_total", "extrapolation"] == sent // 2
        drift(api, model, sent)


def test_prometheus_gets_only_so_many_names(tmp_path):
    with Server(tmp_path, database="memory") as server:
        api = Api(server)
        for _ in range(MOST_NAMES + 3):
            api.predict(model := api.train(**THREE), 90)
        drift(api, model, 1)
        assert series(api, "(other)") == {("slopewise_predictions_total", None): 3}
        assert api.http.get("/metrics").text.count("slopewise_drift_score{") == MOST_NAMES
