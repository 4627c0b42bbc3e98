import csv
import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import mean_squared_error, r2_score

from tests.support.api import EXAMPLE, THREE, TWENTY, codes, ok, refused

HOUSE = {"town": "Ashby", "size": 55.5, "rooms": 2, "built": 1990, "garden": None, "garage": "no"}


@pytest.fixture(scope="module")
def houses(api):
    return api.upload(EXAMPLE.read_bytes(), degree=2, interactions=True)


def test_every_shape_predicts_alike(api, houses):
    expected = api.predict(houses, HOUSE)["predictions"]
    respelt = {f" {key.upper()}": value for key, value in reversed(HOUSE.items())}
    for x in (
        [HOUSE],
        HOUSE | {"notes": ["ignored"]},
        HOUSE | {"town": " ASHBY", "size": "55.5", "garden": "n/a"},
        respelt,
        {key: [value] for key, value in HOUSE.items()},
        list(HOUSE.values()),
        [list(HOUSE.values())],
    ):
        assert api.predict(houses, x)["predictions"] == expected
    assert (
        api.predict(houses, [HOUSE | {"size": 99}] * 40 + [HOUSE])["predictions"][40:] == expected
    )


def test_one_feature_takes_a_number_and_a_bare_curl(api):
    model = api.train(**THREE)
    for x in (90, 90.0, "90", [90], [[90]], {"x": 90}, {"x": [90]}):
        assert api.predict(model, x)["predictions"] == [135_000]
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    chunked = iter([b'{"x":', b" [90]}"])
    answer = api.http.post(f"/models/{model['id']}/predict", content=chunked, headers=form)
    assert ok(answer)["predictions"] == [135_000]


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (HOUSE | {"town": "Ashbey"}, ["x[0]['town']", "nearest known: 'Ashby'"]),
        ([HOUSE, HOUSE | {"size": None}], ["x[1]['size']", "missing"]),
        (HOUSE | {"town": None}, ["'town'", "missing"]),
        (HOUSE | {"size": True}, ["not a number"]),
        (HOUSE | {"size": 1e300}, ["overflow"]),
        (HOUSE | {"Size": 70}, ["twice"]),
        ({"town": "Ashby"}, ["no column 'size'"]),
        ([HOUSE, {k: v for k, v in HOUSE.items() if k != "garden"}], ["x[1]['garden']", "absent"]),
        ([1, 2], ["needs 6 values"]),
        ([], ["at least one row"]),
    ],
)
def test_a_row_that_cannot_be_priced_is_named(api, houses, x, words):
    refused(api.ask(houses, x), *words)


def test_an_unknown_level_can_count_as_average(api):
    model = api.train(x=[*"aaab"], y=[10, 10, 10, 50])
    answer = api.predict(model, ["a", "z", None], unknown="average")
    assert answer["predictions"] == [10, 20, 20]
    assert [(w["code"], w["feature"], w["rows"]) for w in answer["warnings"]] == [
        ("unknown_value", "x", [1, 2])
    ]


def test_postcodes_are_levels_however_they_are_sent(api):
    model = api.upload("zip,price\n02139,5\n10001,9\n02139,5\n10001,9\n")
    assert api.predict(model, ["02139", 10001, 10001.0])["predictions"] == [5, 9, 9]
    refused(api.ask(model, [2139]), "'02139'")


def test_a_model_remembers_how_its_table_was_spelt(api):
    model = api.upload("day;size;price\n13/01/2024;1,5;3\n14/01/2024;2000;4000\n20/02/2024;7;14\n")
    price = api.predict(model, {"day": "01/02/2024", "size": "1.200"}, explain=True)
    assert price == api.predict(model, {"day": "2024-02-01", "size": 1200}, explain=True)
    assert api.predict(model, {"day": "2024-02-01", "size": "2.5"})["predictions"] == pytest.approx(
        [5]
    )
    refused(api.ask(model, {"day": "01/20/2024", "size": 5}), "day_first")
    refused(api.ask(model, {"day": 45_000, "size": 5}), "not a date")
    assert api.ask_table(model, "day;size\n1/2/2024;2,25\n", accept="text/csv").text.endswith(
        ";4,5\n"
    )


def test_doubtful_rows_are_answered_with_one_warning_a_cause(api):
    model = api.train(x={"a": [1, 2, 3, 4], "b": [3, 4, 5, 6]}, y=[1, 3, 5, 7])
    answer = api.predict(model, [[2, 4], [2, 5], [0, 2], [-1, 1]])
    assert [(w["code"], w.get("feature"), w["rows"]) for w in answer["warnings"]] == [
        ("extrapolation", "a", [2, 3]),
        ("extrapolation", "b", [2, 3]),
        ("implausible", None, [2, 3]),
        ("inconsistent_row", "b", [1]),
    ]


@pytest.mark.parametrize(
    ("options", "asked", "link"),
    [
        ({}, {}, float),
        ({"target_transform": "log"}, {"estimate": "mean"}, np.log),
        ({"target_transform": "log", "extrapolate": "tangent", "penalty": "ridge"}, {}, np.log),
    ],
)
def test_explanations_add_up(api, options, asked, link):
    model = api.upload(EXAMPLE.read_bytes(), degree=2, interactions=True, **options)
    rows = [HOUSE, HOUSE | {"built": 3_000 if "extrapolate" in options else 2_000, "town": "?"}]
    answer = api.predict(model, rows, explain=True, unknown="average", **asked)
    for price, each in zip(answer["predictions"], answer["explanations"], strict=True):
        assert each["baseline"] + sum(each["contributions"].values()) == pytest.approx(link(price))
    assert answer["explanations"][1]["contributions"]["town"] == pytest.approx(0, abs=1e-9)


def test_a_contribution_is_the_slope_times_the_distance_from_the_mean(api):
    model = api.train(x={'a"': [0, 1, 2, 5], "b": [1, 0, 0, 3]}, y=[-3, 2, 4, 1])
    (explanation,) = api.predict(model, [3, 2], explain=True)["explanations"]
    assert explanation == {"baseline": 1, "contributions": {'a"': 2, "b": -3}}


def test_the_interval_method_suits_the_model(api, houses):
    small, ridge = api.train(**TWENTY), api.train(**THREE, penalty="ridge", alpha=1)
    assert api.predict(small, 90, interval=0.9)["interval_method"] == "prediction"
    refused(api.ask(small, 90, interval=0.99, interval_method="conformal"), "199 rows")
    refused(api.ask(ridge, 90, interval=0.9), code="interval_unavailable")
    refused(api.ask(small, 90, interval=90), "between 0 and 1")
    refused(api.ask(small, 90, estimate="median"), "log")
    answer = api.predict(houses, [HOUSE | {"size": size} for size in (60, 150, 900)], interval=0.9)
    assert answer["interval_method"] == "conformal"
    near, dear, far = np.subtract(answer["upper"], answer["lower"])
    assert 0 < near < dear < far / 3


def test_a_conformal_interval_allows_for_leverage(api):
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(59, 12)), rng.normal(size=(3, 12)) * [[0], [1], [4]]
    y = x.sum(axis=1) + rng.exponential(size=59)
    model = api.train(x=x.tolist(), y=y.tolist(), folds=59)
    answer = api.predict(model, new.tolist(), interval=0.9, interval_method="conformal")

    # With a fold for each row, the corrected held-out errors are the studentised residuals.
    peer = sm.OLS(y, sm.add_constant(x)).fit()
    scores = np.sort(peer.get_influence().resid_studentized_internal)
    expected = peer.get_prediction(sm.add_constant(new))
    for bound, score in (("lower", scores[2]), ("upper", scores[-3])):  # 5% of 59 + 1 is 3.
        assert answer[bound] == pytest.approx(expected.predicted + score * expected.se_obs)


def test_csv_comes_back_with_columns_added_and_no_formula(api):
    model = api.train(**THREE)
    content = '=note,x,prediction\n"=1+2",90,a\n-5,500,@b\n"+x,y",100,\n'
    response = api.ask_table(model, content, accept="text/csv", interval=0.9)
    assert response.headers["x-model-id"] == model["id"]
    assert list(csv.reader(io.StringIO(response.text))) == [
        ["'=note", "x", "prediction_input", "prediction", "lower", "upper", "warnings"],
        ["'=1+2", "90", "a", *["135000.0"] * 3, ""],
        ["-5", "500", "'@b", *["750000.0"] * 3, "extrapolation: x"],
        ["'+x,y", "100", "", *["150000.0"] * 3, ""],
    ]
    from_json = api.ask_table(model, '{"x": [90]}', "application/json", "text/csv")
    assert from_json.text == "x,prediction\n90,135000.0\n"
    refused(api.ask_table(model, "x\n90\n\nlots\n"), "line 4")
    refused(api.ask_table(model, 'x\n90\n""\n100\n'), "line 3", "missing")
    assert (
        api.ask_table(model, "x;n\n90,125;a\n1,5;b\n", accept="text/csv").text.count(";135187,5;")
        == 1
    )


def test_scoring_new_rows(api, houses):
    model, path = api.train(**THREE), "/models/{id}/metrics".format
    body = {
        "x": [90, 100, 110, 115],
        "y": [130_000, 151_000, 170_000, None],
        "weights": [1, 2, 3, 4],
    }
    scores = ok(api.http.post(path(**model), json=body))
    actual, predicted = body["y"][:3], [135_000, 150_000, 165_000]
    assert scores["mse"] == pytest.approx(
        mean_squared_error(actual, predicted, sample_weight=[1, 2, 3])
    )
    assert scores["r2"] == pytest.approx(r2_score(actual, predicted, sample_weight=[1, 2, 3]))
    assert (scores["rows"], codes(scores)) == (3, ["rows_dropped"])

    parquet = pd.read_csv(EXAMPLE).to_parquet()
    headers = {"Content-Type": "application/vnd.apache.parquet"}
    scores = ok(api.http.post(path(**houses), content=parquet, headers=headers))
    assert scores["rmse"] == pytest.approx(api.metrics(houses)["train"]["rmse"])
