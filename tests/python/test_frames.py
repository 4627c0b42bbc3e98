"""`fit` and `predict` in process give what the service gives."""

import io
import pickle
import subprocess
import sys
import uuid
import warnings
from datetime import date, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app import InvalidInputError, SlopewiseWarning, fit, load
from tests.support.api import new_name, ok
from tests.support.servers import ROOT, environment

pytestmark = pytest.mark.filterwarnings("ignore::app.SlopewiseWarning")
CSV = (ROOT / "examples/houses.csv").read_bytes()
HOUSES = pd.read_csv(io.BytesIO(CSV))
KINDS = {"pandas": lambda f: f, "polars": pl.from_pandas, "arrow": pa.Table.from_pandas}


@pytest.fixture(scope="module")
def model():
    return fit(HOUSES, target="price", terms="auto")


def refusal(call, *arguments, **options):
    with pytest.raises(InvalidInputError) as caught:
        call(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", [{}, {"terms": "auto"}, {"loss": "gamma", "exclude": "rooms"}])
def test_a_frame_gives_the_model_and_the_columns_that_its_csv_does(api, kind, options):
    frame, served = KINDS[kind](HOUSES), api.upload(CSV, **options)
    model = fit(frame, target="price", **options)
    assert model.equation == served["equation"]
    assert [each.message for each in model.warnings] == [w["message"] for w in served["warnings"]]
    answer = api.ask_table(served, CSV, accept="text/csv", interval=0.9, explain=True)
    expected = pl.read_csv(answer.content)[:, len(HOUSES.columns) :]
    priced = model.predict_frame(frame, interval=0.9, explain=True)
    assert type(priced) is type(frame)
    added = pl.DataFrame(priced)[:, len(HOUSES.columns) :]
    assert added.columns == expected.columns
    assert_allclose(added.to_numpy(), expected.to_numpy(), rtol=1e-12)


def typed_frame():
    random = np.random.default_rng(0)
    numbers, picks = random.integers(1, 50, 300), random.integers(0, 3, 300)
    words = pd.Series(np.array(["north", "South ", "east"])[picks]).mask(numbers < 5)
    moments = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(numbers * 31, "h"))
    gappy = pd.Series(numbers).mask(numbers > 45)
    columns = {
        "nullable": gappy.astype("Int64"),
        "nullable float": gappy.astype("Float64"),
        "single": (gappy / 7).astype("float32"),
        "arrow number": gappy.astype("int64[pyarrow]"),
        "object text": words.astype(object),
        "python text": words.astype("string[python]"),
        "arrow text": words.astype("string[pyarrow]"),
        "category": words.astype("category"),
        "category of numbers": gappy.astype("category"),
        "boolean": pd.Series(picks > 0).astype("boolean").mask(numbers < 5),
        "bool": pd.Series(picks > 0),
        "moment": moments.mask(numbers < 5).astype("datetime64[s]"),
        "zoned": moments.dt.tz_localize("Asia/Tokyo"),
        "utc": moments.dt.tz_localize("UTC"),
        "offset": moments.dt.tz_localize(timezone(timedelta(hours=5, minutes=30))),
        "date": moments.dt.date,
        "period": moments.dt.to_period("D"),
        "duration": pd.to_timedelta(gappy, "min"),
        "decimal": pd.Series([Decimal(int(each)) / 4 for each in numbers]),
        "money": pd.Series([f"${each:,}" for each in numbers * 100]),
    }
    return pd.DataFrame(columns).assign(price=numbers + 9 * picks + random.normal(size=300))


TYPED = typed_frame()


@pytest.mark.parametrize("name", TYPED.columns[:-1])
def test_each_type_of_pandas_reads_as_in_parquet(api, name):
    frame = TYPED[[name, "price"]]
    served, model = api.upload(frame.to_parquet()), fit(frame, target="price")
    assert model.equation == served["equation"]
    answer = ok(api.ask_table(served, frame.to_parquet(), "application/x-parquet"))
    assert_allclose(whole := model.predict(frame), answer["predictions"], rtol=1e-12)
    assert_array_equal(model.predict(frame[:150]), whole[:150])
    assert_array_equal(model.predict(frame[:150].to_dict("records")), whole[:150])


@pytest.mark.parametrize("as_levels", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        pd.period_range("2024Q1", periods=3, freq="Q-MAR"),
        pd.period_range("2024-05-13", periods=3, freq="W"),
        pd.to_datetime(["2024-01-01", "2024-02-01", "2024-03-01"]),
        pd.to_timedelta([1, 2, 30], "h"),
        pd.Index(2**60 + 1_000 * np.arange(3)),
        pd.Index([b"a", b"b", b"c"]),
        pd.array([Decimal(n) / 2 for n in range(3)], pd.ArrowDtype(pa.decimal256(50, 2))),
    ],
    ids=lambda values: str(values.dtype),
)
def test_a_cell_means_the_same_in_a_frame_of_any_length(values, as_levels):
    picks = np.arange(600) % 3
    frame = pd.DataFrame({"x": values[picks], "other": np.sqrt(np.arange(600)), "y": 10.0 * picks})
    model = fit(frame, target="y", categorical=["x"] * as_levels)
    whole = model.predict(frame)
    for count in (1, 3):
        assert_array_equal(model.predict(frame[:count], unknown="average"), whole[:count])
    if "period" in str(values.dtype) or values.dtype.kind == "M":
        assert_array_equal(model.predict(frame[:3].to_dict("records")), whole[:3])


def test_columns_that_arrow_cannot_hold():
    mixed = pd.Series([1, "2", 3.5, None, "n/a", np.int8(6)] * 10)
    shapes = [uuid.UUID(int=each % 2) for each in range(60)]
    frame = pd.DataFrame({"mixed": mixed, 7: shapes, "lists": [[1]] * 60, "price": range(60)})
    assert "a list" in refusal(fit, frame, target="price")
    model = fit(frame, target="price", exclude="lists")
    assert [(f.name, f.type) for f in model.features] == [("mixed", "number"), ("7", "category")]
    assert (model.features[0].max, model.features[0].has_gaps) == (6, True)
    assert list(model.predict_frame(frame).columns) == [*frame.columns, "prediction"]


@pytest.mark.parametrize("count", [1, 20, len(HOUSES)])
def test_columns_match_by_name_however_the_rows_come(model, count):
    rows, expected = HOUSES[:count], model.predict(HOUSES)[:count]
    swapped = rows[rows.columns[::-1]]
    for x in (
        swapped,
        swapped.rename(columns=str.upper),
        pl.from_pandas(swapped),
        pl.from_pandas(swapped).lazy(),
        swapped.to_dict("records"),
        {name: swapped[name] for name in swapped},
        swapped.to_records(),
        list(swapped.itertuples(index=False)),
        [row for _, row in swapped.iterrows()],
        pa.Table.from_pandas(swapped).to_reader(),
        rows[[each.name for each in model.features]].to_numpy(),
    ):
        assert_array_equal(model.predict(x), expected)
    assert_array_equal(model.predict(swapped.iloc[0]), expected[:1])


def test_a_model_of_arrays_also_goes_by_name():
    x = np.random.default_rng(0).normal(size=(30, 2))
    model = fit(x, x @ [1, 100], features=["a", "b"])
    assert_allclose(model.predict(pd.DataFrame({"b": [1.0], "a": [0.0]})), [100])
    assert "no column 'a'" in refusal(model.predict, pd.DataFrame({"b": [1.0], "c": [0.0]}))


def test_numbered_columns_go_by_their_numbers():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    frame[2] = frame[0] + 100 * frame[1]
    for model in (fit(frame, target=2), fit(frame, frame[2])):
        assert model.coefficients == {"0": pytest.approx(1), "1": pytest.approx(100)}
        assert_allclose(model.predict(pd.Series({1: 1.0, 0: 2.0})), [102])


def test_a_column_is_a_feature_though_the_target_was_made_from_it():
    sales = pd.DataFrame({"sales": np.arange(20.0) ** 2})
    model = fit(sales[:-1], sales["sales"].shift(-1)[:-1])
    assert (model.target.name, list(model.coefficients)) == ("y", ["sales"])


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_frame_and_one_that_was_priced_before(model, kind):
    empty = model.predict_frame(KINDS[kind](HOUSES[:0]), interval=0.9, explain=True)
    assert len(empty) == 0 and "upper" in pl.DataFrame(empty).columns
    thrice = model.predict_frame(model.predict_frame(model.predict_frame(KINDS[kind](HOUSES))))
    names = ["prediction_input", "prediction_input_again", "prediction"]
    assert pl.DataFrame(thrice).columns[-3:] == names


def test_the_frame_comes_back_with_its_index_and_is_left_alone(model):
    rows = HOUSES[:3].set_index(pd.Index(["b", "a", "a"])).assign(Prediction=1, size=[90, 9e3, 90])
    before, priced = rows.copy(), model.predict_frame(rows)
    pd.testing.assert_frame_equal(rows, before)
    own = rows.rename(columns={"Prediction": "Prediction_input"})
    pd.testing.assert_frame_equal(priced.iloc[:, :-2], own)
    assert_array_equal(priced["prediction"], model.predict(rows))
    assert priced["warnings"].notna().tolist() == [False, True, False]


def test_warnings_are_pythons_and_name_the_callers_line(model):
    with pytest.warns(SlopewiseWarning, match="Left out 'id'"):
        fit(HOUSES, target="price")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(HOUSES[:3].assign(rooms=[2, 40, 3]))
    (found,) = caught
    assert found.filename == __file__
    warning = found.message
    assert (warning.code, warning.feature, warning.rows) == ("extrapolation", "rooms", [1])


def test_options_of_predicting_apply_or_are_refused(model):
    unseen = HOUSES[:2].assign(town=["Ashby", "Atlantis"])
    assert "'town' at position 1 is 'Atlantis'" in refusal(model.predict, unseen)
    assert np.isnan(model.predict(unseen, unknown="skip")).tolist() == [False, True]
    assert (model.predict(HOUSES, estimate="mean") > model.predict(HOUSES)).all()
    assert "predict_frame" in refusal(model.predict, HOUSES, interval=0.9)
    assert "predict_frame" in refusal(model.predict, HOUSES, explain=True)
    assert "Did you mean 'interval'?" in refusal(model.predict_frame, HOUSES, intervall=0.9)
    assert "between 0 and 1" in refusal(model.predict_frame, HOUSES, interval=90)


X, Y = np.arange(6.0), np.array([1.0, 3, 2, 5, 4, 6])
FRAME = pd.DataFrame({"a": X, "price": Y})


@pytest.mark.parametrize(
    ("x", "y", "options", "words"),
    [
        (np.ma.masked_less(X, 2), Y, {}, "x is a masked array"),
        (X, np.ma.masked_less(Y, 2), {}, "y is a masked array"),
        (X, Y, {"weights": np.ma.masked_less(Y, 2)}, "weights is a masked array"),
        (X, [1, None, 2, 3, 4, 5], {}, "y[1] is 'None'"),
        (X, np.where(Y > 5, np.nan, Y), {}, "y[5] is 'nan'"),
        (X, ["a", "b", None, "a", "b", "a"], {"loss": "logistic"}, "y[2]"),
        (X, ["a", "b", np.nan, "a", "b", "a"], {"loss": "logistic"}, "y[2]"),
        (FRAME[["a"]], pd.Series([1, 2, None, 4, 5, 6], dtype="Int64"), {}, "y[2]"),
        (FRAME[["a"]], pl.Series([1, 2, None, 4, 5, 6]), {}, "y[2]"),
        (FRAME[["a"]], FRAME["price"][::-1], {}, "different orders"),
        (FRAME["a"], FRAME["price"][::-1], {}, "different orders"),
        ({"a": FRAME["a"], "b": FRAME["a"][::-1]}, Y, {}, "different orders"),
        (FRAME[["a"]], Y[:5], {}, "x has 6 rows, but y has 5"),
        (X, Y, {"degre": 2}, "Did you mean 'degree'?"),
        (FRAME, None, {"traget": "price"}, "Did you mean 'target'?"),
        (FRAME, None, {"target": "prize"}, "Did you mean 'price'?"),
        (FRAME, None, {"target": "price", "loss": "hubert"}, "'huber'"),
        (FRAME, None, {}, "name the column to predict in target"),
        (FRAME[:0], None, {"target": "price"}, "no rows"),
        (FRAME[["a", "a", "price"]], None, {"target": "price"}, "more than once"),
        ("houses.csv", None, {"target": "price"}, "not a path"),
    ],
)
def test_bad_input_gets_our_own_error(x, y, options, words):
    assert words in refusal(fit, x, y, **options)


def test_a_target_may_be_a_name_a_series_or_a_list():
    expected = fit(FRAME, target="price").equation
    assert fit(FRAME, "price").equation == expected
    assert fit(FRAME, FRAME["price"]).equation == expected
    assert fit(FRAME[["a"]], FRAME["price"]).equation == expected
    assert fit(FRAME.to_dict("records"), target="price").equation == expected
    assert fit(FRAME[["a"]], list(Y)).equation == expected.replace("price", "y")
    assert fit([["a"], ["b"]] * 3, [1, 2] * 3).predict([["b"]]) == pytest.approx([2])


def test_a_gap_in_the_targets_column_drops_its_row_with_a_warning():
    with pytest.warns(SlopewiseWarning, match="rows_dropped"):
        model = fit(FRAME.assign(price=FRAME["price"].mask(X == 2)), target="price")
    assert model.metrics["train"]["rows"] == 5


def test_weights_and_exposure_may_be_columns_or_lists():
    frame = FRAME.assign(years=[1.0, 2, 1, 3, 1, 2])
    named = fit(frame, target="price", loss="poisson", exposure="years")
    listed = fit(FRAME, target="price", loss="poisson", exposure=frame["years"])
    assert_allclose(listed.predict(FRAME, exposure=frame["years"]), named.predict(frame))
    assert_allclose(named.predict(FRAME) * frame["years"], named.predict(frame))
    weighted = fit(FRAME, target="price", weights=frame["years"])
    assert weighted.coefficients["a"] == pytest.approx(
        np.polyfit(X, Y, 1, w=frame["years"] ** 0.5)[0]
    )


def test_a_model_travels_as_a_file_a_pickle_or_an_import(api, model, tmp_path):
    model.save(path := tmp_path / "house.json")
    expected = model.predict(HOUSES)
    assert_array_equal(load(path).predict(HOUSES), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(HOUSES), expected)
    served = ok(api.http.post(f"/models/import?name={new_name()}", content=path.read_bytes()), 201)
    assert_array_equal(ok(api.ask_table(served, CSV))["predictions"], expected)
    path.write_text("{}")
    assert "model" in refusal(load, path)


def test_a_notebook_shows_the_error_warnings_and_effects_as_text():
    frame = HOUSES.rename(columns={"size": "<b>size</b>"}).assign(sold=date(2024, 1, 1))
    html = (model := fit(frame, target="price"))._repr_html_()
    assert f"{model.metrics['validation']['mae']:,.0f}" in html
    assert "Left out &#x27;id&#x27;" in html
    assert "<b>size" not in html
    assert html.index("&lt;b&gt;size") < html.index("rooms")


@pytest.mark.parametrize("absent", ["pyarrow", "pandas"])
def test_it_needs_neither_pandas_nor_pyarrow_and_loads_nothing_of_the_server(absent):
    code = f"""
import sys
sys.modules["{absent}"] = None
import app, {"pandas" if absent == "pyarrow" else "polars"} as frames
houses = frames.read_csv("examples/houses.csv")
app.fit(houses, target="price").predict_frame(houses, interval=0.9)
app.Client()
assert not {{"fastapi", "starlette", "uvicorn", "sqlalchemy", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=environment(), check=True)
