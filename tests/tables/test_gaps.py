"""Markers and codes that mean a gap, and cells that belong nowhere."""

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

from app.core import fit
from tests.support.api import codes, ok, refused
from tests.support.tables import as_csv, as_parquet, feature, priced, prices, warning

SIZES = [40 + 7 * n for n in range(30)]
PRICES = [100 * size for size in SIZES]


def with_cells(values, **changes):
    """`at3="x"` puts x in row 3."""
    return [changes.get(f"at{row}", value) for row, value in enumerate(values)]


@pytest.mark.parametrize(
    "marker", ["?", ".", "..", ":", "None", "\\N", "#DIV/0!", "#VALUE!", "<NA>"]
)
def test_the_usual_markers_are_gaps_however_many(api, marker):
    cells = [marker if row % 3 else size for row, size in enumerate(SIZES)]
    model = api.upload(priced(cells, prices=PRICES))
    assert model["coefficients"]["size"] == approx(100)
    assert prices(api, model, [marker]) == prices(api, model, [None])


def test_none_may_be_an_outcome(api):
    model = api.train(x=list(range(12)), y=["None", "Some", "NA"] * 4, loss="logistic")
    assert (model["labels"], model["rows"]) == (["None", "Some"], 8)


def test_na_values_hold_in_any_spelling_and_are_remembered(api):
    sizes = with_cells(SIZES, at2=-999.9, at9=-999.9)
    towns = with_cells(["Ash", "Elm"] * 15, at2="unknown", at9="Unknown ")
    spelt = [f"{size:.2f} m2".replace(".", ",") for size in sizes]
    models = [
        api.train(x={"size": sizes, "town": towns}, y=PRICES, na_values=[-999.9, "UNKNOWN"]),
        *(
            api.upload(content, na_values=["-999.9", "UNKNOWN"])
            for content in (
                as_csv(";", size=spelt, town=towns, price=PRICES),
                as_parquet(size=pa.array(sizes, pa.float32()), town=towns, price=PRICES),
            )
        ),
    ]
    for model in models:
        assert model["coefficients"]["size"] == approx(100)
        assert model["features"][1]["levels"] == ["Ash", "Elm"]
        gaps = prices(api, model, {"size": None, "town": None})
        assert prices(api, model, {"size": -999.9, "town": "unknown"}) == gaps
        gap = prices(api, model, {"size": None, "town": "Ash"})
        assert prices(api, model, {"size": -999.9, "town": "Ash"}) == gap
        assert prices(api, model, {"size": 0, "town": "Ash"}, na_values=[0]) == gap
    model = api.train(x=sizes, y=PRICES, na_values=[-999.9])
    assert prices(api, model, [-999.9]) == prices(api, model, -999.9) == prices(api, model, [None])


@pytest.mark.parametrize("rows", [30, 200, 60_000])
@pytest.mark.parametrize(
    ("low", "high", "wild"),
    [
        (50, 250, [999_999, 999_999]),
        (50, 250, [123_456]),
        (-5, 35, [-200] * 3),
        (2, 1_500, [-200] * 4),
        (1_900, 2_010, [0] * 5),
        (18, 90, [998, 999, 999, -9_999]),
        (1, 2, [99, 99]),
        (20, 79, [-1] * 6),
    ],
)
def test_a_code_far_from_its_column_is_named_and_na_values_mends_it(api, rows, low, high, wild):
    rng = np.random.default_rng(rows)
    sizes = rng.integers(low, high + 1, rows)
    values = 5_000 + 15 * sizes + rng.normal(0, 0.1, rows)
    sizes[rng.choice(rows, len(wild), replace=False)] = wild
    content = as_parquet(size=sizes, price=values)
    found = warning(api.upload(content), "wild_value")
    assert (found["feature"], found["count"]) == ("size", len(wild))
    assert all(word in found["message"] for word in ("na_values", *map(str, wild)))
    mended = api.upload(content, na_values=wild)
    assert mended["coefficients"]["size"] == approx(15, abs=0.2)
    assert "wild_value" not in codes(mended)


def test_ordinary_columns_have_no_wild_value():
    rng = np.random.default_rng(0)
    for rows in (10, 40, 300, 20_000) * 5:
        columns = [
            rng.normal(size=rows),
            rng.lognormal(size=rows),
            rng.poisson(0.3, rows),
            rng.integers(-20, 5, rows),
            rng.random(rows) < 0.02,
            (rng.random(rows) < 0.1) * rng.uniform(200, 900, rows),
        ]
        model = fit(np.column_stack(columns), rng.exponential(size=rows))
        assert "wild_value" not in [each.code for each in model.warnings]


@pytest.mark.parametrize(
    ("cells", "odd"),
    [
        (SIZES, "ask"),
        (SIZES, "inf"),
        (SIZES, "2024-01-01"),
        (SIZES, "5%"),
        (SIZES, "3 mi"),
        ([f"{size}%" for size in SIZES], "12"),
        ([f"${size}" for size in SIZES], "€12"),
        ([size + 0.5 for size in SIZES], "3,5"),
        ([f"{size // 60}:{size % 60:02}" for size in SIZES], "12"),
    ],
)
@pytest.mark.parametrize("column", ["size", "price", "trust"])
def test_stray_skip_makes_a_gap_of_what_is_otherwise_refused(api, cells, odd, column):
    def table(cell):
        columns = {"size": SIZES, "trust": [1, 2] * 15, "price": np.sqrt(PRICES).round()}
        return as_csv(**columns | {column: with_cells(cells, at4=cell, at11=cell)})

    refused(api.post_file(table(odd), weights="trust"), "line 6", odd, "stray to skip")
    model = api.upload(table(odd), weights="trust", stray="skip")
    expected = api.upload(table("0" if column == "trust" else ""), weights="trust")
    assert model["coefficients"] == expected["coefficients"]
    found = warning(model, "stray_cell")
    assert (found["feature"], found["count"]) == (column, 2)


def test_only_a_target_of_two_words_is_advised_a_logistic_fit(api):
    detail = refused(api.post_file(priced(SIZES, prices=with_cells(PRICES, at3="POA"))))["detail"]
    assert "logistic" not in detail
    refused(api.post_file(priced(SIZES, prices=["yes", "no"] * 15)), "logistic")


def test_a_third_outcome_can_be_skipped(api):
    outcomes = with_cells(["yes", "no", "no"] * 10, at4="maybe")
    refused(api.post(x=SIZES, y=outcomes, loss="logistic"), "two values")
    model = api.train(x=SIZES, y=outcomes, loss="logistic", stray="skip")
    assert (model["rows"], model["labels"]) == (29, ["no", "yes"])


def test_both_remedies_for_a_mixed_column_work(api):
    content = priced(["<50" if row % 4 == 0 else size for row, size in enumerate(SIZES[:10] * 3)])
    message = warning(api.upload(content), "mixed_column")["message"]
    assert all(word in message for word in ("'<50'", "na_values", "stray", "categorical"))
    for remedy in ({"na_values": "<50"}, {"stray": "skip"}):
        assert feature(api.upload(content, **remedy))["type"] == "number"
    assert "mixed_column" not in codes(api.upload(content, categorical="size"))


def test_in_prediction_a_skipped_stray_is_priced_as_a_gap(api):
    model = api.upload(priced(with_cells(SIZES, at3=None), prices=PRICES))
    answer = ok(api.ask_table(model, "size\n50\nask\n", stray="skip"))
    assert answer["predictions"] == prices(api, model, [50, None])
    assert warning(answer, "stray_cell")["rows"] == [1]


def test_a_stray_is_quoted_where_a_gap_has_no_price(api):
    model = api.upload(priced(SIZES, prices=PRICES))
    refused(api.ask(model, [50, "POA"], stray="skip"), "'POA'", "unknown to skip")
    assert "na_values" not in refused(api.ask(model, "POA"))["detail"]
