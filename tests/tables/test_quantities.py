"""Numbers with units, money with magnitudes, and durations."""

from datetime import time, timedelta

import numpy as np
import pytest
from pytest import approx

from tests.support.api import codes, new_name, ok, refused
from tests.support.tables import (
    as_csv,
    as_parquet,
    as_workbook,
    feature,
    priced,
    prices,
    warning,
)


@pytest.mark.parametrize("rows", [12, 2_000])
@pytest.mark.parametrize(
    ("form", "unit", "other"),
    [
        ("{:,} km", "km", "5 mi"),
        ("{}bhp", "bhp", "5 kW"),
        ("{} sq ft", "sq ft", "5 m2"),
        ("{} widgets", "widgets", "5 gadgets"),
        ("{} MW", "MW", "5 mW"),
        ("PLN {}", "PLN", "CZK 5"),
        ("${:,}", "$", "¥5"),
        ("{} €", "€", "5 km"),
    ],
)
def test_a_model_remembers_the_unit_and_refuses_another(api, form, unit, other, rows):
    sizes = [500 + 37 * row for row in range(rows)]
    model = api.upload(priced(list(map(form.format, sizes)), prices=[3 * s + 1 for s in sizes]))
    assert feature(model) == {
        "name": "size",
        "type": "number",
        "unit": unit,
        "min": 500,
        "max": sizes[-1],
    }
    assert model["warnings"] == []
    copy = ok(api.http.get(f"/models/{model['id']}/export"))
    copy = ok(api.http.post("/models/import", params={"name": new_name()}, json=copy), 201)
    for each in (model, copy):
        assert prices(api, each, [form.format(700), 700, "700"]) == approx([2_101] * 3)
        assert prices(api, each, {"size": form.format(700)}) == approx([2_101])
        refused(api.ask(each, {"size": other}), other, unit, code="stray_cell")
    many = as_csv(size=[other.replace("5", str(size)) for size in sizes])
    refused(api.ask_table(model, many), unit, code="stray_cell")


def test_a_model_of_bare_numbers_takes_money_but_no_other_unit(api):
    model = api.train(x=[1, 2, 3], y=[2, 4, 6])
    assert prices(api, model, ["$2", 3]) == approx([4, 6])
    refused(api.ask(model, "2 km"), "'2 km'", "a unit")
    refused(api.ask(model, ["$2", "€2"]), "currency")


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["1 year", "2 Years", "10 yrs"], [1, 2, 10], "year"),
        (["74 bhp", "0", "90", "51 BHP"], [74, 0, 90, 51], "bhp"),
        (["$450k", "$1.2M", "$950,000", "2M"], [450e3, 1.2e6, 950e3, 2e6], "$"),
        (["1.2K", "950", "3.4K"], [1_200, 950, 3_400], None),
        (["300 K", "290 K", "280 K"], [300, 290, 280], "K"),
        (["5.5 Lakh", "1.2 Cr", "80 Lakh"], [5.5e5, 1.2e7, 8e6], None),
        (["₹72 L", "₹1.5 Cr", "₹90 L"], [7.2e6, 1.5e7, 9e6], "₹"),
        (["100K", "450K", "880K"], [1e5, 4.5e5, 8.8e5], None),
        (["800000", "1.2m", "5m"], [8e5, 1.2e6, 5e6], None),
        (["18.00.00", "10.12.36", "09.30.00"], [18, 10.21, 9.5], "h"),
        (["5 m", "7 m", "12 m"], [5, 7, 12], "m"),
        (["45m", "2h", "1h 30m"], [0.75, 2, 1.5], "h"),
        (["1h 30m", "45m", "2h", "1 year"], [1.5, 0.75, 2, 8_766], "h"),
        (["3m", "6m", "1y", "5y"], [0.25, 0.5, 1, 5], "years"),
        (["9:30 AM", "12:00 PM", "6 pm"], [9.5, 12, 18], "h"),
        (["09:30", "14:15:36", "08:00"], [9.5, 14.26, 8], "h"),
        (["45:00", "1:02:06", "1:15:00"], [0.75, 1.035, 1.25], "h"),
    ],
)
def test_a_column_settles_what_its_cells_mean(api, cells, values, unit):
    model = api.upload(priced(cells, prices=values))
    assert feature(model).get("unit") == unit
    assert model["coefficients"] == approx({"size": 1})
    assert [prices(api, model, cell)[0] for cell in cells] == approx(values, abs=1e-6)


@pytest.mark.parametrize("form", ["{}", "${}", "₹{}"])
def test_a_credit_is_no_crore(api, form):
    amounts = [form.format(f"{100 + n}.50") + " CR" * (n % 3 == 0) for n in range(12)]
    refused(api.post_file(priced(range(12), prices=amounts)), "100.50 CR")


def test_units_of_time_are_converted_but_metres_and_kelvin_are_not(api):
    model = api.upload(priced(["35 min", "50 min", "200 min"], prices=[35, 50, 200]))
    assert prices(api, model, ["1h 30m", "2 hours", "45 min", 40]) == approx([90, 120, 45, 40])
    refused(api.ask(api.upload(priced(["5 m", "7 m", "9 m"])), "1h 30m"), "another unit")
    refused(api.ask(api.upload(priced(["300 K", "310 K", "350 K"])), "450k"), "'K'")


@pytest.mark.parametrize("cells", [["320d", "520d"], ["4WD", "2WD"], ["1 Series", "3 Series"]])
def test_what_may_be_names_gets_a_warning(api, cells):
    assert "categorical" in warning(api.upload(priced(cells * 6)), "mixed_column")["message"]


def test_the_target_has_a_unit_too(api):
    content = priced([60, 80, 160, 200], prices=["£300k", "£400k", "£0.8m", "£1M"])
    model = api.upload(content)
    assert (model["target_unit"], model["coefficients"]) == ("£", approx({"size": 5_000}))
    path = f"/models/{model['id']}/metrics"
    assert ok(api.http.post(path, json={"x": [100], "y": ["£510k"]}))["mae"] == approx(10_000)
    refused(api.http.post(path, json={"x": [100], "y": ["$510k"]}), "currency")


def test_a_unit_with_no_number_is_a_gap(api):
    model = api.upload(priced(["74 bhp", " bhp", "null bhp", "90 bhp", "51 bhp", "60 bhp"]))
    assert (feature(model)["max"], feature(model)["has_gaps"]) == (90, True)


def test_durations_are_the_same_typed_or_written(api):
    spans = [timedelta(minutes=95 * row + 10) for row in range(20)]
    pay = [40 * span.total_seconds() / 3_600 for span in spans]

    def format_as_durations(book, sheet):
        sheet.set_column(0, 0, None, book.add_format({"num_format": "[h]:mm:ss"}))

    days = [span / timedelta(days=1) for span in spans]
    for content in (
        priced(spans, prices=pay),
        as_parquet(size=spans, price=pay),
        as_workbook(format_as_durations, Pay=[["size", "price"], *zip(days, pay, strict=True)]),
        as_parquet(size=[time(row, 30) for row in range(20)], price=np.arange(20) * 40 + 20),
    ):
        model = api.upload(content)
        assert prices(api, model, ["10:00:00", "10h", "600 min", 10]) == approx([400] * 4)
        typed = as_parquet(size=[timedelta(hours=10)])
        assert ok(api.ask_table(model, typed))["predictions"] == approx([400])


@pytest.mark.parametrize(
    "levels",
    [
        ["Zone 1", "Zone 2", "Zone 3"],
        ["Q1", "Q2", "Q3", "Q4"],
        ["1st", "2nd", "3rd"],
        ["4WD"] * 20 + ["FWD"],
        ["1Story", "2Story", "1.5Fin", "SLvl"],
        ["18-25", "26-35", "36-45", "46-55", "55+"],
        ["None", "Brick", "?"],
    ],
)
@pytest.mark.parametrize("stray", ["error", "skip"])
def test_labels_with_digits_stay_levels(api, levels, stray):
    model = api.upload(priced(levels * 6), stray=stray)
    assert feature(model)["levels"] == sorted(set(levels))
    assert "mixed_column" not in codes(model)


@pytest.mark.parametrize("copies", [1, 6])
@pytest.mark.parametrize(
    ("cells", "quoted", "remedy"),
    [
        (["1 TB", "512 GB", "256 GB", "2 TB", "4 TB", "64 GB"], "512 GB", "one unit"),
        (["5'11\"", "6'1\"", "5'2\"", "5'5\"", "5'7\""], "5'11", "one number"),
        (["Gs 4500", "Gs 5200", "Gs 100", "Gs 800", "Gs 1200"], "Gs 4500", "one number"),
        (["<5", "12", "14", "20", ">99", "31", "<4"], "<5", "na_values"),
        (["5 janvier 2024", "6 mars 2024", "7 mai 2024"], "5 janvier 2024", "date_format"),
        (["1-Jan", "15-Mar", "3-Feb"], "1-Jan", "date_format"),
        (["08", "09", "10", "11"], "08", "remove the zeros"),
    ],
)
def test_numbers_that_are_not_read_get_a_cell_quoted_and_a_remedy(
    api, cells, quoted, remedy, copies
):
    cells *= copies
    rows = range(len(cells))
    model = api.upload(as_csv(odd=cells, size=rows, price=[n * n for n in rows]))
    found = warning(model, "column_skipped" if copies == 1 else "mixed_column")
    assert quoted in found["message"]
    assert remedy in found["message"]


def test_a_few_cells_in_another_unit_are_strays(api):
    content = priced([f"{n} kmpl" for n in range(10, 40)] + ["17 km/kg"])
    refused(api.post_file(content), "line 32", "'17 km/kg'", "'kmpl'", "stray")
    model = api.upload(content, stray="skip")
    assert (warning(model, "stray_cell")["count"], feature(model)["has_gaps"]) == (1, True)


def test_a_version_in_another_unit_is_held_back(api):
    name = new_name()
    for unit, live in (("km", True), ("KM", True), ("mi", False)):
        model = api.upload(priced([f"{n} {unit}" for n in range(1, 9)]), name=name)
        assert model["live"] == live
    assert "'mi'" in warning(model, "not_promoted")["message"]


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [
        ([640, 905, "1.050", "1.300"], ","),
        (["10.000 km", "15.000 km"], ","),
        (["2.007", "2.011", "1.998"], ";"),
        (["1,200 kg", "1,350 kg"], ";"),
    ],
)
def test_a_mark_that_may_be_for_thousands_is_not_guessed(api, cells, delimiter):
    content = priced(cells, delimiter=delimiter)
    refused(api.post_file(content), "decimal", code="ambiguous_number")
    mark = "." if "kg" in content else ","
    assert feature(api.upload(content, decimal=mark))["max"] >= 1_200
