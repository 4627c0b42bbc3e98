"""`terms: auto` beside gradient boosting: error, training time, honesty and cost of serving."""

import io
import time
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.measure import amount, heading, peak_memory, row
from benchmarks.public import r_tables, run_peer
from benchmarks.services import post_json, rates
from tests.support import prices
from tests.support.api import Api, ok
from tests.support.servers import Server

# Each with its target, and the columns that give that away.
SOURCES = {
    "modeldata/hotel_rates": ("avg_price_per_room", []),
    "modeldata/concrete": ("compressive_strength", []),
    "modeldata/car_prices": ("Price", []),
    "modeldata/deliveries": ("time_to_delivery", []),
    "ISLR/Hitters": ("Salary", []),
    "ISLR/Auto": ("mpg", ["name"]),
    "wooldridge/airfare": ("fare", ["lfare"]),
    "ggplot2/txhousing": ("median", ["volume"]),
    "Stat2Data/GrinnellHouses": (
        "SalePrice",
        ["Address", "CostPerSqFt", "OrigPrice", "ListPrice", "SPLPPct"],
    ),
}
SPLITS = range(3)
PARQUET = "application/vnd.apache.parquet"


def tables(folder):
    if prices.DATA.exists():
        for name in prices.REAL:
            yield name, prices.real_table(name).rename(columns={"price": "target"})
    for (name, table), (target, leaks) in zip(
        r_tables(folder, SOURCES).items(), SOURCES.values(), strict=True
    ):
        table = table.drop(columns=leaks).rename(columns={target: "target"})
        dates = {column: pd.to_datetime(table[column]) for column in {"arrival_date"} & {*table}}
        yield name, table.assign(**dates).dropna(subset="target")


def split(folder, table, seed):
    rows = table.iloc[np.random.default_rng(seed).permutation(len(table))]
    paths, cut = (folder / "train.parquet", folder / "test.parquet"), int(0.7 * len(rows))
    for part, path in zip((rows[:cut], rows[cut:]), paths, strict=True):
        part.to_parquet(path, index=False)
    return paths


def ours(api, train, test):
    """The held-out rows are a random share, so validation is told not to run forward in time."""
    started = time.perf_counter()
    with train.open("rb") as file:
        model = api.upload(file, target="target", terms="auto", order_by="none")
    seconds = time.perf_counter() - started
    asked = api.ask_table(model, test.read_bytes(), PARQUET, interval=0.9, unknown="average")
    answer, actual = ok(asked), pd.read_parquet(test)["target"].to_numpy()
    error = np.abs(answer["predictions"] - actual).mean()
    coverage = prices.coverage(actual, answer, answer["predictions"])
    size = len(api.http.get(f"/models/{model['id']}/export").content)
    return error, seconds, model["validation"]["mae"], size, *coverage


def run(folder):
    with Server(folder / "ours") as server:
        api, named = Api(server), dict(tables(folder))
        ours(
            api, *split(folder, named["Auto"], 0)
        )  # Starts the worker; a peer's start is not timed either.
        found = {name: _measure(api, folder, table) for name, table in named.items()}
        _errors(found)
        _honesty(found)
        _million(server, folder)
        if "California" in named:
            _one_record(server, named["California"])
    _explainable_boosting(folder, named, found)


def _measure(api, folder, table):
    """By contender, its figures for each split. Each peer has the better of y and ln y."""
    found = {}
    for seed in SPLITS:
        paths = split(folder, table, seed)
        found.setdefault("ours", []).append(ours(api, *paths))
        for peer in ("catboost", "validated_lightgbm"):
            for scale in ("plain", "log"):
                figures = run_peer("boosting.py", peer, scale, *paths)
                found.setdefault((peer, scale), []).append(figures)
    for peer in ("catboost", "validated_lightgbm"):
        scale = min(("plain", "log"), key=lambda scale: np.mean(found[peer, scale], axis=0)[0])
        found[peer], found[peer, "scale"] = found[peer, scale], scale
    return found


def _errors(found):
    columns = ("Slopewise", "Against CatBoost", "Against LightGBM", "Training", "CatBoost's")
    heading("Mean absolute error, and training time", "Table", *columns)
    figures = []
    for name, each in found.items():
        mine, cat, light = (
            np.mean(each[key], axis=0) for key in ("ours", "catboost", "validated_lightgbm")
        )
        figures.append([mine[0] / cat[0], mine[0] / light[0], mine[1], cat[1]])
        row(name, amount(mine[0], "").strip(), *_shown(*figures[-1]))
    ratios, times = np.split(np.transpose(figures), 2)
    row("Geometric mean; total", "", *_shown(*map(geometric_mean, ratios), *times.sum(axis=1)))


def _shown(against_one, against_other, *times):
    return f"{against_one:.3f}", f"{against_other:.3f}", *(f"{each:.2f} s" for each in times)


def _honesty(found):
    columns = (
        "Validation, over the true error",
        "90% interval covers",
        "In its worst third",
        "Export",
    )
    heading("What the model says of itself", "Table", *columns)
    ratios = []
    for name, each in found.items():
        error, _, validation, size, overall, *thirds = np.mean(each["ours"], axis=0)
        ratios.append(validation / error)
        row(
            name,
            f"{ratios[-1]:.2f}",
            f"{overall:.1%}",
            f"{min(thirds):.1%}",
            f"{size / 1e6:.2f} MB",
        )
    row("Mean distance from 1", f"{np.abs(np.subtract(ratios, 1)).mean():.1%}", "", "", "")


def _curves_and_pairs(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(10, rows))
    y = np.sin(2 * x[0]) + x[1] ** 2 / 2 + np.abs(x[2]) + x[7] / 2 + (x[8] > 0)
    y += x[3] * x[4] + np.tanh(x[5]) * x[6] + np.sin(x[0] + x[9]) + rng.normal(20, 0.5, rows)
    return pd.DataFrame({f"x{index}": column for index, column in enumerate(x)} | {"target": y})


def _million(server, folder):
    columns = ("Slopewise", "Its error", "Its peak memory", "LightGBM's defaults", "Their error")
    heading("10 numbers with curves and pairs, uploaded as Parquet", "Rows", *columns)
    paths = folder / "train.parquet", folder / "test.parquet"
    _curves_and_pairs(100_000, 1).to_parquet(paths[1])
    for rows in (1_000_000, 10_000_000):
        _curves_and_pairs(rows, 0).to_parquet(paths[0], row_group_size=100_000)
        with peak_memory(server.family()[0].pid) as peak:  # Watching takes time of its own.
            ours(Api(server), *paths)
        error, seconds, *_ = ours(Api(server), *paths)
        their_error, their_seconds = run_peer("boosting.py", "lightgbm", "plain", *paths)
        mine = f"{seconds:.2f} s", f"{error:.3f}", amount(peak[0], "MB")
        row(f"{rows:,}", *mine, f"{their_seconds:.2f} s", f"{their_error:.3f}")


def _one_record(server, table):
    heading(
        "One record of California, with an interval and an explanation",
        "Plain",
        "`terms: auto`",
        "Share",
    )
    table.to_parquet(content := io.BytesIO())
    records, loads = table.drop(columns="target").dropna().sample(200, random_state=0), []
    for options in ({}, {"terms": "auto"}):
        model = Api(server).upload(content.getvalue(), target="target", **options)
        bodies = ({"x": x, "interval": 0.9, "explain": True} for x in records.to_dict("records"))
        loads.append((server, [post_json(f"/models/{model['name']}/predict", b) for b in bodies]))
    plain, auto = rates(*loads)
    row(amount(plain, "/s"), amount(auto, "/s"), f"{auto / plain:.2f}")


def _explainable_boosting(folder, named, found):
    """On one split and on CatBoost's better scale, since it takes minutes."""
    heading(
        "The Explainable Boosting Machine, on the first split",
        "Table",
        "Our error against it",
        "Its training",
    )
    ratios = []
    for name, table in named.items():
        scale, paths = found[name]["catboost", "scale"], split(folder, table, SPLITS[0])
        error, seconds = run_peer("boosting.py", "ebm", scale, *paths)
        ratios.append(found[name]["ours"][0][0] / error)
        row(name, f"{ratios[-1]:.3f}", f"{seconds:.0f} s")
    row("Geometric mean", f"{geometric_mean(ratios):.3f}", "")
