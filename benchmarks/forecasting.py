"""Forecasts by `terms: auto`, beside statsforecast's AutoETS."""

from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.measure import heading, row
from benchmarks.public import r_tables, run_peer
from tests.support.api import Api
from tests.support.servers import Server

# By the step of their dates: the period of their season, and how many steps ahead are forecast.
STEPS = {"MS": (12, 24), "QS": (4, 8), "D": (7, 14)}
SERIES = {
    "datasets/AirPassengers": "MS",
    "datasets/UKgas": "QS",
    "forecast/wineind": "MS",
    "fpp2/a10": "MS",
    "fpp2/ausbeer": "QS",
    "fpp2/auscafe": "MS",
    "fpp2/elecequip": "MS",
    "fpp2/usmelec": "MS",
    "fpp2/hyndsight": "D",
}
ORIGINS = range(3)


def run(folder):
    heading(
        "Forecasts from three origins",
        "Series",
        "Error against AutoETS",
        "90% interval covers",
        "AutoETS's covers",
    )
    found = []
    with Server(folder, database="memory") as server:
        for (name, table), step in zip(
            r_tables(folder, SERIES).items(), SERIES.values(), strict=True
        ):
            (error, coverage), (their_error, their_coverage) = _both(
                Api(server), table.iloc[:, -1].tolist(), step
            )
            found.append([error / their_error, coverage, their_coverage])
            row(name, *_shown(*found[-1]))
    ratios, *coverages = np.transpose(found)
    row("Geometric mean; mean", *_shown(geometric_mean(ratios), *np.mean(coverages, axis=1)))


def _shown(ratio, *coverages):
    return f"{ratio:.2f}", *(f"{each:.0%}" for each in coverages)


def _both(api, y, step):
    (period, ahead), days = STEPS[step], pd.date_range("1970-01-01", periods=len(y), freq=step)
    days, ends = days.strftime("%Y-%m-%d").tolist(), [len(y) - ahead - n * period for n in ORIGINS]
    ours = []
    for end in ends:
        model = api.train(x=days[:end], y=y[:end], terms="auto")
        answer = api.predict(model, days[end : end + ahead], interval=0.9)
        ours.append([answer[key] for key in ("predictions", "lower", "upper")])
    theirs = run_peer("ets.py", given=[(y[:end], period, ahead) for end in ends])
    actual = np.array([y[end : end + ahead] for end in ends])
    for forecasts in (ours, theirs):
        middle, lower, upper = np.transpose(forecasts, (1, 0, 2))
        yield np.abs(middle - actual).mean(), np.mean((lower <= actual) & (actual <= upper))
