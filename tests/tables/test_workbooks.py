"""What workbooks, Parquet and Arrow hold that text does not."""

import io
import re
import zipfile
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

from app.tables.formats.sheet_xml import Package
from tests.support.api import codes, ok, refused
from tests.support.tables import as_arrow, as_parquet, as_workbook, feature, look_at, warning

ROWS = [["size", "price"], *([50 + 5 * n, 5_000 + 500 * n] for n in range(12))]


def rewritten(workbook, change):
    """With the XML of its first sheet changed."""
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(output, "w") as copy:
        for name in source.namelist():
            data = source.read(name)
            copy.writestr(name, change(data) if name.endswith("sheet1.xml") else data)
    return output.getvalue()


def test_merged_cells_as_pandas_writes_them(api):
    frame = pd.DataFrame(
        {"town": ["Ash", "Elm"][n // 8], "year": 2020 + n // 4, "size": n * n % 11, "price": n**3}
        for n in range(16)
    )
    output = io.BytesIO()
    frame.set_index(["town", "year"]).to_excel(output, engine="xlsxwriter")
    expected = api.upload(frame.to_csv(index=False))
    assert api.upload(output.getvalue())["coefficients"] == expected["coefficients"]


def test_a_merged_title_and_footnote_are_no_data(api):
    def merge(_, sheet):
        sheet.merge_range("A1:B1", "price")
        sheet.merge_range("A16:B17", "Source: the office")

    model = api.upload(as_workbook(merge, Sales=[[], *ROWS]))
    assert (model["rows"], warning(model, "rows_dropped")["count"]) == (12, 1)


@pytest.mark.parametrize(
    ("name", "zeros", "numbers", "levels"),
    [
        ("zip", "00000", [2_139, 10_001], ["02139", "10001"]),
        ("area", "00000", [2_139, 10_001], ["02139", "10001"]),
        ("zip", "00000\\-0000", [21_394_307, 100_010_001], ["02139-4307", "10001-0001"]),
    ],
)
def test_a_code_keeps_the_zeros_that_its_format_shows(api, name, zeros, numbers, levels):
    def pad(book, sheet):
        sheet.set_column(0, 0, None, book.add_format({"num_format": zeros}))

    rows = [[name, "price"], *([numbers[n % 2], n] for n in range(12))]
    assert feature(api.upload(as_workbook(pad, Sales=rows)))["levels"] == levels


def test_formulas_need_their_saved_values(api):
    def formulas(saved):
        def write(_, sheet):
            sheet.write(0, 2, "double")
            for row, (size, _price) in enumerate(ROWS[1:], 1):
                sheet.write_formula(row, 2, f"=2*A{row + 1}", value=2 * size * saved)

        return as_workbook(write, Sales=ROWS)

    assert api.upload(formulas(1), features="double")["coefficients"] == approx({"double": 50})
    for content in (formulas(0), rewritten(formulas(0), lambda xml: xml.replace(b"<v>0</v>", b""))):
        refused(api.post_file(content), "'double' in row 2", "no saved value")
        model = api.upload(content, exclude="double")
        assert api.ask_table(model, content, accept="text/csv").text.split()[1] == "50,5000,,5000.0"


def test_hours_past_a_day_are_durations_in_any_format(api):
    def as_clock(book, sheet):
        sheet.set_column(0, 0, None, book.add_format({"num_format": "h:mm"}))

    rows = [["worked", "price"], *([hours / 24, 40 * hours] for hours in (2, 6, 24, 27, 48, 51))]
    assert api.upload(as_workbook(as_clock, Pay=rows))["coefficients"] == approx({"worked": 40})


def test_errors_are_gaps_among_numbers(api):
    def divide(_, sheet):
        sheet.write_formula("A3", "=1/0", value="#DIV/0!")

    assert feature(api.upload(as_workbook(divide, Sales=ROWS)))["has_gaps"]


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("place", ["XFD5000", "XFD1048576", "ZZ900000"])
def test_a_far_cell_costs_nothing(api, place, stated):
    content = as_workbook(lambda _, sheet: sheet.write(place, " "), Sales=[["Sales"], [], *ROWS])
    if not stated:
        content = rewritten(content, lambda xml: re.sub(rb"<dimension [^>]*>", b"", xml))
    compacted = Package(zipfile.ZipFile(io.BytesIO(content)), 2**30).sheet("Sales").compacted()
    assert len(compacted.rows) * len(compacted.columns) == 15 * 3
    assert api.upload(content)["coefficients"] == approx({"size": 100})
    assert look_at(api, content)["header_line"] == 3


def test_cells_scattered_beyond_any_table_are_refused(api):
    def scatter(_, sheet):
        for n in range(20, 4_000):
            sheet.write(200 * n, 4 * n, 1)

    refused(api.post_file(as_workbook(scatter, Sales=ROWS)), "scattered", status=413)


def test_several_sheets_that_fit_are_named(api):
    content = as_workbook(Notes=[["About the price"]], Summary=ROWS[:3], Sales=ROWS)
    refused(api.post_file(content), "'Summary'", "'Sales'", "sheet")
    assert api.upload(content, sheet="Sales")["warnings"] == []
    found = look_at(api, content)
    assert (found["sheets"], found["sheet"]) == (["Notes", "Summary", "Sales"], "Sales")

    model = api.upload(as_workbook(May=ROWS[:10], June=ROWS))
    assert (model["rows"], "'June'" in warning(model, "sheet_skipped")["message"]) == (9, True)


def test_text_stored_as_bytes_is_text(api):
    model = api.upload(as_parquet(country=[b"US", b"UY", "Åland".encode()] * 5, price=range(15)))
    assert feature(model)["levels"] == ["US", "UY", "Åland"]
    model = api.upload(as_parquet(key=[b"\x99\x10", b"\x99\x11"] * 5, price=range(10)))
    assert feature(model)["levels"] == ["0x9910", "0x9911"]


MOMENT = datetime(2024, 1, 1)
ODD_COLUMNS = {
    "list": pa.array([[1]] * 4),
    "struct": pa.array([{"a": 1}] * 4),
    "map": pa.array([[("a", 1)]] * 4, pa.map_(pa.string(), pa.int8())),
    "null": pa.nulls(4),
    "bytes": pa.array([b"\xff"] * 4),
    "uuid": pa.array([b"\xff" * 16] * 4, pa.uuid()),
    "json": pa.array(["{}"] * 4, pa.json_()),
    "half-hour zone": pa.array([MOMENT] * 4, pa.timestamp("ns", "+05:30")),
    "unknown zone": pa.array([MOMENT] * 4, pa.timestamp("us", "Mars/Olympus")),
    "zoned list": pa.array([[MOMENT]] * 4, pa.list_(pa.timestamp("us", "+05:30"))),
    "far date": pa.array([2**62] * 4, pa.timestamp("ms")),
    "wide decimal": pa.array([Decimal("1.5")] * 4, pa.decimal256(50, 2)),
    "interval": pa.array([(1, 2, 3)] * 4, pa.month_day_nano_interval()),
    "list view": pa.array([[1]] * 4, pa.list_view(pa.int8())),
    "runs": pa.RunEndEncodedArray.from_arrays([4], [5]),
    "union": pa.UnionArray.from_sparse(pa.array([0] * 4, pa.int8()), [pa.array([1] * 4)]),
}


@pytest.mark.parametrize("kind", ODD_COLUMNS)
def test_an_unused_column_of_any_type_stops_nothing(api, kind):
    for write in (as_arrow,) if kind in ("interval", "runs", "union") else (as_arrow, as_parquet):
        content = write(size=[1, 2, 3, 5], odd=ODD_COLUMNS[kind], price=[2, 4, 6, 10])
        model = api.upload(content, exclude="odd")
        assert (model["coefficients"], codes(model)) == (approx({"size": 2}), [])
        assert ok(api.ask_table(model, content))["predictions"] == approx([2, 4, 6, 10])
        for accept in ("text/csv", "application/vnd.apache.parquet"):
            assert api.ask_table(model, content, accept=accept).status_code == 200
        assert look_at(api, content)["columns"][2] == {"name": "price", "type": "number"}
        used = api.post_file(content)
        assert used.status_code == 201 or "'odd'" in refused(used)["detail"]
