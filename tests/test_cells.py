"""Cells are read as the values that they were written from, one at a time or in bulk."""

import re
from datetime import datetime, timedelta
from math import nan

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from app.tables.parsing.bulk import cells_of
from app.tables.parsing.cells import Cells
from app.tables.parsing.conversion import to_numbers

SWAPPED = str.maketrans(".,", ",.")
AMOUNTS = st.integers(-(10**4), 10**9).map(lambda cents: cents / 100)
FORMS = [
    "{}",
    "{:.0f}",
    "{:.3f}",
    "{:,.0f}",
    "{:,.2f}",
    "${:,.0f}",
    "${:,.2f}",
    "{:,.2f} €",
    "{:.1f}%",
    "{:e}",
]
ODD = {
    "": nan,
    "NA": nan,
    "ask": nan,
    "007": 7,
    "$0.50": 0.5,
    "1,2,3,4": nan,
    "2024-02-30 10:00:00": nan,
    "2024-01-01 24:00:00": nan,
    "inf": nan,
}
ODD_CELLS = st.lists(st.sampled_from(list(ODD.items())), max_size=2)
MOMENTS = st.datetimes().map(lambda moment: moment.replace(2_000 + moment.year % 5 * 4))


def written(form, amount):
    """The text with a decimal point, and the number that it stands for once rounded."""
    text = form.format(amount)
    return text, float(re.sub("[$€, ]", "", text).replace("%", "e-2"))


@settings(max_examples=400)
@given(
    st.sampled_from(FORMS),
    st.lists(AMOUNTS, min_size=1, max_size=8),
    st.sampled_from(".,"),
    ODD_CELLS,
)
def test_numbers(form, amounts, mark, odd):
    texts, expected = zip(*[written(form, each) for each in amounts] * 201, *odd, strict=True)
    column = [text.translate(SWAPPED) if mark == "," else text for text in texts]
    reading = "other" if mark == "," else "usual"
    assert_array_equal(to_numbers(Cells.of_values(column, str, as_text=True), reading), expected)

    bulk = cells_of(pl.Series(column), str, as_text=False)
    if bulk.mark in (mark, None):
        assert_array_equal(to_numbers(bulk, reading), expected)
    else:
        # Only a lone mark before three digits reads both ways. Unsure cells are read again.
        assert not bulk.mark_is_sure
        assert any(re.fullmatch(r"\D*\d{1,3}[.,]\d{3}\D*", text) for text in column)


@settings(max_examples=200)
@given(
    st.lists(MOMENTS, min_size=1, max_size=8),
    st.sampled_from("T "),
    st.sampled_from(["", "Z"]),
    ODD_CELLS,
)
def test_moments(moments, between, end, odd):
    usual = [
        (moment.isoformat(between) + end, (moment - datetime(1970, 1, 1)) / timedelta(days=1))
        for moment in moments
    ]
    column, expected = zip(*usual * 201, *odd, strict=True)
    assert_array_equal(to_numbers(Cells.of_values(column, str, as_text=True), "usual"), expected)
    assert_array_equal(to_numbers(cells_of(pl.Series(column), str, as_text=False), None), expected)
