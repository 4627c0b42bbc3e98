"""Smooth terms and `terms: auto`, held against the functions that made the data."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss

from app.core import InvalidInputError, fit
from app.core.data import passes
from app.core.data.blocks import Rows
from app.core.options import PredictOptions


def rms(values):
    return np.sqrt(np.mean(values**2))


def friedman(rows, seed, columns=8):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, columns))
    a, b, c, d, e = x.T[:5]
    truth = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e - 14
    return x, truth, truth + rng.normal(size=rows)


def answer(model, x, **options):
    return model.predictor.predict(Rows.of_numbers(x), PredictOptions(**options))


@pytest.mark.parametrize(("waves", "most"), [(0.5, 0.05), (2, 0.07), (6, 0.11)])
def test_a_curve_is_as_flexible_as_its_data(waves, most):
    rng = np.random.default_rng(1)
    x, new = rng.uniform(size=600), np.linspace(0.02, 0.98, 200)
    y = np.sin(2 * np.pi * waves * x) + rng.normal(0, 0.3, 600)
    model = fit(x, y, terms="smooth(x)")
    assert rms(model.predict(new) - np.sin(2 * np.pi * waves * new)) < most
    assert 2 + 2 * waves < model.terms[0].degrees_of_freedom < 9 + 8 * waves


def test_a_surface_is_recovered_where_curves_alone_fail():
    rng = np.random.default_rng(2)
    x, new = rng.uniform(-1, 1, (1_500, 2)), rng.uniform(-0.9, 0.9, (500, 2))

    def hill(points):
        return np.cos(3 * np.hypot(*points.T)) + points[:, 0] * points[:, 1]

    y = hill(x) + rng.normal(0, 0.2, len(x))
    surface = fit(x, y, terms="smooth(x1, x2)")
    assert [term.term for term in surface.terms] == ["smooth(x1)", "smooth(x2)", "smooth(x1, x2)"]
    assert rms(surface.predict(new) - hill(new)) < 0.05
    assert rms(fit(x, y, terms=["smooth(x1)", "smooth(x2)"]).predict(new) - hill(new)) > 0.25


@pytest.mark.parametrize("rows", [2_000, 70_000])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_plain_term_beside_a_curve_has_the_error_that_the_true_curve_would_give(loss, rows):
    rng = np.random.default_rng(3)
    age = rng.uniform(-2, 2, rows)
    price = np.exp(0.3 * np.sin(2 * age) + rng.normal(0, 0.5, rows))
    linear = np.sin(2 * age) - 1.2 * np.log(price)
    known = np.column_stack([np.ones(rows), np.log(price), np.sin(2 * age)])
    if loss == "squared":
        peer = sm.OLS(y := linear + rng.normal(size=rows), known).fit()
    else:
        peer = sm.Logit(y := 1.0 * (rng.logistic(size=rows) < linear), known).fit(disp=0)
    terms, x = ["log(price)", "smooth(age)"], np.column_stack([price, age])
    row = fit(x, y, features=["price", "age"], terms=terms, loss=loss).metrics["coefficients"][1]
    assert row["term"] == "log(price)"
    assert abs(row["estimate"] - peer.params[1]) < 0.4 * peer.bse[1]
    assert row["std_error"] == pytest.approx(peer.bse[1], rel=0.04)


@pytest.mark.parametrize("x", [np.arange(1.0, 21), np.geomspace(40, 900, 20)])
def test_rows_on_a_line_give_that_line_and_it_goes_on(x):
    model = fit(x, 5 + 3 * x, terms="auto")
    assert model.equation == "y = 5 + 3*x"
    assert_allclose(model.predict([-100, 5_000]), [-295, 15_005])
    assert model.options.terms == ("auto",)


@pytest.mark.parametrize("noise", [0.002, 0.02])
def test_noisy_rows_on_a_line_go_on_along_it(noise):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.uniform(60, 140, 20)
        model = fit(x, 20_000 + 1_500 * x + rng.normal(0, 1.7e5 * noise, 20), terms="auto")
        assert model.predict([250]) == pytest.approx(395_000, rel=10 * noise), seed


def test_a_wide_table_still_gets_curves_for_its_strongest_features():
    x, truth, y = friedman(2_500, 25, 400)
    assert rms(fit(x[:1_500], y[:1_500], terms="auto").predict(x[1_500:]) - truth[1_500:]) < 1.6


def test_a_plain_term_that_separates_the_outcomes_is_refused():
    x = np.random.default_rng(26).normal(size=(200, 2))
    with pytest.raises(InvalidInputError, match="separate"):
        fit(x, x[:, 0] > 0, loss="logistic", terms="x1 + smooth(x2)")


def test_a_curve_goes_on_only_where_it_plainly_runs_one_way():
    rng = np.random.default_rng(4)
    x = rng.uniform(0, 10, (800, 2))
    y = 0.1 * x[:, 0] ** 2 + np.sin(x[:, 1]) + rng.normal(0, 0.1, 800)
    start, further, aside = fit(x, y, terms="auto").predict([[10, 10], [12, 10], [10, 90]])
    assert further - start == pytest.approx(3.7, abs=0.5)
    assert aside == pytest.approx(start)


@pytest.mark.parametrize("rows", [600, 50_000])
def test_auto_beats_boosting_and_knows_its_own_error(rows):
    (x, _, y), (new, truth, actual) = friedman(rows, 5), friedman(4_000, 6)
    model = fit(x, y, terms="auto")
    boosted = HistGradientBoostingRegressor(random_state=0).fit(x, y).predict(new)
    found = answer(model, new, interval=0.9, explain=True)
    assert rms(found.values - truth) < 0.5 * rms(boosted - truth)
    error = np.abs(found.values - actual).mean()
    assert model.report["validation"]["mae"] == pytest.approx(error, rel=0.08)
    assert 0.87 < np.mean((found.lower <= actual) & (actual <= found.upper)) < 0.93
    assert_allclose(found.baseline + found.contributions.sum(axis=1), found.values, atol=1e-9)
    assert found.baseline == pytest.approx(model.predict(x).mean(), abs=0.06)
    assert model.report["train"]["mae"] == pytest.approx(np.abs(model.predict(x) - y).mean())


def test_rows_beyond_the_sample_improve_the_fit():
    (x, _, y), (new, truth, _) = friedman(240_000, 7, 5), friedman(4_000, 8, 5)
    few, every = (fit(x[:n], y[:n], terms="auto").predict(new) for n in (32_000, len(y)))
    assert rms(every - truth) < 0.7 * rms(few - truth)


def test_noise_is_not_taken_for_signal():
    rng = np.random.default_rng(9)
    models = [fit(rng.normal(size=(200, 30)), rng.normal(size=200), terms="auto") for _ in range(4)]
    assert np.mean([model.report["validation"]["r2"] for model in models]) < 0.03
    assert rms(np.array([model.predict(rng.normal(size=(300, 30))) for model in models])) < 0.3


def test_a_row_has_one_price_in_any_batch_and_on_any_threads():
    x, _, y = friedman(6_000, 10)
    x[::7, 2] = np.nan
    model = fit(x, y, terms="auto")
    new = np.vstack([x[:300], 3 * x[:50] - 1])
    assert_array_equal([model.predict(row)[0] for row in new], model.predict(new))
    passes.use_threads(3)
    try:
        assert_allclose(fit(x, y, terms="auto").predict(new), model.predict(new), atol=1e-9)
    finally:
        passes.use_threads(passes.DEFAULT_THREADS)


def test_auto_settles_only_what_the_caller_has_not():
    x, truth, _ = friedman(500, 11)
    y = np.exp(truth / 5 + np.random.default_rng(0).normal(0, 0.1, 500))
    chosen = fit(x, y, terms="auto").options
    assert (chosen.target_transform, chosen.loss) == ("log", "huber")
    given = fit(x, y, terms="auto", target_transform="none", loss="squared").options
    assert (given.target_transform, given.loss) == ("none", "squared")
    claims = np.where(x[:, 0] > 0.8, y, 0) * (x[:, 7] > 0.5)
    assert fit(x[:, :7], claims, terms="auto").options.loss == "squared"


def test_mistyped_targets_hardly_move_it():
    (x, _, y), (new, truth, _) = friedman(1_000, 12), friedman(1_000, 13)
    spoilt = np.where(np.arange(1_000) % 100 == 0, 1_000 * y, y)
    clean, dirty = (rms(fit(x, each, terms="auto").predict(new) - truth) for each in (y, spoilt))
    assert dirty < 1.3 * clean


def test_a_target_that_was_cut_off_is_not_predicted_past_its_cap():
    (x, _, y), (new, truth, _) = friedman(2_000, 14), friedman(1_000, 15)
    model = fit(x, np.minimum(y, 4), terms="auto")
    found = answer(model, new, interval=0.9, explain=True)
    assert model.equation.endswith("; y is at most 4")
    assert found.upper.max() == found.values.max() == pytest.approx(4)
    assert rms(found.values - np.minimum(truth, 4)) < 0.3
    assert_allclose(found.baseline + found.contributions.sum(axis=1), found.values, atol=1e-9)


def test_a_number_that_repeats_like_an_id_gets_an_effect_for_each_value():
    rng = np.random.default_rng(16)
    effects, routes = rng.normal(size=600), np.tile(np.arange(600.0), 5)
    model = fit(routes, effects[routes.astype(int)] + rng.normal(0, 0.3, 3_000), terms="auto")
    assert rms(model.predict(np.arange(600)) - effects) < 0.2
    assert model.report["validation"]["mae"] == pytest.approx(0.28, abs=0.05)


def test_auto_gives_probabilities():
    (x, _, y), (new, _, actual) = friedman(3_000, 17), friedman(4_000, 18)
    noise = np.random.default_rng(0).logistic(0, 2, 7_000)
    y, actual = y > noise[:3_000], actual > noise[3_000:]
    model = fit(x, y, terms="auto", loss="logistic")
    boosted = HistGradientBoostingClassifier(random_state=0).fit(x, y).predict_proba(new)[:, 1]
    loss = log_loss(actual, model.predict(new))
    assert loss < 0.95 * log_loss(actual, boosted)
    assert model.report["validation"]["log_loss"] == pytest.approx(loss, rel=0.07)
    separable = fit(x, x[:, 0] > 0.5, terms="auto", loss="logistic")
    assert np.mean((separable.predict(new) > 0.5) == (new[:, 0] > 0.5)) > 0.98


@pytest.mark.parametrize(("rows", "odds"), [(2_000, -5.5), (600_000, -9.6)])
def test_a_rare_outcome_is_neither_lost_nor_overdone(rows, odds):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(rows, 5))
    model = fit(x, rng.logistic(size=rows) < odds + x[:, 0], terms="auto", loss="logistic")
    found = model.predict(x)
    assert np.corrcoef(np.log(found), x[:, 0])[0, 1] > 0.75
    assert np.log(found).std() > 0.4
    assert found.mean() == pytest.approx(model.target.mean, rel=0.1)


def test_an_exact_sum_of_large_terms_that_cancel_is_found():
    x = np.random.default_rng(23).normal(size=(7_000, 6))
    x[:, 0] = 60 * x[:, 1:].sum(axis=1) + x[:, 0]
    y = x[:, 0] - 60 * x[:, 1:].sum(axis=1)
    assert np.abs(fit(x[:6_000], y[:6_000], terms="auto").predict(x) - y).mean() < 0.005


def test_intervals_on_a_few_rows_allow_for_the_search():
    inside = []
    for seed in range(12):
        (x, _, y), (new, _, actual) = friedman(30, seed), friedman(200, 99)
        found = answer(fit(x, y, terms="auto"), new, interval=0.9)
        inside.append((found.lower <= actual) & (actual <= found.upper))
    assert 0.85 < np.mean(inside) < 0.97


def test_a_count_that_is_mostly_zero_is_never_predicted_negative():
    x, truth, _ = friedman(1_000, 24)
    y = np.random.default_rng(0).poisson(np.exp(truth / 4 - 2)).clip(max=5)
    assert fit(x, y, terms="auto").predict(x).min() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_a_smooth_quantile_has_its_share_of_rows_below_it(level):
    rng = np.random.default_rng(19)
    x = rng.uniform(0, 6, 12_000)
    y = np.sin(x) + (0.2 + 0.1 * x) * rng.exponential(size=12_000)
    model = fit(x[:3_000], y[:3_000], terms="smooth(x)", loss="quantile", quantile=level)
    for half in (x < 3, x >= 3):
        assert np.mean(y[half] < model.predict(x[half])) == pytest.approx(level, abs=0.03)


def test_weights_count_as_inverse_variances():
    x, truth, _ = friedman(1_500, 20, 5)
    spread = np.where(np.arange(1_500) % 2, 0.3, 6)
    y = truth + spread * np.random.default_rng(0).normal(size=1_500)
    models = [fit(x, y, terms="auto", loss="squared", weights=w) for w in (None, spread**-2)]
    plain, weighted = (rms(model.predict(x) - truth) for model in models)
    assert weighted < 0.3 * plain


@pytest.mark.parametrize(
    ("terms", "loss", "rows"),
    [
        ("auto", "huber", 700),
        ("auto", "logistic", 700),
        ("auto", "huber", 40_000),
        (["smooth(x1, x2)", "smooth(x1, x3)", "x4"], "squared", 700),
    ],
)
def test_a_monotone_feature_never_turns_back(terms, loss, rows):
    rng = np.random.default_rng(21)
    x = rng.uniform(-1, 1, (rows, 4))
    truth = x[:, 0] + np.sin(5 * x[:, 0]) * x[:, 1] / 2 - x[:, 2] ** 3 + x[:, 0] * x[:, 2] + x[:, 3]
    y = truth + rng.normal(0, 0.3, rows)
    y = y > 0 if loss == "logistic" else y
    model = fit(x, y, terms=terms, loss=loss, increasing="x1", decreasing=["x3", "x4"])
    for column, direction in ((0, 1), (2, -1), (3, -1)):
        lines = np.repeat(rng.uniform(-1.3, 1.3, (150, 1, 4)), 300, axis=1)
        lines[:, :, column] = np.linspace(-3, 3, 300)
        steps = np.diff(model.predict(lines.reshape(-1, 4)).reshape(150, 300))
        assert (direction * steps).min() > -1e-12
    assert np.corrcoef(model.predict(x), truth - x[:, 3])[0, 1] > 0.85


def test_a_monotone_line_is_least_squares_with_its_sign_held():
    rng = np.random.default_rng(22)
    x = rng.normal(size=(200, 3))
    x[:, 1] += x[:, 0]
    y = x @ [1, -0.5, 2] + rng.normal(size=200)
    held = fit(x, y, increasing=["x2", "x3"])
    without = sm.OLS(y, sm.add_constant(x[:, [0, 2]])).fit().params
    assert_allclose([held.intercept, *held.coefficients.values()], np.insert(without, 2, 0), 1e-8)


@pytest.mark.parametrize("rows", [1, 2, 3, 6])
def test_tiny_tables_train_or_say_why_not(rows):
    x = np.arange(1.0, rows + 1)
    if rows == 1:
        with pytest.raises(InvalidInputError, match="same in every row"):
            fit(x, 2 * x, terms="auto")
    else:
        assert_allclose(fit(x, 2 * x, terms="auto").predict(x), 2 * x, rtol=0.02)
        assert_allclose(fit(x, 0 * x + 7, terms="auto").predict([0, 99]), 7)
