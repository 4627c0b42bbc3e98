"""Fits what each line of its input names, from Parquet bytes in memory, and prints the slopes."""

import io
import json
import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

NUMBERS, CATEGORIES = [f"x{n}" for n in range(4)], [f"c{n}" for n in range(5)]
POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


@cache
def contents(path):
    return Path(path).read_bytes()


def read(path, categories):
    return pq.read_table(io.BytesIO(contents(path)), read_dictionary=categories).to_pandas()


def glum(path, loss, tolerance):
    from glum import GeneralizedLinearRegressor, TweedieDistribution

    table = read(path, CATEGORIES)
    family = TweedieDistribution(1.5) if loss == "tweedie" else loss
    model = GeneralizedLinearRegressor(
        family=family, link="log", alpha=0, drop_first=True, gradient_tol=tolerance
    )
    model.fit(table[NUMBERS + CATEGORIES], table["y"], offset=np.log(table["exposure"]))
    return model.coef_[:4].tolist()


def sklearn(path, loss, tolerance):
    """It has no offset, so it fits rates, with the weights that make that the same model."""
    from scipy import sparse
    from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor
    from sklearn.preprocessing import OneHotEncoder

    table, settings = read(path, CATEGORIES), {"alpha": 0, "solver": "newton-cholesky"}
    codes = np.column_stack([table[name].cat.codes for name in CATEGORIES])
    x = sparse.hstack([table[NUMBERS].to_numpy(), OneHotEncoder(drop="first").fit_transform(codes)])
    model = {
        "poisson": PoissonRegressor(tol=tolerance, **settings),
        "gamma": GammaRegressor(tol=tolerance, **settings),
        "tweedie": TweedieRegressor(power=1.5, link="log", tol=tolerance, **settings),
    }[loss]
    exposure = table["exposure"].to_numpy()
    model.fit(x.tocsr(), table["y"] / exposure, sample_weight=exposure ** (2 - POWERS[loss]))
    return model.coef_[:4].tolist()


def pyfixest(path):
    from pyfixest import feols

    table, frugal = read(path, ["store", "week"]), {"copy_data": False, "store_data": False}
    fit = feols("y ~ price + promo | store + week", table, {"CRV1": "store"}, lean=True, **frugal)
    return fit.coef().tolist()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        peer, *arguments = json.loads(line)
        print(json.dumps(globals()[peer](*arguments)), flush=True)
