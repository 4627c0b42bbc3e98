"""Errors and interval coverage on unseen rows of price tables."""

import numpy as np

from benchmarks.measure import heading, row
from tests.support import prices
from tests.support.servers import Server

AUTO = {"degree": "auto", "penalty": "ridge", "target_transform": "auto"}
MODELS = {
    "squared": {},
    "log target": {"target_transform": "log"},
    "huber": {"loss": "huber"},
    "quantile": {"loss": "quantile"},
    "automatic": AUTO,
}
SPLITS = range(5)


def tables():
    if prices.DATA.exists():
        yield from ((name, prices.real_table(name)) for name in prices.REAL)
    yield "Skewed", prices.generated_table(1)
    yield "Skewed, 0.5% typos", prices.generated_table(2, typos=0.005)
    yield "Skewed, 400 rows", prices.generated_table(3, 400)
    yield "Additive", prices.generated_table(4, additive=True)
    yield "Additive, 0.5% typos", prices.generated_table(5, additive=True, typos=0.005)


def run(folder):
    with Server(folder, database="memory") as server:
        _errors(server.http)
        _coverage(server.http)


def _errors(http):
    heading(
        "Mean absolute error, over five splits",
        "Table",
        "Slopewise",
        "`RidgeCV`",
        "Change",
        "Worst split",
    )
    changes = []
    for name, table in tables():
        errors = []
        for train, test in (prices.split(table, seed) for seed in SPLITS):
            ours = prices.train_and_predict(http, train, test, AUTO)[1]["predictions"]
            theirs = prices.ridge_pipeline(train).predict(test)
            errors.append([np.abs(test["price"] - each).mean() for each in (ours, theirs)])
        ours, theirs = np.mean(errors, axis=0)
        changes.append(ours / theirs - 1)
        worst = max(a / b for a, b in errors) - 1
        row(name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{changes[-1]:+.1%}", f"{worst:+.1%}")
    row("Mean", "", "", f"{np.mean(changes):+.1%}", "")


def _coverage(http):
    columns = ("Overall", "Worst third by prediction", "Worst third by actual price")
    heading("Coverage of a 90% interval: the range over five kinds of model", "Table", *columns)
    for name, table in tables():
        found = []
        for options in MODELS.values():
            splits = []
            for train, test in (prices.split(table, seed) for seed in SPLITS):
                answer = prices.train_and_predict(http, train, test, options, interval=0.9)[1]
                actual = test["price"].to_numpy()
                splits.append(
                    [prices.coverage(actual, answer, by) for by in (answer["predictions"], actual)]
                )
            by_prediction, by_actual = np.mean(splits, axis=0)
            found.append([by_prediction[0], by_prediction[1:].min(), by_actual[1:].min()])
        row(name, *(f"{each.min():.1%} to {each.max():.1%}" for each in np.array(found).T))
