"""Levels of a row or two can leave Huber's loss with no curvature along them."""

import numpy as np
import pandas as pd
import pytest

from app import fit

pytestmark = pytest.mark.filterwarnings("ignore::app.SlopewiseWarning")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_a_weak_penalty_reaches_the_optimum(seed, penalty):
    rng, rows, alpha = np.random.default_rng(seed), 300, 1e-6
    levels = {name: rng.zipf(1.3, rows).clip(max=60).astype(str) for name in "abc"}
    table = pd.DataFrame(levels).radd("L").assign(x=rng.normal(size=rows))
    y = table.x + rng.standard_t(2, rows)
    weights = rng.integers(1, 4, rows)
    options = {"loss": "huber", "penalty": penalty, "alpha": alpha, "folds": 0}
    model = fit(table.assign(y=y, w=weights), target="y", weights="w", **options)

    columns = pd.get_dummies(table, prefix_sep="=", dtype=float)
    residuals = np.repeat(y.to_numpy() - model.predict(table), weights)
    x = np.repeat(columns.to_numpy(), weights, axis=0)
    corner = 1.345 * np.median(np.abs(residuals)) / 0.6745
    pulls = residuals.clip(-corner, corner) @ (x - x.mean(0)) / x.std(0) / len(x)
    beta = np.array([model.coefficients[name] for name in columns]) * x.std(0)
    if penalty == "ridge":
        assert pulls == pytest.approx(alpha * beta, abs=1e-8)
    else:
        assert pulls[beta != 0] == pytest.approx(alpha * np.sign(beta[beta != 0]), abs=1e-8)
        assert np.abs(pulls).max() < alpha + 1e-8
