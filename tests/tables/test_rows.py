"""Rows that are not data, and columns that only number the rows."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support.api import codes, ok, refused
from tests.support.tables import as_csv, as_parquet, as_workbook, look_at, priced, warning

HEADER = ["town", "size", "price"]
ROWS = [[["Ash", "Elm", "Oak"][n // 8], 40 + n * n % 37, 900 + 31 * n + n * n] for n in range(24)]


def lines(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def padded(rows):
    return [[*row, *[""] * (3 - len(row))] for row in rows]


WRITERS = [lines, lambda rows: lines(padded(rows), ";"), lambda rows: as_workbook(Sales=rows)]


@pytest.fixture(scope="module")
def clean(api):
    return api.upload(lines([HEADER, *ROWS]))


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    ("above", "below", "line", "count"),
    [
        ([["", "m2", "EUR"]], [], 2, 1),
        ([["", "m2", "$000"]], [], 2, 1),
        ([], [["(24 rows)"]], 26, 1),
        ([], [['Note: 5" pipes only']], 26, 1),
        ([], [[], ["Special value"], [":", "not available", ""]], 27, 2),
        ([["-", "[m²]", ""]], [], 2, 1),
        ([["name", "living area", "asking"], ["", "(sq ft)", "($)"]], [], 2, 2),
        ([], [["Source: the land registry"]], 26, 1),
        ([], [[], ["Prices are provisional"], ["Printed on 5 May 2024"]], 27, 2),
        ([], [["* estimated"], [], ["Notes:"], ["none"]], 26, 3),
    ],
)
def test_units_and_footnotes_are_left_out_by_line(api, clean, write, above, below, line, count):
    content = write([HEADER, *above, *ROWS, *below])
    model = api.upload(content)
    assert model["coefficients"] == clean["coefficients"]
    for answer in (model, look_at(api, content), priced_ := ok(api.ask_table(clean, content))):
        found = warning(answer, "rows_dropped")
        assert (f" {line}, " in found["message"], found["count"]) == (True, count)
    assert len(priced_["predictions"]) == len(ROWS)


def test_a_footnote_may_hold_the_delimiter(api):
    content = priced([1, 2, 3], prices=[2, 4, 6]) + "\nSource: the office, 2024\n"
    assert api.upload(content)["coefficients"] == approx({"size": 2})


@pytest.mark.parametrize(
    "rows",
    [
        [["Ash", "ask"], ["Elm", 50], ["Oak", 60]],
        [["Elm", 50], ["Oak", 60], ["Ash", "on request"]],
        [["Elm", 50], ["Oak", 60], [], ["Ash", "ask"]],
        [["Elm", 50], ["Oak", 60], ["Ash"]],
    ],
)
def test_a_faulty_row_at_either_end_is_not_taken_for_a_note(api, clean, rows):
    refused(api.ask_table(clean, lines([HEADER[:2], *rows])))


def test_a_row_to_be_priced_keeps_its_place(api):
    model = api.upload(as_csv(size=[1, None, 3, 4, 7], age=[3, 1, None, 1, 5], price=range(5)))
    content = "name,size,age\nAl,TBC,unknown\nBo,2,2\nCy,3,3\nThe Old Rectory on Mill Lane,,\n"
    answer = ok(api.ask_table(model, content, unknown="skip"))
    assert [price is None for price in answer["predictions"]] == [True, False, False, False]


def test_the_rows_that_rollup_adds_are_totals(api):
    rows = [[row[0], 2_000 + n % 8, row[2]] for n, row in enumerate(ROWS)]
    added = [
        [town, "", sum(row[2] for row in rows if row[0] == town)] for town in ("Ash", "Elm", "Oak")
    ]
    content = lines([HEADER, *rows, *added, ["", "", sum(row[2] for row in rows)]])
    refused(api.post_file(content), "line 26", code="totals_row")
    assert api.upload(content, stray="skip")["rows"] == 24


@pytest.mark.parametrize("odd", ["Elm,50", "Elm,50,1,2", 'Elm,"50,1', "Page 2"])
def test_stray_skip_leaves_out_a_line_that_is_no_row(api, clean, odd):
    content = lines([HEADER, *ROWS[:9], [odd], *ROWS[9:20], [odd], *ROWS[20:]])
    refused(api.post_file(content), "Line 11", "stray to skip")
    model = api.upload(content, stray="skip")
    found = warning(model, "rows_dropped")
    assert (model["coefficients"], found["count"]) == (clean["coefficients"], 2)
    assert "Line 11" in found["message"]
    refused(api.post_file(content + "Elm,50,-1\n", stray="skip", target_transform="log"), "line 28")


def test_stray_skip_leaves_out_rows_of_json_too(api):
    body = {"x": [[9], [1, 1], [2, 0], [3, 5, 7], [4, 1], [5, 3]], "y": [0, 3, 4, 0, 9, 13]}
    refused(api.post(**body), "x[1]")
    model = api.train(**body, stray="skip")
    assert model["coefficients"] == approx({"x1": 2, "x2": 1})
    assert warning(model, "rows_dropped")["count"] == 2


def summary(label, rows, pick=sum):
    return [label, *(round(float(pick([row[n] for row in rows])), 1) for n in (1, 2))]


def with_subtotals(label):
    groups = [ROWS[start : start + 8] for start in (0, 8, 16)]
    return [row for group in groups for row in (*group, summary(label.format(group[0][0]), group))]


SUMMARISED = {
    "total": [*ROWS, summary("Total", ROWS)],
    "total first": [summary("TOTAL", ROWS), *ROWS],
    "named total": [*ROWS, summary("Total sales", ROWS)],
    "no label": [*ROWS, summary("", ROWS)],
    "average": [*ROWS, summary("Average", ROWS, np.mean)],
    "total, average": [*ROWS, summary("Total", ROWS), summary("Average", ROWS, np.mean)],
    "average, total": [*ROWS, summary("Mean", ROWS, np.mean), summary("Sum", ROWS)],
    "no labels": [*ROWS, summary("", ROWS), summary("", ROWS, np.mean)],
    "mean price": [*ROWS, [*summary("Total", ROWS)[:2], 1_400]],
    "statistics": [*ROWS, *(summary(f.__name__, ROWS, f) for f in (sum, min, max, np.median))],
    "mean, spread": [*ROWS, summary("Mean", ROWS, np.mean), summary("SD", ROWS, np.std)],
    "range, average": [*ROWS, *(summary(f.__name__, ROWS, f) for f in (min, max, np.average))],
    "subtotals": with_subtotals("{} Total"),
    "subtotals, total": [*with_subtotals("Subtotal"), summary("Grand Total", ROWS)],
}


@pytest.mark.parametrize("options", [{}, {"exclude": "town"}, {"features": "size"}])
@pytest.mark.parametrize("kind", SUMMARISED)
def test_totals_are_found_whichever_columns_are_used(api, kind, options):
    rows = SUMMARISED[kind]
    expected = api.upload(lines([HEADER, *ROWS]), **options)
    frame = pd.DataFrame(rows, columns=HEADER)
    for content in (lines([HEADER, *rows]), frame.to_parquet()):
        refused(api.post_file(content, **options), "stray to skip", code="totals_row")
        model = api.upload(content, stray="skip", **options)
        assert (model["rows"], model["features"]) == (24, expected["features"])
        assert model["coefficients"] == approx(expected["coefficients"])
        assert warning(model, "rows_dropped")["count"] == len(rows) - 24


def test_a_last_total_in_an_unused_column_needs_no_sum(api):
    rows = [HEADER, *ROWS, ["Total", "", 1_500]]
    for write in WRITERS:
        refused(api.post_file(write(rows), exclude="town"), "'Total'", code="totals_row")


def test_totals_are_found_in_a_file_of_many_chunks(api):
    rng = np.random.default_rng(0)
    sizes = rng.integers(40, 200, 90_000)
    rows = [["Ash", size, 900 * size] for size in sizes.tolist()]
    content = lines([HEADER, *rows, summary("All towns total", rows)])
    refused(api.post_file(content, exclude="town"), "line 90002", code="totals_row")
    assert api.upload(content, exclude="town", stray="skip")["rows"] == 90_000
    groups = {"First total": rows[:30_000], "Second total": rows[30_000:]}
    content = lines([HEADER, *(r for k, g in groups.items() for r in (*g, summary(k, g)))])
    assert api.upload(content, stray="skip")["rows"] == 90_000


def test_one_total_loss_may_add_up_by_chance(api):
    claims = [["Total Loss", 3, 9_000], ["Repair", 1, 700], ["Repair", 2, 900], ["Repair", 4, 500]]
    claims += [["Total Loss", 5, 7_000], ["Repair", 1, 800], ["Repair", 2, 600]]
    assert api.upload(lines([HEADER, *claims, ["Total Loss", 9, 1_400]]))["rows"] == 8


def test_scoring_refuses_or_skips_totals_too(api, clean):
    def score(rows, **query):
        path, headers = f"/models/{clean['id']}/metrics", {"Content-Type": "text/csv"}
        return api.http.post(path, content=lines([HEADER, *rows]), headers=headers, params=query)

    refused(score(SUMMARISED["subtotals"]), code="totals_row")
    assert ok(score(SUMMARISED["subtotals"], stray="skip"))["mae"] == approx(ok(score(ROWS))["mae"])


def test_total_loss_and_average_are_levels(api):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        rows = int(rng.integers(8, 60))
        lost = rng.random(rows) < rng.choice([0.03, 0.3])
        lost[-1] |= seed % 2 == 0
        content = as_csv(
            outcome=np.where(lost, "Total Loss", "Repair"),
            state=rng.choice(["Good", "Poor", "Average"], rows, p=[0.5, 0.45, 0.05]),
            age=rng.integers(1, 12, rows),
            price=np.where(lost, rng.integers(30, 150, rows), rng.integers(5, 20, rows)) * 100,
        )
        assert api.upload(content)["rows"] == rows


@pytest.mark.parametrize(
    "name", ["S.No.", "Sr No", "Sl. No.", "Order", "No", "rownames", "Obs", "#"]
)
def test_row_numbers_are_left_out_unless_they_are_the_only_feature(api, name):
    columns = {name: range(1, 25), "price": [row[2] for row in ROWS]}
    model = api.upload(as_csv(size=[row[1] for row in ROWS], **columns))
    assert (list(model["coefficients"]), codes(model)[0]) == (["size"], "column_skipped")
    assert list(api.upload(as_csv(**columns))["coefficients"]) == [name]


@pytest.mark.parametrize(
    ("name", "values"),
    [("price_index", range(100, 124)), ("order", range(5, 245, 10)), ("week_no", range(1, 25))],
)
def test_measures_that_never_repeat_are_kept(api, name, values):
    content = as_csv(**{name: values}, size=[r[1] for r in ROWS], price=[r[2] for r in ROWS])
    assert name in api.upload(content)["coefficients"]


def test_the_index_of_joined_frames_is_left_out(api, clean):
    frame = pd.concat([pd.DataFrame(half, columns=HEADER) for half in (ROWS[:12], ROWS[12:])])
    for content in (frame.to_parquet(), frame.to_csv()):
        assert api.upload(content)["coefficients"] == clean["coefficients"]


def test_json_files_as_pandas_and_others_write_them(api, clean):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    for orient in ("columns", "index", "split", "table", "values"):
        refused(api.post_file(frame.to_json(orient=orient)), 'orient="records"')
    refused(api.post_file(frame.to_json(indent=2)), 'orient="records"')
    wrapped = json.dumps({"rows": frame.to_dict("records")}, indent=1)
    refused(api.http.post("/tables/columns", files={"file": wrapped.encode()}), "just the list")
    refused(api.post_file("[]"), "empty")
    refused(api.post(x=json.loads(frame.to_json()), target="price"), 'orient="records"')
    refused(api.ask(clean, json.loads(frame.to_json())), 'orient="records"')
    each_on_a_line = frame.to_json(orient="records", lines=True)
    for content in (
        frame.to_json(orient="records"),
        "# exported, 2024\n" + each_on_a_line,
        "Sales of 2024\n" + each_on_a_line,
    ):
        assert api.upload(content)["coefficients"] == clean["coefficients"]
    cut = "// sales\n" + each_on_a_line + '{"town": "Ash", "si'
    refused(api.post_file(cut), "Line 26", "JSON", "stray to skip")
    model = api.upload(cut, stray="skip")
    assert (model["rows"], warning(model, "rows_dropped")["count"]) == (24, 1)


@pytest.mark.parametrize(
    ("content", "line", "delimiter"),
    [
        (lines([["Sales", "", "2024-03-01"], [], HEADER, *ROWS]), 3, ","),
        (
            lines([["Office", "Ashby"], ["Printed by", "the clerk"], [], HEADER, *ROWS], "\t"),
            4,
            "\t",
        ),
        ("size;price\n65,7;1020,5\n110,2;1615,25\n90,1;1300,75\n", 1, ";"),
        ("size, in m2;price\n65,7;1020,5\n110,2;1615,25\n90,1;1300,75\n", 1, ";"),
        (pd.DataFrame(ROWS, columns=HEADER).to_csv(), 1, ","),
        ("town,2019,2020,price\nAsh,1,2,3\nElm,2,5,6\nAsh,4,1,1\nElm,7,7,9\n", 1, ","),
        ("price\n1\n2\n", 1, ","),
    ],
)
def test_a_look_finds_the_header_that_training_would(api, content, line, delimiter):
    found = look_at(api, content)
    assert (found["header_line"], found["delimiter"]) == (line, delimiter)
    assert found == look_at(api, content, target="price")
    assert found["columns"][-1] == {"name": "price", "type": "number"}


def test_a_look_shows_the_first_rows_as_they_were_read(api):
    content = as_csv(
        sold=["31OCT2023", "01NOV2023"] * 8,
        driven=["1,200 km", "?"] * 8,
        town=[" Ash", "Elm"] * 8,
        rooms=[*range(15), "many"],
        when=["01/02/2024"] * 16,
    )
    found = look_at(api, content)
    assert found["rows"][:2] == [
        {"sold": "2023-10-31", "driven": 1_200, "town": "Ash", "rooms": "0", "when": "01/02/2024"},
        {"sold": "2023-11-01", "driven": None, "town": "Elm", "rooms": "1", "when": "01/02/2024"},
    ]
    assert [each["type"] for each in found["columns"]] == ["date", "number", "category", None, None]
    assert (found["columns"][1]["unit"], len(found["rows"])) == ("km", 10)
    assert "'many'" in found["columns"][3]["problem"]
    mended = look_at(api, content, stray="skip", day_first="true")
    assert (mended["rows"][1]["rooms"], mended["rows"][1]["when"]) == (1, "2024-02-01")
    nested = look_at(api, as_parquet(tags=[[1], [2]], price=[1, 2]))
    assert [each["type"] for each in nested["columns"]] == [None, "number"]
