"""`fit`, with its metrics, beside the bare fits of scikit-learn and statsmodels."""

import tracemalloc
from functools import partial

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from app.core import fit
from benchmarks.data import linear
from benchmarks.measure import comparison, race, report, row


def cholesky(x, y):
    return Ridge(solver="cholesky").fit(x, y)


def run(_folder):
    comparison('Least squares by `fit`, against `Ridge(solver="cholesky")`')
    x, y = linear(1_000_000, 20)
    ours, ridge, plain = race(*(partial(f, x, y) for f in (fit, cholesky, LinearRegression().fit)))
    report("1,000,000 x 20", ours, ridge, 2)
    report("The same, against `LinearRegression`", ours, plain, 3)
    tracemalloc.start()
    fit(x, y)
    row(
        "Its memory beyond the input",
        f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB",
        "",
        "",
        "100 MB",
    )
    tracemalloc.stop()
    for job, (x, y), target in _shapes():
        report(job, *race(partial(fit, x, y), partial(cholesky, x, y)), target)
    for rows in (20, 100_000, 1_000_000):
        x, y = linear(rows, 1)
        pipeline = make_pipeline(StandardScaler(), PolynomialFeatures(10), Ridge(solver="cholesky"))
        report(
            f"{rows:,} x 1, degree 10",
            *race(partial(fit, x, y, degree=10), partial(pipeline.fit, x, y)),
        )
    _other_losses()


def _shapes():
    yield "100,000 x 200", linear(100_000, 200), 2
    for rows, columns in [
        (20, 3),
        (100_000, 20),
        (10_000_000, 20),
        (1_000_000, 1),
        (20_000, 1_000),
    ]:
        yield f"{rows:,} x {columns:,}", linear(rows, columns), None
    x, y = linear(1_000_000, 20, offset=1_000)
    yield "1,000,000 x 20, far from zero", (x, y), None
    x, y = linear(1_000_000, 20)
    yield "1,000,000 x 20, column-major", (np.asfortranarray(x), y), None
    yield "1,000,000 x 20, float32", (x.astype(np.float32), y.astype(np.float32)), None


def _other_losses():
    comparison("Other fits, on 200,000 x 50")
    x, y = linear(200_000, 50)
    rng, with_ones = np.random.default_rng(1), sm.add_constant(x)
    lasso, ridge = LassoCV(cv=5), RidgeCV(np.logspace(-3, 3, 50))
    report(
        "Lasso, against `LassoCV`",
        *race(lambda: fit(x, y, penalty="lasso"), lambda: lasso.fit(x, y)),
        3,
    )
    report(
        "Ridge, against `RidgeCV`",
        *race(lambda: fit(x, y, penalty="ridge"), lambda: ridge.fit(x, y)),
        10,
    )

    outcome = (rng.random(len(y)) < 1 / (1 + np.exp((50 - y) / 4))).astype(float)
    logistic = partial(fit, x, outcome, loss="logistic", folds=0)
    exact = np.array(list(logistic().coefficients.values()))
    # The loosest tolerance at which the peer has six digits; ours has nine.
    rivals = (LogisticRegression(alpha=0, tol=10.0**-power) for power in range(4, 13))
    rival = next(r for r in rivals if np.abs(r.fit(x, outcome).coef_[0] - exact).max() < 1e-6)
    ours, logit, lbfgs = race(
        logistic, lambda: sm.Logit(outcome, with_ones).fit(disp=0), lambda: rival.fit(x, outcome)
    )
    report("Logistic, against `Logit`", ours, logit, 2)
    report("Logistic, against `LogisticRegression` at 1e-6", ours, lbfgs, 1.5)

    wild = y + rng.standard_t(2, len(y))
    huber = partial(fit, x, wild, loss="huber", folds=0)
    report("Huber, against `RLM`", *race(huber, lambda: sm.RLM(wild, with_ones).fit()), 10)
    median = partial(fit, x, wild, loss="quantile", folds=0)
    report("Median, against `QuantReg`", *race(median, lambda: sm.QuantReg(wild, with_ones).fit()))

    def loop():
        weights = np.zeros(51)
        for _ in range(1_000):
            weights -= 0.01 * 2 / len(y) * ((with_ones @ weights - y) @ with_ones)

    descent = partial(fit, x, y, learning_rate=0.01, max_iterations=1_000, tolerance=0)
    report("1,000 gradient steps, against a NumPy loop", *race(descent, loop), 20)
