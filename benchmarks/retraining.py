"""How often the gate and the drift report are right, and what they cost."""

import io
import statistics
import sys
import time
from collections import Counter

import pandas as pd

from benchmarks.data import frame, linear
from benchmarks.measure import amount, heading, race, row
from benchmarks.public import r_tables
from benchmarks.services import call, post_file, post_json
from tests.support import damage
from tests.support.api import Api, ok
from tests.support.load import hammer
from tests.support.prices import DATA, real_table
from tests.support.servers import Process, Server, environment, eventually

SEEDS, SEEDS_OF_DAMAGE = 20, 4
# By name: its source, its target, and a feature that matters.
PUBLIC = {
    "Wage": ("ISLR/Wage", "wage", "age"),
    "Computers": ("Ecdat/Computers", "price", "hd"),
    "HousePrices": ("AER/HousePrices", "price", "lotsize"),
    "concrete": ("modeldata/concrete", "compressive_strength", "cement"),
    "diamonds": ("ggplot2/diamonds", "price", "carat"),
}


def run(folder):
    tables = _tables(folder)
    with Server(folder / "ours") as server:
        _gate_costs(server)
        _counting_costs(server, folder)
        _verdicts(Api(server), tables)
        _alarms(Api(server), tables)


def _tables(folder):
    found = r_tables(folder, [source for source, *_ in PUBLIC.values()])
    tables = {
        name: (found[name].drop(columns="logwage", errors="ignore").rename(columns={y: "price"}), x)
        for name, (_, y, x) in PUBLIC.items()
    }
    if DATA.exists():
        tables["Ames"] = real_table("Ames"), "Gr Liv Area"
        tables["California"] = real_table("California"), "median_income"
    return tables


def _halves(table, seed):
    mixed = table.sample(min(len(table), 20_000), random_state=seed)
    return mixed[: len(mixed) // 2], mixed[len(mixed) // 2 :]


def _goes_live(api, live, table, **options):
    """Against this live version, which it leaves live without a rollback."""
    api.http.delete("/models/gate")
    ok(api.http.post("/models/import?name=gate", content=live), 201)
    return api.upload(table.to_parquet(), name="gate", **options)["live"]


def _verdicts(api, tables):
    good = ["A fresh sample", "The same, 6% dearer", "More data", "Better options"]
    bad = ["Cents", "40% shuffled", "15 rows", "Options forgotten", "999999", "m²", "Kilometres"]
    heading("Versions that the gate let through", "Table", "Rows", *good, *bad)
    for name, (table, feature) in tables.items():
        passed, tried = Counter(), Counter()
        for seed in range(SEEDS):
            old, new = _halves(table, seed)
            plain = _export(api, old)
            cases = [(plain, new), (plain, damage.rescaled(new, "price", 1.06))]
            cases = [(*case, {}) for case in (*cases, (plain, pd.concat([old, new])))]
            if seed < SEEDS_OF_DAMAGE:
                tonight = new if seed % 2 else old
                cases += [
                    (plain, tonight, {"terms": "auto"}),
                    (plain, damage.in_cents(tonight), {}),
                    (plain, damage.shuffled(tonight), {}),
                    (plain, tonight[:15], {"penalty": "ridge"}),
                    (_export(api, old, terms="auto"), tonight, {}),
                    (plain, damage.with_wild_cells(tonight, feature), {}),
                    (plain, damage.rescaled(tonight, feature, 0.0929), {}),
                    (plain, damage.rescaled(tonight, feature, 1.609), {}),
                ]
            for case, (live, rows, options) in zip(good + bad, cases, strict=False):
                passed[case] += _goes_live(api, live, rows, **options)
                tried[case] += 1
        row(name, f"{len(old):,}", *(f"{passed[case]} of {tried[case]}" for case in good + bad))


def _export(api, table, **options):
    return api.http.get(f"/models/{api.upload(table.to_parquet(), **options)['id']}/export").content


def _alarms(api, tables):
    columns = (
        "Features",
        "Like training: any flagged",
        "One in m²: it alone",
        "One 25% up: it alone",
    )
    heading("Drift in 500 priced rows", "Table", *columns)
    for name, (table, feature) in tables.items():
        asked = []
        for seed in range(SEEDS):
            mixed = table.sample(min(len(table), 20_000), random_state=seed)
            rows, export = mixed[:500], _export(api, mixed[500:] if len(table) > 600 else mixed)
            for factor in (1, 0.0929, 1.25):
                model = ok(api.http.post("/models/import?name=drift", content=export), 201)
                body = damage.rescaled(rows, feature, factor).to_parquet()
                ok(api.ask_table(model, body, "application/x-parquet", unknown="average"))
                asked.append(model["id"])
        flagged = [_flagged(api, model) for model in asked]
        counts = [sum(map(bool, flagged[::3])), *(flagged[n::3].count([feature]) for n in (1, 2))]
        row(name, table.shape[1] - 1, *(f"{count} of {SEEDS}" for count in counts))


def _flagged(api, model):
    drift = eventually(lambda: (d := ok(api.http.get(f"/models/{model}/drift")))["rows"] and d)
    return [each["name"] for each in drift["features"] if each["drifted"]]


def _gate_costs(server):
    heading("A training with the gate, and with `promote: true`", "Job", "Gate", "None", "Cost")
    jobs = {
        "500,000 rows of CSV, 13 features": (frame(500_000, 3), "csv", {}),
        "A million rows of Parquet, 20,000 levels": (frame(10**6, 1, 20_000), "parquet", {}),
        "100,000 rows, `terms: auto`": (frame(100_000, 3), "parquet", {"terms": "auto"}),
    }
    for number, (job, (table, form, options)) in enumerate(jobs.items()):
        getattr(table, f"write_{form}")(file := io.BytesIO())
        requests = (
            post_file(f"cost-{number}", file.getvalue(), form, **options | more)
            for more in ({}, {"promote": "true"})
        )
        gate, none = race(*(call(server, request) for request in requests), seconds=60)
        row(job, amount(gate, "ms"), amount(none, "ms"), f"{gate / none - 1:+.1%}")


def _counting_costs(server, folder):
    heading("Predictions, counted and not", "Job", "Counted", "Not counted", "Cost")
    command = [
        sys.executable,
        "-m",
        "benchmarks.peers.uncounted_service",
        "serve",
        "--port",
        "{port}",
    ]
    with Process(command, folder / "uncounted", environment()) as uncounted:
        for features in (10, 80):
            x, y = linear(2_000, features)
            path = f"/models/m{features}/predict"
            for each in (server, uncounted):
                Api(each).train(name=f"m{features}", x=x.tolist(), y=y.tolist())
            singles = [post_json(path, {"x": [values]}) for values in x[:200].tolist()]
            ours, theirs = _rates(server, uncounted, singles)
            shown = (amount(each, "/s") for each in (ours, theirs))
            row(f"One row of {features}, 16 connections", *shown, f"{1 - ours / theirs:+.1%}")
        batch = post_json("/models/m10/predict", {"x": linear(10_000, 10, seed=1)[0].tolist()})
        ours, theirs = race(call(server, batch), call(uncounted, batch), seconds=8)
        row("10,000 x 10", amount(ours, "ms"), amount(theirs, "ms"), f"{ours / theirs - 1:+.1%}")


def _rates(server, uncounted, requests):
    """Each turn is long enough to hold the counting, and the next waits for the last of it."""
    found = [], []
    for _ in range(9):
        for service, rates in zip((server, uncounted), found, strict=True):
            rates.append(hammer(service.port, requests, seconds=3)[0])
            time.sleep(1.5 * (service is server))
    return map(statistics.median, found)
