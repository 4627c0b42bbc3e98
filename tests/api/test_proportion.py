"""A small request cannot cost much: large answers, long names, sparse records and many folds."""

import gzip
import io
import json
import sys

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from app.core import fit
from tests.support.api import FIXTURES, THREE, Api, line, new_name, ok, refused
from tests.support.load import raw_post
from tests.support.servers import Server, eventually, memory

RNG = np.random.default_rng(0)
NAMES = ["size", "año " * 40]
ROWS = pl.DataFrame(RNG.normal(size=(400, 2)), NAMES)
FULL = {"interval": 0.9, "explain": True}
LIMIT = 1_000_000


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("limited"), max_answer_bytes=LIMIT) as server:
        yield Api(server)


def asking(form, api, model, rows, options):
    table = ROWS.sample(rows, with_replacement=True, seed=0)
    if form == "json":
        return api.ask(model, table.rows(), **options)
    if form == "v2":
        inputs = [{"name": "x", "shape": [rows, 2], "datatype": "FP64", "data": table.rows()}]
        body = {"inputs": inputs, "parameters": options}
        return api.http.post(f"/v2/models/{model['name']}/infer", json=body)
    return api.ask_table(model, table.write_csv(), accept=form, **options)


@pytest.mark.parametrize(
    "form", ["json", "v2", "*/*", "text/csv", "application/vnd.apache.arrow.file"]
)
@pytest.mark.parametrize("options", [{}, FULL], ids=["plain", "full"])
def test_the_limit_is_near_the_answers_real_size(limited, form, options):
    model = limited.train(x=ROWS.to_dict(as_series=False), y=RNG.normal(size=400).tolist())
    per_row = len(asking(form, limited, model, 2_000, options).content) / 2_000
    within = asking(form, limited, model, int(0.9 * LIMIT / per_row), options)
    assert (within.status_code, len(within.content) < LIMIT) == (200, True)
    past = asking(form, limited, model, int(1.1 * LIMIT / per_row), options)
    assert "limit is 1,000,000" in str(ok(past, 413))


def test_short_numbers_are_not_counted_as_long_ones(limited):
    model = limited.train(**THREE)
    assert len(limited.ask(model, [90] * 110_000).content) > 0.98 * LIMIT
    refused(limited.ask(model, [90] * 112_000), "about 1,008,000 bytes", status=413)


def test_labels_warnings_and_the_tables_own_cells_count(limited):
    model = limited.train(x=[1, 2, 3, 4] * 2, y=["n" * 900, "y" * 900] * 4, loss="logistic")
    refused(limited.ask(model, [1] * 2_000), "answer", status=413)

    model = limited.train(x={"n" * 900: [1, 2, 3]}, y=[1, 2, 3])
    beyond = {"json": {"x": [9] * 2_000}, "headers": {"Accept": "text/csv"}}
    refused(limited.http.post(f"/models/{model['id']}/predict", **beyond), "answer", status=413)
    assert limited.predict(model, [9] * 100_000)["warnings"][0]["count"] == 100_000
    refused(limited.ask(model, [9] * 100_000, warning_rows=10**6), "answer", status=413)

    model, file = limited.train(**THREE), io.BytesIO()
    pl.DataFrame({"x": [90] * 2_000, "note": ["n" * 900] * 2_000}).write_parquet(file)
    parquet = (model, file.getvalue(), "application/vnd.apache.parquet")
    assert limited.ask_table(*parquet).status_code == 200
    refused(limited.ask_table(*parquet, accept="text/csv"), "answer", status=413)


def test_a_text_that_a_file_keeps_once_counts_for_each_cell(api):
    model, parquet, workbook = api.train(**THREE), io.BytesIO(), io.BytesIO()
    note = pl.lit("n" * 30_000).cast(pl.Categorical)
    pl.DataFrame({"x": np.ones(100_000)}).with_columns(note=note).write_parquet(parquet)
    answer = api.ask_table(model, parquet.getvalue(), "application/vnd.apache.parquet", "text/csv")
    refused(answer, "answer", status=413)
    with xlsxwriter.Workbook(workbook) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", *[90] * 40_000])
        sheet.write_column(0, 1, ["n" * 30_000] * 40_000)
    answer = api.ask_table(model, workbook.getvalue(), "application/vnd.ms-excel")
    refused(answer, "workbook", status=413)


def test_a_list_of_more_items_than_the_fast_parser_counts(api):
    body = b'{"x": 90, "na_values": [%s0]}' % (b"0," * 2**24)
    refused(api.http.post(f"/models/{api.train(**THREE)['id']}/predict", content=body), "na_values")


def test_a_page_of_large_models_counts(limited):
    name, levels = new_name(), [f"{n:a>900}" for n in range(100)]
    for _ in range(5):
        limited.train(name=name, x=levels * 2, y=list(range(200)), categorical=["x"])
    refused(limited.http.get(f"/models/{name}/versions"), "answer", status=413)
    assert ok(limited.http.get(f"/models/{name}/versions?limit=1"))["total"] == 5


def test_a_large_answer_is_the_small_ones_end_to_end(api):
    model = api.train(x={"a": [1, 2, 3, 4, 5], "b": [*"pqpqp"]}, y=[3, 1, 4, 1, 5])
    rows, options = [[1.5, "p"], [2, "new"], [4.25, "q"]], {"unknown": "skip", **FULL}
    few, many = (api.predict(model, rows * times, **options) for times in (1, 40_000))
    for key in ("predictions", "lower", "upper", "explanations"):
        assert many[key] == few[key] * 40_000


def test_an_answer_needs_room_in_the_memory_budget(tmp_path):
    with Server(tmp_path, max_held_memory_bytes="40MB") as server:
        api = Api(server)
        api.train(name="m", **THREE)
        body = gzip.compress(json.dumps({"x": [91] * 500_000, **FULL}).encode())

        def status():
            headers = {"Content-Encoding": "gzip"}
            return api.http.post("/models/m/predict", content=body, headers=headers).status_code

        with server.connect(raw_post("/models/m/predict", b" " * 200_000)[:-1]):
            eventually(lambda: status() == 503)
        eventually(lambda: status() == 200)


def test_names_levels_and_labels_have_a_limit(api):
    long, most = "n" * 1_001, "n" * 1_000
    y = [1, 2, 3, 4] * 2
    refused(api.post(x={long: y}, y=y), "a name of 1,001 characters")
    refused(api.post(x=y, y=y, target=long), "a name of 1,001 characters")
    refused(api.post(x=[long, "a"] * 4, y=y), "the value 'nnn", "1,001 characters")
    refused(api.post(x=y, y=[long, "a"] * 4, loss="logistic"), "the value 'nnn")
    refused(api.post_file(f"{long * 600},price\n1,2\n2,3\n3,5\n"), "600,600 characters")
    refused(api.post(x=y, y=y, na_values=[long]), "na_values", "1,000 characters")
    model = api.train(x={most: [most, "a"] * 4, long: y}, y=y, features=[most])
    export = api.http.get(f"/models/{model['id']}/export").text
    refused(api.http.post("/models/import", content=export.replace(most, long)), "1,001 characters")


def test_an_export_of_the_first_release_opens_with_a_long_name(api):
    export, long = (FIXTURES / "format-1/export.json").read_text(), "n" * 600_000
    imported = api.http.post(
        f"/models/import?name={new_name()}", content=export.replace("rooms", long)
    )
    model = ok(imported, 201)
    row = list(model["example"].values())
    assert long in api.predict(model, row, explain=True)["explanations"][0]["contributions"]
    refused(api.ask(model, [row] * 500, explain=True), "answer", status=413)


def test_records_with_keys_of_their_own_are_refused_unread(api):
    records = [{f"k{n}": 1, "size": n, "price": 2 * n} for n in range(9_000)]
    lines = "\n".join(map(json.dumps, records))
    for answer in (
        api.post(x=records, target="price"),
        api.post_file(lines),
        api.post_file(json.dumps(records)),
        api.http.post("/tables/columns", files={"file": lines.encode()}),
    ):
        refused(answer, "different keys", code="too_many_terms")
    many = [{f"k{n % 900}": 1, "price": n} for n in range(150_000)]
    refused(api.post(x=many, target="price"), "901 columns")
    spread = [{f"k{(10 * n + k) % 4_900}": n for k in range(10)} for n in range(5_000)]
    refused(api.post(x=spread, y=[1] * 5_000), "different keys")
    model = api.train(x=records, target="price", features=["size"])
    assert api.predict(model, records)["predictions"][-1] == pytest.approx(17_998)
    refused(api.ask_table(model, lines, "application/x-ndjson", "text/csv"), "different keys")


def test_sparse_records_that_can_be_trained_on_are(tmp_path):
    records = [{f"k{n % 200}": "yes", "price": n % 200} for n in range(6_000)]
    with Server(tmp_path) as server:
        model = Api(server).train(x=records, target="price", folds=0)
        row = {f"k{n}": "yes" if n == 7 else None for n in range(200)}
        assert Api(server).predict(model, row)["predictions"] == pytest.approx([7])


def test_records_may_differ_in_keys_that_the_model_does_not_use(api):
    path, body = (
        f"/models/{api.train(**THREE)['id']}/predict",
        {"x": [{"x": 80, "n": "a"}, {"x": 90}]},
    )
    answer = api.http.post(path, json=body, headers={"Accept": "text/csv"})
    assert answer.text == "x,n,prediction\n80,a,120000.0\n90,,135000.0\n"


def test_versions_come_in_pages(tmp_path):
    with Server(tmp_path, database="memory") as server:
        for slope in range(103):
            Api(server).train(name="m", **line(slope))

        def page(**query):
            found = ok(server.http.get("/models/m/versions", params=query))
            return [each["version"] for each in found["versions"]], found["total"]

        assert page() == (list(range(1, 101)), 103)
        assert page(limit=2, offset=100) == ([101, 102], 103)
        assert page(offset=103) == ([], 103)
        refused(server.http.get("/models/m/versions?limit=1001"), "limit")


@pytest.mark.skipif(sys.platform != "linux", reason="memory is given back through glibc")
def test_a_worker_gives_back_the_memory_of_many_folds(tmp_path):
    x = RNG.normal(size=(1_000, 200)).round(2)
    with Server(tmp_path) as server:
        Api(server).train(x=x.tolist(), y=x[:, 0].tolist(), folds=1_000)
        eventually(lambda: memory(server.family()[1:]) < 200e6, seconds=20)


def test_a_search_keeps_to_the_degrees_that_its_folds_have_room_for(monkeypatch):
    monkeypatch.setattr("app.core.selection.folds._MOST_GRAM_CELLS", 20 * 4**2)
    x = RNG.normal(size=100)
    tried = fit(x, x**5, degree="auto", folds=20).metrics["candidates"]
    assert [each["degree"] for each in tried] == [1, 2, 3]
