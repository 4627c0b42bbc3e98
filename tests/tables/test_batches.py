"""Pricing a whole file: rows with no price, warnings that count, and the formats of answers."""

import io
import json
import math
from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx

from app.core import fit
from tests.support.api import codes, ok, refused
from tests.support.tables import as_csv, as_parquet, warning

X = {"size": [40 + 3 * n for n in range(60)], "town": ["Ash", "Elm", "Oak"] * 20}
Y = [100 * size + 37 * (n * n % 11) for n, size in enumerate(X["size"])]
MIXED = {
    "size": [50, 60, None, "ask", 9_000, "70 mi", 80],
    "town": ["Ash", "Yew", "Elm", "Elm", "Oak", "Ash", None],
}
GOOD = [0, 4]
READERS = {
    "application/vnd.apache.parquet": pq.read_table,
    "application/vnd.apache.arrow.file": lambda file: pa.ipc.open_file(file).read_all(),
    "application/vnd.apache.arrow.stream": lambda file: pa.ipc.open_stream(file).read_all(),
}


@pytest.fixture(scope="module")
def model(api):
    return api.train(x=X, y=Y)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_unknown_skip_prices_the_rows_that_can_be(api, loss):
    model = api.train(x=X, y=Y if loss == "squared" else [y % 2 for y in Y], loss=loss)
    options = {"interval": 0.9, "explain": True}
    refused(api.ask(model, MIXED), "unknown to skip")
    answer = api.predict(model, MIXED, unknown="skip", **options)
    alone = api.predict(model, {k: [v[row] for row in GOOD] for k, v in MIXED.items()}, **options)
    for key in alone.keys() - {"model", "interval_method", "warnings"}:
        assert answer[key] == [alone[key][0], None, None, None, alone[key][1], None, None]
    assert {(w["code"], w["feature"]): w["rows"] for w in answer["warnings"] if "feature" in w} == {
        ("stray_cell", "size"): [3, 5],
        ("unknown_value", "town"): [1, 6],
        ("unknown_value", "size"): [2],
        ("extrapolation", "size"): [4],
    }
    text = api.ask_table(model, as_csv(**MIXED), accept="text/csv", unknown="skip", **options).text
    table = pd.read_csv(io.StringIO(text))
    added = table.drop(columns=["size", "town", "warnings"])
    assert added.dropna().index.tolist() == added.dropna(how="all").index.tolist() == GOOD
    assert table["warnings"][1] == "unknown_value: town"


def test_every_row_may_be_skipped_and_so_may_one_that_overflows(api, model):
    alone = api.predict(
        model, {"size": 5, "town": "Yew"}, unknown="skip", interval=0.9, explain=True
    )
    assert alone["predictions"] == alone["lower"] == alone["explanations"] == [None]
    answer = api.predict(model, [[50, "Ash"], [1e308, "Ash"]], unknown="skip")
    assert (answer["predictions"][1], warning(answer, "overflow")["rows"]) == (None, [1])
    values = fit([1, 2, 3], [2, 4, 6]).predict([math.nan, 2], unknown="skip")
    assert values == approx([math.nan, 4], nan_ok=True)


def test_scoring_leaves_out_the_skipped_rows(api, model):
    path = f"/models/{model['id']}/metrics"
    scores = ok(api.http.post(path, json={"x": MIXED, "y": [5_000] * 7, "unknown": "skip"}))
    predictions = api.predict(model, MIXED, unknown="skip")["predictions"]
    assert scores["rows"] == 2
    assert scores["mae"] == approx(sum(abs(predictions[row] - 5_000) for row in GOOD) / 2)


@pytest.mark.parametrize(
    ("asked", "listed"), [({}, 10), *(({"warning_rows": n}, n) for n in (0, 25))]
)
def test_a_warning_counts_all_its_rows_and_lists_some(api, model, asked, listed):
    x = {"size": [1_000] * 30, "town": ["Ash"] * 30}
    for answer in (api.predict(model, x, **asked), ok(api.ask_table(model, as_csv(**x), **asked))):
        found = warning(answer, "extrapolation")
        assert (found["count"], found["rows"]) == (30, list(range(listed)))


@pytest.mark.parametrize("kind", READERS)
def test_parquet_and_arrow_answers_have_the_columns_of_csv(api, model, kind):
    columns = {
        "size": [50, 60, 70],
        "town": ["Ash", "Yew", "Elm"],
        "zip": ["02139", "10001", "=1+2"],
        "prediction": [1.5, None, 2.5],
    }
    query = {"unknown": "skip", "interval": 0.9, "explain": True}
    for content, sent in (
        (as_csv(**columns), "text/csv"),
        (as_parquet(**columns), "application/vnd.apache.parquet"),
        (json.dumps({"x": columns}), "application/json"),
    ):
        response = api.ask_table(model, content, sent, accept=f"text/csv;q=0.5, {kind}", **query)
        assert (response.headers["content-type"], response.headers["x-model-id"]) == (
            kind,
            model["id"],
        )
        table = READERS[kind](pa.BufferReader(response.content)).to_pydict()
        text = api.ask_table(model, content, sent, accept="text/csv", **query).text
        assert list(table) == text.splitlines()[0].split(",")
        assert [table[name] for name in list(table)[:4]] == list(columns.values())
        assert table["prediction"] == api.predict(model, columns, **query)["predictions"]
    typed = as_parquet(size=[50], town=["Ash"], seen=[date(2024, 1, 5)])
    table = READERS[kind](pa.BufferReader(api.ask_table(model, typed, accept=kind).content))
    assert table["seen"].to_pylist() == [date(2024, 1, 5)]


@pytest.mark.parametrize(
    ("encoding", "query", "marked"),
    [("utf-8", {}, False), ("utf-8-sig", {}, True), ("utf-16", {"encoding": "utf-16"}, True)],
)
def test_a_byte_order_mark_goes_back(api, model, encoding, query, marked):
    content = "size,town,note\n50,Ash,é\n".encode(encoding)
    answer = api.ask_table(model, content, accept="text/csv", **query).content.decode()
    assert answer.startswith("\ufeff" * marked + "size,town,note,prediction\n50,Ash,é,")


GOOD_RECORD, TWICE = (
    '{"size": 50, "town": "Ash", "at": "10:30"}',
    '{"size": 5, "town": "Ash", "size" :6}',
)


@pytest.mark.parametrize(
    "x",
    [
        TWICE,
        f"[{TWICE}]",
        f"[{GOOD_RECORD}, {TWICE}]",
        f"[{f'{GOOD_RECORD},' * 30}{TWICE}]",
        f'[{TWICE}, {{"size": {10**30}, "town": "Ash"}}]',
        '{"size": [50], "town": ["Ash"], "size": [60]}',
    ],
)
def test_a_repeated_key_is_refused_in_every_shape(api, model, x):
    for path, more in ((f"/models/{model['id']}/predict", ""), ("/models", ', "name": "twice"')):
        refused(api.http.post(path, content=f'{{"x": {x}{more}}}'), "'size'", "twice")


def test_a_repeated_key_is_refused_in_files(api, model):
    nested = '{"size": 50, "town": "Ash", "more": {"size": 1, "note": "a: b"}}'
    assert codes(ok(api.ask_table(model, f"{GOOD_RECORD}\n{nested}\n"))) == []
    refused(api.ask_table(model, f"{GOOD_RECORD}\n{TWICE}\n"), "'size'", "twice", "line 2")
    refused(api.ask_table(model, f"[{GOOD_RECORD}, {TWICE}]"), "'size'", "twice")
