"""Small tables that were once misread, where they are at hand."""

import pytest
from pytest import approx

from tests.support.api import codes, refused
from tests.support.prices import DATA
from tests.support.tables import look_at, prices

CASES = DATA.parent / "cases"
pytestmark = pytest.mark.skipif(not CASES.exists(), reason="The cases are absent.")


def post(api, file, **options):
    content = (CASES / file).read_bytes()
    names = [column["name"] for column in look_at(api, content)["columns"]]
    target = [name for name in names if not name.startswith("__")][-1]
    return api.post_file(content, target=target, **options)


@pytest.mark.parametrize(
    ("file", "options", "x", "price"),
    [
        ("units_km.csv", {}, "209,500 km", 9_050),
        ("units_sqft.csv", {}, "1100 sqft", 110_000),
        ("duration_text.csv", {}, "18h 19m", 2_198),
        ("duration_cells.xlsx", {}, "10:00:00", 400),
        ("compact_timestamp.csv", {}, "2023-01-02", 1_010),
        ("yyyymmdd.csv", {}, 20240101, 161),
        ("two_digit_year.csv", {}, ["6/15/60", 3], 1_900),
        ("zoned_weekday.csv", {"seasonality": "weekday"}, "2024-01-27", 200),
        ("merged_cells.xlsx", {}, ["Cedar", 80], 1_900),
        ("text_as_binary.parquet", {}, ["US", 50], 5_000),
    ],
)
def test_prices(api, file, options, x, price):
    assert prices(api, post(api, file, **options).json(), x) == approx([price], rel=1e-4)


@pytest.mark.parametrize(
    ("file", "options", "slope", "rows", "code"),
    [
        ("suffix_target.csv", {}, 7_500, 5, None),
        ("dashed_short_date.csv", {}, 1, 12, None),
        ("half_hour_zone.parquet", {}, 10, 24, None),
        ("question_mark_gap.csv", {}, 100, 20, None),
        ("many_gap_markers.csv", {}, 2, 20, None),
        ("gap_code.csv", {}, 0.95, 33, "wild_value"),
        ("gap_code.csv", {"na_values": -200}, 0.0133, 30, None),
        ("price_on_request.csv", {"stray": "skip"}, 100, 18, "stray_cell"),
        ("footnote.csv", {}, 3, 3, "rows_dropped"),
        ("units_row.csv", {}, 2, 8, "rows_dropped"),
        ("serial_number.csv", {}, 2.41, 30, "column_skipped"),
        ("far_cell.xlsx", {}, 100, 24, None),
        ("pandas_index.parquet", {}, 100, 24, "column_skipped"),
    ],
)
def test_slopes(api, file, options, slope, rows, code):
    model = post(api, file, **options).json()
    assert next(iter(model["coefficients"].values())) == approx(slope, rel=5e-3)
    assert model["rows"] == rows
    assert code in (None, *codes(model))


@pytest.mark.parametrize(
    ("file", "words", "remedy", "rows"),
    [
        ("year_first_short.csv", ["date_format"], {"date_format": "%y/%m/%d"}, 40),
        ("month_day.csv", ["date_format"], {"date_format": "%b-%d"}, 30),
        ("dot_thousands_feature.csv", ["decimal"], {"decimal": ","}, 8),
        ("total_and_average.csv", ["totals", "stray"], {"stray": "skip", "exclude": "town"}, 120),
        ("summary_sheet_first.xlsx", ["'Notes'", "'Sales 2024'"], {"sheet": 2}, 120),
    ],
)
def test_refusals_and_their_remedies(api, file, words, remedy, rows):
    refused(post(api, file), *words)
    assert post(api, file, **remedy).json()["rows"] == rows
