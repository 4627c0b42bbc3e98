import re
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


def heights(svg, group):
    return np.array(
        [-float(each.get("y")) for each in svg.findall(f".//{{*}}g[@id='{group}']//{{*}}use")]
    )


@pytest.mark.parametrize("rows", [3_000, 70_000])
@pytest.mark.parametrize("options", [{}, {"terms": "smooth(x)"}])
def test_the_residuals_have_the_worst_errors_of_all_rows(keyed, rows, options):
    x = np.linspace(0, 1, rows)
    y = x + np.random.default_rng(1).uniform(-0.1, 0.1, rows)
    y[[7, rows // 2 + 1, rows - 2]] += [3, -6, 9]
    model = with_key(keyed, "write").train(x=x.tolist(), y=y.tolist(), **options)
    svg = plot(keyed, model, "residuals")
    assert f"a sample of 500 of {rows:,} rows" in words(svg)
    worst, level = (
        np.sort(heights(svg, "PathCollection_2")),
        np.median(heights(svg, "PathCollection_1")),
    )
    assert len(worst) == 20
    assert (worst[[0, -2]] - level) / (worst[-1] - level) == pytest.approx(
        [-6 / 9, 3 / 9], abs=0.03
    )
    assert "largest" not in words(plot(with_key(keyed, "read"), model, "residuals"))


@pytest.mark.parametrize("options", [{"seasonality": ["weekday"]}, {"terms": "auto"}])
@pytest.mark.parametrize("kind", ["fit", "effect"])
def test_a_daily_series_shows_its_weekly_cycle(api, options, kind):
    days = np.arange("2020-01-01", "2023-10-10", dtype="datetime64[D]")
    sales = 100 + 50 * (days.astype(int) % 7 == 2) + np.random.default_rng(0).normal(size=len(days))
    svg = plot(api, api.train(x=days.astype(str).tolist(), y=sales.tolist(), **options), kind)
    lines = (
        each for each in svg.iterfind(".//{*}path") if "stroke: #0b6e6e" in each.get("style", "")
    )
    x, y = np.array(re.findall(r"[ML] (\S+) (\S+)", next(lines).get("d")), float).T
    peaks = x[y < y.min() + 0.2 * np.ptp(y)]
    assert len(peaks) in (16, 17)
    assert np.diff(peaks) == pytest.approx(np.ptp(x) / 16, rel=0.01)
    assert len(heights(svg, "PathCollection_1")) == 16 * 7 + 1


def test_axes_have_their_units(api):
    content = "rate,price\n" + "".join(f"{n}%,{100 + n * n} km\n" for n in range(1, 9))
    text = words(plot(api, api.upload(content), "fit"))
    assert "price (km)" in text
    assert "4%" in text


def test_a_map_leaves_off_a_few_far_values(api):
    x = np.random.default_rng(2).uniform(0, 100, (600, 2))
    x[0, 0] = 5_000
    model = api.train(x=x.tolist(), y=(x[:, 0] * x[:, 1]).tolist(), terms="smooth(x1, x2)")
    ticks = plot(api, model, "effect", feature=["x1", "x2"]).iterfind(
        ".//{*}g[@id='matplotlib.axis_1']//{*}text"
    )
    assert 60 <= max(float(each.text) for each in ticks if each.text != "x1") <= 100
