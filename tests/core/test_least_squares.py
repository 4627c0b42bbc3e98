import json
import pickle
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import FrozenInstanceError, is_dataclass
from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from app.core import InvalidInputError, arrays, fit
from tests.support.api import PRICES, SIZES


def estimates(model, column="estimate"):
    return np.array([row[column] for row in model.metrics["coefficients"]], float)


def exact_polynomial(x, y, degree):
    """The normal equations, by elimination in fractions."""
    rows = [
        [Fraction(a) ** p for p in range(degree + 1)] + [Fraction(b)]
        for a, b in zip(x, y, strict=True)
    ]
    system = np.array(rows).T[:-1] @ np.array(rows)
    for pivot in range(degree + 1):
        system[pivot] /= system[pivot, pivot]
        for other in set(range(degree + 1)) - {pivot}:
            system[other] -= system[other, pivot] * system[pivot]
    return system[:, -1].astype(float)


@pytest.mark.parametrize(
    ("low", "high", "degree"),
    [
        (1950, 2025, 5),
        (1.7e9, 1.7e9 + 1e6, 3),
        (1e-9, 2e-9, 4),
        (-3, 9, 14),
        (1e40, 2e40, 2),
        (0, 9, 1),
    ],
)
def test_thirteen_digits_against_exact_fractions(low, high, degree):
    rng = np.random.default_rng(degree)
    x = rng.uniform(low, high, 60)
    y = np.sin(4 * (x - low) / (high - low)) + rng.normal(0, 0.1, 60)
    assert_allclose(estimates(fit(x, y, degree=degree)), exact_polynomial(x, y, degree), rtol=1e-13)


def test_centring_costs_no_digits_of_values_far_below_the_mean():
    x = np.geomspace(1e-3, 1e3, 40)
    y = 1 + x + x**2 + x**3
    assert_allclose(estimates(fit(x, y, degree=3)), exact_polynomial(x, y, 3), rtol=1e-13)


@pytest.mark.parametrize(("copies", "block"), [(1, 7), (600, 5_000)])
def test_filip_keeps_its_digits_in_blocks(data, monkeypatch, copies, block):
    filip = json.loads((data / "nist" / "filip.json").read_text())
    monkeypatch.setattr(arrays, "rows_per_chunk", lambda *_: block)
    model = fit(filip["x"] * copies, filip["y"] * copies, degree=10)
    assert_allclose(estimates(model), filip["certified"]["estimates"], rtol=1e-13)


def test_a_large_exact_polynomial_keeps_its_small_coefficients():
    x = np.tile(np.arange(21.0), 2_000)
    assert_allclose(estimates(fit(x, sum(x**p for p in range(6)), degree=5)), 1, rtol=1e-10)


@pytest.mark.parametrize("rows", [60, 70_000])
@pytest.mark.parametrize("std_errors", ["classical", "hc3"])
@pytest.mark.parametrize("intercept", [True, False])
def test_weighted_inference_matches_statsmodels(rows, std_errors, intercept):
    rng = np.random.default_rng(0)
    x, weights = rng.normal([0, 500, 3], [1, 20, 0.1], (rows, 3)), rng.uniform(0.2, 5, rows)
    y = x @ [2, 0.01, -4] + rng.normal(size=rows) * (1 + np.abs(x[:, 0]))
    model = fit(x, y, weights=weights, std_errors=std_errors, fit_intercept=intercept)
    peer = sm.WLS(y, sm.add_constant(x) if intercept else x, weights)
    peer = peer.fit(cov_type="HC3" if std_errors == "hc3" else "nonrobust", use_t=True)
    assert_allclose(estimates(model), peer.params, rtol=1e-8)
    assert_allclose(estimates(model, "std_error"), peer.bse, rtol=1e-8)
    assert_allclose(estimates(model, "lower"), peer.conf_int()[:, 0], rtol=1e-7)
    statistics = model.metrics["statistics"]
    found = [statistics[key] for key in ("r2", "adjusted_r2", "aic")]
    assert_allclose(found, [peer.rsquared, peer.rsquared_adj, peer.aic + 2], rtol=1e-9)
    assert_allclose(model.metrics["train"]["mae"], np.average(np.abs(peer.resid), weights=weights))


def test_validation_with_a_fold_for_each_row_is_the_press_statistic():
    peer = sm.OLS(PRICES, sm.add_constant(SIZES)).fit().get_influence().resid_press
    validation = fit(SIZES, PRICES, folds=20).metrics["validation"]
    assert_allclose([validation["mse"], validation["mae"]], [(peer**2).mean(), np.abs(peer).mean()])


def test_validation_of_a_large_table_covers_every_row():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80_000, 30))
    metrics = fit(x, x.sum(axis=1) + rng.normal(size=len(x))).metrics
    train, validation = metrics["train"], metrics["validation"]
    assert validation["rows"] == 80_000
    # Theory: held-out error exceeds the fitted by about (1 + 5/4) * parameters / rows.
    assert validation["mse"] / train["mse"] - 1 == pytest.approx(2.25 * 31 / 80_000, rel=0.4)
    assert validation["mae"] == pytest.approx(train["mae"], rel=2e-3)


def test_periodic_rows_do_not_bias_the_folds():
    x = np.tile([0.0, 1, 2, 3, 50], 40)
    y = x**2 + np.random.default_rng(0).normal(size=200)
    assert fit(x, y, degree=4).metrics["validation"]["rmse"] < 1.3


@pytest.mark.parametrize("rows", [30, 40_000])
def test_a_combination_is_dropped_and_named(rows):
    rng = np.random.default_rng(0)
    a, c = rng.uniform(0, 100, (2, rows))
    y = a - c + rng.normal(size=rows)
    x = np.column_stack([a, a + 2, np.full(rows, 0.1), c])
    model = fit(x, y, features=["a", "b", "same", "c"])
    assert (model.coefficients["b"], model.coefficients["same"]) == (0, 0)
    assert [(w.code, w.feature) for w in model.warnings] == [
        ("term_dropped", n) for n in ("same", "b")
    ]
    assert "'a'" in model.warnings[1].message
    assert_allclose(model.predict(x), fit(x[:, [0, 3]], y).predict(x[:, [0, 3]]), atol=1e-10)


def test_a_near_combination_is_kept():
    a, tiny = np.random.default_rng(0).normal(size=(2, 50_000))
    model = fit(np.column_stack([a, a + 1e-7 * tiny]), tiny)
    assert model.coefficients["x2"] == pytest.approx(1e7, rel=1e-6)


def test_a_combination_rounded_to_float32_is_dropped():
    a, b, y = np.random.default_rng(0).normal(size=(3, 100))
    assert fit(np.column_stack([a, b, a + b]).astype(np.float32), y).coefficients["x3"] == 0


def test_terms_come_in_reading_order_and_the_equation_predicts():
    rng = np.random.default_rng(0)
    x = rng.uniform(10, 20, (40, 2))
    model = fit(x, rng.normal(size=40), degree=2, interactions=True, features=["a", "b"])
    assert list(model.coefficients) == ["a", "a^2", "b", "b^2", "a*b"]
    by_hand = eval(model.equation.removeprefix("y = ").replace("^", "**"), {"a": 12, "b": 17})
    assert by_hand == pytest.approx(model.predict([12, 17])[0])


def parts_of(value, path="model"):
    """Everything that public attributes and items lead to."""
    yield path, value
    if is_dataclass(value):
        names = (name for name in dir(value) if not name.startswith("_"))
        stored = (n for n in names if not isinstance(getattr(type(value), n, None), property))
        items = {name: getattr(value, name) for name in stored}
    else:
        items = dict(enumerate(value)) if isinstance(value, tuple) else value
    for key, item in items.items() if isinstance(items, Mapping) else ():
        yield from parts_of(item, f"{path}.{key}")


@pytest.mark.parametrize("copy", [lambda m: m, deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_model_cannot_be_changed(copy):
    x = np.column_stack([SIZES, np.multiply(SIZES, 2)])
    original = fit(x, PRICES, degree="auto")
    before = original.metrics, original.equation, original.predict(x).tolist()
    model = copy(original)
    with pytest.raises(FrozenInstanceError):
        model.options = None
    with pytest.raises(TypeError):
        model.coefficients["x1"] = 0
    with pytest.raises(TypeError):
        model.report["coefficients"][1]["estimate"] = 0
    model.metrics["coefficients"][1]["estimate"] = 0
    assert (model.metrics, model.equation, model.predict(x).tolist()) == before

    parts = dict(parts_of(model))
    assert "model.parameters.relations.0.combination" in parts
    for path, part in parts.items():
        assert not isinstance(part, list | dict | set), path
        assert not (isinstance(part, np.ndarray) and part.flags.writeable), path
        assert not is_dataclass(part) or part.__dataclass_params__.frozen, path


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        ([1, 2, 3], [1, 2], {}, "3 rows"),
        ([[1, 2], [3]], [1, 2], {}, "one length"),
        ([1, np.inf, 3], [1, 2, 3], {}, "Row 1 of 'x' is infinite"),
        ([1, 2, 3], [1, 0, 3], {"target_transform": "log"}, "Row 1 of 'y'"),
        ([1, 2, 3], [1, 2, 3], {"weights": [1, -1, 1]}, "Row 1 of 'weights'"),
        ([5, 5, 5], [1, 2, 3], {}, "No feature is usable"),
        ([1, 2, 3], [1, 2, 3], {"degree": 3}, "cannot determine 4"),
        ([1, 2, 3], [1e200, -1e200, 1e200], {}, "overflow"),
        ([1, 2, 3], [0, 1e-170, 2e-170], {}, "too near zero"),
        ([1, 2, 3], [1, 2, 3], {"degre": 2}, "no option 'degre'"),
        ([1, 2, 3], [1, 2, 3], {"degree": True}, "degree must be"),
    ],
)
def test_bad_input_names_its_cause(x, y, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        fit(x, y, **options)
