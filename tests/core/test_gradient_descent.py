import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.core import InvalidInputError, fit
from tests.support.api import PRICES, SIZES


@pytest.mark.parametrize("degree", [1, 2, 3, 4, 5, 12])
def test_it_predicts_as_the_closed_form_does(degree):
    found = fit(SIZES, PRICES, degree=degree, solver="gradient_descent").predict(SIZES)
    assert_allclose(found, fit(SIZES, PRICES, degree=degree).predict(SIZES), rtol=0, atol=1e-6)


def test_the_textbook_settings_reach_the_same_line():
    model, exact = fit(SIZES, PRICES, learning_rate=0.01, max_iterations=1_000), fit(SIZES, PRICES)
    assert_allclose(model.predict(SIZES), exact.predict(SIZES), rtol=1e-7)
    assert not model.warnings
    losses = model.metrics["solver"]["loss_history"]
    assert len(losses) <= 500
    assert_allclose(
        [losses[0], losses[-1]], [np.mean(np.square(PRICES)), exact.metrics["train"]["mse"]]
    )


def test_divergence_names_a_rate_that_is_safe():
    raw = {"standardize": False, "max_iterations": 1_000}
    with pytest.raises(InvalidInputError) as caught:
        fit(SIZES, PRICES, learning_rate=0.01, **raw)
    assert caught.value.code == "diverged"
    safe = float(re.search(r"such as (\S+)\.$", caught.value.detail)[1])
    losses = fit(SIZES, PRICES, learning_rate=safe, **raw).metrics["solver"]["loss_history"]
    assert losses == sorted(losses, reverse=True)


@pytest.mark.parametrize("steps", [1, 2, 7, 300])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_raw_steps_equal_a_textbook_loop(steps, loss):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 50)
    y = 2 * x + rng.normal(size=50)
    y = y if loss == "squared" else (y > 4).astype(float)
    terms, weights = np.column_stack([x**0, x, x**2]), np.zeros(3)
    for _ in range(steps):
        linear = terms @ weights
        slopes = 2 * (linear - y) if loss == "squared" else 1 / (1 + np.exp(-linear)) - y
        weights -= 0.01 * slopes @ terms / 50
    options = {"standardize": False, "tolerance": 0, "max_iterations": steps}
    model = fit(x, y, degree=2, loss=loss, learning_rate=0.01, **options)
    assert_allclose(
        [model.intercept, *model.coefficients.values()], weights, rtol=1e-11, atol=1e-15
    )
    assert model.metrics["solver"]["iterations"] == steps
    assert "not_converged" in [warning.code for warning in model.warnings]
    assert model.metrics["coefficients"][1]["std_error"] is None


def test_stopping_short_is_an_error_unless_the_caller_set_the_limit():
    with pytest.raises(InvalidInputError) as caught:
        fit(SIZES, PRICES, learning_rate=1e-9, folds=0)
    assert caught.value.code == "not_converged"
