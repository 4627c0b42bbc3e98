"""A model from Python and from SQL: in process, through the client, and in DuckDB."""

import warnings

import duckdb
import pandas as pd

from app import Client, SlopewiseWarning, fit
from benchmarks.boosting import tables
from benchmarks.measure import amount, comparison, heading, race, report, row, run_measured
from benchmarks.peers.boosting import features
from benchmarks.peers.predicting import times
from benchmarks.public import run_peer
from tests.support.api import ok
from tests.support.servers import SLOPEWISE, Server, environment

NAMES = ["concrete", "California", "txhousing", "hotel_rates", "Ames"]


def run(folder):
    warnings.simplefilter("ignore", SlopewiseWarning)
    named = {name: table for name, table in tables(folder) if name in NAMES}
    # The boosters take no text and no dates, so all get categories and days.
    named = {name: features(table).assign(target=table["target"]) for name, table in named.items()}
    models = {name: fit(table, target="target", terms="auto") for name, table in named.items()}
    _in_process(folder, named, models)
    _through_the_client(folder, named, models)
    _in_duckdb(named, models)
    _from_the_command_line(folder, named["txhousing"], models["txhousing"])


def _many(table, rows):
    return table.drop(columns="target").sample(
        rows, replace=True, random_state=0, ignore_index=True
    )


def _in_process(folder, named, models):
    heading("`model.predict`", "Table", "Rows", "Slopewise", "LightGBM", "CatBoost", "Ratio")
    for name, table in named.items():
        paths = folder / "train.parquet", folder / "new.parquet"
        table.to_parquet(paths[0])
        _many(table, 100_000).to_parquet(paths[1])
        ours, peers = (
            times(models[name], pd.read_parquet(paths[1])),
            run_peer("predicting.py", *paths),
        )
        for rows, own, *others in zip(("1", "100,000"), ours, *peers, strict=True):
            ratio = min(others) / own
            verdict = f"{ratio:.1f}x" + ", **missed**" * (ratio < 2)
            row(name, rows, *(amount(each, "ms") for each in (own, *others)), verdict)


def _through_the_client(folder, named, models):
    comparison("`Client.predict` on 100,000 rows, beside posting their records")
    with Server(folder / "ours", max_body_bytes=2**29) as server, Client(server.url) as client:
        for name, table in named.items():
            client.publish(name, models[name])
            frame = _many(table, 100_000)

            def as_records(name=name, frame=frame):
                body = f'{{"x": {frame.to_json(orient="records", double_precision=15)}}}'
                return ok(server.http.post(f"/models/{name}/predict", content=body))

            def as_arrow(name=name, frame=frame):
                return client.predict(name, frame)

            report(name, *race(as_arrow, as_records), target=5)


def _in_duckdb(named, models):
    heading("A million rows in DuckDB", "Table", "SQL", "`model.predict`", "Times as long")
    for name, table in named.items():
        frame, model = _many(table, 1_000_000), models[name]
        with duckdb.connect() as database:
            database.register("given", frame)
            texts = (f'"{c}"::TEXT AS "{c}"' for c in frame.select_dtypes("category"))
            as_text = f"REPLACE ({listed})" if (listed := ", ".join(texts)) else ""
            database.execute(f"CREATE TABLE new AS SELECT * {as_text} FROM given")
            query = f"SELECT prediction FROM ({model.to_sql('duckdb', 'new')})"
            sql, ours = race(
                lambda: database.execute(query).fetchnumpy(),  # noqa: B023
                lambda: model.predict(frame),  # noqa: B023
            )
        verdict = f"{sql / ours:.1f}" + ", **missed**" * (sql > 10 * ours)
        row(name, amount(sql, "ms"), amount(ours, "ms"), verdict)


def _from_the_command_line(folder, table, model):
    heading("`slopewise predict`", "Rows", "CSV", "Time", "Peak memory")
    model.save(folder / "model.json")
    header, _, rows = _many(table, 1_000_000).to_csv(index=False).partition("\n")
    for millions in (1, 10):
        with (path := folder / "new.csv").open("w") as file:
            file.writelines([f"{header}\n", *[rows] * millions])
        command = [*SLOPEWISE, "predict", "model.json", path, "--output", "priced.csv"]
        seconds, peak, _ = run_measured(command, cwd=folder, env=environment())
        size = amount(path.stat().st_size / 1e6, "MB")
        row(f"{millions},000,000", size, amount(seconds, "s"), amount(peak, "MB"))
