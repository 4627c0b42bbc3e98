from xml.etree import ElementTree

import numpy as np
import pytest

from tests.support.api import EXAMPLE, THREE, TWENTY, Api, refused
from tests.support.servers import Server

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 2))
OUTCOME = {"y": (X[:, 0] + RNG.normal(size=900) > 0).tolist(), "loss": "logistic"}
CASES = {
    "line": (THREE, "y = 1500*x", "Solved exactly"),
    "descent": (
        TWENTY | {"solver": "gradient_descent", "degree": 2},
        "90% prediction interval",
        "iteration",
    ),
    "automatic": (
        TWENTY | {"degree": "auto", "target_transform": "auto"},
        "training rows",
        "log target",
    ),
    "lasso": ({"x": X.tolist(), "y": X[:, 0].tolist(), "penalty": "lasso"}, "predicted y", "alpha"),
    "probability": ({"x": X[:, 0].tolist(), **OUTCOME}, "P(y = true)", "logistic loss"),
    "calibration": ({"x": X.tolist(), **OUTCOME}, "Calibration", "iteration"),
    "dates": (
        {"x": ["2024-01-01", "2024-03-01", "2024-09-01"], "y": [1, 2, 4]},
        "Mar",
        "Solved",
    ),
    "levels": ({"x": ["low", "high", None] * 2, "y": [1, 5, 3, 2, 6, 3]}, "(missing)", "Solved"),
    "flat": ({"x": [1, 2, 3], "y": [0, 0, 0]}, "y = 0", "Solved"),
}


def plot(api, model, kind, **query):
    response = api.http.get(f"/models/{model['id']}/plots/{kind}.svg", params=query)
    assert response.headers["content-type"] == "image/svg+xml", response.text
    return ElementTree.fromstring(response.content)


def words(svg):
    return " ".join(svg.itertext())


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_model_has_its_plots(api, case):
    body, in_fit, in_loss = CASES[case]
    model = api.train(**body)
    assert in_fit in words(plot(api, model, "fit"))
    assert in_loss in words(plot(api, model, "loss"))
    assert "standard deviation" in words(plot(api, model, "coefficients"))
    assert "importance" in words(plot(api, model, "importance"))
    assert words(plot(api, model, "effect")).strip()
    dots = plot(api, model, "residuals").find(".//{*}g[@id='PathCollection_1']")
    assert len(dots.findall(".//{*}use")) == min(model["rows"], 500)


def test_each_feature_and_pair_has_a_plot(api):
    model = api.upload(EXAMPLE.read_bytes(), terms="auto", target_transform="log")
    assert "Features by importance" in words(plot(api, model, "importance"))
    assert "Effect of size" in words(plot(api, model, "effect"))
    assert "when missing" in words(plot(api, model, "effect", feature="Garden"))
    assert "Ashby" in words(plot(api, model, "effect", feature="town"))
    for pair in (["size", "built"], ["town", "size"], ["garage", "town"]):
        svg = plot(api, model, "effect", feature=pair)
        assert f"{pair[0]} and {pair[1]} together" in words(svg)
        assert svg.find(".//{*}image") is None
    path = f"/models/{model['id']}/plots"
    refused(api.http.get(f"{path}/effect.svg?feature=sise"), "'sise'", "'size'")
    refused(api.http.get(f"{path}/effect.svg?feature=size&feature=town&feature=rooms"), "two")
    refused(api.http.get(f"{path}/fit.svg?feature=size"), "effect.svg")


def test_a_dates_plot_is_its_history_and_forecast(api):
    days = np.arange("2020-01-01", "2020-06-01", dtype="datetime64[D]").astype(str).tolist()
    model = api.train(x=days, y=[n % 7 + n / 9 + np.sin(n * n) for n in range(152)], terms="auto")
    assert "History and forecast" in (text := words(plot(api, model, "effect", feature="x")))
    assert "Jul" in text
    assert "Friday" in words(plot(api, model, "effect", feature="x:weekday"))


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "$a_$", "bell\a"])
def test_a_name_stays_text(api, name):
    model = api.train(**THREE, features=[name])
    for kind in ("fit", "coefficients", "importance", "effect"):
        svg = plot(api, model, kind)
        assert name.strip("\a") in words(svg)
        assert svg.find(".//{*}script") is None
    refused(api.http.get(f"/models/{model['id']}/plots/pie.svg"), "'fit'", status=404)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), api_key="write", read_key="read") as server:
        yield Api(server)


def with_key(api, key):
    api.http.headers["Authorization"] = f"Bearer {key}"
    return api


def dots_in(svg):
    return len(svg.findall(".//{*}g[@id='PathCollection_1']//{*}use"))


@pytest.mark.parametrize("case", CASES)
def test_the_read_key_sees_a_dot_for_ten_rows_at_most(keyed, case):
    model = with_key(keyed, "write").train(**CASES[case][0])
    assert dots_in(plot(keyed, model, "residuals")) == (rows := min(model["rows"], 500))
    with_key(keyed, "read")
    assert dots_in(plot(keyed, model, "residuals")) == rows // 10
    assert dots_in(plot(keyed, model, "fit")) == (case != "calibration") * rows // 10


@pytest.mark.parametrize("x", [list(range(40)), ["p"] * 20 + ["q"] * 17 + ["r"] * 3])
def test_the_read_keys_plots_do_not_tell_rows_of_one_group_apart(keyed, x):
    """The change leaves the fit and each group's average as they were. The full key sees it."""
    y, pictures = np.arange(40.0) % 7, {"write": set(), "read": set()}
    for change in ([0, 0, 0, 0], [0.5, -0.5, -0.5, 0.5]):
        model = with_key(keyed, "write").train(x=x, y=(y + np.pad(change, (1, 35))).tolist())
        for key, seen in pictures.items():
            dots = plot(with_key(keyed, key), model, "residuals").findall(".//{*}use")
            seen.add(tuple(round(float(dot.get("y", 0)), 1) for dot in dots))
    assert {key: len(seen) for key, seen in pictures.items()} == {"write": 2, "read": 1}


def test_the_read_key_sees_no_average_of_a_rare_level(keyed):
    model = with_key(keyed, "write").train(x=[*"pqr"] * 9 + ["p"] * 3, y=list(range(30)))
    assert dots_in(plot(with_key(keyed, "read"), model, "fit")) == 1
