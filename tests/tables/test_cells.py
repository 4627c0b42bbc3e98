"""Cells are read as the values that they were written from, one at a time or in bulk."""

import re
from datetime import datetime, timedelta
from math import nan

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from app.tables.parsing.bulk import cells_of_text
from app.tables.parsing.cells import Cells
from app.tables.parsing.conversion import to_numbers
from app.tables.parsing.scalar import parse_cell
from app.tables.parsing.style import Style
from app.tables.schema.short_dates import last_year

SWAPPED = str.maketrans(".,", ",.")
EPOCH, DAY = datetime(1970, 1, 1), timedelta(days=1)
SEEDS = st.integers(0, 2**32)
ROWS = 300
# Each form with its unit, and the power of ten that it hides.
FORMS = [
    ("{}", None, 0),
    ("{:.0f}", None, 0),
    ("{:.3f}", None, 0),
    ("{:,.0f}", None, 0),
    ("{:,.2f}", None, 0),
    ("{:e}", None, 0),
    ("${:,.0f}", "$", 0),
    ("${:,.2f}", "$", 0),
    ("${:.1f}k", "$", 3),
    ("{:,.2f} €", "€", 0),
    ("{:.2f} Mio €", "€", 6),
    ("SEK {:,.0f}", "SEK", 0),
    ("{:.1f}%", "%", -2),
    ("{:,.0f} km", "km", 0),
    ("{:.3f}kg", "kg", 0),
    ("{:.1f}\xa0m²", "m2", 0),
]
ODD = ["", "NA", "?", "ask", "1,2,3,4", "7 mi", "2024-02-30 10:00:00", "2024-01-01 24:00:00", "inf"]
ODD_CELLS = st.lists(st.sampled_from(ODD), max_size=2)


def read_both_ways(column, style, first_style=None):
    """By the one-cell parser; and in bulk, again if the first reading does not suit the style."""
    bulk = cells_of_text(pl.Series(column), first_style or style)
    if not bulk.suits(style):
        bulk = cells_of_text(pl.Series(column), style)
    alone = to_numbers(Cells.of_values(column, str, as_text=True), style)
    assert_array_equal(to_numbers(bulk, style), alone)
    return alone, bulk


@settings(max_examples=300)
@given(st.sampled_from(FORMS), SEEDS, st.sampled_from([3, 5, 9]), st.sampled_from(".,"), ODD_CELLS)
def test_numbers(form, seed, digits, mark, odd):
    form, unit, power = form
    amounts = np.random.default_rng(seed).integers(-(10 ** (digits - 1)), 10**digits, ROWS) / 100
    texts = [form.format(amount) for amount in amounts.tolist()]
    bare = [re.search(r"-?\d[\d,.]*(e[+-]\d+)?", text)[0].replace(",", "") for text in texts]
    expected = [float(text) * 10.0**power for text in bare] + [nan] * len(odd)
    column = [text.translate(SWAPPED) if mark == "," else text for text in texts] + odd
    values, _ = read_both_ways(column, Style("number", mark, unit=unit), Style())
    assert_allclose(values, expected, rtol=4e-16)


@pytest.mark.parametrize(("form", "unit", "_power"), FORMS[:-1])
def test_a_long_column_of_numbers_is_read_in_bulk(form, unit, _power):
    column = [form.format(n * 7.25) for n in range(-1_000, 3_000)]
    _, bulk = read_both_ways(column, Style("number", ".", unit=unit))
    assert len(bulk.texts) < 300


MOMENTS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%Y-%m-%d %H:%M:%S+05:30",
    "%Y-%m-%d %H:%M:%S EST",
    "%Y%m%dT%H%M%S",
    "%m/%d/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y %H:%M:%S",
    "%d %b %Y %H:%M:%S",
    "%d%b%Y:%H:%M:%S",
    "%B %d, %Y %H:%M:%S",
    "%a %b %d %Y %H:%M:%S GMT-0800 (PST)",
    "%a %b %d %H:%M:%S UTC %Y",
    "%a, %d %b %Y %H:%M:%S +0000",
]


@settings(max_examples=150)
@given(st.sampled_from(MOMENTS), SEEDS, st.sampled_from([10**6, 10**9]), ODD_CELLS)
def test_moments(form, seed, span, odd):
    seconds = np.random.default_rng(seed).integers(span, size=ROWS).tolist()
    moments = [datetime(1999, 1, 1) + timedelta(seconds=each) for each in seconds]
    column = [moment.strftime(form) for moment in moments] + odd
    style = Style("date", day_first=form.startswith("%d."))
    values, bulk = read_both_ways(column, style, Style())
    assert_array_equal(values, [(moment - EPOCH) / DAY for moment in moments] + [nan] * len(odd))
    assert bulk.numbers is not None or span == 10**6


DURATIONS = [
    lambda s: str(timedelta(seconds=s)),
    lambda s: f"{s // 3_600}:{s // 60 % 60:02}:{s % 60:02}",
    lambda s: f"{s // 3_600}h {s // 60 % 60}m {s % 60}s",
    lambda s: f"{s // 60} minutes and {s % 60} seconds",
    lambda s: f"{s // 60}:{s % 60:02}.0",
    lambda s: f"PT{s // 3_600}H{s // 60 % 60}M{s % 60}S",
    lambda s: f"{s // 86_400} days {s // 3_600 % 24:02}:{s // 60 % 60:02}:{s % 60:02}",
]


@settings(max_examples=60)
@given(st.sampled_from(DURATIONS), SEEDS, ODD_CELLS)
def test_durations(write, seed, odd):
    seconds = np.random.default_rng(seed).integers(300_000, size=ROWS)
    column = [*map(write, seconds.tolist()), *odd]
    values, _ = read_both_ways(column, Style("number", unit="h", notation="duration"), Style())
    assert_allclose(values, [*seconds / 3_600, *[nan] * len(odd)], rtol=4e-16)


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("74 bhp", 74, "bhp"),
        ("23.4 km/kg", 23.4, "km/kg"),
        ("1,200 sq. ft.", 1_200, "sq. ft."),
        ("-5°C", -5, "°C"),
        ("6.5 l/100km", 6.5, "l/100km"),
        ("Rs.500", 500, "Rs."),
        ("Rs. 1,20,000", 120_000, "Rs."),
        ("₹5.5 Lakh", 550_000, "₹"),
        ("R$ 1.234,5", 1_234.5, "R$"),
        ("CHF 1'200.-", 1_200, "CHF"),
        ("CHF 138\u2019859.\u2013", 138_859, "CHF"),
        ("$(1,200.50)", -1_200.5, "$"),
        ("£1.2m", 1_200_000, "£"),
        ("450 k€", 450_000, "€"),
        ("$2.5 billion", 2.5e9, "$"),
        ("$25/hr", 25, "$/hr"),
        ("$ -", 0, None),
        ("45k miles", 45_000, "miles"),
        ("km 45", 45, "km"),
        ("5 m", 5, "m"),
        ("300 K", 300, "K"),
        ("12:15 AM", 0.25, "h"),
        ("12:15 p.m.", 12.25, "h"),
        ("3pm", 15, "h"),
        ("2h30", 2.5, "h"),
        ("-1:30", -1.5, "h"),
        ("-1 day, 23:00:00", -1, "h"),
        ("61 years 03 months", 61.25, "years"),
        ("2y 6m", 2.5, "years"),
    ],
)
def test_quantities(text, value, unit):
    cell = parse_cell(text)
    assert (cell.kind, cell.value(None), cell.unit) == ("number", value, unit)


@pytest.mark.parametrize(
    "text", ["Zone 3", "Week 12", "A4", "Q1", "RS6", "SKU123", "3rd", "5 May", "18-25", "12 Elm St"]
)
def test_labels_are_no_quantities(text):
    assert parse_cell(text).kind == "text"


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        *((text, "2023-07-01") for text in ("2023Q3", "2023-Q3", "Q3 2023", "Q3'23", "3Q23")),
        *((text, "2023-10-01") for text in ("2023M10", "2023 Oct", "OCT2023", "10-2023")),
        *((text, "2023-10-31") for text in ("31OCT2023", "31Oct23", "31-10-23", "2023年10月31日")),
        ("2023-W44", "2023-10-30"),
        ("2023-10-31 23:30 Europe/Paris", "2023-10-31T23:30"),
        ("2023-10-31T23:30:00-08:00[America/Los_Angeles]", "2023-10-31T23:30"),
        ("2023-10-31 23:30:00 +0000 UTC", "2023-10-31T23:30"),
        ("Oct 31st, 2023 at 9:05 pm", "2023-10-31T21:05"),
        ("9999-12-31 23:59:59.997", "9999-12-31T23:59:59"),
    ],
)
def test_dates(text, iso):
    cell = parse_cell(text)
    expected = (datetime.fromisoformat(iso) - EPOCH) / DAY
    assert (cell.kind, cell.value(None)) == ("date", pytest.approx(expected, abs=1e-9))


@pytest.mark.parametrize(
    ("first", "last"),
    [
        (1950, 1998),
        (1930, 2005),
        (1921, 2004),
        (2025, 2045),
        (1999, 2027),
        (2026, 2030),
        (1945, 1945),
    ],
)
def test_two_digit_years_stay_together_and_near(first, last):
    turn = last_year([year % 100 for year in range(first, last + 1)], this_year=2027)
    assert turn - 100 < first <= last <= turn
