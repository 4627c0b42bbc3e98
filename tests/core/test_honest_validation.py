"""Tables that used to flatter or slander a model's validation."""

import numpy as np
import pytest

from app.core import fit
from app.core.data.blocks import Rows
from app.core.options import PredictOptions

BOTH_KINDS = pytest.mark.parametrize("options", [{}, {"terms": "auto"}])


def codes(model):
    return [warning.code for warning in model.warnings]


@BOTH_KINDS
@pytest.mark.parametrize("arrange", [lambda a: np.repeat(a, 5, 0), lambda a: np.vstack([a] * 5)])
def test_copies_stay_in_one_fold(arrange, options):
    table = arrange(np.random.default_rng(0).normal(size=(100, 31)))
    model = fit(table[:, 1:], table[:, 0], **options)
    assert model.report["validation"]["r2"] < 0
    assert codes(model) == ["duplicate_rows", "poor_fit"]
    assert model.warnings[0].total == 400


def test_auto_takes_a_copy_for_no_new_evidence():
    rng = np.random.default_rng(4)
    table = np.tile(rng.normal(size=(100, 6)), (5, 1))
    model = fit(table[:, 1:], table[:, 0], terms="auto")
    assert model.predict(rng.normal(size=(500, 5))).std() < 0.3


def test_copies_stay_together_beyond_the_sample():
    table = np.tile(np.random.default_rng(1).normal(size=(150, 61)), (400, 1))
    model = fit(table[:, 1:], table[:, 0])
    assert model.report["validation"]["rows"] == 60_000
    assert model.report["validation"]["r2"] < 0 < model.report["train"]["r2"]


def test_rows_that_repeat_by_nature_are_not_copies():
    rng = np.random.default_rng(2)
    x = np.column_stack([rng.integers(18, 80, 5_000), rng.integers(0, 2, 5_000)])
    assert codes(fit(x, rng.poisson(x[:, 0] / 40))) == []
    assert codes(fit(x[:, 1], rng.integers(1, 6, 5_000) + x[:, 1])) == []
    assert codes(fit(x[:, 0], 2024 - x[:, 0])) == []


@BOTH_KINDS
@pytest.mark.parametrize("heavy", [[5], [5, 50, 51]])
def test_a_few_very_large_weights_neither_condemn_a_model_nor_widen_its_intervals(heavy, options):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(300, 8))
    y, weights = x.sum(axis=1) + rng.normal(size=300), np.ones(300)
    y[heavy], weights[heavy] = x[heavy].sum(axis=1), 1e6
    model = fit(x, y, weights=weights, **options)
    assert codes(model) == []
    assert model.report["validation"]["mae"] == pytest.approx(0.8, abs=0.15)
    for method in ("conformal", "prediction"):
        asked = PredictOptions(interval=0.9, interval_method=method)
        found = model.predictor.predict(Rows.of_numbers(x), asked)
        assert np.mean(found.upper - found.lower) == pytest.approx(3.3, abs=0.6)


def test_the_equation_says_where_a_polynomial_stops():
    x = np.arange(20.0)
    assert fit(x, x**2, degree=2).equation == "y = 1*x^2"
    model = fit(x, x**2, degree="auto")
    assert model.equation == "y = 1*x^2; for 0 <= x <= 19, and along its tangent beyond"
    assert model.predict([40]) == pytest.approx(19**2 + 38 * 21)
