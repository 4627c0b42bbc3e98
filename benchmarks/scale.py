"""Files larger than a training's memory: as jobs, from the command line, and through Dask."""

import json
import subprocess
import sys
import time

import numpy as np
import polars as pl

from app.core import fit
from benchmarks.data import frame
from benchmarks.measure import comparison, heading, peak_memory, report, row, run_measured
from tests.support.cluster import dask_cluster
from tests.support.servers import ROOT, SLOPEWISE, Server, environment, eventually

MILLION = 1_000_000
PEERS = ROOT / "benchmarks" / "peers"


def train(path, *flags, cap=()):
    command = [*cap, *SLOPEWISE, "train", path, "--name", "m", "--target", "price", *flags]
    seconds, peak, output = run_measured(command, cwd=path.parent, env=environment())
    return seconds, peak, np.array(list(json.loads(output)["coefficients"].values()))


def best_of_three(run):
    return min((run() for _ in range(3)), key=lambda result: result[0])


def run(folder):
    (folder / "parts").mkdir()
    with (folder / "10.csv").open("wb") as file:
        for index in range(50):
            table = frame(MILLION, seed=index)
            table.write_parquet(folder / "parts" / f"{index:02}.parquet")
            if index < 10:
                table.write_csv(file, include_header=not index)
    frame(MILLION).write_csv(folder / "1.csv")
    subprocess.run(["sync"], check=True)
    _jobs(folder)
    _command_line(folder)
    _agreement(folder)


def _jobs(folder):
    heading("A CSV of 10 numbers, uploaded as a job", "Rows", "Time", "Peak memory, all processes")
    found = []
    for millions in (1, 10):
        with Server(folder / f"server-{millions}") as server:
            _upload(server, ROOT / "examples" / "houses.csv")  # Starts the worker process.
            with peak_memory(server.process.pid) as peak:
                seconds = min(_upload(server, folder / f"{millions}.csv") for _ in range(2))
        found.append(np.array([seconds, peak[0]]))
        row(f"{millions} million", f"{seconds:.2f} s", f"{peak[0]:.0f} MB")
    time_ratio, memory_ratio = found[1] / found[0]
    row("Growth", f"{time_ratio:.1f}x (at most 12x)", f"{memory_ratio:.2f}x (at most 1.5x, 700 MB)")


def _upload(server, path):
    started = time.perf_counter()
    form = ["-F", f"file=@{path}", "-F", "name=m", "-F", "target=price"]
    command = [
        "curl",
        "-sS",
        "-H",
        "Prefer: respond-async",
        *form,
        f"{server.url}/models/from-file",
    ]
    job = json.loads(subprocess.check_output(command))["id"]
    eventually(lambda: server.http.get(f"/jobs/{job}").json()["state"] == "succeeded", pause=0.05)
    return time.perf_counter() - started


def _command_line(folder):
    comparison("`slopewise train`, from its start to its exit")
    for millions in (1, 10):
        path, aimed = folder / f"{millions}.csv", millions == 10
        ours = best_of_three(lambda path=path: train(path))
        script = [sys.executable, PEERS / "pandas_script.py", path]
        theirs = best_of_three(lambda script=script: run_measured(script))
        job = f"{millions} million rows of CSV, against pandas with scikit-learn"
        report(job, ours[0], theirs[0], 3 if aimed else None, "s")
        report("Its peak memory", ours[1], theirs[1], 5 if aimed else None, "MB")

    parts = folder / "parts"
    seconds, peak, _ = train(parts, cap=["prlimit", "--data=1000000000"])
    row(
        "50 million rows of Parquet, under a 1 GB cap",
        f"{seconds:.1f} s, {peak:.0f} MB",
        "",
        "",
        "trains",
    )
    with dask_cluster(folder / "ours") as (address, _):
        seconds, _, coefficients = best_of_three(lambda: train(parts, "--scheduler", address))
    python = ROOT / ".peers/dask-ml/bin/python"
    with dask_cluster(folder / "theirs", python) as (address, _):
        script = [python, PEERS / "dask_script.py", address, parts]
        theirs, _, output = best_of_three(lambda: run_measured(script))
    np.testing.assert_allclose(json.loads(output), coefficients, rtol=1e-4, atol=1e-4)
    report("The same on two Dask workers, against dask-ml", seconds, theirs, 3, "s")


def _agreement(folder):
    heading("Largest relative difference from arrays, on 1 million rows", "Fit", "File", "Dask")
    table = frame(MILLION)
    fits = {
        "Least squares": (table, {}),
        "Lasso": (table, {"penalty": "lasso", "alpha": 5.0}),
        "Logistic": (
            table.with_columns(pl.col("price").gt(50_000).cast(int)),
            {"loss": "logistic"},
        ),
    }
    with dask_cluster(folder / "agreement") as (address, _):
        for name, (table, options) in fits.items():
            table.write_csv(folder / "same.csv")
            model = fit(table.drop("price").to_numpy(), table["price"].to_numpy(), **options)
            exact = np.array(list(model.coefficients.values()))
            flags = [f"--{option}={value}" for option, value in options.items()]
            found = (
                train(folder / "same.csv", *flags, *more)[2]
                for more in ([], ["--scheduler", address])
            )
            row(
                name,
                *(
                    f"{(np.abs(each - exact) / np.maximum(np.abs(exact), 1e-300)).max():.0e}"
                    for each in found
                ),
            )
