"""Counts, costs, totals and many levels, as a server's callers meet them."""

import io
import json
import math
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.core.test_many_levels import panel, target
from tests.support.api import EXAMPLE, FIXTURES, TWENTY, Api, codes, messages, new_name, ok, refused
from tests.support.servers import Server

TARIFF = "area,Years,claims\ncity,100,22\ncity,300,58\ncountry,200,17\ncountry,200,23\n"
PLOTS = ["fit", "residuals", "loss", "coefficients", "importance", "effect"]


@pytest.fixture(scope="module")
def tariff(api):
    return api.upload(TARIFF, target="claims", loss="poisson", exposure="years")


def test_an_exposure_is_no_feature_and_comes_in_any_shape(api, tariff):
    assert ([f["name"] for f in tariff["features"]], tariff["exposure"]) == (["area"], "Years")
    for x, options, has_gap in [
        ([{"area": "city", "Years": 5}, {"area": "country"}], {}, True),
        ([{"area": "city", "YEARS": "5"}, {"area": "country", "YEARS": None}], {}, True),
        ({"area": ["city", "country"], "years": [5, 1]}, {}, False),
        (["city", "country"], {"exposure": [5, 1]}, False),
        ({"area": ["city", "country"], "term": [5, 1]}, {"exposure": "term"}, False),
    ]:
        answer = api.predict(tariff, x, **options)
        assert answer["predictions"] == pytest.approx([1, 0.1])
        assert codes(answer) == ["unknown_value"] * has_gap
    assert api.predict(tariff, tariff["example"])["predictions"] == pytest.approx([0.2])
    inputs = [
        {"name": "area", "shape": [1], "datatype": "BYTES", "data": ["city"]},
        {"name": "years", "shape": [1], "datatype": "FP64", "data": [5]},
    ]
    answer = ok(api.http.post(f"/v2/models/{tariff['name']}/infer", json={"inputs": inputs}))
    assert answer["outputs"][0]["data"] == pytest.approx([1])


def test_multipliers_make_up_the_prediction(api, tariff):
    priced = pd.read_csv(
        io.BytesIO(api.ask_table(tariff, TARIFF, accept="text/csv", explain=1).content)
    )
    assert_allclose(priced["prediction"], [20, 60, 20, 20])
    assert_allclose(priced["multiplier:Years"], priced["Years"])
    assert_allclose(
        priced["base"] * priced.filter(like="multiplier:").prod(axis=1), [20, 60, 20, 20]
    )
    (one,) = api.predict(tariff, {"area": "city", "Years": 5}, explain=True)["explanations"]
    assert one["base"] * math.prod(one["multipliers"].values()) == pytest.approx(1)
    assert one["baseline"] + sum(one["contributions"].values()) == pytest.approx(0, abs=1e-9)


def test_a_wrong_exposure_is_named_or_skipped(api, tariff):
    broken = TARIFF.replace("300", "0")
    refused(api.post_file(broken, target="claims", loss="poisson", exposure="years"), "line 3")
    refused(api.ask_table(tariff, broken), "'Years'", "line 3", "not an exposure")
    refused(api.ask(tariff, {"area": "city", "Years": -1}), "not an exposure")
    refused(api.ask(tariff, {"area": "city", "Years": "long"}), "'long'")
    refused(api.ask(tariff, ["city"], exposure=[0]), "exposure[0]")
    answer = ok(api.ask_table(tariff, broken, unknown="skip"))
    assert answer["predictions"] == [pytest.approx(20), None, pytest.approx(20), pytest.approx(20)]
    refused(api.ask(api.train(**TWENTY), [90], exposure=[2]), "no exposure")


def test_scoring_needs_the_exposure_and_valid_targets(api, tariff):
    def score(text):
        path = f"/models/{tariff['id']}/metrics"
        return api.http.post(path, content=text, headers={"Content-Type": "text/csv"})

    assert ok(score(TARIFF))["deviance"] == pytest.approx(api.metrics(tariff)["train"]["deviance"])
    refused(score(TARIFF.replace("Years", "other")), "'Years'", "the exposure")
    refused(score(TARIFF.replace("17", "-17")), "line 4", "0 or more")


def test_a_version_with_another_exposure_is_held_back(api):
    options = {"name": new_name(), "target": "claims", "loss": "poisson"}
    api.upload(TARIFF, exposure="years", **options)
    assert "its exposure is none" in messages(api.upload(TARIFF, exclude="years", **options))


def costs(rows=4_000):
    """The young mostly cost next to nothing, but their errors in ln y are far the widest."""
    rng = np.random.default_rng(0)
    age = rng.uniform(0, 1, rows)
    return {"x": age.tolist(), "y": np.exp(3 + 4 * age + rng.normal(0, 2 - 1.2 * age)).tolist()}


@pytest.mark.parametrize(
    "options",
    [
        {"target_transform": "auto"},
        {"loss": "huber"},
        {"terms": "auto"},
        {"target_transform": "log", "folds": 0},
    ],
)
def test_typical_values_warn_of_their_total_and_means_meet_it(api, options):
    data = costs()
    model, total = api.train(**data, **options), sum(data["y"])
    assert "estimate: mean" in messages(model)
    assert "biased_total" in codes(model)
    assert sum(api.predict(model, data["x"])["predictions"]) < 0.9 * total
    means = api.predict(model, data["x"], estimate="mean", explain=True)
    assert sum(means["predictions"]) == pytest.approx(total, 1e-6)
    one = means["explanations"][0]
    linear = one["baseline"] + sum(one["contributions"].values())
    found = math.exp(linear) if model["options"]["target_transform"] == "log" else linear
    assert found == pytest.approx(means["predictions"][0])


@pytest.mark.parametrize("loss", ["squared", "gamma", "logistic"])
def test_a_model_of_the_mean_takes_estimate_mean_and_has_no_biased_total(api, loss):
    data = costs()
    data["y"] = [y > 150 for y in data["y"]] if loss == "logistic" else data["y"]
    model = api.train(**data, loss=loss)
    assert "biased_total" not in codes(model)
    assert api.predict(model, [0.5], estimate="mean") == api.predict(model, [0.5])


def test_a_quantile_has_no_mean(api):
    model = api.train(**costs(), loss="quantile")
    assert "biased_total" not in codes(model)
    refused(api.ask(model, [0.5], estimate="mean"), "no mean")


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_a_penalised_logistic_model_has_an_interval_near_the_plain_ones(api, penalty):
    data = costs(500)
    data |= {"y": [y > 150 for y in data["y"]], "loss": "logistic"}
    plain, slight = (
        api.predict(api.train(**data, **options), [0.2, 0.7], interval=0.9)
        for options in ({}, {"penalty": penalty, "alpha": 1e-5})
    )
    assert_allclose([slight["lower"], slight["upper"]], [plain["lower"], plain["upper"]], 0.02)


def test_every_store_is_kept_and_lists_stay_short(replicas):
    (api, other), (x, linear, rng) = replicas, panel(stores=2_500, rows=15_000)
    table = pd.DataFrame(x | {"sold": target("squared", linear, rng)})
    table["store_id"] = table.pop("store").str[1:].astype(int)
    model = api.upload(table.to_csv(index=False), target="sold", name=f"0{new_name()}")
    assert model["coefficients"]["price"] == pytest.approx(-2, abs=0.04)
    assert model["equation"].endswith("+ levels(store_id)")
    assert ok(other.http.get(f"/models/{model['id']}")) == model
    assert len(model["features"][2]["levels"]) == 2_500 == len(model["coefficients"]) - 5
    listed = ok(other.http.get("/models"))["models"]
    (brief,) = (each for each in listed if each["id"] == model["id"])
    assert brief == ok(api.http.get(f"/models/{model['name']}/versions"))["versions"][0]
    assert brief["features"][2] == {"name": "store_id", "type": "category", "level_count": 2_500}
    assert len(json.dumps(brief)) < 3_000

    row = {"price": 5, "week": "w00001", "store_id": 2_499}
    export = api.http.get(f"/models/{model['id']}/export").content
    copy = ok(api.http.post(f"/models/import?name={new_name()}", content=export), 201)
    assert api.metrics(copy)["coefficients"] == api.metrics(model)["coefficients"]
    answers = [api.predict(each, row, interval=0.9) | {"model": 0} for each in (model, copy)]
    assert answers[0] == answers[1]
    refused(api.ask(model, row | {"store_id": 24_990}), "never saw", "'2499'", code="unknown_value")
    average = api.predict(model, row | {"store_id": 24_990}, unknown="average", interval=0.9)
    assert codes(average) == ["unknown_value"]
    effect = ok(api.http.get(f"/models/{model['id']}/effects"))["effects"][0]
    assert (effect["features"], len(effect["y"]), len(effect["lower"])) == (
        ["store_id"],
        2_500,
        2_500,
    )
    for kind in PLOTS:
        assert api.http.get(f"/models/{model['id']}/plots/{kind}.svg").status_code == 200


@pytest.mark.parametrize(
    ("name", "options", "kind"),
    [
        ("store_id", {}, "category"),
        ("StoreID", {}, "category"),
        ("storeid", {}, "category"),
        ("Product code", {}, "category"),
        ("store_nbr", {}, "category"),
        ("id", {}, "category"),
        ("paid", {}, "number"),
        ("lines of code", {}, "number"),
        ("week_id", {"order_by": "week_id"}, "number"),
        ("grade_id", {"terms": "log(grade_id)"}, "number"),
    ],
)
def test_repeated_whole_numbers_named_like_an_id_are_levels(api, name, options, kind):
    model = api.train(x={name: [3, 1, 2] * 6}, y=list(range(18)), **options)
    assert model["features"][0]["type"] == kind


@pytest.mark.parametrize("form", ["to_csv", "to_parquet"])
@pytest.mark.parametrize(
    "odd", [" S17 ", "s17", "TRUE", "17.0", "\uff3317", "NA", "a\nb", "Summer", ""]
)
def test_one_odd_spelling_among_thousands_of_levels_reads_as_among_few(api, form, odd):
    def levels(count):
        stores = [f"S{n}" for n in range(count)] * 3
        stores.insert(count // 2, odd)
        table = pd.DataFrame({"store": stores, "price": np.arange(len(stores)) % 7})
        getattr(table, form)(file := io.BytesIO(), index=False)
        (feature,) = api.upload(file.getvalue(), folds=0)["features"]
        return set(feature["levels"]) ^ {f"S{n}" for n in range(count)}, feature.get("has_gaps")

    assert levels(3_000) == levels(30)


def test_a_pool_warns_in_training_and_in_prediction(api):
    model = api.upload(EXAMPLE.read_bytes(), max_levels=2)
    assert "levels_pooled" in codes(model)
    answer = api.predict(model, [model["example"], model["example"] | {"town": "Atlantis"}])
    (warning,) = answer["warnings"]
    assert (warning["code"], warning["rows"]) == ("unknown_value", [1])
    assert "'Atlantis'" in warning["message"]


def test_a_stored_model_that_pooled_in_silence_gains_the_warning(tmp_path):
    folder, found = FIXTURES / "format-1-every-term", []
    shutil.copy(folder / "registry.sqlite", tmp_path / "slopewise.db")
    with Server(tmp_path) as server:
        for stored in ok(server.http.get("/models"))["models"]:
            export = server.http.get(f"/models/{stored['id']}/export").content
            copy = ok(
                server.http.post("/models/import?name=copy&promote=true", content=export), 201
            )
            found.append(b'"pooled":true' in export)
            pools = [
                [w for w in m["warnings"] if w["code"] == "levels_pooled"] for m in (stored, copy)
            ]
            assert pools[0] == pools[1]
            assert bool(pools[0]) == found[-1]
    assert any(found)


def test_the_limit_on_levels_is_a_setting(tmp_path):
    with Server(tmp_path, max_levels=3) as server:
        answer = Api(server).post(x=[*"abcd"] * 3, y=list(range(12)))
        refused(answer, "4 levels", "SLOPEWISE_MAX_LEVELS", code="too_many_terms")
