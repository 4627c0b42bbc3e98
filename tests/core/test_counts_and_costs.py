"""Poisson, Gamma and Tweedie, against statsmodels and against the truth that made the rows."""

import warnings

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize

from app.core import InvalidInputError, fit
from tests.support.models import Trained, dummies, labels, rows_of

LOG = sm.families.links.Log()
FAMILIES = {
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(LOG),
    "tweedie": sm.families.Tweedie(LOG, 1.5),
}


def portfolio(loss, rows=1_500, seed=0, curved=False, base=0.0):
    """Features, exposures, targets, and each row's true mean."""
    rng = np.random.default_rng(seed)
    age, area = rng.uniform(18, 80, rows), rng.integers(0, 5, rows)
    years = rng.uniform(0.1, 3, rows)
    shape = np.exp(-(age - 18) / 8) * 1.5 + 0.3 * np.sin(age / 6) if curved else (50 - age) / 40
    mean = years * np.exp(base + shape + 0.3 * (area - 2))
    if loss == "poisson":
        y = rng.poisson(mean).astype(float)
    elif loss == "gamma":
        mean *= 900
        y = rng.gamma(2, mean / 2)
    else:
        claims, mean = rng.poisson(mean**0.5), 900 * mean
        y = rng.gamma(claims + 1e-300, 30 * mean**0.5) * (claims > 0)
    return {"age": age.tolist(), "area": labels(area, "a")}, years, y, mean


def glm(loss, x, y, family=None, fitting=None, **model):
    names, matrix = dummies(x)
    with warnings.catch_warnings(action="ignore"):
        made = sm.GLM(y, matrix, family or FAMILIES[loss], **model)
        return names, made.fit(tol=1e-13, tol_criterion="params", maxiter=60, **fitting or {})


@pytest.mark.parametrize("loss", FAMILIES)
@pytest.mark.parametrize(("rows", "weighted"), [(300, False), (300, True), (70_000, True)])
def test_a_fit_equals_statsmodels(loss, rows, weighted):
    x, years, y, _ = portfolio(loss, rows)
    weights = 1.0 + np.arange(rows) % 4 * weighted
    ours = Trained(x, y, loss=loss, exposure=years, weights=weights)
    names, theirs = glm(loss, x, y, exposure=years, var_weights=weights)
    assert_allclose(ours.column("estimate", names), theirs.params, 1e-7)
    assert_allclose(ours.column("std_error", names), theirs.bse, 1e-7)
    statistics = ours.metrics["statistics"]
    assert_allclose(statistics["deviance"], theirs.deviance, 1e-9)
    assert_allclose(statistics["dispersion"], theirs.pearson_chi2 / theirs.df_resid, 1e-7)
    null = sm.GLM(y, np.ones(rows), FAMILIES[loss], exposure=years, var_weights=weights).fit()
    assert_allclose(statistics["null_deviance"], null.deviance, 1e-7)
    assert_allclose(ours.metrics["train"]["deviance"], theirs.deviance / weights.sum(), 1e-9)
    assert_allclose(ours.predict(x, exposure=years), theirs.fittedvalues, 1e-7)
    if loss == "poisson":
        assert_allclose(statistics["aic"], theirs.aic, 1e-9)
    if loss == "gamma":  # As R has it.
        shape = weights.sum() / theirs.deviance
        likelihood = weights @ stats.gamma.logpdf(y, shape, scale=theirs.fittedvalues / shape)
        assert_allclose(statistics["aic"], 2 * (len(names) + 1 - likelihood), 1e-9)


@pytest.mark.parametrize("power", [1.05, 1.9])
@pytest.mark.parametrize("size", [1e-6, 1e9])
def test_tweedie_takes_any_power_and_any_units(power, size):
    x, years, y, _ = portfolio("tweedie", 400)
    ours = Trained(x, y * size, loss="tweedie", power=power, exposure=years)
    names, theirs = glm("", x, y, sm.families.Tweedie(LOG, power), exposure=years)
    theirs.params[0] += np.log(size)
    assert_allclose(ours.column("estimate", names), theirs.params, 1e-7)


@pytest.mark.parametrize("loss", FAMILIES)
def test_an_exact_curve_over_many_magnitudes_is_found(loss):
    x = np.linspace(0, 20, 60)
    for intercept in (True, False):
        model = fit(x, np.exp(0.9 * x), loss=loss, fit_intercept=intercept)
        assert_allclose([model.intercept, model.coefficients["x"]], [0, 0.9], atol=1e-6)


@pytest.mark.parametrize("loss", FAMILIES)
@pytest.mark.parametrize("l1_ratio", [0, 0.6])
def test_a_penalised_fit_has_the_least_objective(loss, l1_ratio):
    x, years, y, _ = portfolio(loss, 300)
    options = {"penalty": "elastic_net", "l1_ratio": l1_ratio, "alpha": 0.1}
    ours = Trained(x, y, loss=loss, exposure=years, **options)
    columns = np.column_stack([x["age"], np.array(x["area"])[:, None] == labels(range(5), "a")])
    scaled = (columns - columns.mean(0)) / columns.std(0)

    def objective(intercept, w):
        deviance = FAMILIES[loss].deviance(y, years * np.exp(intercept + scaled @ w))
        return deviance / 600 + 0.1 * (l1_ratio * np.abs(w).sum() + (1 - l1_ratio) * w @ w / 2)

    start, bounds = np.r_[np.log(y.mean()), np.zeros(12)], [(None, None)] + [(0, None)] * 12
    best = minimize(lambda v: objective(v[0], v[1:7] - v[7:]), start, bounds=bounds, tol=1e-14)
    intercept, *slopes = ours.column("estimate")
    found = objective(intercept + columns.mean(0) @ slopes, slopes * columns.std(0))
    assert best.fun - 1e-4 < found <= best.fun + 1e-9
    lower, upper = ours.bounds(rows_of(x, [0]), interval_method="confidence")
    assert lower < ours.predict(rows_of(x, [0])) < upper


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
@pytest.mark.parametrize("empty", ["a00000", "a00003"])
def test_a_level_with_no_claims_changes_no_other_and_gets_a_low_price(loss, empty):
    x, years, y, _ = portfolio(loss)
    others = np.array(x["area"]) != empty
    ours = Trained(x, y * others, loss=loss, exposure=years)
    names, theirs = glm(loss, rows_of(x, others), y[others], exposure=years[others])
    assert_allclose(ours.column("estimate", names), theirs.params, 1e-7)
    assert_allclose(ours.metrics["statistics"]["deviance"], theirs.deviance, 1e-8)
    assert ours.warnings == ["one_outcome"]
    assert ours.rows[f"area={empty}"]["std_error"] is None
    price, usual = ours.predict({"age": [40, 40], "area": [empty, "a00002"]})
    assert 1e-4 < price / usual < 0.01
    assert ours.metrics["validation"]["deviance"] < 1.1 * ours.metrics["train"]["deviance"]


def test_a_level_of_few_rows_with_no_claims_stays_near_the_average():
    x = {"area": ["a"] * 1_000 + ["b"] * 2}
    ours = Trained(x, [0] * 950 + [1] * 50 + [0] * 2, loss="poisson")
    assert_allclose(ours.predict({"area": ["a", "b"]}), [0.05, 0.05 * 0.5 / (0.5 + 2 * 0.05)])


@pytest.mark.parametrize("rows", [1_500, 60_000])
def test_other_rows_that_can_be_singled_out_do_not_stop_the_fit(rows):
    x, years, y, _ = portfolio("poisson", rows)
    others = np.arange(rows) % 50 > 0
    ours = Trained(x | {"parked": 1 - others}, y * others, loss="poisson", exposure=years)
    names, theirs = glm("poisson", rows_of(x, others), y[others], exposure=years[others])
    assert_allclose(ours.column("estimate", names), theirs.params, 1e-6)
    (warning,) = ours.view["warnings"]
    assert warning["message"].startswith("'parked' can single out")


@pytest.mark.parametrize("loss", FAMILIES)
@pytest.mark.parametrize("options", [{}, {"penalty": "ridge"}, {"terms": "auto"}])
def test_intervals_cover_and_suit_the_family(loss, options):
    x, years, y, _ = portfolio(loss, 3_000, base=2.5 if loss == "poisson" else 0)
    ours = Trained(x, y, loss=loss, exposure=years, **options)
    x, years, y, mean = portfolio(loss, 6_000, seed=1, base=2.5 if loss == "poisson" else 0)
    for method in ("conformal", "prediction"):
        lower, upper = ours.bounds(x, exposure=years, interval_method=method)
        for third in np.array_split(np.argsort(mean), 3):
            assert 0.87 < ((lower <= y) & (y <= upper))[third].mean() < 0.965
        assert lower.min() > 0 if loss == "gamma" else lower.min() == 0
        assert (upper % 1 == 0).all() == (loss == "poisson")
    lower, upper = ours.bounds(x, 0.99, exposure=years, interval_method="confidence")
    assert ((lower < mean) & (mean < upper)).mean() > 0.8
    assert np.median(upper / lower) < 1.5


def test_a_count_with_a_known_rate_has_poissons_own_quantiles():
    ours = Trained({"area": ["a", "b"] * 20_000}, [6, 7, 8, 9] * 10_000, loss="poisson")
    lower, upper = ours.bounds({"area": ["a", "b"]}, interval_method="prediction")
    assert_allclose([lower, upper], stats.poisson.interval(0.9, [7, 8]))


def test_counts_that_vary_more_get_wider_intervals_and_a_warning():
    x, years, _, mean = portfolio("poisson", 8_000, base=2.5)
    y = np.random.default_rng(0).negative_binomial(2, 2 / (2 + mean))
    half, rest = slice(4_000), slice(4_000, None)
    ours = Trained(rows_of(x, half), y[half], loss="poisson", exposure=years[half])
    lower, upper = ours.bounds(rows_of(x, rest), exposure=years[rest])
    for third in np.array_split(np.argsort(mean[rest]), 3):
        assert 0.87 < ((lower <= y[rest]) & (y[rest] <= upper))[third].mean() < 0.96
    assert ours.warnings == ["overdispersed"]


@pytest.mark.parametrize("loss", FAMILIES)
@pytest.mark.parametrize("terms", ["auto", ["smooth(age)", "area"]])
@pytest.mark.parametrize("rows", [6_000, 50_000])
def test_smooth_terms_find_the_true_rate(loss, terms, rows):
    x, years, y, mean = portfolio(loss, rows, curved=True, base=-1)
    ours = Trained(x, y, loss=loss, exposure=years, terms=terms)
    predicted = ours.predict(x, exposure=years)
    assert np.abs(np.log(predicted / mean)).mean() < 5.5 / rows**0.5
    assert_allclose(predicted.sum(), y.sum(), 0.02)
    assert 0.98 < ours.metrics["validation"]["deviance"] / ours.metrics["train"]["deviance"] < 1.03


def test_smooth_terms_price_a_level_with_no_claims_as_plain_ones_do():
    x, years, y, _ = portfolio("poisson")
    y, probe = y * (np.array(x["area"]) != "a00000"), {"age": [40] * 2, "area": labels([0, 2], "a")}
    plain = Trained(x, y, loss="poisson", exposure=years)
    smooth = Trained(x, y, loss="poisson", exposure=years, terms=["smooth(age)", "area"])
    assert_allclose(smooth.predict(probe), plain.predict(probe), 0.06)


def test_auto_does_not_take_the_noise_of_large_counts_for_a_curve():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(size=(500, 3)), rng.negative_binomial(3, 3 / 2_003, 500)
    assert fit(x, y, loss="poisson", terms="auto").predict(x).std() < 0.08 * y.mean()


def test_arrays_take_an_exposure():
    x, years, y, _ = portfolio("poisson")
    model = fit(x["age"], y, loss="poisson", exposure=years)
    _, theirs = glm("poisson", {"age": x["age"]}, y, exposure=years)
    assert_allclose(model.predict(x["age"], exposure=years), theirs.fittedvalues, 1e-7)
    assert_allclose(model.predict(x["age"]) * years, theirs.fittedvalues, 1e-7)
    assert model.equation.startswith("ln(y/exposure) = ")
    with pytest.raises(InvalidInputError, match="Row 1 of 'exposure' is not an exposure"):
        model.predict([30, 40], exposure=[1, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [1, -1, 2, 3]}, r"y\[1\] is outside the range of the poisson loss, 0 or more"),
        ({"y": [1, 1, 0, 3], "loss": "gamma"}, r"y\[2\] .* above 0.* tweedie"),
        ({"y": [0, 0, 0, 0]}, "0 in every row"),
        ({"exposure": [1, 1, 0, 1]}, r"exposure\[2\] is not an exposure"),
        ({"exposure": [1, -2, 1, 1]}, r"exposure\[1\] is not an exposure"),
        ({"exposure": [1, 1, 1, None]}, r"exposure\[3\] is not an exposure"),
        ({"exposure": [1, 1]}, "exposure has 2 values"),
        ({"exposure": "years"}, "no column 'years'"),
        ({"exposure": [1, 1, 1, 1], "loss": "squared"}, "exposure needs loss: poisson"),
        ({"power": 1.5}, "needs loss: tweedie"),
        ({"loss": "tweedie", "power": 2}, "between 1 and 2"),
        ({"target_transform": "log"}, "scale of its own"),
        ({"learning_rate": 0.1}, "Leave it out"),
        ({"solver": "gradient_descent"}, "Use newton"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(options, message):
    with pytest.raises(InvalidInputError, match=message):
        Trained([1, 2, 3, 4], **{"y": [1, 0, 2, 3], "loss": "poisson"} | options)


def rare_claims(zones, seed):
    """The zone means nothing, and most zones have no claim."""
    rng = np.random.default_rng(seed)
    claims = rng.poisson(0.12, 6_000)
    x = {"age": rng.normal(size=6_000), "zone": labels(rng.permutation(6_000) % zones)}
    return x, claims, rng.gamma(2 * claims + 1e-300, 1_000) * (claims > 0)


@pytest.mark.parametrize("zones", [200, 900, 1_100])
def test_levels_of_few_claims_are_not_overfitted(zones):
    (x, _, cost), (new, _, later) = rare_claims(zones, 1), rare_claims(zones, 2)
    ours = Trained(x, cost, loss="tweedie", terms="auto")
    constant = FAMILIES["tweedie"].deviance(later, np.full(6_000, cost.mean())) / 6_000
    assert ours.score(new, later)["deviance"] < 1.01 * constant
    assert_allclose(ours.predict(x).sum(), cost.sum())


@pytest.mark.parametrize("zones", [300, 1_500])
def test_very_skewed_costs_by_zone_fit_and_meet_their_total(zones):
    rng = np.random.default_rng(0)
    x, y = rare_claims(zones, 0)[0], np.exp(rng.normal(5, 2, 6_000))
    predicted = Trained(x, y, loss="gamma", terms="auto").predict(x)
    assert_allclose(predicted.sum(), y.sum())
    assert np.quantile(predicted, 0.95) < 2 * np.quantile(predicted, 0.05)


@pytest.mark.parametrize("age", ["age", "smooth(age)"])
def test_many_levels_with_no_claims_keep_the_total_and_an_honest_validation(age):
    (x, claims, cost), (new, _, later) = rare_claims(1_100, 1), rare_claims(1_100, 2)
    counts = Trained(x, claims, loss="poisson", terms=[age, "zone"])
    assert_allclose(counts.predict(x).sum(), claims.sum())
    costs = Trained(x, cost, loss="tweedie", terms=[age, "zone"])
    assert_allclose(
        costs.metrics["validation"]["deviance"], costs.score(new, later)["deviance"], 0.08
    )
    assert "poor_fit" in costs.warnings


def test_a_level_with_no_claims_has_a_wide_confidence_interval():
    years = [100, 100, 100, 100, 50, 50]
    ours = Trained([*"AABBCC"], [10, 12, 20, 22, 0, 0], loss="poisson", exposure=years)
    (lower,), (upper,) = ours.bounds(["C"], exposure=[50], interval_method="confidence")
    assert lower < 0.1 < 1 < upper < 2


def test_a_slope_that_sets_the_claims_apart_is_separation():
    with pytest.raises(InvalidInputError, match="Use penalty: ridge") as raised:
        Trained(list(range(20)), [0] * 19 + [3], loss="poisson")
    assert raised.value.code == "separation"


def test_an_interval_for_a_large_exposure_allows_for_an_unsure_rate():
    ours = Trained([*"ab"] * 2, [9, 20, 11, 20], loss="poisson", exposure=[50] * 4)
    found = np.ravel(ours.bounds(["a"], exposure=[1e6], interval_method="prediction"))
    assert_allclose(found, stats.gamma.interval(0.9, 20, scale=1e4), 0.001)


def test_several_small_categories_over_many_rows_equal_statsmodels():
    x, years, y, _ = portfolio("poisson", 70_000)
    rng = np.random.default_rng(1)
    x |= {f"c{size}": labels(rng.integers(size, size=70_000)) for size in (2, 3, 11)}
    ours = Trained(x, y, loss="poisson", exposure=years, folds=0)
    names, theirs = glm("poisson", x, y, exposure=years)
    assert_allclose(ours.column("std_error", names), theirs.bse, 1e-7)


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_a_smooth_fit_of_wildly_skewed_targets_is_the_plain_one(loss):
    rng = np.random.default_rng(0)
    x = {"age": rng.normal(size=400), "area": labels(rng.integers(12, size=400))}
    y = np.exp(x["age"] + rng.normal(0, 4, 400))
    plain, held = (Trained(x, y, loss=loss, **more) for more in ({}, {"increasing": "age"}))
    assert_allclose(held.predict(x), plain.predict(x), 0.01)
