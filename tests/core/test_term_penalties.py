"""One term has a penalty of its own, and the others have none."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

from app.core import InvalidInputError
from app.core.options import Limits
from app.core.terms import TERMS
from app.core.terms.categorical import Categorical
from app.core.terms.term import Penalty
from app.registry.document import Document
from app.services.fitting import fit_json

ROWS, LEVELS = 120, 15
RNG = np.random.default_rng(0)
CODES = np.r_[np.arange(LEVELS), RNG.integers(0, 8, ROWS - LEVELS)]
SIZE = RNG.normal(50, 4, ROWS) + CODES
Y = 0.3 * (SIZE - 55) + RNG.normal(size=LEVELS)[CODES] + RNG.normal(0, 2, ROWS)
FREE, INDICATORS = sm.add_constant(SIZE), np.eye(LEVELS)[CODES]
MATRIX = np.hstack([FREE, INDICATORS])
X = {"size": SIZE.tolist(), "town": [f"t{code:02}" for code in CODES]}


@pytest.fixture
def train(monkeypatch):
    """Trains with this penalty on each category, and returns the model as it was stored."""

    def run(penalty, /, x=X, y=Y, **options):
        class Shrunk(Categorical):
            @classmethod
            def learn(cls, features, _options):
                return [cls((f,), penalty) for f in features if f.type == "category"]

        monkeypatch.setitem(TERMS, "categorical", Shrunk)
        body = json.dumps({"name": "m", "x": x, "y": y.tolist(), **options}).encode()
        return Document.decode(fit_json(body, Limits()).document).model

    return run


def column(model, key):
    return np.array([row[key] for row in model.metrics["coefficients"]], float)


@pytest.mark.parametrize("ratio", [0.2, 4])
@pytest.mark.parametrize("solver", ["closed_form", "coordinate_descent", "gradient_descent"])
def test_the_free_terms_are_those_of_a_mixed_model(train, solver, ratio):
    penalty = Penalty(ratio / ROWS, standardize=False)
    model = train(penalty, solver=solver)
    assert [term.penalty for term in model.design.terms] == [None, penalty]
    assert not model.warnings  # Seven levels have one row each, but the penalty steadies them.

    # Random effects, whose variance is the noise's over `ratio`, make the errors correlated.
    peer = sm.GLS(Y, FREE, np.eye(ROWS) + INDICATORS @ INDICATORS.T / ratio).fit()
    ridge = np.diag([0, 0, *[ratio] * LEVELS])
    hat = MATRIX @ np.linalg.solve(MATRIX.T @ MATRIX + ridge, MATRIX.T)
    degrees = ROWS - hat.trace()
    variance = np.sum((Y - hat @ Y) ** 2) / degrees
    assert_allclose(column(model, "estimate")[:2], peer.params, rtol=1e-7)
    assert_allclose(MATRIX @ column(model, "estimate"), hat @ Y, atol=1e-6)
    errors = column(model, "std_error")
    assert_allclose(errors[:2], np.sqrt(variance * peer.normalized_cov_params.diagonal()), 1e-7)
    assert np.isnan(errors[2:]).all()
    assert model.metrics["statistics"]["df_residual"] == pytest.approx(degrees)


@pytest.mark.parametrize("solver", ["newton", "gradient_descent"])
def test_a_logistic_fit_keeps_its_one_sided_levels_and_its_errors(train, solver):
    y, ridge = (Y > 0) * 1.0, np.array([0, 0, *[2.0] * LEVELS])
    model = train(Penalty(2 / ROWS, standardize=False), y=y, loss="logistic", solver=solver)

    def loss_and_gradient(beta):
        linear = MATRIX @ beta
        loss = np.sum(np.logaddexp(0, linear) - y * linear) + ridge @ beta**2 / 2
        return loss, (expit(linear) - y) @ MATRIX + ridge * beta

    def hessian(beta):
        chance = expit(MATRIX @ beta)
        return MATRIX.T * (chance * (1 - chance)) @ MATRIX + np.diag(ridge)

    start = np.zeros(len(ridge))
    best = minimize(
        loss_and_gradient, start, method="trust-exact", jac=True, hess=hessian, tol=1e-9
    )
    assert_allclose(column(model, "estimate"), best.x, atol=1e-6)
    expected = np.sqrt(np.linalg.inv(hessian(best.x)).diagonal()[:2])
    assert_allclose(column(model, "std_error")[:2], expected, rtol=1e-6)


def test_only_a_free_term_can_separate_the_outcomes(train):
    weak = Penalty(1e-9, standardize=False)
    assert train(weak, y=CODES % 2, loss="logistic").metrics["train"]["accuracy"] == 1
    with pytest.raises(InvalidInputError) as caught:
        train(weak, y=(SIZE > 55) * 1, loss="logistic")
    assert caught.value.code == "separation"


def test_a_lasso_on_one_term_leaves_the_others_unshrunk(train):
    model = train(Penalty(100, l1_ratio=1))
    assert_allclose(column(model, "estimate"), [*sm.OLS(Y, FREE).fit().params, *[0] * LEVELS])
    assert np.isfinite(column(model, "std_error")[:2]).all()


def test_free_columns_are_still_checked_for_rank(train):
    penalty = Penalty(0.1)
    model = train(penalty, x=X | {"twice": (2 * SIZE).tolist()})
    assert [(each.code, each.feature) for each in model.warnings] == [("term_dropped", "twice")]
    assert_allclose(column(model, "estimate"), [*column(train(penalty), "estimate"), 0], atol=1e-9)


def test_validation_chooses_only_the_alphas_that_are_left_open(train):
    model = train(Penalty(1e6), penalty="ridge")
    assert [term.penalty.alpha for term in model.design.terms] == [model.options.alpha, 1e6]
    assert np.abs(column(model, "estimate")[2:]).max() < 1e-4 < 0.1 < model.coefficients["size"]


@pytest.mark.parametrize(
    ("penalty", "options", "remedy"),
    [
        (Penalty(1, l1_ratio=1), {"solver": "closed_form"}, "coordinate_descent"),
        (Penalty(1), {"loss": "quantile"}, "huber"),
    ],
)
def test_no_solver_ignores_a_penalty_that_it_cannot_fit(train, penalty, options, remedy):
    with pytest.raises(InvalidInputError, match=remedy):
        train(penalty, **options)
