"""Counts, costs and very many levels, beside glum, scikit-learn and pyfixest."""

import json
import subprocess
from functools import partial

import numpy as np
import polars as pl

from app.core.options import Limits
from app.services.allocator import tune_memory
from app.services.fitting import fit_files
from app.services.recipes import Recipe
from app.tables.options import TableLimits
from benchmarks.measure import amount, heading, race, row
from benchmarks.public import PEERS
from benchmarks.services import call, post_file, post_json, rates
from tests.support.api import ok
from tests.support.servers import ROOT, Server

SAME = 1e-6
"""How near a peer's slopes must be to ours. Each gets the loosest tolerance that is so near."""


def levels(codes):
    return pl.Series(codes).cast(pl.String).str.pad_start(6, "L")


def portfolio(loss, rows=600_000):
    rng, table = np.random.default_rng(0), {}
    linear = np.full(rows, -2.0)
    for index, values in enumerate(rng.normal(size=(4, rows))):
        table[f"x{index}"] = 10 * index + (1 + index) * values
        linear += 0.15 * values
    for index, count in enumerate([2, 6, 11, 22, 50]):
        codes = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 2.0)))
        table[f"c{index}"] = levels(codes)
        linear += rng.normal(0, 0.25, count)[codes]
    exposure = rng.uniform(0.05, 1, rows)
    claims = rng.poisson(mean := exposure * np.exp(linear))
    y = {
        "poisson": claims,
        "gamma": rng.gamma(2, 1_500 * mean),
        "tweedie": rng.gamma(claims + 1e-300, 1_000) * (claims > 0),
    }[loss]
    return pl.DataFrame(table | {"exposure": exposure, "y": y})


def sales(stores, rows=1_000_000):
    rng = np.random.default_rng(0)
    store, week = rng.integers(stores, size=rows), rng.integers(100, size=rows)
    quality, promo = rng.normal(size=stores)[store], rng.integers(2, size=rows)
    price = quality + rng.normal(size=rows)
    y = 3 * quality - 2 * price + promo + rng.normal(size=100)[week] + rng.normal(size=rows)
    columns = {"price": price, "promo": promo, "store": levels(store), "week": levels(week)}
    return pl.DataFrame(columns | {"y": y})


def verdict(is_met, target):
    return target + ("" if is_met else ", **missed**")


class Contest:
    def __init__(self, server, peers, folder):
        self.server, self._peers, self._path = server, peers, folder / "table.parquet"

    def upload(self, table, name="m", **options):
        """Each table has a file of its own, since the peers keep what they have read."""
        self.path = self._path.with_stem(f"{name}-{table.hash_rows().sum()}")
        table.write_parquet(self.path)
        request = post_file(name, self.path.read_bytes(), "parquet", target="y", **options)
        return call(self.server, request)

    def fit(self, **options):
        """In this process, from the bytes of the last upload."""
        content, recipe = self.path.read_bytes(), Recipe.of({"name": "m", "target": "y", **options})

        def work():
            self._path.write_bytes(content)
            fit_files([self._path], recipe, TableLimits(), self._path.parent, Limits())

        return work

    def peer(self, name, *arguments):
        print(json.dumps([name, str(self.path), *arguments]), file=self._peers.stdin, flush=True)
        return json.loads(self._peers.stdout.readline())

    def agrees(self, slopes):
        ours = list(ok(self.server.http.get("/models/m"))["coefficients"].values())
        return np.allclose(slopes, ours[: len(slopes)], SAME, 0)

    def compare(self, job, table, peers, **options):
        """`peers` has, for each by name, its ways to run, the loosest first."""
        (served := self.upload(table, promote=True, folds=0, **options))()
        ours = [self.fit(folds=folds, **options) for folds in (0, 5)]
        ways = (
            next(way for way in each if self.agrees(self.peer(name, *way)))
            for name, each in peers.items()
        )
        theirs = [partial(self.peer, name, *way) for name, way in zip(peers, ways, strict=True)]
        alone, validated, stored, *times = race(*ours, served, *theirs, seconds=20)
        shown = "; ".join(f"{n} {amount(t, 'ms')}" for n, t in zip(peers, times, strict=True))
        ratio = min(times) / alone
        ends = (f"{ratio:.2f}x", verdict(ratio >= 2, "2x"), amount(validated, "ms"))
        over_http = f"{amount(stored, 'ms')}, {min(times) / stored:.2f}x"
        row(job, amount(alone, "ms"), shown, *ends, over_http)


def run(folder):
    tune_memory(releases=True)  # As in a server's worker.
    command = [ROOT / ".peers" / "tariffs" / "bin" / "python", PEERS / "tariffs.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with Server(folder / "ours") as server, subprocess.Popen(command, **pipes) as peers:
        contest = Contest(server, peers, folder)
        columns = (
            "Job",
            "Slopewise",
            "Peers",
            "Ratio",
            "Target",
            "With validation",
            "Uploaded and stored",
        )
        heading("From Parquet bytes to a fitted model", *columns)
        for loss in ("poisson", "gamma", "tweedie"):
            ways = [(loss, 10.0**-digits) for digits in range(3, 11)]
            job, both = f"{loss.title()}, 600,000 rows", {"glum": ways, "sklearn": ways}
            contest.compare(job, portfolio(loss), both, loss=loss, exposure="exposure")
        job = "A million rows, 20,000 stores and 100 weeks, clustered"
        contest.compare(job, sales(20_000), {"pyfixest": [()]}, cluster="store")
        cost_of_levels(contest)
        serving(contest)


def cost_of_levels(contest):
    heading(
        "A million rows, uploaded and stored, by their levels",
        "Job",
        "1,000",
        "60,000",
        "Cost",
        "Target",
    )
    for job, options in {
        "Two numbers and the store": {"exclude": "week", "folds": 0},
        "With validation": {"exclude": "week"},
        "With 100 weeks, clustered": {"cluster": "store", "folds": 0},
    }.items():
        uploads = (contest.upload(sales(n), f"s{n}", **options) for n in (1_000, 60_000))
        few, many = race(*uploads, seconds=8)
        target = verdict(many <= 3 * few, "3x") if "folds" in options else ""
        row(job, amount(few, "ms"), amount(many, "ms"), f"{many / few:.2f}x", target)


def serving(contest):
    heading("A model's size and rate", "Stores", "Export", "In a list", "One record")
    server, counts = contest.server, (20, 20_000)
    for count in counts:
        contest.upload(sales(count), f"n{count}")()
    records = sales(20, 200).drop("y").to_dicts()
    requests = ([post_json(f"/models/n{n}/predict", {"x": r}) for r in records] for n in counts)
    for count, rate in zip(counts, rates(*((server, each) for each in requests)), strict=True):
        export, listed = (server.http.get(f"/models/n{count}/{p}") for p in ("export", "versions"))
        sizes = (amount(len(each.content) / 1e3, "kB") for each in (export, listed))
        row(f"{count:,}", *sizes, amount(rate, "/s"))
