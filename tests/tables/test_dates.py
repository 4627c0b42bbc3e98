"""Dates in the ways that people and programs write them."""

import json
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

from tests.support.api import FIXTURES, codes, new_name, ok, refused
from tests.support.tables import as_arrow, as_csv, as_parquet, feature, priced, prices, warning

START = date(2021, 11, 20)
DAYS = [START + timedelta(3 * n) for n in range(40)]
MONTHS = [date(2019 + n // 12, n % 12 + 1, 1) for n in range(36)]


def by_the_day(days, spell, name="day"):
    """The price is the days since START."""
    return priced(list(map(spell, days)), name, [(day - START).days for day in days])


def serial(day):
    return (day - date(1899, 12, 30)).days


@pytest.mark.parametrize(
    ("days", "spell", "name"),
    [
        (DAYS, "{:%Y%m%dT000000}".format, "sold"),
        (DAYS, "{:%Y%m%d}".format, "OrderDate"),
        (DAYS, "{:%Y%m%d}".format, "sold_on"),
        (DAYS, serial, "Date of sale"),
        (DAYS, "{:%d-%m-%y}".format, "sold"),
        (DAYS, lambda day: f"{day.day}.{day.month}.{day:%y}", "sold"),
        (DAYS, lambda day: f"{day:%d%b%Y}".upper(), "sold"),
        (DAYS, "{:%Y-%m-%d 00:00:00} PST".format, "sold"),
        (MONTHS, "{:%Y%m}".format, "period"),
        (MONTHS, "{:%b-%y}".format, "sold"),
        (MONTHS, serial, "month"),
        (MONTHS[::3], lambda day: f"{day.year} Q{day.month // 3 + 1}", "sold"),
        ([date(1997 + n, 2, 20) for n in range(9)], "{:%y-%m-%d}".format, "sold"),
    ],
)
def test_dates_count_days(api, days, spell, name):
    model = api.upload(by_the_day(days, spell, name))
    assert (feature(model)["type"], feature(model)["min"]) == ("date", str(days[0]))
    assert (model["coefficients"], model["warnings"]) == (approx({name: 1}), [])
    for cell in (spell(days[5]), str(spell(days[5])), str(days[5])):
        assert prices(api, model, {name: cell}) == approx([(days[5] - START).days])
    if isinstance(cell := spell(days[5]), int) or cell.isdigit():
        tensor = {"name": name, "shape": [1], "datatype": "FP64", "data": [int(cell)]}
        answer = ok(api.http.post(f"/v2/models/{model['name']}/infer", json={"inputs": [tensor]}))
        assert answer["outputs"][0]["data"] == approx([(days[5] - START).days])


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("income", 45_000),
        ("sales_last_month", 45_000),
        ("sales_to_date", 45_000),
        ("price_per_day", 202_301),
        ("day", 1),
        ("date", 2_001),
    ],
)
def test_other_numbers_stay_numbers(api, name, first):
    assert feature(api.upload(priced(range(first, first + 9), name)))["type"] == "number"


def test_digits_that_are_no_day_are_strays(api):
    content = priced([*(f"{day:%Y%m%d}" for day in DAYS), 20220229], "date")
    refused(api.post_file(content), "line 42", "'20220229'", "not a date")


def test_dates_as_digits_under_another_name_get_a_warning_whose_remedy_works(api):
    content = by_the_day(DAYS, "{:%Y%m%d}".format, "sold")
    assert "%Y%m%d" in warning(api.upload(content), "mixed_column")["message"]
    assert api.upload(content, date_format="%Y%m%d")["coefficients"] == approx({"sold": 1})


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("days", "pattern"),
    [
        (DAYS, "%y/%m/%d"),
        (DAYS, "%y.%m.%d"),
        (MONTHS, "%y-%m-%d"),
        ([date(2000, 3, 1) + timedelta(2 * n) for n in range(30)], "%b-%d"),
    ],
)
def test_a_day_is_not_taken_for_the_year(api, days, pattern, shuffled):
    days = np.random.default_rng(1).permutation(days).tolist() if shuffled else days
    content = by_the_day(days, lambda day: day.strftime(pattern))
    refused(api.post_file(content), "date_format", pattern, code="ambiguous_date")
    model = api.upload(content, date_format=pattern)
    assert prices(api, model, [days[3].strftime(pattern), str(days[3])]) == approx(
        [(days[3] - START).days] * 2
    )


@pytest.mark.parametrize("pattern", ["%d%m%Y", "%Y.%j", "le %d/%m de %Y"])
def test_date_format_is_for_the_columns_that_it_fits(api, pattern):
    content = as_csv(
        day=[day.strftime(pattern) for day in DAYS],
        paid=[f"{START + timedelta(n * n % 50):%m/%d/%Y}" for n in range(40)],
        size=[1_200 + n % 7 for n in range(40)],
        price=[(day - START).days for day in DAYS],
    )
    model = api.upload(content, date_format=pattern)
    assert model["coefficients"] == approx({"day": 1, "paid": 0, "size": 0}, abs=1e-9)
    assert ok(api.ask_table(model, content))["predictions"][7] == approx(21)


@pytest.mark.parametrize("pattern", ["%m.%y", "%Y.%m", "%m.%Y"])
def test_date_format_leaves_decimals_alone(api, pattern):
    months, rates = [day.strftime(pattern) for day in MONTHS], np.arange(281, 1_181, 25) / 100
    content = as_csv(month=months, rate=rates, other=1_000.1 + np.arange(36) ** 2, price=2 * rates)
    model = api.upload(content, date_format=pattern)
    assert [each["type"] for each in model["features"]] == ["date", "number", "number"]
    if "%Y" in pattern:
        assert pattern in warning(api.upload(content), "mixed_column")["message"]


def test_an_infinite_date_is_a_stray(api):
    content = as_parquet(day=pa.array([*range(20), 2**31 - 1], pa.date32()), price=[*range(20), 3])
    refused(api.post_file(content), "row 21", "9999", "stray to skip")
    assert api.upload(content, stray="skip")["coefficients"]["day"] == approx(1)


def test_a_date_format_that_cannot_apply_is_refused(api):
    content = by_the_day(DAYS, str)
    refused(api.post_file(content, date_format="%d/%m/%Y"), "fits no column", "'2021-11-20'")
    for pattern in ("DD/MM/YYYY", "%Y %Q", "%d%d%m"):
        refused(api.post_file(content, date_format=pattern), "strptime")


def test_two_digit_years_of_births_are_in_the_past(api):
    born = [date(1932 + 2 * n, 6, 15) for n in range(36)]
    model = api.upload(by_the_day(born, "{:%m/%d/%y}".format))
    assert (feature(model)["min"], feature(model)["max"]) == ("1932-06-15", "2002-06-15")
    elders = [date(1921 + n, 6, 15) for n in range(20)]
    assert (
        feature(api.upload(by_the_day(elders, "{:%m/%d/%y}".format, "DOB")))["max"] == "1940-06-15"
    )
    assert prices(api, model, "6/15/33") == approx([(date(1933, 6, 15) - START).days])


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Los_Angeles", "+05:30", "-03:30"])
def test_a_zoned_time_keeps_its_own_weekday(api, zone):
    fixed = zone[0] in "+-" and datetime.strptime(zone, "%z").tzinfo
    first = datetime(2024, 3, 1, 23 if zone[0] in "A-" else 0, tzinfo=fixed or ZoneInfo(zone))
    moments = [first + timedelta(n) for n in range(56)]
    sales = [100 + 100 * (moment.weekday() == 5) for moment in moments]
    typed = pa.array([m.astimezone(UTC) for m in moments], pa.timestamp("us", zone))
    for content in (
        priced([moment.isoformat() for moment in moments], "day", sales),
        as_parquet(day=typed, price=sales),
        as_arrow(day=typed, price=sales),
    ):
        model = api.upload(content, seasonality="weekday")
        late = datetime(2024, 4, 6, 23, tzinfo=timezone(timedelta(hours=-8))).isoformat()
        assert prices(api, model, ["2024-04-05", "2024-04-06", late]) == approx([100, 200, 200])
        answer = api.ask_table(model, content, accept="text/csv").text.splitlines()[1]
        assert datetime.fromisoformat(answer.split(",")[0]) == first


@pytest.mark.parametrize("frequency", "DMQY")
def test_periods_of_pandas_are_dates(api, frequency):
    periods = pd.period_range("2015-01-01", periods=9, freq=frequency)
    days = (periods.start_time - pd.Timestamp(START)).days
    model = api.upload(pd.DataFrame({"when": periods, "price": days}).to_parquet())
    assert prices(api, model, str(START)) == approx([0], abs=1e-6)


def test_the_last_moment_of_all_is_a_date_and_a_wild_value(api):
    end = datetime(9999, 12, 31, 23, 59, 59, 997_000)
    moments = [datetime(2024, 1, 1 + n) for n in range(20)] + [end]
    sales = [*range(20), 3]
    for content in (priced(moments, "day", sales), as_parquet(day=moments, price=sales)):
        model = api.upload(content)
        assert feature(model)["max"] in warning(model, "wild_value")["message"]
        assert "extrapolation" not in codes(api.predict(model, str(end)))
        assert api.http.get(f"/models/{model['id']}/plots/fit.svg").status_code == 200
        mended = api.upload(content, na_values=feature(model)["max"])
        assert mended["coefficients"]["day"] == approx(1)


def test_a_model_of_format_1_reads_cells_as_it_was_trained_to(api):
    """Its zones are UTC, its year 60 is 2060, its bytes are hexadecimal, and it knows no unit."""
    folder = FIXTURES / "cells-of-format-1"
    export = (folder / "export.json").read_bytes()
    for _ in range(2):
        model = ok(
            api.http.post("/models/import", params={"name": new_name()}, content=export), 201
        )
        for file, expected in json.loads((folder / "answers.json").read_text()).items():
            assert ok(api.ask_table(model, (folder / file).read_bytes()))["predictions"] == expected
        export = api.http.get(f"/models/{model['id']}/export").content
