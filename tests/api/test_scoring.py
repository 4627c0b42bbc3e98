"""Scores on new rows, against pandas and SciPy."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.api import ok, refused
from tests.support.prices import columns_of, generated_table

TABLE = generated_table(1, 1_400)
OLD, NEW = TABLE[:1_000], TABLE[1_000:].assign(agent=["Ann", "ann ", "Bo", None] * 100)


@pytest.fixture(scope="module")
def models(api):
    body = {"x": columns_of(OLD), "target": "price"}
    return api.train(**body, target_transform="log"), api.train(**body, features=["age", "size"])


def score(api, model, table, **options):
    body = {"x": columns_of(table), "unknown": "average", **options}
    return api.http.post(f"/models/{model['id']}/metrics", json=body)


def priced(api, models, table):
    ours, theirs = (
        api.predict(m, columns_of(table), interval=0.8, unknown="average") for m in models
    )
    covered = table["price"].between(ours["lower"], ours["upper"])
    errors = {"error": ours["predictions"], "other": theirs["predictions"]}
    return table.assign(covered=covered, **{k: v - table["price"] for k, v in errors.items()})


def expected(rows, other):
    differences = rows["error"].abs() - rows["other"].abs()
    lower, upper = stats.ttest_1samp(differences, 0).confidence_interval()
    against = {"model": other["id"], "rows": len(rows), "mae": rows["other"].abs().mean()}
    against |= {"difference": differences.mean(), "lower": lower, "upper": upper}
    return {
        "rows": len(rows),
        "mae": pytest.approx(rows["error"].abs().mean()),
        "bias": pytest.approx(rows["error"].mean()),
        "mape": pytest.approx((rows["error"] / rows["price"]).abs().mean()),
        "coverage": pytest.approx(rows["covered"].mean()),
        "against": pytest.approx(against),
    }


@pytest.mark.parametrize("kind", ["json", "text/csv", "application/x-parquet"])
def test_every_figure_overall_and_for_each_level(api, models, kind):
    options = {"interval": 0.8, "against": models[1]["name"], "by": "Quality", "unknown": "average"}
    if kind == "json":
        answer = ok(score(api, models[0], NEW, **options))
    else:
        content = NEW.to_csv(index=False) if kind == "text/csv" else NEW.to_parquet()
        path, headers = f"/models/{models[0]['id']}/metrics", {"Content-Type": kind}
        answer = ok(api.http.post(path, content=content, headers=headers, params=options))
    rows = priced(api, models, NEW)
    assert answer | expected(rows, models[1]) == answer
    assert list(answer["groups"]) == [str(n) for n in range(1, 11)]
    for level, some in rows.groupby("quality"):
        group = answer["groups"][str(level)]
        assert group | expected(some, models[1]) == group


def test_by_takes_a_column_that_is_no_feature_with_gaps_and_other_spellings(api, models):
    table = NEW.assign(price=NEW["price"].mask(NEW.index == 1_002))
    groups = ok(score(api, models[0], table, by="agent"))["groups"]
    rows = {level.lower(): each["rows"] for level, each in groups.items()}
    assert rows == {"ann": 200, "bo": 99, "(missing)": 100}


def test_a_weight_counts_as_so_many_copies(api, models):
    table = NEW.assign(w=np.arange(400) % 3)
    options = {"interval": 0.8, "against": models[1]["id"]}
    weighted = ok(score(api, models[0], table, weights="w", **options))
    copied = ok(score(api, models[0], table.loc[table.index.repeat(table["w"])], **options))
    for key in ("bias", "mape", "coverage"):
        assert weighted[key] == pytest.approx(copied[key])
    assert weighted["against"]["difference"] == pytest.approx(copied["against"]["difference"])


def test_against_is_over_the_rows_that_both_price(api, models):
    table = NEW[NEW["town"] == "town 1"].copy()
    table.iloc[:5, table.columns.get_loc("town")] = "nowhere"
    other = models[0]["id"]
    refused(score(api, models[1], table, against=other, unknown="error"), f"For {other}", "nowhere")
    answer = ok(score(api, models[1], table, against=other, unknown="skip"))
    assert (answer["rows"], answer["against"]["rows"]) == (len(table), len(table) - 5)


def test_figures_that_are_undefined_are_null(api):
    model = api.train(x=[1, 2, 3], y=[0, 1, 2])
    path = f"/models/{model['id']}/metrics"
    answer = ok(api.http.post(path, json={"x": [2], "y": [0], "against": model["id"], "by": "x"}))
    assert (answer["mape"], answer["against"]["lower"], answer["bias"]) == (None, None, 1)
    assert ok(api.http.post(path, json={"x": [2, 4], "y": [0, 2]}))["mape"] == 0.5


def test_what_cannot_apply_is_refused(api, models):
    yes_or_no = NEW.assign(price=NEW["age"] % 2 < 1)[["size", "price"]]
    logistic = api.train(
        x=json.loads(yes_or_no.to_json(orient="records")), target="price", loss="logistic"
    )
    assert "mape" not in ok(score(api, logistic, yes_or_no))
    refused(score(api, logistic, yes_or_no, interval=0.9), "no coverage")
    refused(score(api, models[0], NEW, against=logistic["id"]), "probability")
    of_age = api.train(x=columns_of(OLD), target="age")
    refused(score(api, models[0], NEW, against=of_age["id"]), "predicts 'age'")
    refused(score(api, models[0], NEW, against="absent"), "absent", status=404)
    refused(score(api, models[0], NEW, by="twon"), "Did you mean 'town'")
    many = pd.concat([NEW] * 26).assign(serial=range(10_400))
    refused(score(api, models[0], many, by="serial"), "10,000 levels")
