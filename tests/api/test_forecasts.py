"""Trends and seasons, on series whose future is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tests.support.api import codes, ok


def columns(frame):
    return frame.assign(day=frame["day"].dt.strftime("%Y-%m-%dT%H:%M")).to_dict("list")


def forecast(api, frame, ahead, **options):
    last = frame["day"].drop_duplicates().iloc[-ahead - 1]
    past, future = frame[frame["day"] <= last], frame[frame["day"] > last]
    model = api.train(x=columns(past), target="y", **{"terms": "auto"} | options)
    answer = api.predict(model, columns(future), interval=0.9)
    return model, future.assign(**{key: answer[key] for key in ("predictions", "lower", "upper")})


def error(future):
    return (future["predictions"] - future["y"]).abs().mean()


@pytest.mark.parametrize(
    ("step", "count", "seasons"),
    [
        ("h", 24 * 30, {"hour", "weekday"}),
        ("D", 200, {"weekday"}),
        ("D", 1_100, {"weekday", "month"}),
        ("MS", 120, {"month"}),
        ("QS", 60, {"month"}),
        ("YS", 40, set()),
    ],
)
def test_auto_finds_the_seasons_that_the_dates_allow(api, step, count, seasons):
    rng, day = np.random.default_rng(0), pd.date_range("1990-01-01", periods=count, freq=step)
    y = 50 + np.linspace(0, 20, count) + rng.normal(0, 0.5, count)
    for season, codes_of in (
        ("hour", day.hour),
        ("weekday", day.day_of_week),
        ("month", day.month),
    ):
        y += rng.normal(0, 4, 24)[codes_of] * (season in seasons)
    model, future = forecast(api, pd.DataFrame({"day": day, "y": y}), count // 10)
    alone = {term["term"] for term in model["terms"] if "," not in term["term"]}
    assert alone == {"trend(day)", *(f"shrink(day:{season})" for season in seasons)}
    assert error(future) < 0.8
    listed = ok(api.http.get(f"/models/{model['id']}/effects"))["effects"]
    assert {e["seasons"][0] for e in listed if len(e.get("seasons", "")) == 1} == seasons


def test_intervals_widen_as_a_random_walk_does(api):
    day, futures = pd.date_range("2000-01-01", periods=224, freq="MS"), []
    for seed in range(12):
        y = np.random.default_rng(seed).normal(size=224).cumsum() - 100
        model, future = forecast(api, pd.DataFrame({"day": day, "y": y}), 24, terms="trend(day)")
        assert future["predictions"].iloc[0] == pytest.approx(y[199], abs=1)
        futures.append(future)
    widths = np.mean([future["upper"] - future["lower"] for future in futures], axis=0)
    assert (np.diff(widths) > 0).all()
    assert widths[[3, 23]] == pytest.approx(3.29 * np.sqrt([4, 24]), rel=0.3)
    assert np.mean([f["y"].between(f["lower"], f["upper"]) for f in futures]) > 0.8
    assert model["options"]["order_by"] == "day"
    assert model["validation"]["mae"] > 2


def test_each_store_is_forecast_from_its_own_level_and_season(api):
    rng, day, stores = (
        np.random.default_rng(1),
        pd.date_range("2015-01-01", periods=84, freq="MS"),
        [],
    )
    for store in "abcdef":
        y = rng.uniform(100, 200) + rng.normal(0, 0.5) * np.arange(84) + rng.normal(0, 1, 84)
        y += rng.normal(0, 8, 12)[day.month - 1]
        stores.append(pd.DataFrame({"day": day, "store": store, "y": y}))
    _, future = forecast(api, pd.concat(stores).sort_values("day"), 12)
    assert error(future) < 1.3
    assert future["y"].between(future["lower"], future["upper"]).mean() > 0.8


def test_a_noisy_store_has_wider_intervals_than_the_others(api):
    rng, day = np.random.default_rng(3), pd.date_range("2021-01-01", periods=400)
    stores = [
        pd.DataFrame({"day": day, "store": store, "y": rng.normal(100, spread, 400)})
        for store, spread in zip("abcd", (1, 1, 1, 12), strict=True)
    ]
    _, future = forecast(api, pd.concat(stores).sort_values("day"), 100)
    inside = future["y"].between(future["lower"], future["upper"]).groupby(future["store"]).mean()
    assert inside.between(0.8, 0.99).all()


def test_quiet_weekends_do_not_hide_the_daily_cycle(api):
    day = pd.date_range("2024-01-01", periods=96 * 16, freq="15min")
    y = 30 * np.sin(np.arange(len(day)) * np.pi / 48) * (day.day_of_week < 5)
    y += np.random.default_rng(4).normal(size=len(day))
    assert error(forecast(api, pd.DataFrame({"day": day, "y": y}), 192)[1]) < 2.5


def test_an_hourly_forecast_starts_from_the_latest_level_at_midnight_too(api):
    day = pd.date_range("2024-01-01", periods=24 * 150 + 1, freq="h")
    for seed in range(3):
        weather = lfilter([1], [1, -0.98], np.random.default_rng(seed).normal(size=len(day)))
        y = weather + 5 * np.cos(day.hour * np.pi / 12) - 200
        model, future = forecast(api, pd.DataFrame({"day": day, "y": y}), 1)
        assert error(future) < 3
        # No weekday is truly unlike another, so none may have a drift of its own.
        weekly = [term for term in model["terms"] if "weekday" in term["term"]]
        assert all(term["degrees_of_freedom"] < 42 or "hour" in term["term"] for term in weekly)


def test_a_date_long_after_the_rest_is_pointed_out(api):
    days = [*pd.date_range("2020-01-01", periods=200).strftime("%Y-%m-%d"), "2021-06-01"]
    model = api.train(x=days, y=np.sin(np.arange(201) / 9).tolist(), terms="auto")
    assert codes(model)[0] == "wild_value"
    assert "2021-06-01 or later in 1 row" in model["warnings"][0]["message"]


def test_an_automatic_degree_does_not_turn_growth_into_collapse(api):
    day = pd.date_range("1949-01-01", periods=144, freq="MS")
    options = {"degree": "auto", "penalty": "ridge", "target_transform": "auto", "terms": []}
    for seed in range(12):
        rng = np.random.default_rng(seed)
        level = np.cumsum(rng.normal(0.01, 0.015, 144)) + 0.15 * np.sin(day.month / 2)
        frame = pd.DataFrame({"day": day, "y": 120 * np.exp(level)})
        model, _ = forecast(api, frame, 24, seasonality=["month"], **options)
        assert model["options"]["degree"] <= 2


def test_one_year_of_months_is_validated_on_months_that_each_fit_had_seen(api):
    rng, day = np.random.default_rng(2), pd.date_range("2023-01-01", periods=396)
    y = 100 + rng.normal(0, 3, 7)[day.day_of_week] + rng.normal(0, 6, 12)[day.month - 1]
    frame = pd.DataFrame({"day": day, "y": y + rng.normal(size=396)})
    model, _ = forecast(api, frame, 31, terms=[], seasonality=["weekday", "month"])
    assert codes(model) == []
    assert 0.7 < model["validation"]["mae"] < 1.2
    assert model["validation"]["rows"] > 60
