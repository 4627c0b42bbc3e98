"""A row has one prediction, whatever shape or format it is sent in."""

import io
import json
import shutil
from datetime import date

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.api import FIXTURES, Api, ok
from tests.support.servers import Server

TYPES = {"c": pl.String, "n": pl.Float64, "d": pl.Date}
# Each is something else to some reader: the pool's name, a gap, a number, a boolean or a date.
LEVELS = ["(Other)", "(other)", "((other))", "NA", "null", "7", "007", "7.5", "true", "2024-01-31"]
LEVELS += ["a", "b, c", 'd"', "Straße", "Ǆ", "Ａ1"]  # noqa: RUF001
VALUES = {
    "c": st.sampled_from(LEVELS),
    "n": st.integers(-(10**6), 10**6).map(lambda thousandths: thousandths / 1_000),
    "d": st.dates(date(2023, 1, 1), date(2023, 9, 30)),
}
RESPELLINGS = st.sampled_from([str, str, str.upper, str.lower, " {} ".format, "{}.0".format])
NEW_VALUES = {
    "c": st.builds(lambda respell, level: respell(level), RESPELLINGS, VALUES["c"]),
    "n": VALUES["n"] | st.sampled_from([5e3, -0.0, 1e-7]),
    "d": st.dates(date(2022, 1, 1), date(2024, 1, 1)),
}


@st.composite
def cases(draw):
    """A table, the options of its training, and new rows."""
    names = draw(st.permutations(list(TYPES)))[: draw(st.integers(1, 3))]
    x = {}
    for name in names:
        values = draw(st.lists(VALUES[name], min_size=3, max_size=6, unique_by=_key))
        values += [None] * draw(st.booleans())
        x[name] = draw(st.permutations((values * 8)[:24]))
    options = {"penalty": "ridge", "alpha": 0.1, "max_levels": draw(st.sampled_from([2, 200]))}
    options["target_transform"] = draw(st.sampled_from(["none", "log"]))
    if names != ["c"]:
        options |= {"degree": draw(st.integers(1, 3)), "extrapolate": "tangent"}
    if "d" in names:
        options["seasonality"] = ["weekday", "month"]
    known = {name: st.sampled_from(x[name]) for name in names}
    row = st.fixed_dictionaries({n: known[n] | NEW_VALUES[n] | st.none() for n in names})
    y = [10 + index * 7 % 24 for index in range(24)]
    return x, y, options, draw(st.lists(row, min_size=2, max_size=3))


def _key(value):
    return str(value).casefold()


def as_json(value):
    return json.loads(json.dumps(value, default=date.isoformat))


def json_shapes(row):
    record, values = as_json(row), as_json(list(row.values()))
    yield record
    yield [record]
    yield [record] * 9  # Long lists of records have a parser of their own.
    yield {f" {name.upper()}": value for name, value in reversed(record.items())}
    yield {name: [value] for name, value in record.items()}
    yield [values]
    yield values


def files(row):
    def written(write, **options):
        output = io.BytesIO()
        write(output, **options)
        return output.getvalue()

    # Without the note, a row of gaps would be a blank line.
    one = pl.DataFrame([row], {name: TYPES[name] for name in row}).with_columns(note=pl.lit("x"))
    many = pl.concat([one] * 250)  # Long columns are parsed in bulk.
    yield "text/csv", written(one.write_csv)
    yield "text/csv", written(many.write_csv)
    yield "text/tab-separated-values", written(one.write_csv, separator="\t")
    yield "application/x-ndjson", written(one.write_ndjson)
    yield "application/vnd.apache.parquet", written(one.write_parquet)
    yield "application/vnd.apache.arrow.file", written(many.write_ipc)
    yield "application/vnd.apache.arrow.stream", written(one.write_ipc_stream)
    yield "application/vnd.ms-excel", written(one.write_excel)


def outcome(response):
    """The price and the warnings, or the code of the refusal."""
    answer = response.json()
    if response.status_code == 422:
        return answer["code"]
    (price,) = set(ok(response)["predictions"])
    return price, sorted((each["code"], each.get("feature", "")) for each in answer["warnings"])


@settings(max_examples=40)
@given(cases(), st.sampled_from(["average", "error"]))
@example(
    (
        {"c": ["(Other)"] * 3 + ["a"] * 2 + ["b"]},
        [100, 100, 100, 1, 1, 5],
        {"max_levels": 2},
        [{"c": level} for level in ("(Other)", "(other)", "b")],
    ),
    "error",
)
def test_every_shape_and_format_of_a_row_predicts_alike(api, case, unknown):
    x, y, options, rows = case
    model = api.train(x=as_json(x), y=y, categorical=["c"] * ("c" in x), **options)
    prices = []
    for row in ({name: each[name] for name in x} for each in rows):
        found = [outcome(api.ask(model, shape, unknown=unknown)) for shape in json_shapes(row)]
        found += [outcome(api.ask_table(model, c, kind, unknown=unknown)) for kind, c in files(row)]
        assert found == [found[0]] * len(found), (row, options)
        if found[0] == "unknown_value":
            continue
        prices.append((row, found[0][0]))
        if unknown == "error":  # The inference protocol has no other way.
            inputs = [
                {"name": n, "shape": [1], "datatype": "FP64" if n == "n" else "BYTES", "data": [v]}
                for n, v in as_json(row).items()
            ]
            answer = ok(api.http.post(f"/v2/models/{model['name']}/infer", json={"inputs": inputs}))
            assert answer["outputs"][0]["data"] == [found[0][0]]
    if prices:
        together = api.predict(model, as_json([row for row, _ in prices]), unknown=unknown)
        assert together["predictions"] == [price for _, price in prices]


@pytest.mark.parametrize("level", ["(Other)", "(other)"])
def test_a_level_named_like_the_pool_keeps_its_own_price(api, level):
    x, y = {"c": [level] * 3 + ["a"] * 2 + ["b"]}, [100, 100, 100, 1, 1, 5]
    model = api.train(x=x, y=y, max_levels=2)
    levels = model["features"][0]["levels"]
    assert levels == [level, "a", "((other))"]
    asked = [*levels, "(OTHER)", "b", "new"]
    assert api.predict(model, {"c": asked})["predictions"] == [100, 1, 5, 100, 5, 5]


def test_so_does_one_that_was_stored_beside_a_pool_of_its_name(tmp_path):
    shutil.copy(FIXTURES / "format-1-every-term" / "registry.sqlite", tmp_path / "slopewise.db")
    with Server(tmp_path) as server:
        for level, price in {"(Other)": 100, "(OTHER)": 100, "(other)": 5, "b": 5}.items():
            for x in json_shapes({"c": level}):
                assert set(Api(server).predict("pool", x)["predictions"]) == {price}
