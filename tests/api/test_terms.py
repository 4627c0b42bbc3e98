"""Named terms, smooth terms and effects, through the API."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from app.core import fit
from tests.support import prices
from tests.support.api import EXAMPLE, codes, new_name, ok, refused


def sales(rows=500, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "price": rng.uniform(1, 9, rows),
            "lot size": rng.uniform(50, 200, rows),
            "brand": rng.choice(["a", "b", "c"], rows),
            "shop": rng.choice(["n", "s"], rows),
        }
    )
    slope = frame["brand"].map({"a": -1, "b": -2, "c": 0.3})
    linear = 5 + slope * np.log(frame["price"]) + np.sin(frame["lot size"] / 25)
    return frame.assign(units=np.exp(linear + rng.normal(0, 0.1, rows)))


SALES = sales()
X, TABLE = SALES.drop(columns="units").to_dict("list"), SALES.to_dict("list")


def trained(api, terms, **options):
    return api.train(x=TABLE, target="units", terms=terms, **options)


def effects(api, model):
    return ok(api.http.get(f"/models/{model['id']}/effects"))["effects"]


@pytest.mark.parametrize(
    ("terms", "formula", "keys"),
    [
        (["price^2"], "I(price**2)", ["price^2"]),
        (
            ["log(price)*brand"],
            "np.log(price)*brand",
            ["log(price)", "brand=b", "brand=c", "log(price)*brand=b", "log(price)*brand=c"],
        ),
        (["brand*shop + ln( PRICE )^2"], "brand*shop + I(np.log(price)**2)", None),
        (["price*`lot size`*shop", "price"], "price*Q('lot size')*shop", None),
        (["price^3*brand*shop"], "I(price**3)*brand*shop", None),
    ],
)
def test_named_terms_equal_statsmodels(api, terms, formula, keys):
    model = trained(api, terms, target_transform="log")
    peer = smf.ols(f"np.log(units) ~ {formula}", SALES).fit()
    table = sorted(
        (row["estimate"], row["std_error"]) for row in api.metrics(model)["coefficients"]
    )
    assert_allclose(table, sorted(zip(peer.params, peer.bse, strict=True)), rtol=1e-8)
    assert keys in (None, list(model["coefficients"]))
    assert sum(term["degrees_of_freedom"] for term in model["terms"]) == peer.df_model
    answer = api.predict(model, X, interval=0.9, interval_method="prediction")
    assert_allclose(np.log(answer["upper"]), peer.get_prediction().conf_int(True, 0.1)[:, 1], 1e-8)


def test_only_the_named_columns_are_used(api):
    model = trained(api, "log(price)*brand")
    assert [feature["name"] for feature in model["features"]] == ["price", "brand"]
    assert [term["term"] for term in model["terms"]] == ["log(price)", "brand", "log(price)*brand"]
    assert "*ln(price)*[brand=b]" in model["equation"]
    each = api.predict(model, {"price": [2, 2, 2], "brand": ["a", "b", "c"]})["predictions"]
    unseen = api.predict(model, {"price": 2, "brand": "z"}, unknown="average")["predictions"]
    assert_allclose(unseen, SALES["brand"].value_counts(normalize=True).sort_index() @ each)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"terms": ["log(price"]}, ["'log(price'", "')'", "at its end"]),
        ({"terms": ["lot size"]}, ["character 5", "backticks"]),
        ({"terms": ["price^0.5"]}, ["character 7", "whole number"]),
        ({"terms": ["price:brand"]}, ["character 6", "*"]),
        ({"terms": ["__import__('os')"]}, ["not a function"]),
        ({"terms": [""]}, ["name is expected"]),
        ({"terms": ["smooth(price, brand, shop)"]}, ["one or two"]),
        ({"terms": ["smooth(price)*brand"]}, ["smooth(a, b)"]),
        ({"terms": ["smooth(prise)"]}, ["'prise'", "terms", "Did you mean 'price'"]),
        ({"terms": ["units"]}, ["is the target"]),
        ({"terms": ["log(brand)"]}, ["'log(brand)'", "category"]),
        ({"terms": ["trend(brand)"]}, ["date or number"]),
        ({"terms": ["price"], "exclude": ["price"]}, ["not a feature"]),
        ({"terms": "auto", "degree": 2}, ["takes the place of degree"]),
        ({"terms": "auto", "penalty": "ridge"}, ["penalty cannot apply"]),
        ({"terms": "auto", "solver": "gradient_descent"}, ["only plain terms"]),
        ({"terms": "auto", "folds": 100}, ["at most 20"]),
        ({"increasing": ["brand"]}, ["'brand'", "'price'"]),
        ({"increasing": ["price"], "decreasing": ["Price"]}, ["both"]),
        ({"increasing": ["price"], "degree": 2}, ["smooth(size)"]),
        ({"increasing": ["price"], "terms": ["price + price^2"]}, ["turn back"]),
        ({"increasing": ["price"], "terms": ["price*`lot size`"]}, ["turn back"]),
    ],
)
def test_terms_that_cannot_apply_say_where(api, options, words):
    refused(api.post(x=TABLE, target="units", **options), *words)


def test_a_logarithm_needs_a_positive_value_in_training_and_after(api):
    text = "size,price\n3,4\n5,6\n0,7\n8,9\n"
    refused(api.post_file(text, terms="log(size)"), "4", "'size'", "no logarithm")
    model = api.upload(text.replace("0,7", "6,7"), terms="log(size)")
    refused(api.ask(model, [4, -1]), "x[1]", "logarithm")
    answer = api.predict(model, [4, 0], unknown="skip")
    assert answer["predictions"][1] is None
    assert codes(answer) == ["unknown_value"]


def test_a_direction_holds_for_each_level_of_a_product(api):
    model = trained(
        api, "log(price)*brand + smooth(`lot size`)", target_transform="log", decreasing=["price"]
    )
    slopes = model["coefficients"]
    assert slopes["log(price)"] == pytest.approx(-1, abs=0.05)
    assert slopes["log(price)"] + slopes["log(price)*brand=c"] == pytest.approx(0, abs=1e-9)


def test_shrunk_levels_are_those_of_a_mixed_model(api):
    rng = np.random.default_rng(1)
    area = np.repeat(np.arange(60), rng.integers(1, 25, 60))
    frame = pd.DataFrame({"area": area + 1_000, "size": rng.normal(size=len(area))})
    frame["y"] = rng.normal(0, 0.6, 60)[area] + frame["size"] + rng.normal(size=len(area))
    model = api.train(x=frame.to_dict("list"), target="y", terms=["size", "shrink(area)"])
    peer = smf.mixedlm("y ~ size", frame, groups="area").fit()
    assert_allclose(
        api.predict(model, frame.to_dict("list"))["predictions"], peer.fittedvalues, atol=0.01
    )
    assert api.metrics(model)["coefficients"][1]["std_error"] == pytest.approx(
        peer.bse["size"], 0.01
    )
    assert model["equation"].endswith("*size + shrink(area)")


@pytest.mark.parametrize("terms", ["auto", "level + smooth(x)"])
def test_levels_too_rare_for_the_sample_keep_their_effects(api, terms):
    rng = np.random.default_rng(2)
    codes_of = rng.permutation(np.r_[rng.integers(0, 10, 120_000), np.repeat(np.arange(10, 70), 5)])
    truth, x = rng.normal(0, 10, 70), rng.normal(size=len(codes_of))
    y = truth[codes_of] + x + rng.normal(size=len(x))
    names = np.array([f"level {code}" for code in range(70)])
    table = pd.DataFrame({"level": names[codes_of], "x": x, "price": y})
    model = api.upload(table.to_csv(index=False), terms=terms)
    found = api.predict(model, {"level": names.tolist(), "x": [0] * 70})["predictions"]
    assert_allclose(found, truth, atol=1.6)
    if terms != "auto":
        errors = [row["std_error"] for row in api.metrics(model)["coefficients"]]
        assert np.median(errors) == pytest.approx(5**-0.5, rel=0.02)


def test_auto_keeps_hundreds_of_levels_and_says_when_it_pools(api):
    rng = np.random.default_rng(3)
    truth, names = rng.normal(0, 3, 400), [f"store {code}" for code in range(400)]
    body = {"x": names * 8, "y": (np.tile(truth, 8) + rng.normal(size=3_200)).tolist()}
    model = api.train(**body, terms="auto")
    assert codes(model) == []
    assert_allclose(api.predict(model, names)["predictions"], truth, atol=1.4)
    assert codes(api.train(**body, terms="auto", max_levels=300)) == ["levels_pooled"]


def test_a_curve_for_each_level(api):
    model = trained(api, ["smooth(price, brand)", "smooth(`lot size`)"], target_transform="log")
    new = sales(400, 1)
    found = np.log(api.predict(model, new.to_dict("list"))["predictions"])
    assert np.std(found - np.log(new["units"])) < 0.115


@pytest.mark.parametrize(
    "options",
    [
        {"terms": "auto"},
        {"terms": ["log(price)*brand", "smooth(`lot size`, shop)", "smooth(price)"]},
        {"degree": 3, "penalty": "ridge"},
    ],
)
def test_effects_add_up_to_the_predictions_and_travel_with_them(api, options):
    model = api.train(x=TABLE, target="units", target_transform="log", **options)
    export = api.http.get(f"/models/{model['id']}/export").content
    copy = ok(api.http.post(f"/models/import?name={new_name()}", content=export), 201)
    assert copy["terms"] == model["terms"]
    answer, again = (api.predict(each, X, explain=True, interval=0.9) for each in (model, copy))
    assert answer | {"model": ""} == again | {"model": ""}

    listed, total = effects(api, copy), answer["explanations"][0]["baseline"]
    for effect in listed:
        sides = effect["x"] if len(effect["features"]) == 2 else [effect["x"]]
        shares = [
            _shares(SALES[f], side) for f, side in zip(effect["features"], sides, strict=True)
        ]
        added = shares[0] @ effect["y"]
        added = (added * shares[1]).sum(axis=1) if len(shares) == 2 else added
        assert effect["importance"] == pytest.approx(added.std(), rel=0.02, abs=1e-4)
        total += added
    assert_allclose(total, np.log(answer["predictions"]), atol=0.05)
    sizes = [effect["importance"] for effect in listed]
    assert sizes == sorted(sizes, reverse=True)


def _shares(column, side):
    if isinstance(side[0], str):
        return 1.0 * (column.to_numpy()[:, None] == np.array(side))
    return np.column_stack([np.interp(column, side, unit) for unit in np.eye(len(side))])


def test_a_curves_band_holds_the_truth(api):
    model = trained(api, ["log(price)*brand", "smooth(`lot size`)"], target_transform="log")
    (curve,) = (each for each in effects(api, model) if each["features"] == ["lot size"])
    truth = np.sin(np.array(curve["x"]) / 25) - np.sin(SALES["lot size"] / 25).mean()
    assert np.mean((curve["lower"] < truth) & (truth < curve["upper"])) > 0.85
    assert np.median(np.subtract(curve["upper"], curve["lower"])) < 0.1


@pytest.mark.parametrize(
    "damage",
    [
        lambda s: s["terms"][0]["values"].pop(),
        lambda s: s["terms"][0].update(axes=[99]),
        lambda s: s["terms"][0].update(variances=None),
        lambda s: s["terms"].reverse(),
        lambda s: s["axes"][0]["knots"].reverse(),
        lambda s: s["axes"][0].update(feature="brand"),
        lambda s: s["axes"][0].update(season="month"),
        lambda s: s["terms"][0].update(drift=s["terms"][0]["values"]),
    ],
)
def test_a_damaged_smooth_term_is_not_imported(api, damage):
    model = trained(api, ["smooth(price, brand)"])
    document = ok(api.http.get(f"/models/{model['id']}/export"))
    damage(document["smoothing"])
    response = api.http.post(f"/models/import?name={new_name()}", content=json.dumps(document))
    refused(response, code="invalid_model")


def test_auto_is_the_same_from_json_a_form_and_arrays(api):
    frame = SALES[["price", "lot size", "units"]]
    x = frame.to_numpy()[:, :2]
    expected = fit(x, frame["units"], terms="auto").predict(x)
    uploaded = api.upload(frame.to_csv(index=False), target="units", terms="auto")
    posted = api.train(x=x.tolist(), y=frame["units"].tolist(), terms="auto")
    for model in (uploaded, posted):
        assert model["options"]["terms"] == "auto"
        assert_allclose(api.predict(model, x.tolist())["predictions"], expected, rtol=1e-9)


def test_a_floor_and_a_cap_are_stored_with_the_model(api):
    low, high = SALES["units"].quantile([0.1, 0.9])
    model = api.train(x=X, y=SALES["units"].clip(low, high).tolist(), terms="auto")
    found = api.predict(model, X)["predictions"]
    assert (min(found), max(found)) == (low, high)


def test_auto_takes_gaps_and_unseen_levels_as_other_models_do(api):
    model = api.upload(EXAMPLE.read_bytes(), terms="auto")
    house = model["example"]
    assert api.predict(model, house | {"garden": None})["warnings"] == []
    refused(api.ask(model, house | {"town": "Nowhere"}), code="unknown_value")
    towns = next(each["levels"] for each in model["features"] if each["name"] == "town")
    known = api.predict(model, [house | {"town": town} for town in towns])["predictions"]
    (average,) = api.predict(model, house | {"town": "?!"}, unknown="average")["predictions"]
    assert min(known) < average < max(known)


@pytest.mark.parametrize("seed", range(3))
def test_no_house_in_ames_gets_a_wild_price(api, seed):
    if not prices.DATA.exists():
        pytest.skip("The public reference data is absent.")
    train, test = prices.split(prices.real_table("Ames"), seed)
    model, answer = prices.train_and_predict(api.http, train, test, {"terms": "auto"})
    assert max(answer["predictions"]) < 1.5 * train["price"].max()
    assert np.abs(test["price"] - answer["predictions"]).mean() < 14_500
    assert len(api.http.get(f"/models/{model['id']}/export").content) < 2e6
