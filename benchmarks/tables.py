"""Tables over HTTP, beside FastAPI with pandas and a one-hot pipeline."""

import io

import numpy as np
import polars as pl

from benchmarks.data import frame
from benchmarks.measure import comparison, heading, race, report, row
from benchmarks.services import call, peer, post_file, post_json, rates
from tests.support.load import raw_post
from tests.support.servers import Server

PREDICT = "/models/m/predict"
WRITERS = {
    "csv": "write_csv",
    "parquet": "write_parquet",
    "arrow": "write_ipc",
    "jsonl": "write_ndjson",
}
TYPES = {"csv": "text/csv\r\nAccept: text/csv", "parquet": "application/vnd.apache.parquet"}
TYPES["arrow"] = "application/vnd.apache.arrow.file"


def saved(table, form):
    output = io.BytesIO()
    getattr(table, WRITERS[form])(output)
    return output.getvalue()


def run(folder):
    comparison("10 numbers and 3 categories, against FastAPI with pandas")
    with Server(folder / "ours") as ours, peer("tables_service", folder) as theirs:

        def compare(job, request, their_request=None, target=None):
            report(job, *race(call(ours, request), call(theirs, their_request or request)), target)

        for form, rows in [
            ("csv", 20),
            ("csv", 50_000),
            ("csv", 500_000),
            ("parquet", 500_000),
            ("arrow", 500_000),
            ("jsonl", 50_000),
        ]:
            table = frame(rows, 3, levels=2 if rows == 20 else 20)
            target = 3 if (form, rows) == ("csv", 500_000) else None
            compare(
                f"Train {rows:,} rows, {form}",
                post_file("t", saved(table, form), form),
                target=target,
            )
        compare(
            "Train 500,000 rows, csv, 200 levels",
            post_file("t", saved(frame(500_000, 3, 200), "csv")),
        )
        table = frame(50_000, 3)
        for shape, x in {
            "records": table.to_dicts(),
            "columns": table.to_dict(as_series=False),
        }.items():
            compare(
                f"Train 50,000 rows, JSON {shape}",
                post_json("/models", {"name": "m", "target": "price", "x": x}),
            )

        records = [
            post_json(PREDICT, {"x": [r]}) for r in frame(200, 3, seed=1).drop("price").to_dicts()
        ]
        report("One record, 16 connections", *rates((ours, records), (theirs, records)), 15, "/s")
        for rows in (20, 5_000, 50_000):
            table = frame(rows, 3, seed=1).drop("price")
            for shape, x in {
                "records": table.to_dicts(),
                "columns": table.to_dict(as_series=False),
            }.items():
                compare(f"Predict {rows:,} rows, JSON {shape}", post_json(PREDICT, {"x": x}))
            for form, kind in TYPES.items():
                requests = (
                    raw_post(path, saved(table, form), kind)
                    for path in (PREDICT, f"{PREDICT}/{form}")
                )
                job = f"Predict {rows:,} rows, {form}" + " in and out" * (form == "csv")
                compare(job, *requests, target=3 if (form, rows) == ("csv", 50_000) else None)
        spellings(ours)


def spellings(ours):
    """Two columns only, so that nothing hides the cost of the one that is spelt."""
    heading("Train 500,000 rows of one feature, by its spelling", "Cells", "Bare", "Spelt", "Cost")
    numbers = np.random.default_rng(0).integers(300_000, size=500_000)
    prices = (numbers * 0.1 + np.sin(numbers)).round(2)

    def upload(spell):
        table = pl.DataFrame({"x": list(map(spell, numbers.tolist())), "price": prices})
        return call(ours, post_file("t", saved(table, "csv")))

    for bare, spelt in [
        (str, "{} km".format),
        (str, "{:,} km".format),
        (lambda n: f"{n / 100:.2f}", lambda n: f"{n / 100:.2f} kg"),
        (str, lambda n: f"${n / 100:.1f}k" if n < 100_000 else f"${n / 100_000:.2f}M"),
        (str, lambda n: f"{n // 3_600}:{n // 60 % 60:02}:{n % 60:02}"),
    ]:
        plain, dressed = race(upload(bare), upload(spelt))
        row(
            f"`{spelt(123_456)}`", f"{plain:.3g} ms", f"{dressed:.3g} ms", f"{dressed / plain:.2f}x"
        )
