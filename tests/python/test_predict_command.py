"""`slopewise predict` writes what the service answers, for a file of any size."""

import gzip
import os
import pty
import subprocess
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from app import fit
from tests.support.api import ok
from tests.support.servers import ROOT, SLOPEWISE, command_line, environment, fails_in_a_line

pytestmark = pytest.mark.filterwarnings("ignore::app.SlopewiseWarning")
PATH = ROOT / "examples/houses.csv"
HOUSES = pl.read_csv(PATH)


@pytest.fixture(scope="module")
def served(api):
    return api.upload(PATH.read_bytes(), terms="auto")


@pytest.fixture
def predict(api, served, tmp_path):
    (tmp_path / "model.json").write_bytes(api.http.get(f"/models/{served['id']}/export").content)
    return lambda *words: command_line("predict", "model.json", *words, cwd=tmp_path)


def test_it_gives_the_csv_of_the_service(api, served, predict, tmp_path):
    rows = HOUSES.with_columns(size=pl.col("size") * 1.5, note=pl.lit("=1+1"))
    content = rows.write_csv(separator=";", decimal_comma=True).encode()
    (tmp_path / "new.csv.gz").write_bytes(gzip.compress(content))
    result = predict("new.csv.gz", "--interval", 0.9, "--explain")
    answer = api.ask_table(served, content, accept="text/csv", interval=0.9, explain=True)
    assert result.stdout == answer.text
    messages = [each["message"] for each in ok(api.ask_table(served, content))["warnings"]]
    assert messages and result.stderr.splitlines() == [f"Warning: {each}" for each in messages]


@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_it_gives_the_typed_table_of_the_service(api, served, predict, tmp_path, form):
    assert predict(PATH, "-o", f"priced.{form}").returncode == 0
    kind, read = ("parquet", pl.read_parquet) if form == "parquet" else ("arrow.file", pl.read_ipc)
    answer = api.ask_table(served, PATH.read_bytes(), accept=f"application/vnd.apache.{kind}")
    assert_frame_equal(read(tmp_path / f"priced.{form}"), read(answer.content))


def test_the_model_may_be_in_the_registry(tmp_path):
    command_line("train", PATH, "--name", "house", "--target", "price", cwd=tmp_path)
    priced = pl.read_csv(command_line("predict", "house:1", PATH, cwd=tmp_path).stdout.encode())
    assert_allclose(priced["prediction"], fit(HOUSES, target="price").predict(HOUSES), rtol=1e-12)
    fails_in_a_line(command_line("predict", "flat", PATH, cwd=tmp_path), "no model 'flat'")
    fails_in_a_line(command_line("predict", "flat.json", PATH, cwd=tmp_path), "No such file")


def test_a_file_of_many_chunks_is_read_as_one_table(tmp_path):
    """Only its last row shows that 1,500 has a decimal comma, and that `code` is not a number."""
    fit([1, 2, 3], [2, 4, 6]).save(tmp_path / "model.json")
    filler = "-" * 60
    lines = [f"1,500;7;{filler}"] * 600_000
    lines[5] = f"9,000;7;{filler}"
    (tmp_path / "new.csv").write_text("\n".join(["x;code;note", *lines, "8,5;A7;last"]))
    result = command_line("predict", "model.json", "new.csv", "-o", "new.parquet", cwd=tmp_path)
    assert "outside its training range, 1 to 3, in 2 rows" in result.stderr
    priced = pl.read_parquet(tmp_path / "new.parquet")
    assert_allclose(priced["prediction"][[0, 5, -2, -1]], [3, 18, 3, 17])
    assert priced["code"][[0, -1]].to_list() == ["7", "A7"]
    assert np.flatnonzero(priced["warnings"].is_not_null()).tolist() == [5, 600_000]


def test_a_refusal_writes_nothing_and_keeps_the_earlier_file(predict, tmp_path):
    HOUSES.with_columns(HOUSES["town"].clone().scatter(7, "Atlantis")).write_csv(tmp_path / "n.csv")
    (earlier := tmp_path / "priced.csv").write_text("earlier")
    fails_in_a_line(result := predict("n.csv"), "line 9", "Atlantis")
    assert result.stdout == ""
    fails_in_a_line(predict("n.csv", "-o", earlier), "Atlantis")
    fails_in_a_line(predict("n.csv", "-o", "n.csv"), "also to be read")
    fails_in_a_line(predict("n.csv", "-o", "n.xlsx"), "'.parquet'")
    assert earlier.read_text() == "earlier"
    assert {each.name for each in tmp_path.iterdir()} == {"model.json", "n.csv", "priced.csv"}
    assert predict("n.csv", "-o", earlier, "--unknown", "skip").returncode == 0
    assert pl.read_csv(earlier)["prediction"].is_null().arg_true().to_list() == [7]


def test_a_terminal_gets_a_progress_bar(predict, tmp_path):
    screen, terminal = pty.openpty()
    command = [*SLOPEWISE, "predict", "model.json", PATH, "-o", "priced.csv"]
    subprocess.run(command, cwd=tmp_path, env=environment(), stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reading:
        while part := reading.read(4_096):
            shown += part
    assert b"Pricing 100%" in shown
