"""One suite of properties, over every allowed loss, penalty and solver."""

from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app.core import InvalidInputError, arrays, fit
from app.registry.document import Document
from app.tables.parsing.style import Style, Styles

PENALTIES = {"none": 0, "ridge": 0, "lasso": 1, "elastic_net": 0.5}
ALLOWED = [
    *product(["closed_form"], ["squared"], ["none", "ridge"]),
    *product(["gradient_descent"], ["squared", "huber", "logistic"], PENALTIES),
    *product(["coordinate_descent"], ["squared"], PENALTIES),
    *product(["newton"], ["huber", "logistic"], PENALTIES),
    ("newton", "quantile", "none"),
]
ALPHA = 0.04
PAIRS = [(first, second) for first, second in combinations(ALLOWED, 2) if first[1:] == second[1:]]


@pytest.fixture(params=ALLOWED, ids="-".join)
def case(request):
    return problem(*request.param)


def problem(solver, loss, penalty):
    rng = np.random.default_rng(1)
    z = rng.normal(size=(151, 4))
    z[:, 1] += z[:, 0]
    y = z @ [1, -1, 0.5, 0] + 0.4 * z[:, 2] ** 2 + rng.standard_t(3, len(z))
    options = {"solver": solver, "loss": loss, "penalty": penalty, "degree": 2, "folds": 0}
    options |= {} if penalty == "none" else {"alpha": ALPHA}
    return (
        z * [1, 30, 0.01, 5] + [0, 2_000, 1, -3],
        (y > 0) * 1.0 if loss == "logistic" else y,
        options,
    )


def same(first, second):
    assert_allclose(first, second, rtol=0, atol=1e-6)


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: "-".join([pair[0][0], *pair[1]]))
def test_the_solvers_agree(pair):
    (x, y, one), (_, _, other) = (problem(*each) for each in pair)
    first, second = fit(x, y, **one), fit(x, y, **other)
    assert first.metrics["solver"]["loss_history"] != second.metrics["solver"]["loss_history"]
    same(first.predict(x), second.predict(x))


def test_row_order_units_and_blocks_do_not_matter(case, monkeypatch):
    x, y, options = case
    expected = fit(x, y, **options).predict(x)
    monkeypatch.setattr(arrays, "rows_per_chunk", lambda *_: 60)
    converted = np.asfortranarray(x * [1e-6, -3, 1e8, 1] + [0, 7, 0, 1e4])
    same(fit(converted[::-1], y[::-1], **options).predict(converted), expected)


def test_whole_weights_count_as_repeated_rows(case):
    x, y, options = case
    counts = np.random.default_rng(2).integers(0, 4, len(y))
    repeated = fit(x.repeat(counts, axis=0), y.repeat(counts), **options)
    same(fit(x, y, weights=counts, **options).predict(x), repeated.predict(x))


def test_a_stored_model_predicts_as_the_fresh_one_alone_or_in_a_batch(case):
    x, y, options = case
    model = fit(x, y, **options | {"folds": 3})
    stored = Document(name="m", table_options={}, styles=Styles(Style(), {}), model=model).encode()
    loaded = Document.decode(stored).model
    assert_array_equal([loaded.predict(row)[0] for row in x], model.predict(x))
    assert loaded.metrics == model.metrics
    assert loaded.metrics["validation"]["rows"] == len(y)


def test_the_optimality_conditions_hold(case):
    x, y, options = case
    predictions = fit(x, y, **options).predict(x)
    centred = x - x.mean(axis=0)
    terms = np.hstack([centred, centred**2])
    terms = np.column_stack([np.ones(len(x)), (terms - terms.mean(axis=0)) / terms.std(axis=0)])
    loss, slopes, linear = options["loss"], predictions - y, predictions
    if loss == "quantile":
        # The rows that the fit passes through can balance the others with slopes in [-1/2, 1/2].
        on = np.abs(slopes) < 1e-7
        needed = np.linalg.solve(terms[on].T, np.sign(slopes[~on]) / 2 @ terms[~on])
        assert np.abs(needed).max() <= 0.5
        return
    if loss == "huber":
        corner = 1.345 * np.median(np.abs(slopes)) / 0.6745
        slopes = slopes.clip(-corner, corner)
    if loss == "logistic":
        linear = np.log(predictions / (1 - predictions))
    weights = np.linalg.lstsq(terms, linear)[0]
    alpha, l1 = options.get("alpha", 0) * (np.arange(9) > 0), PENALTIES[options["penalty"]]
    gradient = slopes @ terms / len(y) + alpha * (1 - l1) * weights
    active = np.abs(weights) > 1e-7
    same(gradient[active], -(alpha * l1 * np.sign(weights))[active])
    assert (np.abs(gradient) <= alpha * l1 + 1e-6).all()


def test_any_other_combination_is_refused():
    solvers, losses = ({each[index] for each in ALLOWED} for index in (0, 1))
    for solver, loss, penalty in set(product(solvers, losses, PENALTIES)) - set(ALLOWED):
        with pytest.raises(InvalidInputError, match="Use "):
            fit([1, 2, 3, 4], [0, 1, 0, 1], solver=solver, loss=loss, penalty=penalty)
