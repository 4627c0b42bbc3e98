import csv
import gzip
import io
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import codes, messages, ok, refused

TOWNS = ["Ávila", "León", "Soria, old town"]
RNG = np.random.default_rng(0)
RECORDS = [
    {
        "town": TOWNS[index % 3],
        "size": None if index == 4 else round(RNG.uniform(40, 2_000), 2),
        "sold": date(2024, 1, 1) + timedelta(int(RNG.integers(300))),
        "zip": ["02139", "10001"][index // 3 % 2],
        "lift": bool(RNG.integers(2)),
        "price": int(RNG.integers(90_000, 400_000)),
    }
    for index in range(36)
]
FRAME = pl.DataFrame(RECORDS)


def as_csv(delimiter=",", quoting=csv.QUOTE_MINIMAL, end="\n", **spell):
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter, quoting=quoting, lineterminator=end)
    writer.writerow(RECORDS[0])
    for record in RECORDS:
        writer.writerow("" if v is None else spell.get(k, str)(v) for k, v in record.items())
    return output.getvalue()


def written(write):
    output = io.BytesIO()
    write(output)
    return output.getvalue()


def arrow_stream(output):
    table = FRAME.to_arrow()
    table = table.set_column(0, "town", table["town"].cast(pa.string()).dictionary_encode())
    with pa.ipc.new_stream(output, table.schema) as writer:
        writer.write_table(table, max_chunksize=10)


def workbook(output):
    with pd.ExcelWriter(output, engine="xlsxwriter") as writer:
        pd.DataFrame({"Read me": ["Prices are in the next sheet"]}).to_excel(writer, index=False)
        pd.DataFrame(RECORDS).to_excel(
            writer, sheet_name="Sales", index=False, startrow=2, startcol=1
        )
        writer.sheets["Sales"].write(0, 1, "Sales of 2024")


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


CLEAN = as_csv()
SAME = {
    "csv": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "tsv": as_csv("\t"),
    "pipes, all quoted": as_csv("|", csv.QUOTE_ALL),
    "json lines": FRAME.write_ndjson(),
    "parquet": written(FRAME.write_parquet),
    "arrow": written(FRAME.write_ipc),
    "arrow stream": written(arrow_stream),
    "xlsx": written(workbook),
    "byte-order mark and CRLF": "\ufeff" + as_csv(end="\r\n"),
    "old Mac": as_csv(end="\r"),
    "titles": "Sales of 2024,,,,,\nprice\nExported,2024-12-01\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n  \n", 3) + ",,,,,\n\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "spaces": as_csv(";").replace(";", " ; "),
    "space before quotes": as_csv(";", csv.QUOTE_ALL).replace(";", "; "),
    "mixed case": CLEAN.replace("León", "LEO\u0301N ", 2).replace("True", "TRUE"),
    "decimal commas": as_csv(";", size=lambda v: str(v).replace(".", ",")),
    "european": as_csv(
        ";", size=european, price=lambda v: f"{european(v)} €", sold="{:%d.%m.%Y}".format
    ),
    "points for thousands": as_csv(";", size=european, price=european),
    "spaces for thousands": as_csv(";", size=lambda v: european(v).replace(".", "\xa0")),
    "american": as_csv(size="{:,}".format, price="${:,}".format, sold="{:%m/%d/%y}".format),
    "month names": as_csv(sold="{:%d %b %Y}".format, price="{:e}".format),
    "NA for a gap": CLEAN.replace(",,", ",N/A,"),
}


@pytest.fixture(scope="module")
def from_json(api):
    return api.train(x=[r | {"sold": str(r["sold"])} for r in RECORDS], target="price")


def test_the_table_is_typed_and_fitted_as_pandas_would(from_json):
    table = pd.DataFrame(RECORDS)
    table["sold"] = [(day - date(1970, 1, 1)).days for day in table["sold"]]
    table["size:missing"] = table["size"].isna()
    table = table.fillna({"size": table["size"].mean()}).astype({"lift": str})
    terms = pd.get_dummies(table.drop(columns="price"), prefix_sep="=", drop_first=True)
    terms = terms.rename(columns={"lift=True": "lift=true"}).assign(intercept=1).astype(float)
    expected = dict(zip(terms, np.linalg.lstsq(terms, table["price"])[0], strict=True))
    assert from_json["coefficients"] | {"intercept": from_json["intercept"]} == pytest.approx(
        expected
    )
    assert from_json["options"]["order_by"] == "sold"


@pytest.mark.parametrize("form", SAME)
def test_one_table_gives_one_model_and_one_prediction(api, from_json, form):
    model = api.upload(SAME[form])
    for key in ("rows", "features", "coefficients", "intercept", "validation", "warnings"):
        assert model[key] == from_json[key]
    expected = api.predict(from_json, [r | {"sold": str(r["sold"])} for r in RECORDS])
    assert ok(api.ask_table(model, SAME[form]))["predictions"] == expected["predictions"]


def small(*cells, header="size,price"):
    return "\n".join([header, *(f"{cell},{10 + 3 * row}" for row, cell in enumerate(cells))]) + "\n"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (small(1, 2, "ask", 4, 5), ["line 4", "'size'", "'ask'", "categorical"]),
        (
            'Title\n\nnote,size,price\n"two\nlines",1,5\n\nb,2,6\nc,3x,7\nd,4,9\n',
            ["line 8", "'3x'"],
        ),
        (small(80, 95, "007", 120, 64), ["line 4", "leading zero"]),
        (small(1, "inf", 3, 4), ["line 3", "finite"]),
        (small("$5", "$7", "€6", "$9"), ["line 4", "currency"]),
        (small('"1,200"', '"1,350"', 900), ["line 2", "decimal"]),
        (small("120.000 €", "135.000 €", "99.000 €"), ["line 2", "decimal"]),
        (small("1.200", "1.350", 900), ["line 2", "decimal"]),
        (small(1.5, 2.25, '"3,5"', 4.5), ["line 4", "decimal"]),
        (small("01/02/2024", "03/04/2024", "05/06/2024"), ["line 2", "day_first"]),
        (small("13/02/2024", "14/04/2024", "05/26/2024"), ["line 4", "day_first"]),
        (small("2024-01-05", "2024-02-30", "2024-03-01", "2024-04-01"), ["line 3", "not a date"]),
        (small("a", "b", "a", "b", "Total"), ["line 6", "totals row"]),
        (small("a", "b", "a", "b") + "Total sales,58\nAverage,14.5\n", ["line 6", "totals row"]),
        (small("a", "a") + "a Total,23\nb,5\nb,6\nb Total,11\n", ["line 4", "totals row"]),
        ("kind,price\nTotal,9\na,2\nb,3\na,4\n", ["line 2", "totals row"]),
        (small("50%", "58%", 59, "40%"), ["line 4", "%"]),
        (small(1, 2, 3) + "size,price,town\n4,5,a\n5,7,b\n", ["Line 5 has 3 cells"]),
        (
            pd.DataFrame(
                {"price": [1, 2], "m": pd.period_range("2020", periods=2, freq="h")}
            ).to_parquet(),
            ["'m'", "special type"],
        ),
        (small(1, 2, 3, 5) + ",58\n", ["line 6", "totals row"]),
        (small(1, 2, 3, 5) + "11,58\n", ["line 6", "totals row"]),
        (small("1,2", "2,5", "3,1", header="size,Size ,price"), ["line 1", "more than once"]),
        (small(1, "2,2", 3), ["Line 3 has 3 cells"]),
        (small("1,1", 2, "3,1", header="a,b,price"), ["Line 3 has 2 cells"]),
        (small("1,ok", '2,"', "3,ok", '4,"', header="size,note,price"), ["Line 3", "stray quote"]),
        (small(1, '"2', 3), ["Line 3", "quote"]),
        (small(1, 2, header="size,prize"), ["Did you mean 'prize'"]),
        (small("León", "Ávila", "León").encode("cp1252"), ["Line 2", "encoding"]),
        (small(1, 2, 3).encode("utf-16"), ["encoding"]),
        ('{"size": 1, "price": 2}\n\n{"size": 2,\n', ["Line 3", "JSON"]),
        (SAME["parquet"][:-20], ["Parquet"]),
        (SAME["arrow stream"][:900], ["Arrow"]),
        (SAME["xlsx"][:-50], ["xlsx"]),
        (SAME["gzip"][:-9], ["gzip"]),
        ("size,price\n", ["no rows"]),
        ("", ["empty"]),
    ],
    ids=lambda value: "" if isinstance(value, str | bytes) else " ".join(value),
)
def test_what_cannot_be_read_for_sure_is_refused_by_line(api, content, words):
    refused(api.post_file(content), *words)


@pytest.mark.parametrize(
    ("cells", "options", "low", "high"),
    [
        (['"1,200"', '"1,350"', 900], {"decimal": "."}, 900, 1_350),
        (['"1,200"', '"1,350"', 900], {"decimal": ","}, 1.2, 900),
        (["1.200", "1.350", 2], {}, 1.2, 2),
        (["1.200", "1.350", 900], {"decimal": "."}, 1.2, 900),
        (["1.200", "1.350", 900], {"decimal": ","}, 900, 1_350),
        (["Jan-24", "03/2024", "Monday 1 April 2024"], {}, "2024-01-01", "2024-04-01"),
        (["7%", "15%", "1.5%"], {}, 0.015, 0.15),
        (['"($1,200)"', "-$5", "$80"], {}, -1_200, 80),
        (
            ["01/02/2024", "03/04/2024", "05/06/2024"],
            {"day_first": True},
            "2024-02-01",
            "2024-06-05",
        ),
        (
            ["2024-01-01T01:00+01:00", "1/13/2024 1:30 PM", "Jan 5 2024"],
            {},
            "2024-01-01T01:00:00",
            "2024-01-13T13:30:00",
        ),
    ],
)
def test_cells_have_their_right_values(api, cells, options, low, high):
    (feature,) = api.upload(small(*cells), **options)["features"]
    assert (feature["min"], feature["max"]) == (low, high)


def test_the_encoding_option_reads_other_text(api):
    for encoding in ("cp1252", "utf-16"):
        model = api.upload(small("León", "Ávila", "León").encode(encoding), encoding=encoding)
        assert model["features"][0]["levels"] == ["León", "Ávila"]


def test_useless_columns_are_left_out_unless_named(api):
    lines = [
        f'{n},{n + 70},{n} Elm St,,{n % 3 or "many"},5" pipe,{n * n % 7},{n}' for n in range(20)
    ]
    content = "\n".join([",House ID,address,notes,rooms,pipe,size,price", *lines])
    model = api.upload(content)
    assert [feature["name"] for feature in model["features"]] == ["rooms", "pipe", "size"]
    assert model["features"][1]["levels"] == ['5" pipe']
    assert codes(model)[:5] == ["column_skipped"] * 4 + ["mixed_column"]
    assert list(api.upload(content, features=["house id"])["coefficients"]) == ["House ID"]


def test_a_long_column_of_amounts_keeps_its_checks(api):
    amounts = [f'"${1_000 + 7 * n:,}"' for n in range(300)]
    assert api.upload(small(*amounts))["features"][0]["max"] == 3_093
    assert api.upload(small(*amounts), decimal=",")["features"][0]["max"] == 3.093
    refused(api.post_file(small(*amounts, "€5")), "line 302", "currency")


def test_an_address_of_two_lines_is_one_cell(api):
    content = small(*(f'{n},"1 Elm St,\nAshby, LE"' for n in range(4)), header="size,address,price")
    assert api.upload(content)["rows"] == 4


def test_a_level_may_be_called_total(api):
    assert api.upload(small("Total", "Shell", "Total", "Shell"))["rows"] == 4
    assert api.upload(small("Shell", "Shell", "Total"), categorical=["size"])["rows"] == 3


def test_the_index_of_pandas_is_no_feature_in_any_format(api):
    table = pd.DataFrame({"why": ["price", "size"] * 3, "price": [5, 1, 6, 2, 7, 0]}).sort_values(
        "price"
    )
    for content in (table.to_csv(), table.to_parquet()):
        assert api.upload(content)["coefficients"] == {"why=size": -5}


def test_an_unused_column_can_settle_the_decimal(api):
    content = "size;rate;price\n1;1,5;100.000\n2;2,5;200.000\n3;2;300.000\n"
    assert api.upload(content, exclude=["rate"])["coefficients"] == {"size": 100_000}


def test_unused_columns_are_not_checked(api):
    content = small("1,oops,a,a", "2,1,a,a", "4,2,a,a", header="size,junk,twice,twice,price")
    assert list(api.upload(content, exclude=["junk", "twice"])["coefficients"]) == ["size"]


def test_rare_levels_are_pooled_with_new_ones(api):
    towns = ["a"] * 6 + ["b"] * 6 + ["c", "d", "e", None]
    model = api.train(x={"town": towns}, y=[1] * 6 + [2] * 6 + [6, 7, 8, 0], max_levels=2)
    assert model["coefficients"] == {"town=b": 1, "town=(other)": 6, "town:missing": -1}
    assert api.predict(model, ["c", "new", None])["predictions"] == [7, 7, 0]
    assert "ridge" in messages(model)


def test_levels_all_have_keys_under_a_penalty_or_with_no_intercept(api):
    body = {"x": ["a", "b", "c"] * 5, "y": [1, 2, 6] * 5}
    assert api.train(**body, fit_intercept=False)["coefficients"] == {"x=a": 1, "x=b": 2, "x=c": 6}
    for penalty in ("ridge", "lasso"):
        renamed = body | {"x": ["z", "b", "c"] * 5}
        first, second = (api.train(**each, penalty=penalty, alpha=0.3) for each in (body, renamed))
        assert len(first["coefficients"]) == 3
        assert api.predict(first, "a")["predictions"] == pytest.approx(
            api.predict(second, "z")["predictions"]
        )


def test_a_level_that_a_fold_never_saw_counts_as_average(api):
    model = api.train(x=["a", *"bbbb", *"cccc"], y=[100, *[0] * 4, *[10] * 4], folds=9)
    assert model["validation"]["mae"] == pytest.approx(95 / 9)


def test_seasonality_finds_the_weekend(api):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(90)]
    y = [n + 50 * (day.weekday() == 5) for n, day in enumerate(days)]
    model = api.train(x={"day": list(map(str, days))}, y=y, seasonality=["weekday", "month"])
    assert "unknown_value" in codes(api.predict(model, "2024-06-01"))
    assert "unknown_value" not in codes(api.predict(model, "2025-02-01"))
    assert model["coefficients"]["day:weekday=Saturday"] == pytest.approx(50)
    assert api.predict(model, ["2024-06-01", "2024-06-02"])["predictions"] == pytest.approx(
        [202, 153]
    )


WORDS = st.text("abéß日 ,;|\t\"'\n=", max_size=5).map("w{}w".format)


@settings(max_examples=60)
@given(
    levels=st.lists(WORDS, min_size=2, max_size=3, unique_by=str.casefold),
    numbers=st.lists(st.integers(-(10**8), 10**8), min_size=9, max_size=14, unique=True),
    order=st.permutations(["kind", "size", "price"]),
    delimiter=st.sampled_from(",;\t|"),
    spell=st.sampled_from(["{:.2f}".format, "{:,.2f}".format, european]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    above=st.sampled_from(["", "\ufeff", "A title\n\n"]),
)
def test_random_tables_in_random_dialects(
    api, levels, numbers, order, delimiter, spell, quoting, end, above
):
    records = [
        {"kind": levels[n % len(levels)], "size": value / 100, "price": n * n + 0.5}
        for n, value in enumerate(numbers)
    ]
    output = io.StringIO()
    writer = csv.DictWriter(output, order, delimiter=delimiter, quoting=quoting, lineterminator=end)
    writer.writeheader()
    writer.writerows(record | {"size": spell(record["size"])} for record in records)
    model = api.upload(above + output.getvalue(), features=["kind", "size"])
    assert model["features"][0]["levels"] == sorted(levels)
    assert model["coefficients"] == api.train(x=records, target="price")["coefficients"]


@settings(max_examples=250)
@given(
    form=st.sampled_from(["csv", "json lines", "parquet", "arrow", "arrow stream", "xlsx", "gzip"]),
    place=st.floats(0, 1),
    noise=st.binary(max_size=12),
    keep=st.booleans(),
)
def test_damaged_bytes_give_a_model_or_a_refusal(api, form, place, noise, keep):
    content = SAME[form].encode() if isinstance(SAME[form], str) else SAME[form]
    cut = int(place * len(content))
    response = api.post_file(content[:cut] + noise + content[cut + len(noise) :] * keep)
    assert response.status_code in (201, 413, 422), response.text
