"""Files in many chunks: from the command line, spilt to disk, and on a Dask cluster."""

import json
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest

from app.core import InvalidInputError, fit, progress
from app.core.errors import SlopewiseError
from app.core.options import Limits
from app.services.cluster import connect
from app.services.fitting import fit_files
from app.services.recipes import Recipe
from app.tables import training_data
from app.tables.formats import arrow, arrow_streams, text_files
from app.tables.options import TableLimits
from tests.support.api import EXAMPLE
from tests.support.cluster import dask_cluster
from tests.support.models import Trained, labels
from tests.support.servers import ROOT, command_line, fails_in_a_line

ROWS = 6_000
RNG = np.random.default_rng(0)
X = RNG.normal(50, 9, (ROWS, 3))
Y = X @ [3, -2, 0] + RNG.normal(0, 20, ROWS)
TABLE = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "price": Y})


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Trains as on a file that is far larger than its chunks and than memory."""
    for module in (text_files, arrow_streams):
        monkeypatch.setattr(module, "CHUNK_BYTES", 20_000)
    monkeypatch.setattr(arrow, "_CHUNK_CELLS", 1)
    monkeypatch.setattr(training_data, "IN_MEMORY_BYTES", 0)

    def run(table, writer="write_csv", runner=None, **options):
        getattr(table, writer)(tmp_path / "table")
        recipe = Recipe.of({"name": "m", "target": "price", **options})
        draft = fit_files([tmp_path / "table"], recipe, TableLimits(), tmp_path, Limits(), runner)
        return json.loads(draft.description)

    return run


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), workers=3) as running:
        yield running


def agrees(description, model):
    found = [description["intercept"], *description["coefficients"].values()]
    assert found == pytest.approx([model.intercept, *model.coefficients.values()], rel=1e-9)
    assert description["validation"] == pytest.approx(model.metrics["validation"], rel=1e-9)


@pytest.mark.parametrize(
    "writer", ["write_csv", "write_ndjson", "write_parquet", "write_ipc", "write_ipc_stream"]
)
def test_a_file_in_chunks_gives_the_model_of_arrays(train, writer):
    agrees(train(TABLE, writer), fit(X, Y))


@pytest.mark.parametrize(
    "options", [{}, {"penalty": "lasso", "alpha": 0.5}, {"loss": "logistic"}], ids=str
)
def test_arrays_files_and_dask_agree(train, cluster, options):
    y = (Y > 50) * 1.0 if "loss" in options else Y
    table, model = TABLE.with_columns(price=y), fit(X, y, **options)
    agrees(train(table, **options), model)
    with connect(cluster[0]) as runner:
        agrees(train(table, "write_parquet", runner, **options), model)


def test_auto_is_one_model_from_arrays_a_file_and_dask(train, cluster):
    x = np.random.default_rng(1).normal(size=(36_000, 3)).round(3)
    y = (np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + np.cos(np.arange(36_000))).round(3)
    table = pl.DataFrame(x, ["a", "b", "c"]).with_columns(price=y)
    model = fit(x, y, features=["a", "b", "c"], terms="auto")
    with connect(cluster[0]) as runner:
        for found in (train(table, terms="auto"), train(table, "write_ipc", runner, terms="auto")):
            agrees(found, model)
            assert [term["term"] for term in found["terms"]] == [term.term for term in model.terms]


def test_filip_keeps_its_digits_on_a_cluster(train, cluster, data):
    filip = json.loads((data / "nist" / "filip.json").read_text())
    table = pl.DataFrame({"x": filip["x"] * 40, "price": filip["y"] * 40})
    with connect(cluster[0]) as runner:
        model = train(table, runner=runner, degree=10)
    found = [model["intercept"], *model["coefficients"].values()]
    np.testing.assert_allclose(found, filip["certified"]["estimates"], rtol=1e-13)


def test_a_worker_can_die_in_mid_run(train, cluster):
    address, workers = cluster
    with (
        connect(address) as runner,
        progress.watching(lambda done: done > 0.3 and workers[0].kill()),
    ):
        model = train(TABLE, runner=runner)
    assert workers[0].poll() is not None
    agrees(model, fit(X, Y))


def ending_in(usual, last):
    cells = [usual[row % len(usual)] for row in range(ROWS - 1)]
    return TABLE.with_columns(c=pl.Series([*cells, last]))


def test_the_last_row_counts_as_much_as_the_first(train, cluster):
    assert train(ending_in(["x,\n", '"y"'], "z"))["features"][2]["levels"] == ['"y"', "x,", "z"]
    assert "c:missing" in train(ending_in(["1", "2.5"], None))["coefficients"]
    assert train(ending_in(["10001", "94110"], "02139"))["features"][2]["levels"][0] == "02139"
    assert train(ending_in(["1.200", "1.350"], "1,5"))["features"][2]["max"] == 1_350
    assert train(ending_in(["01/02/2024"], "13/02/2024"))["features"][2]["min"] == "2024-02-01"
    with connect(cluster[0]) as remote:
        for runner in (None, remote):
            with pytest.raises(InvalidInputError, match=f"'c' on line {ROWS + 1} is 'ask'"):
                train(ending_in(["1", "2"], "ask"), runner=runner)


def test_progress_rises_steadily(train):
    seen = []
    with progress.watching(seen.append):
        train(TABLE)
    assert seen == sorted(seen)
    assert 0.9 < seen[-1] < 1
    assert np.diff(seen).max() < 0.1


def train_command(*words, **settings):
    return command_line("train", "--name", "from-cli", "--target", "price", *words, **settings)


def test_the_command_line_trains_on_several_files_and_a_server_serves_it(
    tmp_path, server, api, cluster
):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "_SUCCESS").touch()
    for index, part in enumerate(TABLE[:4_000].iter_slices(2_000)):
        part.write_parquet(tmp_path / "parts" / f"{index}.parquet")
    TABLE[4_000:].select(reversed(TABLE.columns)).write_csv(tmp_path / "rest.csv", separator=";")
    files = [tmp_path / "parts", tmp_path / "rest.csv", "--degree", "2", "--interactions"]
    expected = fit(X, Y, degree=2, interactions=True)
    for more in ([], ["--scheduler", cluster[0]]):
        result = train_command(*files, *more, database=f"sqlite:///{server.folder}/slopewise.db")
        model = json.loads(result.stdout)
        agrees(model, expected)
        assert api.predict(model, X[0].tolist())["predictions"] == pytest.approx(
            expected.predict(X[0])
        )


def test_partition_folders_are_columns(tmp_path):
    table = pl.DataFrame({"city": ["A", "B b"] * 3, "n": range(6), "price": [0, 11, 2, 13, 4, 15]})
    table.write_parquet(tmp_path / "sales", partition_by="city")
    for part in (tmp_path / "sales").rglob("*.parquet"):
        pl.read_parquet(part.read_bytes()).drop("city").write_parquet(part)
    model = json.loads(train_command(tmp_path / "sales", database="memory").stdout)
    assert model["coefficients"] == {"n": 1, "city=B b": 10}


@pytest.mark.parametrize(
    ("second", "flags", "cause"),
    [
        ("a,price\n3,4\nx,5\n", [], "line 3 of 'two.csv'"),
        ("b,price\n3,4\n", [], "differ in the columns"),
        ("a,price\n3,4\n", ["--degree", "many"], "degree must be"),
        ("a,price\n3,4\n", ["absent.csv"], "does not exist"),
    ],
)
def test_the_command_line_fails_in_one_line(tmp_path, second, flags, cause):
    (tmp_path / "one.csv").write_text("a,price\n1,2\n2,4\n")
    (tmp_path / "two.csv").write_text(second)
    result = train_command(tmp_path / "one.csv", tmp_path / "two.csv", *flags, database="memory")
    (line,) = result.stderr.splitlines()
    assert (result.returncode > 0, result.stdout) == (True, "")
    assert cause in line


@pytest.mark.parametrize("place", ["scheduler", "worker"])
@pytest.mark.parametrize(
    ("version", "said"), [(None, "no Slopewise"), ("0.0.9", "Slopewise 0.0.9")]
)
def test_a_cluster_with_the_wrong_package_is_named(tmp_path, place, version, said):
    if version:
        (tmp_path / "app.py").write_text(f"__version__ = {version!r}")
    paths = (tmp_path, ROOT) if place == "scheduler" else (ROOT, tmp_path)
    with dask_cluster(tmp_path / "dask", workers=1, paths=paths) as (address, _):
        result = train_command(EXAMPLE, database="memory", scheduler=address)
    fails_in_a_line(result, f"Dask {place}", f"has {said}")


@pytest.mark.parametrize(("lost", "said"), [(0, "no worker"), (1, "stopped answering")])
def test_a_cluster_that_is_lost_ends_the_training(train, tmp_path, monkeypatch, lost, said):
    for limit in ("_FIRST_WORKER_SECONDS", "_NEXT_WORKER_SECONDS"):
        monkeypatch.setattr(f"app.services.cluster.{limit}", 1)
    with dask_cluster(tmp_path / "dask", workers=1) as (address, processes):
        with (
            pytest.raises(SlopewiseError, match=said),
            connect(address) as runner,
            progress.watching(lambda done: done > 0.3 and processes[lost].kill()),
        ):
            train(TABLE, runner=runner)
        with pytest.raises(SlopewiseError, match=r"no worker|No Dask scheduler"), connect(address):
            pass


@pytest.mark.parametrize("terms", [(), ("smooth(a)", "b", "store"), ("auto",)])
@pytest.mark.parametrize("remote", [False, True])
def test_many_levels_exposure_and_clusters_need_no_memory(train, cluster, terms, remote):
    store, years = np.arange(ROWS) * 7 % 1_200, X[:, 2] / 50
    claims = np.random.default_rng(1).poisson(years * np.exp(np.sin(store) + X[:, 0] / 30 - 2))
    x = {
        "a": X[:, 0],
        "b": X[:, 1],
        "store": labels(store),
        "day": np.arange(ROWS) % 40,
        "c": years,
    }
    options = {"loss": "poisson", "exposure": "c", "cluster": "day", "terms": terms}
    with connect(cluster[0]) if remote else nullcontext() as runner:
        found = train(pl.DataFrame(x | {"price": claims}), runner=runner, **options)
    agrees(found, Trained(x, claims, **options).model)
