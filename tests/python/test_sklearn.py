"""The regressor, by scikit-learn's own checks and in its own tools."""

from dataclasses import fields

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from app import FitOptions, fit
from app.sklearn import Regressor
from tests.support.servers import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::app.SlopewiseWarning")
HOUSES = pd.read_csv(ROOT / "examples/houses.csv").drop(columns="id")
PRICE = HOUSES.pop("price").str.replace(r"\D", "", regex=True).astype(float)
X = np.random.default_rng(0).normal(size=(200, 3))
Y = X @ [1, 2, 3] + X[:, 0] ** 2


@pytest.mark.filterwarnings("ignore:alpha has no effect", "ignore:Skipping check")
@pytest.mark.parametrize("options", [{}, {"terms": "auto"}], ids=["plain", "auto"])
def test_it_passes_the_checks_of_scikit_learn(options):
    check_estimator(Regressor(**options))


def test_each_option_of_fitting_is_a_parameter():
    assert {each.name for each in fields(FitOptions)} <= Regressor().get_params().keys()


def test_it_scores_as_least_squares_does_in_a_pipeline():
    ours, theirs = (make_pipeline(StandardScaler(), r) for r in (Regressor(), LinearRegression()))
    assert_allclose(cross_val_score(ours, X, Y), cross_val_score(theirs, X, Y))
    weights = np.abs(X[:, 1])
    ours, theirs = Regressor().fit(X, Y, weights), LinearRegression().fit(X, Y, weights)
    assert_allclose(ours.predict(X), theirs.predict(X))


def test_a_search_sets_its_parameters():
    search = GridSearchCV(Regressor(), {"degree": np.arange(1, 3)}).fit(X, Y)
    assert search.best_params_ == {"degree": 2} and search.best_score_ == pytest.approx(1)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_frames_may_have_text_gaps_and_a_level_that_a_fold_lacks(kind):
    houses = kind(HOUSES.assign(town=HOUSES["town"].mask(HOUSES.index == 3, "Atlantis")))
    assert cross_val_score(Regressor(terms="auto"), houses, PRICE, error_score="raise").min() > 0.8
    regressor = Regressor().fit(houses, PRICE)
    assert_allclose(regressor.predict(houses), fit(houses, PRICE).predict(houses))
    with pytest.warns(UserWarning, match="feature names"):
        assert_allclose(regressor.predict(houses.to_numpy()), regressor.predict(houses))


def test_an_array_may_have_text():
    regressor = Regressor().fit(array := HOUSES.to_numpy(), PRICE)
    assert_allclose(regressor.predict(array), fit(HOUSES, PRICE).predict(HOUSES))


def test_terms_may_leave_out_a_column_of_an_array():
    assert_allclose(Regressor(terms=["x3"]).fit(X, X[:, 2]).predict(X), X[:, 2], atol=1e-12)
