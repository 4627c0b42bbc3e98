"""The quick ways for many rows give just what the plain ones do."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from app import fit
from app.core.terms.searching import count_passed
from tests.api.test_sql import ALL, new_rows, rows


@pytest.mark.parametrize("seed", range(12))
def test_the_search_among_edges_equals_a_binary_search(seed):
    random = np.random.default_rng(seed)
    count, scale = random.choice([1, 2, 40, 300]), 10.0 ** random.choice([-305, -3, 0, 300])
    knots = np.unique(random.lognormal(0, seed % 4 + 0.1, count) * scale)
    edges = np.append(knots, np.inf)
    beside = [np.nextafter(knots, end) for end in (-np.inf, np.inf)]
    x = random.choice(np.concatenate([edges, *beside, knots * 0.9, [-np.inf, -1e308]]), 30_000)
    assert_array_equal(count_passed(edges, x), edges.searchsorted(x, "right"))


@pytest.mark.filterwarnings("ignore::app.SlopewiseWarning")
def test_a_row_has_one_price_among_few_and_among_very_many():
    model = fit(rows(14), target="price", features=ALL, categorical="shop", terms="auto")
    few = new_rows(0, refusable=False)
    many = model.predict(pl.concat([few] * 200), unknown="average")
    assert_array_equal(many, np.tile(model.predict(few, unknown="average"), 200))
