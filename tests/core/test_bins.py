"""Bins, and the statistics of drift and of the gate, against NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from app.core.data.blocks import Rows
from app.core.retraining.bins import MOST_BINS, Bins
from app.core.retraining.drift import Binning, _compare
from app.core.retraining.errors import agreement
from tests.support.models import Trained

VALUES = st.floats(-1e100, 1e100) | st.sampled_from([0.0, 0.0, 1.0, np.nan])


def bins_of(values):
    return Bins.of(values, np.nanmin(values), np.nanmax(values))


@given(st.lists(VALUES, max_size=300), st.integers(1, 5))
def test_every_value_is_in_one_bin(values, copies):
    values = np.array([2.0, *values] * copies)
    bins, known = bins_of(values), values[~np.isnan(values)]
    places = np.digitize(known, bins.edges)
    assert bins.counts.tolist() == np.bincount(places, minlength=len(bins.counts)).tolist()
    assert (bins.counts[0], bins.counts[-1], bins.rows) == (0, 0, len(values))
    assert len(bins.edges) <= MOST_BINS + 1
    assert bins.share_lost(bins) == 0


def test_a_common_value_leaves_bins_for_the_others():
    values = np.append(np.zeros(1_800), np.arange(1.0, 201))
    assert np.count_nonzero(bins_of(values).edges > 0) >= 6


def test_the_share_lost_is_never_overstated():
    rng = np.random.default_rng(0)
    was = rng.normal(size=4_000)
    for shift in (0.5, 1, 2):
        true = 2 * stats.norm.cdf(shift / 2) - 1
        found = bins_of(was).share_lost(bins_of(rng.normal(shift, size=4_000)))
        assert true - 0.12 < found < true + 0.03
    more = bins_of(np.append(was, rng.normal(9, size=12_000)))
    assert (bins_of(was).share_lost(more) > 0.6, bins_of(was).share_lost(more, 4)) == (True, 0)


def test_the_score_and_the_test_are_the_usual_ones():
    was, now = np.array([[900, 1_100, 1_000, 1_000], [560, 480, 470, 490]], float)
    score, deviations = _compare(was, now)
    p, q = was / was.sum(), now / now.sum()
    assert score + 3 * (1 / 4_000 + 1 / 2_000) == pytest.approx((q - p) @ np.log(q / p), rel=0.01)
    test = stats.chi2_contingency([was, now], lambda_="log-likelihood")
    assert deviations == pytest.approx(stats.norm.isf(test.pvalue), rel=0.04)


def test_agreement_is_spearmans():
    rng = np.random.default_rng(0)
    y, weights = rng.poisson(2, 200).astype(float), rng.integers(1, 4, 200)
    predictions = y + rng.normal(0, 2, 200)
    expected = stats.spearmanr(y.repeat(weights), predictions.repeat(weights)).statistic
    assert agreement(y, predictions, weights.astype(float)) == pytest.approx(expected)


@pytest.mark.parametrize("training_rows", [200, 3_000])
def test_rows_like_the_training_rows_flag_none_of_80_features(training_rows):
    rng = np.random.default_rng(0)

    def draw(rows):
        sparse = rng.lognormal(size=(rows, 20)) * (rng.random((rows, 20)) < 0.1)
        return np.hstack([rng.normal(size=(rows, 40)), rng.poisson(1, (rows, 20)), sparse])

    alarms = 0
    for _ in range(20):
        x = draw(training_rows)
        binning = Binning(Trained(x, x[:, 0] + rng.normal(size=len(x))).draft.version)
        for rows in (100, 500, 4_000):
            counts = binning.count(Rows.of_numbers(draw(rows)), np.ones(rows))
            alarms += any(shift.drifted for shift in binning.drift(counts).features)
    assert alarms <= 2


def test_a_sample_is_tested_by_its_own_size_whatever_it_stands_for():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3_000, 40))
    binning = Binning(Trained(x, x[:, 0]).draft.version)
    drift = binning.drift(binning.count(Rows.of_numbers(x[:60]), np.full(60, 1_000.0)))
    assert (drift.rows, any(shift.drifted for shift in drift.features)) == (60_000, False)
