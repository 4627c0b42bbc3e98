"""What holds a new version back, and what does not."""

import json
import shutil
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from app.core.options import Limits
from app.registry.database import Database
from app.registry.repository import Origin, Repository
from app.services.fitting import fit_json
from app.services.releasing import release
from tests.support import damage
from tests.support.api import FIXTURES, Api, codes, messages, new_name, ok, refused
from tests.support.models import as_json
from tests.support.prices import columns_of, generated_table, real_table
from tests.support.servers import Server, command_line, eventually

LOG = {"target_transform": "log"}
ROW = {"size": 90, "age": 30, "plot": 200, "quality": 5, "town": "town 1"}


def houses(sample, rows=1_500):
    """Samples of one source, a tenth of whose plots are unknown."""
    source = generated_table(0, 40_000)
    source.loc[source.index % 10 == 0, "plot"] = np.nan
    return source.sample(rows, random_state=sample)


OLD, NEW = houses(0), houses(1)


def upload(api, table, **options):
    return api.upload(
        table.to_csv(index=False), **options | {"name": ""} if "like" in options else options
    )


def reason(model):
    assert (model["live"], codes(model)[-1]) == (False, "not_promoted"), messages(model)
    return model["warnings"][-1]["message"]


def imported(api, model, name):
    export = api.http.get(f"/models/{model['id']}/export").content
    return ok(api.http.post("/models/import", params={"name": name}, content=export), 201)


def ridge_alone(table):
    return table, LOG | {"penalty": "ridge", "alpha": 1e-6, "folds": 0}


BROKEN = {
    "cents": (
        lambda t: (damage.in_cents(t), LOG),
        "prediction would move by",
        "the mean of 'price'",
    ),
    "thousands": (lambda t: (damage.rescaled(t, "price", 1e-3), LOG), "move by 100%", "the mean"),
    "shuffled": (lambda t: (damage.shuffled(t), LOG), "held-out error", "held-out error"),
    "15 rows": (lambda t: (t[:15], LOG | {"penalty": "ridge"}), "15 rows", "15 rows"),
    "forgotten": (lambda t: (t, {}), "'target_transform'", "'target_transform'"),
    "wild": (lambda t: (damage.with_wild_cells(t, "size"), LOG), "999999", "999999"),
    "code": (lambda t: (damage.with_wild_cells(t, "size", -200), LOG), "-200", "-200"),
    "no gaps": (lambda t: (t.dropna(), LOG), "null for 'plot'", "null for 'plot'"),
    "no intervals": (ridge_alone, "refuse interval", "refuse interval"),
    "units": (lambda t: (damage.rescaled(t, "size", 10.76), LOG), "'size' has", "'size' has"),
    "miles": (lambda t: (damage.rescaled(t, "age", 1.609), LOG), "'age' has", "'age' has"),
    "a town": (lambda t: (t[t["town"] != "town 3"], LOG), "'town 3'", "'town 3'"),
    "copies": (lambda t: (pd.concat([t[:15]] * 99), LOG), "copies of about 15", "copies"),
    "only large": (lambda t: (t[t["size"] > 110], LOG), "'size' has", "'size' has"),
}


@pytest.mark.parametrize("rows", [OLD, NEW], ids=["seen", "fresh"])
@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_version_is_held_back_with_its_reason(api, case, rows):
    (change, why, why_imported), name = BROKEN[case], upload(api, OLD, **LOG)["name"]
    table, options = change(rows)
    held = upload(api, table, name=name, **options)
    assert why in reason(held)
    assert why_imported in reason(imported(api, held, name))
    assert api.predict(name, ROW)["model"] == f"{name}:1"
    assert upload(api, table, name=name, promote=True, **options)["live"]


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (OLD, LOG),
        (damage.rescaled(OLD, "price", 1.06), LOG),
        (damage.rescaled(NEW, "price", 1.06), LOG),
        (houses(2, 20_000), LOG),
        (OLD, LOG | {"degree": 2}),
        (NEW, {"terms": "auto"}),
        (OLD, LOG | {"folds": 10, "std_errors": "hc3"}),
    ],
    ids=["again", "dearer", "fresh and dearer", "more", "better", "auto", "other folds"],
)
def test_a_sound_version_goes_live(api, table, options):
    first, second = (upload(api, OLD, **LOG)["name"] for _ in range(2))
    model = upload(api, table, name=first, **options)
    assert model["live"], messages(model)
    assert imported(api, model, second)["live"]


def test_fresh_samples_go_live_and_answer_every_level_that_was_ever_answered(api):
    first = upload(api, houses(0, 300), **LOG)
    models = [upload(api, houses(n, 300), like=first["name"]) for n in range(1, 21)]
    live = [first, *(model for model in models if model["live"])]
    assert len(live) >= 20
    towns = sorted({town for model in live for town in model["features"][-1]["levels"]})
    lacking = sorted(set(towns) - set(live[-1]["features"][-1]["levels"]))
    assert lacking and "carried_over" in codes(live[-1])

    for model in (live[-1], imported(api, live[-1], new_name())):
        for unknown in ("error", "skip"):
            rows = [ROW | {"town": town.upper()} for town in towns]
            answer = api.predict(model, rows, unknown=unknown)
            assert None not in answer["predictions"]
            assert answer["warnings"][0]["count"] == len(lacking)
        refused(api.ask(model, ROW | {"town": "nowhere"}), code="unknown_value")


def test_a_rare_level_keeps_its_effect_through_later_versions_on_other_scales(api):
    def sample(seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"size": rng.normal(90, 3, 600), "town": [*"abc"] * 200})
        return table.assign(price=table["size"] + rng.normal(0, 2, 600))

    island, table = {"size": 90, "town": "island"}, sample(0)
    table.loc[:2, ["town", "price"]] = "island", 40
    name = upload(api, table)["name"]
    for seed, options in enumerate([{}, LOG, LOG | {"terms": "auto"}], 1):
        assert upload(api, sample(seed), name=name, **options)["live"]
        answer = api.predict(name, island, explain=True, interval=0.9)
        assert answer["lower"] < answer["predictions"] == [pytest.approx(40, rel=0.05)]
    (explained,) = answer["explanations"]
    total = explained["baseline"] + sum(explained["contributions"].values())
    assert [np.exp(total)] == pytest.approx(answer["predictions"])


def test_a_rare_gap_that_a_sample_lacks_is_still_answered(api):
    rare = OLD.copy()
    rare.iloc[0, [0, -1]] = None
    model = upload(api, NEW, name=upload(api, rare, **LOG)["name"], **LOG)
    assert model["live"]
    gaps = ROW | {"size": None, "town": None}
    answer = api.predict(model, gaps)
    assert codes(answer) == ["unknown_value"] * 2
    assert answer == api.predict(model, gaps, unknown="skip")
    refused(api.ask(model, ROW | {"age": None}), code="unknown_value")


def test_a_live_version_gets_no_credit_for_rows_that_it_has_seen(api):
    """It fits its own rows far better than any version could predict them."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 90))
    body = {"x": x.tolist(), "y": (x[:, 0] * 3 + rng.normal(size=200)).tolist()}
    live = api.train(**body)
    assert live["validation"]["mae"] > 1.5 * api.metrics(live)["train"]["mae"]
    assert api.train(name=live["name"], **body, penalty="ridge", alpha=1e-3)["live"]


def test_a_worse_option_is_held_back_although_it_fits_its_own_rows_better(api):
    name = upload(api, OLD[:400], **LOG)["name"]
    held = upload(api, OLD[:400], name=name, degree=5, interactions=True, **LOG)
    assert "against" in reason(held)


def test_units_are_told_from_a_new_mix_of_houses(api):
    """Either raises the mean size by a quarter, but only in one does the price follow it."""
    larger = houses(3, 3_000).pipe(
        lambda t: t.sample(1_500, weights=t["size"], replace=True, random_state=0)
    )
    assert larger["size"].mean() > 1.2 * OLD["size"].mean()
    name = upload(api, OLD, **LOG)["name"]
    assert "'size'" in reason(upload(api, damage.rescaled(NEW, "size", 1.22), like=name))
    assert upload(api, larger, like=name)["live"]


def outcomes(sample, loss):
    rng = np.random.default_rng(sample)
    x, years = rng.normal(size=3_000), rng.uniform(0.2, 1, 3_000)
    if loss == "logistic":
        return pd.DataFrame({"x": x, "price": rng.random(3_000) < 1 / (1 + np.exp(-1.2 * x))})
    return pd.DataFrame({"x": x, "years": years, "price": rng.poisson(years * np.exp(x / 2))})


@pytest.mark.parametrize(
    "options", [{"loss": "logistic"}, {"loss": "poisson", "exposure": "years"}]
)
def test_yes_or_no_and_counts_are_judged_too(api, options):
    old, new = (outcomes(sample, options["loss"]) for sample in range(2))
    name = upload(api, old, **options)["name"]
    turned = (
        damage.rescaled(new, "years", 12) if "years" in new else new.assign(price=~new["price"])
    )
    reason(upload(api, damage.shuffled(new), like=name))
    held = upload(api, turned, like=name)
    assert "would move" in reason(held)
    assert "would move" in reason(imported(api, held, name))
    assert upload(api, new, like=name)["live"]


@pytest.mark.parametrize("options", [{}, {"terms": "auto"}])
def test_a_series_may_move_on_but_not_back_or_out_of_scale(api, options):
    days = np.arange(900)
    noise = np.random.default_rng(0).normal(0, 4, 900)
    series = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=900)})
    series["price"] = 100 + days / 5 + 9 * np.sin(days / 58) + noise
    name = upload(api, series[200:700], **options)["name"]
    last_in_cents = pd.concat([series[200:701], damage.in_cents(series[701:705])])
    assert "gone back" in reason(upload(api, series[:350], like=name))
    reason(upload(api, last_in_cents, like=name))
    reason(upload(api, damage.shuffled(series[200:710]), like=name))
    assert upload(api, series[400:], like=name)["live"]


def test_an_exact_fit_is_no_harder_to_replace(api):
    x = np.arange(1.0, 61)
    name = api.train(x=x.tolist(), y=(3 * x).tolist())["name"]
    for slope, is_live in ((3, True), (3.18, True), (300, False)):
        assert api.train(name=name, x=x.tolist(), y=(slope * x).tolist())["live"] == is_live


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_a_target_that_never_varies_is_stored_and_replaced(api, loss):
    for value in (5, 0.3, 7.7):
        body = {"x": np.sin(range(40)).tolist(), "y": [value] * 40, "loss": loss}
        name = api.train(**body)["name"]
        assert api.train(name=name, **body)["live"]
        assert api.predict(name, 0)["predictions"] == [pytest.approx(value)]


def test_under_30_rows_someone_is_experimenting(api):
    for rows in (29, 30):
        table = OLD[["size", "price"]][:rows]
        name = upload(api, table)["name"]
        assert upload(api, damage.in_cents(table), name=name)["live"] == (rows < 30)


def test_a_job_that_was_rolled_back_does_not_go_live_again(replicas):
    here, there = replicas
    name = upload(here, OLD, **LOG)["name"]
    with_tax = [damage.rescaled(table, "price", 1.2) for table in (OLD, NEW)]
    assert upload(here, with_tax[0], like=name)["live"]
    ok(here.promote(name, 1))
    assert "more like version 2, which was rolled back" in reason(
        upload(there, with_tax[1], like=name)
    )
    here.http.delete(f"/models/{name}:2")
    assert "options of version 2, which" in reason(upload(there, with_tax[0], like=name))
    assert upload(there, NEW, like=name)["live"]
    held = upload(there, damage.rescaled(houses(2), "price", 1.2), like=name)
    assert "as in version 2, which" in reason(held)
    assert "as in version 2, which" in reason(imported(here, held, name))


def test_a_version_that_is_made_live_again_is_forgiven(api):
    name, dearer = upload(api, OLD, **LOG)["name"], damage.rescaled(OLD, "price", 1.1)
    upload(api, dearer, like=name)
    for version in (1, 2):
        ok(api.promote(name, version))
    assert [upload(api, table, like=name)["live"] for table in (OLD, dearer)] == [True, True]


def test_a_fault_in_one_town_that_was_rolled_back_is_known_again(api):
    faulty = [
        t.assign(price=t["price"] * np.where(t["town"] == "town 4", 2, 1)) for t in (OLD, NEW)
    ]
    name = upload(api, OLD, **LOG)["name"]
    upload(api, faulty[0], like=name, promote=True)
    ok(api.promote(name, 1))
    reason(upload(api, faulty[1], like=name))


def test_rows_that_contradict_the_live_version_are_held_back_however_well_they_are_fitted(api):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.normal(90, 9, 400), "town": [*"abcd"] * 100})
    table["price"] = table["size"] + 20 * (table["town"] == "a") + rng.normal(0, 3, 400)
    swapped = table.assign(town=table["town"].replace({"a": "b", "b": "a"}))
    assert "contradict" in reason(upload(api, swapped, like=upload(api, table)["name"]))


def test_prices_that_were_capped_are_held_back_although_they_are_easier_to_predict(api, data):
    table = real_table("California").sample(10_000, random_state=0)
    name, capped = upload(api, table[:5_000])["name"], table[5_000:].copy()
    capped["price"] = capped["price"].clip(upper=200_000)
    assert "contradict" in reason(upload(api, capped, like=name))


def test_more_data_of_another_kind_goes_live(api):
    small, large = OLD[OLD["size"] < 90], houses(2, 6_000).query("size > 60")
    first = upload(api, small, terms="auto")
    assert upload(api, pd.concat([small, large]), like=first["name"])["live"]


def test_a_pool_of_a_few_rows_that_a_sample_lacks_still_takes_any_level(api):
    towns = [*"abc"] * 33
    body = {
        "x": {"town": [*towns, "d"]},
        "y": [ord(t) + n % 2 for n, t in enumerate([*towns, "b"])],
    }
    name = api.train(**body, max_levels=3)["name"]
    for _ in range(2):
        model = api.train(like=name, name=name, x={"town": towns}, y=body["y"][:-1])
        assert (model["live"], codes(model)) == (True, ["carried_over"])
        assert codes(api.predict(name, "z")) == ["unknown_value"]


def test_a_weak_model_is_not_held_back_for_a_chance_poor_fit(api):
    def sample(seed):
        x, noise = np.random.default_rng(seed).normal(size=(2, 150))
        return {"x": x.tolist(), "y": (50 + x / 8 + noise).tolist()}

    models = [api.train(name="weak", **sample(seed)) for seed in range(12)]
    assert {"poor_fit" in codes(model) for model in models} == {True, False}
    assert all(model["live"] for model in models)


@pytest.mark.parametrize("asked", [{"interval_method": "prediction"}, {"interval": 0.998}])
def test_a_rare_request_counts_once_a_caller_has_made_it(api, asked):
    unused, used = (upload(api, OLD, **LOG)["name"] for _ in range(2))
    api.predict(used, ROW, **{"interval": 0.9} | asked)
    api.predict(used, ROW, interval=0.5)
    eventually(lambda: ok(api.http.get(f"/models/{used}/drift"))["rows"] == 2)
    fewer, ridge = OLD[:900], {"penalty": "ridge", "alpha": 1e-6}
    assert upload(api, fewer, like=unused, **ridge)["live"]
    assert "{}: {}".format(*asked.popitem()) in reason(upload(api, fewer, like=used, **ridge))


def test_a_version_is_judged_again_if_another_goes_live_meanwhile(database):
    def draft(factor):  # Each is near enough to the first, but not to the other.
        x = columns_of(damage.rescaled(OLD[:200], "price", factor))
        return fit_json(as_json(name="m", x=x, target="price"), Limits())

    def load_and_be_overtaken(model):
        if model.version == 1:
            assert release(repository, draft(0.8), Origin(1, 0), repository.load)["live"]
        return repository.load(model)

    with closing(Database(database)) as opened:
        repository = Repository(opened)
        release(repository, draft(1), Origin(0, 0), repository.load)
        held = release(repository, draft(1.2), Origin(2, 0), load_and_be_overtaken)
    assert "would move by 50%" in reason(held)


def test_rows_beyond_the_live_versions_range_do_not_count_against_it(api):
    x = np.arange(330.0)
    y = 100 + x + np.maximum(x - 300, 0) * 9 + np.random.default_rng(0).normal(0, 3, 330)
    name = api.train(x=x[:300].tolist(), y=y[:300].tolist())["name"]
    assert api.train(name=name, x=x.tolist(), y=y.tolist(), terms="auto")["live"]


def test_an_import_is_not_judged_on_rows_that_could_not_be(api):
    """Two measures of one thing, but for a slip that decides how they share its effect."""

    def model(slip):
        rng = np.random.default_rng(slip)
        x = rng.uniform(50, 150, 500)[:, None] + rng.normal(0, 0.01, (500, 2))
        y = x.mean(axis=1) + rng.normal(0, 1, 500)
        x[0], y[0] = np.roll([70, 130], slip), 140
        return api.train(x=x.tolist(), y=y.tolist())

    assert imported(api, model(1), model(0)["name"])["live"]


def test_the_command_line_says_when_it_holds_back(tmp_path):
    for file, table in (("old.csv", OLD), ("cents.csv", damage.in_cents(NEW))):
        table.to_csv(tmp_path / file, index=False)
    first = command_line("train", "old.csv", "--name", "m", "--target", "price", cwd=tmp_path)
    held = command_line("train", "cents.csv", "--like", "m", cwd=tmp_path)
    assert (first.stderr, held.returncode, json.loads(held.stdout)["live"]) == ("", 0, False)
    assert held.stderr.startswith("m:2 was held back.")
    assert "would move" in held.stderr


def test_a_live_version_of_format_1_is_defended(tmp_path):
    table = pd.read_csv(FIXTURES.parents[1] / "examples" / "houses.csv")
    table["price"] = table["price"].str.replace(r"\D", "", regex=True).astype(float)
    shutil.copy(FIXTURES / "format-1" / "registry.sqlite", tmp_path / "slopewise.db")
    with Server(tmp_path) as server:
        api = Api(server)
        for broken in (
            damage.in_cents(table),
            damage.shuffled(table),
            damage.rescaled(table, "size", 10.76),
            damage.with_wild_cells(table, "garden"),
            table.dropna(),
        ):
            assert "gate failed" not in reason(upload(api, broken, like="houses"))
        assert upload(api, table, like="houses")["live"]


def test_ames_is_retrained_on_a_fresh_half(api, data):
    ames = real_table("Ames").sample(frac=1, random_state=0)
    name = upload(api, ames[:1_465], penalty="ridge", alpha=0.1, **LOG)["name"]
    in_metres = damage.rescaled(ames[1_465:], "Gr Liv Area", 0.0929)
    assert "'Gr Liv Area'" in reason(upload(api, in_metres, like=name))
    assert upload(api, ames[1_465:], like=name)["live"]
    api.predict(name, json.loads(ames.to_json(orient="records")))
