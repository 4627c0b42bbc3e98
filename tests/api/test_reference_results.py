"""Against NIST's certified values, R and statsmodels, on public data."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from tests.support import prices
from tests.support.api import codes, messages

NIST = ["filip", "longley", "noint1", "noint2", "norris", "pontius"]
NIST += [f"wampler{number}" for number in range(1, 6)]
FROM_R = ["ames_ols", "ames_poly2", "california_weighted", "ames_log_price", "titanic_logistic"]
AUTO = {"degree": "auto", "penalty": "ridge", "target_transform": "auto"}


def column(rows, key):
    return [row[key] for row in rows]


@pytest.mark.parametrize("name", NIST)
def test_nist(api, data, name):
    given = json.loads((data / "nist" / f"{name}.json").read_text())
    model = api.train(
        x=given["x"], y=given["y"], degree=given["degree"], fit_intercept=given["intercept"]
    )
    metrics, certified = api.metrics(model), given["certified"]
    assert_allclose(column(metrics["coefficients"], "estimate"), certified["estimates"], rtol=1e-13)
    exact = certified["residual_sd"] == 0
    found = column(metrics["coefficients"], "std_error")
    assert_allclose(found, certified["std_errors"], rtol=1e-10, atol=1e-8 * exact)
    assert_allclose(metrics["statistics"]["r2"], certified["r_squared"], rtol=1e-10)


@pytest.mark.parametrize("name", FROM_R)
def test_r(api, data, name):
    models = json.loads((data / "real" / "expected.json").read_text())["models"]
    r = next(each for each in models if each["id"] == name)
    logistic = name == "titanic_logistic"
    model = api.upload(
        (data / "real" / r["file"]).read_bytes(),
        target=r["target"],
        features=r["numeric"] + r["categorical"],
        categorical=r["categorical"],
        missing="drop",
        degree=r["degree"],
        interactions=r["degree"] > 1,
        weights=r["weights"] or "",
        target_transform=r["target_transform"] or "none",
        loss="logistic" if logistic else "squared",
    )
    assert model["rows"] == r["rows_used"]
    metrics = api.metrics(model)
    ours = {row["term"].replace("=", ""): row for row in metrics["coefficients"]}
    for expected in r["coefficients"]:
        term = expected["name"].removeprefix("I(").strip("()").replace(" * ", "*")
        row = ours.pop("intercept" if term == "Intercept" else term)
        for key, tolerance in {
            "estimate": 1e-9,
            "std_error": 1e-8,
            "statistic": 1e-8,
            "p_value": 1e-6,
        }.items():
            assert row[key] == pytest.approx(expected[key], rel=tolerance, abs=1e-300)
    assert not ours
    keys = {"r2": "r_squared", "adjusted_r2": "adj_r_squared"}
    for key, value in metrics["statistics"].items():
        from_r = r.get(keys.get(key, key))
        assert value == (from_r and pytest.approx(from_r, rel=1e-9))

    expected = [each.get("exp", each) for each in r["predictions"]]
    for method in ["confidence"] if logistic or r["weights"] else ["confidence", "prediction"]:
        answer = api.predict(
            model, column(r["predictions"], "input"), interval=0.95, interval_method=method
        )
        assert_allclose(answer["predictions"], column(expected, "fit"), rtol=1e-9)
        bounds = np.transpose([answer["lower"], answer["upper"]])
        assert_allclose(bounds, column(expected, f"{method}_95"), rtol=1e-8)


def test_california_as_arrays_matches_statsmodels(api, data):
    table = prices.real_table("California").select_dtypes("number").dropna()
    y, x = table.pop("price").to_numpy(), table.to_numpy()
    model, peer = api.train(x=x.tolist(), y=y.tolist()), sm.OLS(y, sm.add_constant(x)).fit()
    assert_allclose([model["intercept"], *model["coefficients"].values()], peer.params, rtol=1e-9)
    assert_allclose(
        api.predict(model, x[:5].tolist())["predictions"], peer.predict()[:5], rtol=1e-9
    )


def test_ames_trains_as_it_is(api, data):
    model = api.upload((data / "real" / "ames_housing.csv").read_bytes(), target="SalePrice")
    features = {feature["name"]: feature for feature in model["features"]}
    assert features["Alley"]["levels"] == ["Grvl", "NA", "Pave"]
    assert "020" in features["MS SubClass"]["levels"]
    assert "PID" not in features
    assert "Lot Frontage:missing" in model["coefficients"]
    assert (
        "'Gr Liv Area', with coefficient 0: a combination of "
        "'1st Flr SF', '2nd Flr SF', 'Low Qual Fin SF'" in messages(model)
    )


def test_the_other_files_train_as_they_are(api, data):
    california, titanic = (
        (data / "real" / name).read_bytes() for name in ("california_housing.csv", "titanic.csv")
    )
    assert api.upload(california, target="median_house_value")["rows"] == 20_640
    assert {"column_skipped", "mixed_column"} <= set(codes(api.upload(titanic, target="survived")))
    features = ["pclass", "sex", "age", "fare", "embarked"]
    model = api.upload(titanic, target="survived", features=features, loss="logistic")
    assert (model["rows"], model["coefficients"]["fare:missing"]) == (1_309, 0)
    assert model["validation"]["roc_auc"] > 0.8


@pytest.fixture(params=["Ames", "California", "skewed", "typos"])
def halves(request):
    if request.param in prices.REAL:
        request.getfixturevalue("data")
        return prices.split(prices.real_table(request.param), 0)
    typos = 0.005 * (request.param == "typos")
    return prices.split(prices.generated_table(9, 8_000, typos=typos), 0)


def test_automatic_choices_beat_the_usual_pipeline(api, halves):
    train, test = halves
    ours = prices.train_and_predict(api.http, train, test, AUTO)[1]["predictions"]
    theirs = prices.ridge_pipeline(train).predict(test)
    assert np.abs(test["price"] - ours).mean() < 0.93 * np.abs(test["price"] - theirs).mean()


@pytest.mark.parametrize(
    "options", [{}, {"target_transform": "log"}, {"loss": "huber"}, {"loss": "quantile"}], ids=str
)
def test_intervals_cover_cheap_and_dear_alike(api, halves, options):
    answer = prices.train_and_predict(api.http, *halves, options, interval=0.9)[1]
    overall, *thirds = prices.coverage(halves[1]["price"].to_numpy(), answer, answer["predictions"])
    assert answer["interval_method"] == "conformal"
    assert 0.87 <= overall <= 0.93
    assert min(thirds) >= 0.83
