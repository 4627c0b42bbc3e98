"""How closely smooth terms recover known functions, beside R's mgcv."""

import shutil
import subprocess
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.measure import heading, row
from benchmarks.public import PEERS
from tests.support.api import Api
from tests.support.servers import Server

SETS = 10
CURVE = (["smooth(a)"], "s(a, k=40)")
SURFACE = (["smooth(a, b)"], "te(a, b, k=10)")


def bump(x, middle, width):
    return np.exp(-(((x - middle) / width) ** 2))


# Each has its rows, its noise, our terms with mgcv's, and its function.
CASES = {
    "A line": (200, 0.3, CURVE, lambda t: 2 * t.a),
    "One wave": (200, 0.3, CURVE, lambda t: np.sin(2 * np.pi * t.a)),
    "One wave, many rows": (5_000, 0.3, CURVE, lambda t: np.sin(2 * np.pi * t.a)),
    "Four waves": (500, 0.3, CURVE, lambda t: np.sin(8 * np.pi * t.a)),
    "A narrow peak": (500, 0.2, CURVE, lambda t: t.a + bump(t.a, 0.4, 0.05)),
    "A square root": (300, 0.1, CURVE, lambda t: np.sqrt(t.a)),
    "A corner": (500, 0.1, CURVE, lambda t: np.abs(t.a - 0.6) * 2),
    "Two hills": (
        1_000,
        0.2,
        SURFACE,
        lambda t: (
            bump(t.a, 0.2, 0.3) * bump(t.b, 0.3, 0.4) + bump(t.a, 0.7, 0.3) * bump(t.b, 0.8, 0.2)
        ),
    ),
    "A diagonal wave": (1_000, 0.3, SURFACE, lambda t: np.sin(6 * (t.a + t.b))),
    "A product": (500, 0.3, SURFACE, lambda t: 3 * t.a * t.b),
    "A curve for each level": (
        600,
        0.3,
        (["smooth(a, level)"], "level + s(a, by=level, k=20)"),
        lambda t: np.sin(5 * t.a + t.level.map({"p": 0, "q": 0.7, "r": 2})),
    ),
}


def points(rows, rng):
    a, b = rng.uniform(size=(2, rows))
    return pd.DataFrame({"a": a, "b": b, "level": rng.choice([*"pqr"], rows)})


def run(folder):
    if not shutil.which("Rscript"):
        print("\nThe suite smoothing needs R, with mgcv.")
        return
    heading(
        f"Root mean square distance from the true function, over {SETS} sets",
        "Function",
        "Slopewise",
        "mgcv",
        "Ratio",
    )
    ratios = []
    with Server(folder, database="memory") as server:
        for name, case in CASES.items():
            ours, theirs = _distances(Api(server), folder, *case)
            ratios.append(ours / theirs)
            row(name, f"{ours:.4f}", f"{theirs:.4f}", f"{ratios[-1]:.2f}")
    row("Geometric mean", "", "", f"{geometric_mean(ratios):.2f}")


def _distances(api, folder, rows, noise, models, function):
    rng, (terms, formula) = np.random.default_rng(0), models
    train, new = points(SETS * rows, rng), points(1_000, rng)
    train = train.assign(
        y=function(train) + rng.normal(0, noise, len(train)), set=train.index % SETS
    )
    ours = []
    for _, part in train.groupby("set"):
        model = api.train(x=part.to_dict("list"), target="y", terms=terms)
        ours.append(api.predict(model, new.to_dict("list"))["predictions"])
    paths = folder / "train.csv", folder / "new.csv"
    for table, path in zip((train, new), paths, strict=True):
        table.to_csv(path, index=False)
    printed = subprocess.check_output(["Rscript", PEERS / "gam.R", f"y ~ {formula}", *paths])
    theirs = np.array([line.split() for line in printed.splitlines()], float)
    return [np.sqrt(np.mean((each - function(new).to_numpy()) ** 2)) for each in (ours, theirs)]
