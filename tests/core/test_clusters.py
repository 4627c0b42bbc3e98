"""Clustered standard errors, and folds that keep a cluster whole."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

from app.core import InvalidInputError, fit
from tests.core.test_counts_and_costs import glm
from tests.core.test_many_levels import panel, target
from tests.support.models import Trained, dummies, labels, rows_of


def clustered(groups):
    return {
        "cov_type": "cluster",
        "cov_kwds": {"groups": np.unique(groups, return_inverse=True)[1]},
    }


@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson", "gamma", "tweedie"])
@pytest.mark.parametrize("features", [["price", "week"], ["price", "week", "store"]])
def test_errors_equal_statsmodels(loss, features):
    table, linear, rng = panel(stores=20, rows=900)
    y = target("poisson" if loss == "tweedie" else loss, linear / 2, rng)
    x, weights = {name: table[name] for name in features}, rng.integers(1, 4, 900)
    ours = Trained(table, y, features=features, cluster="store", loss=loss, weights=weights)
    if loss == "squared":
        names, columns = dummies(x)
        theirs = sm.WLS(y, columns, weights).fit(use_t=True, **clustered(table["store"]))
    else:
        family = sm.families.Binomial() if loss == "logistic" else None
        fitting = clustered(table["store"]) | {"use_t": loss in ("gamma", "tweedie")}
        names, theirs = glm(loss, x, y, family, fitting, var_weights=weights)
    assert_allclose(ours.column("std_error", names), theirs.bse, 1e-6)
    if loss not in ("gamma", "tweedie"):
        assert_allclose(ours.column("p_value", names), theirs.pvalues, 1e-4, 1e-12)


def test_stores_that_are_absorbed_and_clustered_leave_the_slopes_errors_right():
    x, linear, rng = panel()
    y, (names, columns) = target("squared", linear, rng), dummies(x)
    errors = dict(zip(names, sm.OLS(y, columns).fit(**clustered(x["store"])).bse, strict=True))
    ours, others = Trained(x, y, cluster="store"), [n for n in names if "store" not in n]
    assert_allclose(ours.column("std_error", others), [errors[name] for name in others], 1e-7)
    assert ours.rows["store=s00003"]["std_error"] is None


def test_a_cluster_is_the_same_as_a_list_a_column_a_number_or_an_array():
    x, linear, rng = panel(stores=20, rows=200)
    y, year = target("squared", linear, rng), rng.integers(2000, 2012, 200)
    x = {"price": x["price"], "year": year}
    expected = sm.OLS(y, dummies(x)[1]).fit(**clustered(year)).bse
    for given in (year, labels(year), "year", "YEAR"):
        assert_allclose(Trained(x, y, cluster=given).column("std_error"), expected)
    model = fit(np.column_stack(list(x.values())), y, cluster=np.array(labels(year), object))
    assert_allclose([row["std_error"] for row in model.metrics["coefficients"]], expected)


def twins(rows=600, groups=30):
    """Each group has its own level of y, and its own value of features that mean nothing."""
    rng = np.random.default_rng(0)
    group = rng.integers(groups, size=rows)
    x = {f"x{index}": rng.normal(size=groups)[group] for index in range(20)}
    return x, rng.normal(size=groups)[group] + rng.normal(0, 0.2, rows), group


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"terms": "auto"}])
def test_a_cluster_stays_in_one_fold(options):
    x, y, group = twins()
    assert Trained(x, y, **options).metrics["validation"]["r2"] > 0.5
    assert Trained(x, y, cluster=group, **options).metrics["validation"]["r2"] < 0.2


@pytest.mark.parametrize("options", [{}, {"terms": "auto"}, {"terms": ["smooth(price)", "store"]}])
@pytest.mark.parametrize("stores", [40, 1_300])
def test_a_cluster_that_is_a_feature_is_held_out_whole_but_widens_no_interval(options, stores):
    x, linear, rng = panel(stores=stores, rows=6_000)
    y = target("squared", linear, rng)
    plain, ours = Trained(x, y, **options), Trained(x, y, cluster="store", **options)
    assert ours.metrics["validation"]["mae"] > 2 * plain.metrics["validation"]["mae"]
    assert "poor_fit" not in ours.warnings
    assert_allclose(*(np.subtract(*each.bounds(x)).mean() for each in (ours, plain)), 0.03)


def test_a_confidence_interval_is_clustered_too():
    x, y, group = twins()
    x = {"x0": x["x0"]}
    theirs = sm.OLS(y, dummies(x)[1]).fit(use_t=True, **clustered(group))
    found = Trained(x, y, cluster=group).bounds(rows_of(x, [0]), interval_method="confidence")
    mean = theirs.get_prediction(dummies(x)[1][:1])
    assert_allclose(found, stats.t.interval(0.9, 29, mean.predicted_mean, mean.se_mean))


@pytest.mark.parametrize("rows", [3_000, 60_000])
@pytest.mark.parametrize(
    ("more", "cluster"), [([], "store"), (["store"], "store"), (["store"], "week")]
)
def test_plain_terms_beside_smooth_ones_are_clustered(rows, more, cluster):
    x, y, rng = panel(stores=600, rows=rows)
    store = np.unique(x["store"], return_inverse=True)[1]
    y = y + rng.normal(size=600)[store] * np.subtract(x["price"], 5) + rng.normal(0, 0.1, rows)
    x["size"] = rng.normal(size=rows)
    straight, smooth = (
        Trained(x, y + x["size"], terms=["price", size, *more], cluster=cluster)
        for size in ("size", "smooth(size)")
    )
    for key in ("estimate", "std_error"):
        assert_allclose(smooth.rows["price"][key], straight.rows["price"][key], 0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": ["a", "a", "a", "a"]}, "just one cluster"),
        ({"cluster": ["a", None, "b", "b"]}, r"cluster\[1\] is missing"),
        ({"cluster": ["a", "b"]}, "or the name of one column"),
        ({"cluster": "shop"}, "no column 'shop'"),
        ({"cluster": [1, 1, 2, 2], "std_errors": "hc3"}, "Leave out std_errors"),
    ],
)
def test_a_cluster_that_cannot_serve_is_refused(options, message):
    with pytest.raises(InvalidInputError, match=message):
        Trained([1, 2, 3, 4], [1, 0, 2, 3], **options)


def test_errors_that_clusters_cannot_measure_are_null_or_warned_of():
    area, y = [*"abc"] * 20, np.arange(60) % 7
    ours = Trained({"area": area}, y, cluster="area", loss="poisson")
    assert np.isnan(ours.column("std_error")).all()
    assert "few_clusters" in ours.warnings
    assert "mixed_column" in Trained({"shop": np.arange(60) % 12}, y, cluster="shop").warnings
