"""Long columns are parsed in bulk. That must agree with reading each cell by itself."""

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
    "{:,.2f}",
    "${:,.0f}",
    "${:,.2f}",
    "{:,.2f} €",
    "{:.1f}%",
    "{:e}",
]
ODD = [
    "",
    "NA",
    "ask",
    "007",
    "$0.50",
    "1,2,3",
    "2024-02-30 10:00:00",
    "2024-01-01 24:00:00",
    "inf",
]
NUMBERS = st.builds(
    lambda form, swap, values: [form.format(v).translate(SWAPPED if swap else {}) for v in values],
    st.sampled_from(FORMS),
    st.booleans(),
    st.lists(AMOUNTS, min_size=1, max_size=8),
)
MOMENTS = st.builds(
    lambda mark, end, values: [value.isoformat(mark) + end for value in values],
    st.sampled_from("T "),
    st.sampled_from(["", "Z"]),
    st.lists(
        st.datetimes().map(lambda m: m.replace(2_000 + m.year % 5 * 4)), min_size=1, max_size=8
    ),
)


@settings(max_examples=400)
@given(NUMBERS | MOMENTS, st.lists(st.sampled_from(ODD), max_size=2))
def test_bulk_parsing_agrees_with_the_rules(usual, odd):
    column = usual * 201 + odd
    bulk = cells_of(pl.Series(column), str, as_text=False)
    reading = "other" if bulk.mark == "," else "usual"
    one_by_one = Cells.of_values(column, str, as_text=True)
    assert_array_equal(to_numbers(bulk, reading), to_numbers(one_by_one, reading))
