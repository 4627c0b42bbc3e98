"""A file's long column is read in bulk, and JSON's cell by cell. One odd cell counts in both."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from tests.support.api import ok
from tests.support.tables import feature, priced

ROWS = 700


def moment(n, pattern):
    """Its day is never past the twelfth, so it reads both ways."""
    return (datetime(2020, 1 + n % 12, 1 + n // 12 % 12) + timedelta(minutes=n)).strftime(pattern)


# How a column's usual cells are written, and the odd ones to hide among them.
COLUMNS = {
    "bare": (str, ["007", "1,200", "1.200", "5k", "1,5", "$5", "5 km", "(5)"]),
    "thousands": (lambda n: f"{1_000 + 7 * n:,}", ["1,234,567", "1.5", "1,5", "12"]),
    "millions": (lambda n: f"{n**3:,}", ["007", "1,5", "1.5", "-1,200"]),
    "three places": (lambda n: f"{1 + n / 1_000:.3f}", ["0.125", "850", "1,5", "1.200.000"]),
    "commas": (lambda n: f"{n},5", ["1.200", "1.5", "1.200,5", "-3,25"]),
    "kilometres": (lambda n: f"{n} km", ["1,5 km", "1.5 km", "1,200 km", "1.200 km", "5 mi", "km"]),
    "comma kilos": (lambda n: f"{n},5 kg", ["1.200 kg", "1.5 kg", "7"]),
    "point kilos": (lambda n: f"{1 + n / 1_000:.3f} kg", ["850 kg", "1,5 kg", "0.5 kg"]),
    "degrees": (lambda n: f"{n / 10 - 35:.1f} °C", ["-200 °C", "70 °F", "?"]),
    "euros": (lambda n: f"{1_000 + 7 * n:,} €", ["1,5 €", "1.5 €", "$5", "1,234,567 €"]),
    "millions of things": (lambda n: f"{1 + n / 100:.2f}M", ["900k", "950000", "$2M"]),
    "minutes": (lambda n: f"{n} min", ["2 h", "1h 30m", "90"]),
    "laps": (lambda n: f"{20 + n // 60}:{n % 60:02}", ["1:02:10", "10:02:10", "5"]),
    "percent": (lambda n: f"{n / 10}%", ["12", "0", "1,5%"]),
    "slashes": (
        lambda n: moment(n, "%m/%d/%Y %H:%M"),
        ["01/13/2020 10:00", "13/01/2020 10:00", "2020-01-13", "02/30/2020 10:00"],
    ),
    "iso": (lambda n: moment(n, "%Y-%m-%d %H:%M"), ["01/02/2020", "20200105", "soon", "5"]),
}


def outcome(response):
    answer = response.json()
    if response.status_code != 201:
        return {"code": answer["code"]}
    warnings = [(each["code"], each.get("count")) for each in answer["warnings"]]
    same = {key: answer.get(key) for key in ("features", "spelling", "coefficients")}
    return same | {"warnings": warnings}


@pytest.mark.parametrize("stray", ["error", "skip"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_file_and_json_agree(api, kind, stray):
    write, odd_cells = COLUMNS[kind]
    values = np.random.default_rng(0).normal(100, 10, ROWS).round().astype(int).tolist()
    for odd in (None, *odd_cells):
        cells = [odd if odd and n == 500 else write(n) for n in range(ROWS)]
        from_file = api.post_file(priced(cells, prices=values), stray=stray)
        from_json = api.post(x={"size": cells}, y=values, stray=stray)
        assert outcome(from_file) == outcome(from_json), odd


def test_one_telling_cell_settles_a_long_column(api):
    cells = [moment(n, "%m/%d/%Y %H:%M") for n in range(ROWS)]
    for telling, last in (("12/13/2021 10:00", "month first"), ("13/12/2021 10:00", "day first")):
        model = ok(api.post_file(priced([*cells[:500], telling, *cells[500:]])), 201)
        assert (feature(model)["max"], model["spelling"]) == ("2021-12-13T10:00:00", {"size": last})
