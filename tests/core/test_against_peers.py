import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn import linear_model as sk
from sklearn.metrics import accuracy_score, brier_score_loss, log_loss, roc_auc_score
from sklearn.preprocessing import scale

from app.core import InvalidInputError, fit


def problem(rows=300, columns=6):
    rng = np.random.default_rng(rows)
    z = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    return z * np.geomspace(0.1, 100, columns) + 7, z[:, :3] @ [1, -2, 0.5] + rng.standard_t(
        2, rows
    )


@pytest.mark.parametrize("shape", [(300, 6), (30, 80)])
@pytest.mark.parametrize("l1_ratio", [0, 0.3, 1])
def test_elastic_net(shape, l1_ratio):
    x, y = problem(*shape)
    peer = sk.Ridge(0.05 * len(y))
    if l1_ratio:
        peer = sk.ElasticNet(0.05, l1_ratio=l1_ratio, tol=1e-13, max_iter=10**6)
    model = fit(x, y, penalty="elastic_net", alpha=0.05, l1_ratio=l1_ratio)
    assert_allclose(model.predict(x), peer.fit(scale(x), y).predict(scale(x)), atol=1e-6)


def test_ridge_on_raw_columns():
    x, y = problem()
    model = fit(x, y, penalty="ridge", alpha=0.5, standardize=False)
    assert_allclose(list(model.coefficients.values()), sk.Ridge(150).fit(x, y).coef_, rtol=1e-8)


def test_penalised_logistic():
    x, y = problem()
    peer = sk.LogisticRegression(alpha=0.02 * len(y), tol=1e-12).fit(scale(x), y > 0)
    model = fit(x, y > 0, loss="logistic", penalty="ridge", alpha=0.02)
    assert_allclose(model.predict(x), peer.predict_proba(scale(x))[:, 1], atol=1e-6)


@pytest.mark.parametrize("rows", [300, 15_000])
def test_logistic_and_its_metrics(rows):
    x, y = problem(rows, 20)
    peer = sm.Logit(y > 0, sm.add_constant(x)).fit(disp=0, tol=1e-12)
    model = fit(x, np.where(y > 0, "yes", "no"), loss="logistic")
    table = model.metrics["coefficients"]
    assert_allclose([row["estimate"] for row in table], peer.params, rtol=1e-7, atol=1e-10)
    assert_allclose([row["std_error"] for row in table], peer.bse, rtol=1e-8)
    found = [model.metrics["train"][key] for key in ("log_loss", "roc_auc", "brier")]
    scorers = (log_loss, roc_auc_score, brier_score_loss)
    assert_allclose(found, [each(y > 0, peer.predict()) for each in scorers], rtol=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
def test_logistic_hc3_errors(weighted):
    x, y = problem(80)
    terms, outcome = sm.add_constant(x), (y > 0) * 1.0
    weights = np.random.default_rng(0).uniform(0.2, 4, 80) if weighted else np.ones(80)
    peer = sm.GLM(outcome, terms, sm.families.Binomial(), var_weights=weights).fit(tol=1e-13)
    # statsmodels gives a GLM no HC3, so this is R's `vcovHC` from its scores and leverages.
    scores = peer.model.score_obs(peer.params) / (1 - peer.get_hat_matrix_diag())[:, None]
    expected = np.linalg.norm(scores @ peer.cov_params(), axis=0)
    model = fit(
        x, outcome, weights=weights if weighted else None, loss="logistic", std_errors="hc3"
    )
    assert_allclose([row["std_error"] for row in model.metrics["coefficients"]], expected, 1e-6)


def test_weighted_logistic_metrics_with_ties():
    x, y = problem()
    x, outcome = np.round(x[:, 1:3]), y > 0
    weights = np.random.default_rng(0).lognormal(0, 1, len(y))
    model = fit(x, outcome, weights=weights, loss="logistic")
    chances, train = model.predict(x), model.metrics["train"]
    assert len(set(chances)) < 100
    for key, scorer, predicted in [
        ("roc_auc", roc_auc_score, chances),
        ("log_loss", log_loss, chances),
        ("brier", brier_score_loss, chances),
        ("accuracy", accuracy_score, chances >= 0.5),
    ]:
        assert train[key] == pytest.approx(scorer(outcome, predicted, sample_weight=weights)), key


@pytest.mark.parametrize("rows", [300, 60_000])
def test_huber(rows):
    x, y = problem(rows, 20)
    peer = sm.RLM(y, sm.add_constant(x)).fit(conv="coefs", tol=1e-11, maxiter=500)
    assert_allclose(fit(x, y, loss="huber").predict(x), peer.fittedvalues, atol=1e-4)


@pytest.mark.parametrize("outlier", [1e3, 1e9])
def test_huber_finds_an_exact_line_past_one_wild_row(outlier):
    x = np.arange(20.0)
    model = fit(x, np.where(x == 7, outlier, 3 * x + 1), loss="huber")
    assert_allclose(model.predict(x), 3 * x + 1, atol=1e-3)
    assert not model.warnings


def test_huber_with_the_lasso_settles_where_plain_re_estimation_cycles():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(12, 3))
        y = x.sum(axis=1) + rng.standard_t(1, 12) * (seed % 2) + 1e4 * (np.arange(12) == 0)
        model = fit(x, y, loss="huber", penalty="lasso", alpha=0.3, folds=0)
        assert model.metrics["solver"]["converged"]


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("ties", [False, True])
def test_quantile_against_a_linear_programme(quantile, ties):
    x, y = (np.round(each) if ties else each for each in problem(200))
    terms, count = sm.add_constant(x, has_constant="add"), len(y)
    exact = linprog(
        np.r_[np.zeros(7), np.full(count, quantile), np.full(count, 1 - quantile)] / count,
        A_eq=np.hstack([terms, np.eye(count), -np.eye(count)]),
        b_eq=y,
        bounds=[(None, None)] * 7 + [(0, None)] * 2 * count,
    )
    found = fit(x, y, loss="quantile", quantile=quantile).metrics["train"]["pinball"]
    assert found == pytest.approx(exact.fun, rel=1e-8)


@pytest.mark.parametrize("solver", ["newton", "gradient_descent"])
@pytest.mark.parametrize("rows", [12, 30_000])
@pytest.mark.parametrize("whole", [True, False])
def test_separation_points_to_ridge(solver, rows, whole):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 2 if rows < 100 else 15))
    x[:, 0] = x[:, 0] if whole else np.arange(rows) % 2
    y = x[:, 0] > 0 if whole else (x[:, 0] > 0) | (np.arange(rows) % 4 == 0)
    with pytest.raises(InvalidInputError, match="ridge") as caught:
        fit(x, y, loss="logistic", solver=solver)
    assert caught.value.code == "separation"
    assert (
        fit(x, y, loss="logistic", solver=solver, penalty="ridge", alpha=0.1).coefficients["x1"] > 0
    )


def test_one_far_row_is_not_separation():
    x, y = problem()
    x[y.argmax(), 0] = 1e5
    peer = sm.GLM(y > 0, sm.add_constant(x), sm.families.Binomial()).fit(tol=1e-13)
    assert_allclose(fit(x, y > 0, loss="logistic").predict(x), peer.predict(), atol=1e-6)
