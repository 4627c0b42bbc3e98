"""Categories of too many levels for a dense matrix give what that matrix would."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import QuantileRegressor

from app.core import InvalidInputError
from app.core.effects import Effects
from app.core.linalg import tallies
from app.core.options import Limits
from app.core.terms import design, matrix
from tests.core.test_counts_and_costs import glm
from tests.support.models import Trained, dummies, labels, rows_of


def panel(stores=260, weeks=6, rows=2_600, seed=0):
    """Dear stores sell more, so pooling them hides what the price does."""
    rng = np.random.default_rng(seed)
    store, week = rng.permutation(np.arange(rows) % stores), rng.integers(weeks, size=rows)
    quality = np.random.default_rng(9).normal(size=stores)[store]
    price = 5 + 0.4 * quality + rng.normal(0, 0.2, rows)
    linear = 10 + 1.2 * quality - 2 * price + 0.3 * np.sin(week)
    x = {"price": price.tolist(), "store": labels(store), "week": labels(week, "w")}
    return x, linear, rng


def target(loss, linear, rng):
    if loss == "poisson":
        return rng.poisson(3 * np.exp(linear))
    if loss == "gamma":
        return rng.gamma(4, np.exp(linear))
    if loss == "logistic":
        return (rng.random(len(linear)) < expit(linear)).astype(int)
    return linear + rng.normal(0, 0.3, len(linear))


@pytest.fixture(params=["dense sums", "sparse sums"])
def sums(request, monkeypatch):
    if request.param == "sparse sums":
        monkeypatch.setattr(matrix, "DENSE_CELLS", 0)
        monkeypatch.setattr(tallies, "_CELLS_AT_ONCE", 1)


@pytest.fixture
def few_are_wide(monkeypatch):
    """Trains with so few levels counting as wide, and so few held beside those."""

    def train(wide, beside, *data, **options):
        with monkeypatch.context() as patch:
            patch.setattr(design, "WIDE", wide)
            patch.setattr(design, "_SQUARE_BESIDE_WIDE", beside)
            return Trained(*data, **options)

    return train


@pytest.mark.usefixtures("sums")
@pytest.mark.parametrize("errors", ["classical", "hc3", "clustered"])
def test_least_squares_equals_statsmodels_in_every_coefficient(errors):
    x, linear, rng = panel()
    y, weights = target("squared", linear, rng), rng.uniform(0.5, 2, len(linear))
    groups = rng.integers(40, size=len(y))
    options, fitting = {
        "classical": ({}, {}),
        "hc3": ({"std_errors": "hc3"}, {"cov_type": "HC3"}),
        "clustered": ({"cluster": groups}, {"cov_type": "cluster", "cov_kwds": {"groups": groups}}),
    }[errors]
    ours, (names, columns) = Trained(x, y, weights=weights, **options), dummies(x)
    theirs = sm.WLS(y, columns, weights).fit(use_t=True, **fitting)
    assert ours.model.design.wide == 1
    assert sorted(ours.rows) == sorted(names) == sorted(["intercept", *ours.view["coefficients"]])
    assert_allclose(ours.column("estimate", names), theirs.params, 1e-8, 1e-10)
    assert_allclose(ours.column("std_error", names), theirs.bse, 1e-7)
    assert_allclose(ours.column("lower", names), theirs.conf_int()[:, 0], 1e-6, 1e-8)
    assert_allclose(ours.metrics["statistics"]["adjusted_r2"], theirs.rsquared_adj)
    assert_allclose(ours.predict(x), theirs.fittedvalues, atol=1e-9)
    if errors == "classical":
        expected = theirs.get_prediction(columns[:50]).conf_int(alpha=0.1).T
        found = ours.bounds(rows_of(x, slice(50)), interval_method="confidence")
        assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_counts_and_costs_equal_statsmodels(loss):
    x, linear, rng = panel()
    y = target(loss, linear, rng)
    ours, (names, theirs) = Trained(x, y, loss=loss), glm(loss, x, y)
    assert_allclose(ours.column("estimate", names), theirs.params, 1e-6, 1e-8)
    assert_allclose(ours.column("std_error", names), theirs.bse, 1e-6)


@pytest.mark.parametrize("loss", ["poisson", "logistic"])
def test_levels_of_one_outcome_change_no_other_coefficient(loss):
    x, linear, rng = panel(rows=1_560)
    y = target(loss, linear - 2.5 * (loss == "poisson"), rng)
    store = np.unique(x["store"], return_inverse=True)[1]
    means = (np.bincount(store, y) / np.bincount(store))[store]
    mixed = (means > 0) & ((means < 1) | (loss == "poisson"))
    assert mixed.mean() < 0.97
    family = sm.families.Binomial() if loss == "logistic" else None
    ours, (names, theirs) = Trained(x, y, loss=loss), glm(loss, rows_of(x, mixed), y[mixed], family)
    assert_allclose(ours.column("estimate", names[1:]), theirs.params[1:], 1e-6, 1e-8)
    predicted = ours.predict(x)
    assert_allclose(predicted.sum(), y.sum(), 1e-9 if loss == "poisson" else 0.02)
    assert 0 < predicted[means == 0].min() <= predicted[means == 0].mean() < y.mean() / 2
    assert "one_outcome" in ours.warnings
    assert ours.metrics["validation"]["rows"] == len(y)


OPTIONS = [
    {},
    {"fit_intercept": False},
    {"solver": "coordinate_descent"},
    {"degree": "auto", "target_transform": "auto"},
    {"terms": ["log(price)*week", "store"]},
    {"penalty": "ridge"},
    {"penalty": "ridge", "alpha": 0.01, "standardize": False},
    {"penalty": "elastic_net", "alpha": 0.01},
    {"penalty": "lasso", "alpha": 0.003},
    {"penalty": "lasso"},
    {"loss": "huber"},
    {"loss": "huber", "penalty": "ridge", "alpha": 0.01},
    {"loss": "poisson"},
    {"loss": "poisson", "penalty": "lasso", "alpha": 0.02},
    {"loss": "gamma", "penalty": "ridge", "alpha": 0.02},
    {"loss": "logistic", "penalty": "ridge"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize(
    "shape", [(20, 1_000), (10, 1_000), (10, 0)], ids=["one wide", "two wide", "two absorbed"]
)
def test_every_option_gives_what_a_dense_matrix_does(few_are_wide, shape, options):
    x, linear, rng = panel(stores=30, weeks=12, rows=600)
    y = target(options.get("loss"), linear, rng)
    dense, wide = Trained(x, y, **options), few_are_wide(*shape, x, y, **options)
    assert (dense.model.design.wide, wide.model.design.wide > 0) == (0, True)
    assert_allclose(wide.predict(x), dense.predict(x), 1e-6, 1e-7)
    assert wide.model.options.strength == pytest.approx(dense.model.options.strength)
    assert wide.model.options.degree == dense.model.options.degree
    assert sorted(wide.rows) == sorted(dense.rows)
    slopes = [term for term in dense.rows if "price" in term]
    assert_allclose(wide.column("std_error", slopes), dense.column("std_error", slopes), 1e-6)
    # A lasso's fit is unique only on the rows that it saw.
    close = 0.01 if options.get("penalty") == "lasso" else 1e-6
    assert wide.metrics["validation"] == pytest.approx(dense.metrics["validation"], close)
    widths = [np.subtract(*model.bounds(x)) for model in (wide, dense)]
    assert_allclose(np.mean(widths[0]), np.mean(widths[1]), 0.03)
    assert wide.warnings == dense.warnings
    found, expected = (Effects(model.model).by_feature() for model in (wide, dense))
    assert found == pytest.approx(expected, 10 * close)
    one = [
        model.answer(rows_of(x, [0]), explain=True)["explanations"][0] for model in (wide, dense)
    ]
    assert one[0]["contributions"] == pytest.approx(one[1]["contributions"], abs=1e-5)


@pytest.mark.parametrize("shape", [(20, 1_000), (10, 1_000)])
def test_a_quantile_has_the_least_loss(few_are_wide, shape):
    x, linear, rng = panel(stores=30, weeks=12, rows=600)
    y, weights = target("quantile", linear, rng), rng.uniform(0.5, 2, 600)
    ours = few_are_wide(*shape, x, y, loss="quantile", quantile=0.8, weights=weights)
    columns = dummies(x)[1][:, 1:]
    errors = y - QuantileRegressor(quantile=0.8, alpha=0).fit(columns, y, weights).predict(columns)
    least = np.average(np.maximum(0.8 * errors, -0.2 * errors), weights=weights)
    assert_allclose(ours.metrics["train"]["pinball"], least, 1e-7)


@pytest.mark.parametrize("options", [{"loss": "quantile"}, {"std_errors": "hc3"}])
def test_what_needs_an_exact_inverse_is_refused_with_several_absorbed(few_are_wide, options):
    x, y, _ = panel(stores=30, weeks=12, rows=600)
    with pytest.raises(InvalidInputError, match="so many levels in several categories"):
        few_are_wide(10, 0, x, y, **options)


def test_a_lone_wide_category_needs_no_intercept():
    x, y, _ = panel()
    ours = Trained({"store": x["store"]}, y, fit_intercept=False)
    assert_allclose(
        ours.view["coefficients"]["store=s00007"], y[np.array(x["store"]) == "s00007"].mean()
    )


def test_what_follows_from_the_store_is_dropped_and_later_rows_are_held_to_it():
    x, linear, rng = panel()
    y, store = target("squared", linear, rng), np.unique(x["store"], return_inverse=True)[1]
    more = x | {"floor": 100 + store**0.5, "region": labels(store % 7, "r")}
    ours, plain = Trained(more, y), Trained(x, y)
    assert_allclose(ours.column("std_error", ["price"]), plain.column("std_error", ["price"]))
    assert_allclose(ours.predict(more), plain.predict(x))
    dropped = {each["feature"]: each["message"] for each in ours.view["warnings"]}
    assert list(dropped) == ["floor", "region"]
    assert all(message.endswith("it follows from 'store'.") for message in dropped.values())
    assert ours.answer(more)["warnings"] == []
    row = rows_of(more, [list(store).index(1)] * 2) | {"region": ["r00001", "r00002"]}
    (warning,) = ours.answer(row)["warnings"]
    assert (warning["code"], warning["rows"]) == ("inconsistent_row", [1])


@pytest.mark.parametrize("parts", [1, 3, 12])
def test_categories_that_rows_do_not_all_connect_lose_a_level_for_each_part(few_are_wide, parts):
    x, linear, rng = panel(stores=36, rows=720)
    y, store = target("squared", linear, rng), np.unique(x["store"], return_inverse=True)[1]
    x["week"] = labels(store % parts + parts * rng.integers(12 // parts, size=720), "w")
    groups = rng.integers(15, size=720)
    dense, wide = Trained(x, y, cluster=groups), few_are_wide(10, 0, x, y, cluster=groups)
    assert_allclose(wide.predict(x), dense.predict(x), atol=1e-8)
    assert_allclose(*(each.rows["price"]["std_error"] for each in (wide, dense)), 1e-6)
    assert wide.metrics["statistics"] == pytest.approx(dense.metrics["statistics"])
    assert ("term_dropped" in wide.warnings) == (parts > 1)
    crossed = wide.answer({"price": 5, "store": "s00000", "week": "w00001"})["warnings"]
    assert [each["code"] for each in crossed] == ["inconsistent_row"] * (parts > 1)


@pytest.mark.parametrize("loss", ["squared", "gamma"])
def test_twenty_thousand_stores_are_small_honest_and_calibrated(loss):
    x, linear, rng = panel(stores=20_000, weeks=50, rows=120_000)
    ours = Trained(x, target(loss, linear, rng), loss=loss)
    assert abs(ours.rows["price"]["estimate"] + 2) < 3 * ours.rows["price"]["std_error"] < 0.03
    assert len(ours.draft.document) + len(ours.draft.description) < 4e6
    assert len(ours.draft.brief) < 5_000
    x, linear, rng = panel(stores=20_000, weeks=50, rows=20_000, seed=1)
    y = target(loss, linear, rng)
    assert 1 < ours.metrics["validation"]["mae"] / ours.score(x, y)["mae"] < 1.12
    lower, upper = ours.bounds(x)
    assert 0.885 < ((lower <= y) & (y <= upper)).mean() < 0.925
    truth = linear if loss == "squared" else 4 * np.exp(linear)
    lower, upper = ours.bounds(x, interval_method="confidence")
    assert 0.87 < ((lower <= truth) & (truth <= upper)).mean() < 0.92


def test_levels_have_a_limit_of_their_own():
    x, y, _ = panel()
    assert Trained(x, y, Limits(terms=3, levels=266)).warnings == []
    with pytest.raises(InvalidInputError, match=r"266 levels, and the limit is 265\. .*'store'"):
        Trained(x, y, Limits(levels=265))
    assert Trained(x, y, Limits(levels=100), max_levels=50).warnings[0] == "levels_pooled"


def test_many_categories_of_few_levels_are_not_too_many_terms():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(210, size=(10, 9_000)), rng.normal(size=(10, 210))
    size = rng.normal(size=9_000)
    x = {f"c{index}": labels(each) for index, each in enumerate(codes)} | {"size": size}
    y = 3 * size + np.take_along_axis(effects, codes, 1).sum(axis=0)
    assert_allclose(Trained(x, y, folds=0).predict(x), y, atol=1e-7)


@pytest.mark.parametrize("loss", ["squared", "poisson"])
@pytest.mark.parametrize("rows", [13_000, 90_000])
def test_a_plain_wide_category_beside_a_smooth_term_keeps_the_elasticity(loss, rows):
    x, linear, rng = panel(stores=3_000, rows=rows)
    x["size"] = rng.normal(size=rows)
    y = target(loss, linear + 0.3 * x["size"], rng)
    straight, smooth = (
        Trained(x, y, loss=loss, terms=["price", size, "store", "week"])
        for size in ("size", "smooth(size)")
    )
    assert_allclose(smooth.rows["price"]["estimate"], straight.rows["price"]["estimate"], 2e-4)
    assert_allclose(smooth.rows["price"]["std_error"], straight.rows["price"]["std_error"], 0.03)
    assert np.quantile(np.abs(smooth.predict(x) - straight.predict(x)) / y.std(), 0.99) < 0.02
    assert_allclose(*(each.metrics["validation"]["mae"] for each in (smooth, straight)), 0.1)
    widths = (np.subtract(*e.bounds(x, interval_method="confidence")) for e in (smooth, straight))
    assert_allclose(*map(np.median, widths), 0.05)


@pytest.mark.parametrize("terms", ["auto", ["price", "week", "shrink(store)"]])
@pytest.mark.parametrize("rows", [9_000, 90_000])
def test_thousands_of_shrunk_levels_predict_as_the_true_mixed_model_does(terms, rows):
    rng = np.random.default_rng(0)
    store, price = np.arange(2 * rows) % 3_000, rng.normal(size=2 * rows)
    week, effects = rng.integers(6, size=2 * rows), rng.normal(0, 0.7, 3_000)[store]
    rest = np.sin(week) - 2 * price
    y = rest + effects + rng.normal(size=2 * rows)
    x = {"price": price, "week": labels(week, "w"), "store": labels(store)}
    old, new = slice(rows), slice(rows, None)
    ours = Trained(rows_of(x, old), y[old], terms=terms)
    best = np.bincount(store[old], (y - rest)[old]) / (rows / 3_000 + 1 / 0.49)
    least = np.abs(y - rest - best[store])[new].mean()
    assert ours.warnings == []
    assert_allclose(ours.score(rows_of(x, new), y[new])["mae"], least, 0.01)
    assert 0.98 < ours.metrics["validation"]["mae"] / least < 1.07
    lower, upper = ours.bounds(rows_of(x, new))
    assert 0.88 < ((lower <= y[new]) & (y[new] <= upper)).mean() < 0.92


@pytest.mark.parametrize("loss", ["squared", "poisson", "logistic"])
@pytest.mark.parametrize("rows", [30_000, 100_000])
def test_two_wide_categories_are_both_shrunk(loss, rows):
    rng = np.random.default_rng(0)
    store, item = rng.integers(2_000, size=rows), rng.integers(1_200, size=rows)
    linear = rng.normal(0, 0.6, 2_000)[store] + rng.normal(0, 0.6, 1_200)[item]
    x = {"store": labels(store), "item": labels(item)}
    ours = Trained(x, target(loss, linear, rng), loss=loss, terms="auto")
    found = ours.model.target.scale.apply(ours.predict(x))
    information = {"squared": 11, "poisson": 3, "logistic": 0.2}[loss]
    expected = sum(1 / (information * rows / size + 1 / 0.36) for size in (2_000, 1_200)) ** 0.5
    assert np.std(found - linear) < 1.1 * expected


@pytest.mark.parametrize("stores", [400, 1_300])
def test_shrinking_never_spoils_a_named_coefficient_in_silence(stores):
    x, linear, rng = panel(stores=stores, rows=6 * stores)
    y = target("squared", linear, rng)
    automatic = Trained(x, y, terms=["price", "auto"])
    assert abs(automatic.rows["price"]["estimate"] + 2) < 3 * automatic.rows["price"]["std_error"]
    shrunk = Trained(x, y, terms=["price", "week", "shrink(store)"])
    (warning,) = shrunk.view["warnings"]
    assert warning["code"] == "confounded"
    within = Trained(x, y).rows["price"]["estimate"]
    assert f"'price' is about {within:.3g}, not" in warning["message"]
    assert len(shrunk.draft.brief or shrunk.draft.description) < 4_000


def test_a_quantile_of_thin_levels_beside_a_curve_is_validated_honestly():
    x, linear, rng = panel(stores=600, rows=3_600)
    ours = Trained(x, target("", linear, rng), loss="quantile", terms=["smooth(price)", "store"])
    x, linear, rng = panel(stores=600, rows=9_000, seed=1)
    found = ours.score(x, target("", linear, rng))["mae"]
    assert 0.98 < ours.metrics["validation"]["mae"] / found < 1.1


def test_levels_of_very_different_sizes_take_few_steps():
    rng = np.random.default_rng(0)
    store, price = np.arange(3_000) % 500, rng.normal(size=3_000)
    y = rng.gamma(3, np.exp(rng.normal(0, 3, 500)[store] - price))
    ours = Trained({"price": price, "store": labels(store)}, y, loss="gamma", folds=0)
    assert ours.metrics["solver"]["iterations"] < 25
    assert abs(ours.rows["price"]["estimate"] + 1) < 0.04


def test_levels_of_one_row_widen_no_interval_of_the_others():
    rng = np.random.default_rng(0)
    store = np.r_[np.arange(1_000) % 50, 50 + np.arange(400)]
    y = rng.normal(0, 10, 450)[store] + rng.normal(size=1_400)
    lower, upper = Trained({"store": labels(store)}, y).bounds({"store": labels(range(50))})
    assert_allclose((upper - lower).mean(), 2 * 1.645 * (1 + 1 / 20) ** 0.5, 0.1)
