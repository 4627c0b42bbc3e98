from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LassoCV
from sklearn.metrics import log_loss, mean_absolute_error, mean_pinball_loss, mean_squared_error
from sklearn.preprocessing import scale

from app.core import fit


def test_a_noisy_cubic_gets_degree_three():
    degrees = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-2, 2, 200)
        degrees.append(fit(x, x**3 - 2 * x + rng.normal(size=200), degree="auto").options.degree)
    assert degrees.count(3) >= 8


def test_an_exact_line_stays_a_line():
    assert fit(np.arange(30), 2 * np.arange(30) + 1, degree="auto").options.degree == 1


@pytest.mark.parametrize("loss", ["squared", "huber", "quantile"])
@pytest.mark.parametrize("transform", ["none", "log"])
def test_the_transform_follows_the_data(loss, transform):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 5, 300)
    y = x + rng.normal(0, 0.1, 300)
    model = fit(x, np.exp(y) if transform == "log" else y, target_transform="auto", loss=loss)
    assert model.options.target_transform == transform
    best = min(model.metrics["candidates"], key=lambda candidate: candidate["score"])
    measure = "pinball" if loss == "quantile" else "mae"
    assert best["score"] == pytest.approx(model.metrics["validation"][measure])


def test_a_validated_lasso_does_as_well_as_scikit_learns():
    rng = np.random.default_rng(0)
    x = scale(rng.normal(size=(4_100, 60)))
    y = 1e5 * (x[:, :4].sum(axis=1) + rng.normal(size=len(x)))
    models = fit(x[:100], y[:100], penalty="lasso"), LassoCV().fit(x[:100], y[:100])
    ours, theirs = (np.mean((each.predict(x[100:]) - y[100:]) ** 2) for each in models)
    assert ours < 1.1 * theirs
    assert sum(value == 0 for value in models[0].coefficients.values()) > 30


def test_a_tangent_continues_the_curve_straight():
    x = np.random.default_rng(0).uniform(0, 2, (60, 2))
    x[:2] = [[0, 0], [2, 2]]
    y = x[:, 0] ** 3 + x[:, 0] * x[:, 1]
    model = fit(x, y, degree=3, interactions=True, extrapolate="tangent")
    assert_allclose(model.predict([[1, 1], [3, 1], [12, 1], [3, 4]]), [2, 23, 140, 12 + 14 + 4])


def test_validation_extrapolates_as_the_model_would():
    x = np.arange(10.0)
    validation = fit(x, x**2, degree=2, extrapolate="tangent", folds=10).metrics["validation"]
    # Each end row lies a step beyond its fold's range, where the tangent is 1 below the curve.
    assert validation["mae"] == pytest.approx(2 / 10)


def test_one_mistyped_row_cannot_explode_a_log_model():
    rng = np.random.default_rng(0)
    x = rng.uniform(50, 200, 300)
    y = np.exp(10 + x / 100 + rng.normal(0, 0.05, 300))
    model = fit(x, y, degree="auto", target_transform="log")
    near, far, farther = model.predict([230, 2_000, 20_000])
    assert near == pytest.approx(np.exp(12.3), rel=0.05)
    assert near < far < farther < 40 * y.max()


def test_a_steady_growth_is_forecast_in_full():
    x = np.arange(30.0)
    model = fit(x, np.exp(x / 10), degree="auto", target_transform="log")
    assert_allclose(model.predict([40, 55]), np.exp([4, 5.5]))


def test_a_short_series_can_still_choose_a_curve():
    x = np.arange(15.0)
    assert fit(x, x**2, degree="auto", order_by="x").predict(15) == pytest.approx(196 + 28)


def test_a_time_that_is_mostly_its_first_value_still_gives_a_fold():
    size = np.arange(200.0) % 9
    x = np.column_stack([np.arange(200) >= 170, size])
    assert fit(x, size, penalty="ridge", order_by="x1").metrics["validation"]["rows"] == 30


def test_the_mean_of_a_log_model_is_unbiased():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 20_000)
    model = fit(x, np.exp(x + rng.normal(0, 0.8, len(x))), target_transform="log")
    assert model.predict(0.5) == pytest.approx(np.exp(0.5), rel=0.03)
    assert model.predict(0.5, estimate="mean") == pytest.approx(np.exp(0.5 + 0.32), rel=0.03)


def test_a_random_walk_is_validated_as_a_forecast():
    days, ratios = np.arange(700.0), []
    for seed in range(20):
        walk = np.random.default_rng(seed).normal(size=700).cumsum()
        model = fit(days[:600], walk[:600], degree="auto", order_by="x")
        later = np.sqrt(np.mean((model.predict(days[600:]) - walk[600:]) ** 2))
        ratios.append(later / model.metrics["validation"]["rmse"])
    assert 0.6 < np.median(ratios) < 1.6


def test_noise_is_a_poor_fit():
    x = np.random.default_rng(0).normal(size=(40, 16))
    assert [warning.code for warning in fit(x[:, 1:], x[:, 0]).warnings] == ["poor_fit"]


@pytest.mark.parametrize(
    ("options", "measure", "scorer"),
    [
        ({}, "mse", mean_squared_error),
        ({"loss": "huber"}, "mae", mean_absolute_error),
        ({"loss": "logistic"}, "log_loss", log_loss),
        ({"loss": "quantile", "quantile": 0.8}, "pinball", partial(mean_pinball_loss, alpha=0.8)),
    ],
    ids=["squared", "huber", "logistic", "quantile"],
)
def test_a_fit_is_poor_just_when_a_constant_does_better(options, measure, scorer):
    verdicts = []
    for seed in range(24):
        rng = np.random.default_rng(seed)
        x, noise = rng.normal(size=(90, 4)), rng.normal(size=90)
        y = x[:, 0] * seed / 20 + noise
        y = (y > 0.7) * 1.0 if measure == "log_loss" else y
        weights = rng.uniform(0.5, 1.5, 90) * np.where(y > 0.7, 0.5, 1)
        constant = np.average(y, weights=weights)
        if measure == "pinball":
            constant = np.quantile(y, 0.8, weights=weights, method="inverted_cdf")
        model = fit(x, y, weights=weights, **options)
        bar = scorer(y, np.full(90, constant), sample_weight=weights)
        verdicts.append("poor_fit" in [warning.code for warning in model.warnings])
        assert verdicts[-1] == (model.metrics["validation"][measure] > bar), seed
    assert 3 < sum(verdicts) < 21
