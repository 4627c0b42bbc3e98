"""Price tables: generated ones with skew and typos, and the public ones where they are present."""

import numpy as np
import pandas as pd

from tests.support.servers import ROOT

DATA = ROOT.parent / "shared" / "data"
REAL = {
    "Ames": ("ames_housing.csv", "SalePrice"),
    "California": ("california_housing.csv", "median_house_value"),
}


def real_table(name):
    file, target = REAL[name]
    table = pd.read_csv(DATA / "real" / file, keep_default_na=False, na_values=[""])
    return table.drop(columns=["Order", "PID"], errors="ignore").rename(columns={target: "price"})


def generated_table(seed, rows=3_000, *, additive=False, typos=0.0):
    """With `typos`, that share of the sizes and of the prices has a digit too many or too few."""
    rng = np.random.default_rng(seed)
    towns = rng.zipf(1.5, rows).clip(max=25)
    size, age = rng.lognormal(4.5, 0.45, rows), rng.uniform(0, 90, rows)
    plot, quality = rng.lognormal(5.5, 1, rows), rng.integers(1, 11, rows)
    place, noise = rng.normal(0, 0.3, 26)[towns], rng.normal(0, 1, rows)
    if additive:
        price = 2e5 + 1_500 * size - 600 * age + 9e3 * quality + 8e4 * place + 2.5e4 * noise
    else:
        shape = 0.07 * quality + 8e-5 * (age - 55) ** 2 + 0.06 * np.log(plot)
        price = 2_000 * size**0.85 * np.exp(place + shape + 0.15 * noise)
    for column in (size, price):
        column *= np.where(rng.random(rows) < typos, rng.choice([0.1, 10], rows), 1)
    columns = {"size": size, "age": age, "plot": plot, "quality": quality, "price": price}
    return pd.DataFrame(columns).round(1).assign(town=[f"town {town}" for town in towns])


def split(table, seed):
    test = np.random.default_rng(seed).random(len(table)) < 0.25
    return table[~test], table[test]


def columns_of(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


def ridge_pipeline(train):
    """The usual scikit-learn answer: impute, standardise, one-hot, RidgeCV."""
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    encode = make_column_transformer(
        (
            make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_exclude="number"),
        ),
    )
    pipeline = make_pipeline(encode, RidgeCV(np.logspace(-3, 4, 50)))
    return pipeline.fit(train.drop(columns="price"), train["price"])


def train_and_predict(http, train, test, options, **asked):
    body = {"name": "prices", "x": columns_of(train), "target": "price", "promote": True}
    model = http.post("/models", json=body | options).raise_for_status().json()
    body = {"x": columns_of(test), "unknown": "average", **asked}
    return model, http.post(f"/models/{model['id']}/predict", json=body).raise_for_status().json()


def coverage(actual, answer, by):
    """Overall, and in the cheapest, middle and dearest thirds by these values."""
    covered = (answer["lower"] <= actual) & (actual <= answer["upper"])
    thirds = np.array_split(np.argsort(by, kind="stable"), 3)
    return np.array([covered.mean(), *(covered[rows].mean() for rows in thirds)])
