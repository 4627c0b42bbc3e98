"""Fits the named peer to TRAIN, and prints its error on TEST and its seconds of fitting."""

import json
import sys
import time

import numpy as np
import pandas as pd


def catboost(x, y):
    from catboost import CatBoostRegressor

    categories = list(x.select_dtypes("category"))
    model = CatBoostRegressor(cat_features=categories, verbose=0, allow_writing_files=False)
    return lambda: model.fit(x, y)


def lightgbm(x, y):
    from lightgbm import LGBMRegressor

    return lambda: LGBMRegressor(verbose=-1).fit(x, y)


def validated_lightgbm(x, y):
    import lightgbm as lgb

    def fit():
        settings, stop = (
            {"learning_rate": 0.05, "verbose": -1},
            lgb.early_stopping(50, verbose=False),
        )
        scores = lgb.cv(
            settings | {"metric": "l1"},
            lgb.Dataset(x, y),
            3_000,
            stratified=False,
            callbacks=[stop],
        )
        return lgb.LGBMRegressor(n_estimators=len(scores["valid l1-mean"]), **settings).fit(x, y)

    return fit


def ebm(x, y):
    from interpret.glassbox import ExplainableBoostingRegressor

    return lambda: ExplainableBoostingRegressor(n_jobs=-1).fit(x, y)


def features(table):
    x = table.drop(columns="target")
    for name in x.select_dtypes("datetime"):
        x[name] = (x[name] - pd.Timestamp(0)).dt.days
    words = x.select_dtypes(exclude="number")
    return x.assign(**{name: x[name].fillna("missing").astype("category") for name in words})


if __name__ == "__main__":
    peer, scale, *paths = sys.argv[1:]
    train, test = map(pd.read_parquet, paths)
    x = features(pd.concat([train, test], ignore_index=True))
    there, back = (np.log, np.exp) if scale == "log" else (np.asarray, np.asarray)
    fit = globals()[peer](x[: len(train)], there(train["target"].to_numpy()))
    started = time.perf_counter()
    model = fit()
    seconds = time.perf_counter() - started
    error = np.abs(back(model.predict(x[len(train) :])) - test["target"].to_numpy()).mean()
    print(json.dumps([error, seconds]))
