"""A model as SQL gives what the service gives, on real SQLite, PostgreSQL and DuckDB."""

import io
import json
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support.api import new_name, ok, refused
from tests.support.servers import ROOT
from tests.support.warehouses import on_duckdb, on_postgresql, on_sqlite

SIZE, TOWN = 'size "m2"', "town'; DROP TABLE t; --"
TOWNS = ["O'Hara", 'The "Glen"', "Straße", "Émile", "Москва", "a\\b", "50%", "x\ny", "*/ --", "12"]
TABLE = 'new "rows"'
START = datetime(2022, 1, 1)


def rows(seed, count=1_300):
    random = np.random.default_rng(seed)
    size, age = random.uniform(20, 200, count).round(1), random.integers(0, 90, count)
    town, shop = random.integers(0, len(TOWNS), count), random.integers(0, 300, count)
    minutes, is_new = np.sort(random.integers(0, 800 * 1_440, count)), random.random(count) < 0.4
    days, years = minutes / 1_440, random.uniform(0.2, 3, count)
    signal = np.log(size) / 2 + np.sin(age / 15) / 3 + town / 10 + np.cos(shop) / 5 + is_new / 4
    signal += days / 2_000 + (days // 1 % 7 > 4) / 3 + np.sin(days % 1 * 2 * np.pi) / 3
    signal += np.sin(days / 58) / 4 + (size > 100) * age / 150 - 3
    noisy = np.exp(signal + random.normal(0, 0.1, count))

    def with_gaps(values):
        return pl.Series(values).scatter(np.flatnonzero(random.random(count) < 0.06), None)

    return pl.DataFrame(
        {
            SIZE: size,
            "age": with_gaps(age),
            TOWN: with_gaps(np.array(TOWNS)[town]),
            "shop": shop + 1_000,
            "is_new": is_new,
            "sold": with_gaps([START + timedelta(minutes=each) for each in minutes.tolist()]),
            "years": years,
            "price": 1_000 * noisy,
            "capped": noisy.clip(*np.quantile(noisy, [0.15, 0.85])),
            "claims": random.poisson(years * noisy),
            "won": np.where(random.random(count) < noisy / (1 + noisy), "yes", "no"),
        }
    )


def new_rows(seed, *, refusable):
    """Each cell is now and then odd. With `refusable`, some are past what `average` can mend."""
    random, frame = np.random.default_rng(seed), rows(seed + 1_000, 400)
    moments = [datetime(1969, 12, 28, 23, 59, 59), datetime(2100, 2, 28), datetime(2400, 2, 29, 6)]
    respelt = [f(town) for town in TOWNS for f in (str.upper, str.lower, " {}\t".format)]
    odd = {
        SIZE: [0.01, 5.0, 900.0, 1e5, None, np.nan, -200.0][: 7 if refusable else 6]
        + [0.0, -3.0, np.inf, 1e-200] * refusable,
        "age": [-40, 89, 500, None, -200],
        TOWN: [*respelt, "E\u0301MILE", "12.0", "12.00", "120", "Nowhere", "", "  ", None, "n/a"],
        "shop": [7, None],
        "is_new": [None],
        "sold": [*moments, START + timedelta(days=830, seconds=4_001), None],
        "years": [None, 1e3] + [0.0, -1.0] * refusable,
    }
    for name, values in odd.items():
        places = np.sort(random.choice(len(frame), 4 * len(values), replace=False))
        cells = pl.Series(values * 4, dtype=frame[name].dtype)
        frame = frame.with_columns(frame[name].scatter(places, cells))
    return frame.select(list(odd))


def parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def sql_of(api, model, dialect, **options):
    query = {"format": "sql", "dialect": dialect, "table": TABLE, **options}
    return api.http.get(f"/models/{model['id']}/export", params=query)


@pytest.fixture(scope="module")
def databases(postgres):
    on_postgres = partial(on_postgresql, postgres.new_database())
    return {"sqlite": on_sqlite, "duckdb": on_duckdb, "postgresql": on_postgres}


def assert_sql_agrees(api, databases, model, frame, **options):
    asked = {"unknown": "skip"} | options
    answer = ok(api.ask_table(model, parquet(frame), "application/x-parquet", **asked))
    expected = np.array(answer["predictions"], float)
    for dialect, run in databases.items():
        response = sql_of(api, model, dialect, **options)
        assert response.status_code == 200, response.text
        names, found = run(frame, TABLE, response.text)
        assert names == [*frame.columns, "prediction"]
        least = 1e-12 * np.nanmedian(np.abs(expected))
        assert_allclose(np.array(found, float), expected, 1e-9, least, err_msg=dialect)
    return expected


ALL = [SIZE, "age", TOWN, "shop", "is_new", "sold"]
CASES = {
    "plain": {"seasonality": ["weekday", "month"]},
    "polynomial": {"degree": 3, "interactions": True},
    "tangent": {"degree": 3, "interactions": True, "extrapolate": "tangent"},
    "raw": {"fit_intercept": False, "degree": 2, "features": [SIZE, "age"]},
    "log": {"target_transform": "log", "degree": 2, "extrapolate": "tangent"},
    "lasso": {"penalty": "lasso", "alpha": 20, "max_levels": 4, "na_values": ["n/a", -200]},
    "products": {"terms": [f"log(`{SIZE}`)*is_new", "age^2*is_new*shop", "sold"], "max_levels": 5},
    "huber": {"loss": "huber", "features": [SIZE, TOWN]},
    "quantile": {"loss": "quantile", "quantile": 0.8, "features": [SIZE, "is_new"]},
    "logistic": {"loss": "logistic", "target": "won", "features": [SIZE, "age", TOWN]},
    "poisson": {"loss": "poisson", "target": "claims", "exposure": "years", "penalty": "ridge"},
    "gamma": {"loss": "gamma", "terms": [f"smooth(`{SIZE}`)", "shrink(shop)", "trend(sold)"]},
    "tweedie": {"loss": "tweedie", "target": "claims", "exposure": "years", "terms": "auto"},
    "surfaces": {"terms": [f"smooth(`{SIZE}`, age)", "smooth(age, is_new)", "is_new"]},
    "auto": {"terms": "auto"},
    "auto, yes or no": {"terms": "auto", "loss": "logistic", "target": "won"},
    "floor and cap": {"terms": "auto", "target": "capped"},
    "monotone": {"increasing": [SIZE], "features": [SIZE, "age", TOWN]},
}


def trained(api, seed, case):
    options = {"features": ALL} | CASES[case]
    categories = ["shop"] * ("shop" in options["features"])
    return api.upload(parquet(rows(seed)), categorical=categories, **options)


@pytest.mark.parametrize(("seed", "case"), list(enumerate(CASES)))
def test_it_equals_the_service_for_every_term_and_family(api, databases, seed, case):
    model = trained(api, seed, case)
    strict = assert_sql_agrees(api, databases, model, new_rows(seed, refusable=True))
    assert 0 < np.isnan(strict).mean() < 0.5
    mean = {} if case == "quantile" else {"estimate": "mean"}
    frame = new_rows(seed, refusable=False)
    lenient = assert_sql_agrees(api, databases, model, frame, unknown="average", **mean)
    assert not np.isnan(lenient).any()


def imported(api, export):
    return ok(api.http.post(f"/models/import?name={new_name()}", content=export), 201)


def test_the_cases_reach_every_part_of_a_smooth_model(api):
    exports = [
        ok(api.http.get(f"/models/{trained(api, list(CASES).index(case), case)['id']}/export"))
        for case in ("auto", "floor and cap")
    ]
    smoothing, limited = (export["smoothing"] for export in exports)
    assert {axis["season"] for axis in smoothing["axes"]} >= {"hour", "weekday"}
    assert {len(term["axes"]) for term in smoothing["terms"]} == {1, 2}
    assert any(any(term["slopes"]) for term in smoothing["terms"])
    assert None not in limited["limits"]


@pytest.mark.parametrize("case", ["plain", "auto"])
def test_levels_and_gaps_that_were_carried_over(api, databases, case):
    export = ok(api.http.get(f"/models/{trained(api, 0, case)['id']}/export"))
    export["carried"] = {
        TOWN: [["nowhere", 0.25]],
        "shop": [["", -0.5], [None, 0.125]],
        SIZE: [[None, 0.0]],
    }
    frame = new_rows(0, refusable=False).filter(pl.col(TOWN).ne_missing("n/a"))
    found = assert_sql_agrees(api, databases, imported(api, json.dumps(export)), frame)
    assert not np.isnan(found[frame[TOWN].eq_missing("Nowhere")]).all()


def test_dates_with_no_time_and_levels_of_any_script(api, databases):
    random = np.random.default_rng(0)
    alphabet = list("abcßσςıİéяжǆ東京ＡＢ-. 0123")  # noqa: RUF001
    levels = ["".join(random.choice(alphabet, 6)) + "z" for _ in range(400)]
    frame = rows(1, 4_000).select(pl.col("sold").dt.date(), "price", shop=np.resize(levels, 4_000))
    model = api.upload(parquet(frame), seasonality=["weekday", "month"])
    spellings = [spell(level) for level in levels for spell in (str.upper, str.title, str.casefold)]
    days = pl.Series(random.integers(-719_000, 2_900_000, len(spellings))).cast(pl.Date)
    frame = pl.DataFrame({"shop": spellings, "sold": days}).filter(pl.col("sold").dt.year() > 999)
    assert 0 < np.isnan(assert_sql_agrees(api, databases, model, frame)).mean() < 0.5


def test_an_exposure_may_have_another_name_or_be_left_out(api, databases):
    model, frame = trained(api, 0, "poisson"), rows(5, 50).drop("price")
    whole = assert_sql_agrees(api, databases, model, frame.rename({"years": "t"}), exposure="t")
    _, rates = on_sqlite(frame, TABLE, sql_of(api, model, "sqlite", exposure="none").text)
    assert_allclose(np.array(rates, float) * frame["years"].to_numpy(), whole)


def test_sqlite_gives_null_for_cells_that_its_casts_would_guess_at(api):
    model = api.upload(parquet(rows(0)), features=[SIZE, "sold"])
    sizes = ["80", "80 ft", "big", *["80"] * 7]
    dates = ["2023-02-28T10:00:00+02:00"] * 3 + [
        "2023-02-30",
        "now",
        "45000",
        "2023-02-28 10:00 PM",
    ]
    dates += ["2023-02-28 10:00", "2023-02-28 10:00:00+09", "2023-02-28 10:00:00.000 UTC"]
    frame = pl.DataFrame({SIZE: sizes, "sold": dates})
    _, found = on_sqlite(frame, TABLE, sql_of(api, model, "sqlite").text)
    (price,) = api.predict(model, {SIZE: 80, "sold": dates[0]})["predictions"]
    assert_allclose(np.array(found, float), [price, *[np.nan] * 6, *[price] * 3], 1e-12)


def test_levels_may_be_decimals_and_timestamps(api, databases):
    picks = np.arange(60)
    days = pl.Series([START, START + timedelta(hours=30)]).gather(picks % 2)
    frame = pl.DataFrame({"baths": 1 + picks % 3 / 2, "wave": days, "price": np.sqrt(picks % 6)})
    model = api.upload(parquet(frame), categorical=["baths", "wave"])
    expected = assert_sql_agrees(api, databases, model, frame)
    exact = frame.cast({"baths": pl.Decimal(3, 2)})
    for dialect in ("postgresql", "duckdb"):
        assert_allclose(
            databases[dialect](exact, TABLE, sql_of(api, model, dialect).text)[1], expected
        )
    as_text = frame.with_columns(baths=pl.lit("1.50"))
    assert np.isnan(
        np.array(on_duckdb(as_text, TABLE, sql_of(api, model, "duckdb").text)[1], float)
    ).all()


def test_an_earlier_prediction_never_hides_the_new_one(api, databases):
    model, frame = api.train(x=[1, 2, 3], y=[2, 4, 6]), pl.DataFrame({"Prediction": [-7], "x": [2]})
    found = on_duckdb(frame, TABLE, sql_of(api, model, "duckdb").text)
    assert found == (["x", "prediction"], [pytest.approx(4)])
    for dialect in ("sqlite", "postgresql"):
        with pytest.raises(Exception, match="ambiguous"):
            databases[dialect](frame.rename(str.lower), TABLE, sql_of(api, model, dialect).text)


def test_an_absent_column_is_an_error_in_each_database(api, databases):
    model = api.upload(parquet(rows(0)), features=["age", "is_new"])
    for dialect, run in databases.items():
        with pytest.raises(Exception, match="is_new"):
            run(rows(0).select("age"), TABLE, sql_of(api, model, dialect).text)


def test_a_wide_model_runs_and_one_past_the_dialect_is_refused(api, databases):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(1_800, 1_701))).rename({"column_0": "price"})
    model = api.upload(parquet(frame[:, :300]), folds=0)
    assert_sql_agrees(api, databases, model, frame[:5, 1:300])
    model = api.upload(parquet(frame), folds=0)
    response = sql_of(api, model, "postgresql")
    refused(response, "too large for PostgreSQL", "1,664", code="too_large_for_dialect")
    assert sql_of(api, model, "duckdb").status_code == 200


def test_a_model_of_release_0_1_0(api):
    for export in (ROOT / "tests/fixtures").glob("format-1*/export.json"):
        model = imported(api, export.read_bytes())
        _, found = on_sqlite(
            pl.DataFrame([model["example"]]), TABLE, sql_of(api, model, "sqlite").text
        )
        assert found == pytest.approx(api.predict(model, model["example"])["predictions"], rel=1e-9)
    assert found


def test_the_answer_is_sql_that_says_what_it_expects(api):
    model = api.train(x=[1, 2, 3], y=[2, 4, 6])
    response = api.http.get(f"/models/{model['id']}/export?format=sql")
    assert response.headers["content-type"] == "application/sql; charset=utf-8"
    assert response.text.startswith("--") and "typed columns" in response.text[:200]
    assert f'FROM "{model["name"]}"' in response.text
    assert 'FROM "sales"."houses"' in sql_of(api, model, "duckdb", table="sales.houses").text


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("format=xml", "format"),
        ("format=sql&dialect=oracle", "'duckdb'"),
        ("format=sql&tabel=a", "Did you mean 'table'?"),
        ("format=sql&table=a..b", "sales.houses"),
        ("format=sql&table=a%00", "NUL"),
        ("format=sql&exposure=years", "no exposure"),
        ("format=sql&estimate=median", "target_transform"),
        ("dialect=sqlite", "format=sql"),
    ],
)
def test_wrong_options_are_named(api, query, words):
    model = api.train(x=[1, 2, 3], y=[2, 4, 6])
    refused(api.http.get(f"/models/{model['id']}/export?{query}"), words)
