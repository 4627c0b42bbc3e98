"""Fits each booster to TRAIN, and prints its milliseconds to predict one row of NEW, and all."""

import json
import statistics
import sys
import timeit

import pandas as pd


def milliseconds(work):
    calls, _ = timeit.Timer(work).autorange()
    return 1000 * statistics.median(timeit.repeat(work, number=calls, repeat=5)) / calls


def times(model, new):
    one = new[:1]
    return [milliseconds(lambda: model.predict(one)), milliseconds(lambda: model.predict(new))]


if __name__ == "__main__":
    from boosting import catboost, lightgbm

    train, new = map(pd.read_parquet, sys.argv[1:])
    x, y = train.drop(columns="target"), train["target"].to_numpy()
    print(json.dumps([times(peer(x, y)(), new) for peer in (lightgbm, catboost)]))
