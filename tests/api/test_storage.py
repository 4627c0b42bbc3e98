import json
import shutil
import subprocess
from dataclasses import fields

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.core import FitOptions
from app.registry.database import Database
from app.registry.formats import format_2
from app.registry.schema import metadata
from tests.support.api import EXAMPLE, FIXTURES, THREE, Api, ok
from tests.support.servers import SLOPEWISE, Server, environment


def test_models_survive_a_kill(tmp_path, database):
    with Server(tmp_path, database=database) as server:
        api = Api(server)
        model = api.upload(EXAMPLE.read_bytes(), degree=3)
        before = api.predict(model, model["example"], interval=0.9)
        server.kill()
        server.start()
        assert api.predict(model, model["example"], interval=0.9) == before


def test_the_migrations_build_the_schema(database):
    store = Database(database)
    with store.read() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": "slopewise_version"}
        )
        assert compare_metadata(context, metadata) == []
    store.close()


def test_the_stored_format_keeps_every_fitting_option():
    assert set(format_2.Options.__struct_fields__) == {each.name for each in fields(FitOptions)}


def test_a_newer_store_is_refused_untouched(database):
    store = Database(database)
    with store.write() as connection:
        connection.execute(sa.text("UPDATE slopewise_version SET version_num = '9999'"))
    command = [*SLOPEWISE, "serve", "--database", database]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "newer Slopewise" in result.stderr
    with store.read() as connection:
        assert connection.scalar(sa.text("SELECT version_num FROM slopewise_version")) == "9999"
    store.close()


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def test_what_each_release_stored_still_opens(tmp_path, folder):
    shutil.copy(folder / "registry.sqlite", tmp_path / "slopewise.db")
    with Server(tmp_path) as server:
        export = (folder / "export.json").read_bytes()
        ok(server.http.post("/models/import?name=imported", content=export), 201)
        for case in json.loads((folder / "answers.json").read_text()):
            path = f"/models/{case['ask']}"
            export = server.http.get(f"{path}/export")
            assert ok(export)["format_version"] == 2
            copy = ok(server.http.post("/models/import?name=copy", content=export.content), 201)
            stored = ok(server.http.get(path))
            assert all(copy[key] == stored[key] for key in ("options", "example"))
            assert copy["equation"].partition("; ")[0] == stored["equation"].partition("; ")[0]
            effects = ok(server.http.get(f"{path}/effects"))["effects"]
            named = {name for effect in effects for name in effect["features"]}
            assert named == {feature["name"] for feature in stored["features"]}
            assert server.http.get(f"{path}/plots/fit.svg").status_code == 200
            for model in (case["ask"], copy):
                answer = Api(server).predict(model, **case["body"])
                for key, expected in case["answer"].items():
                    assert answer[key] == (
                        expected if key == "labels" else pytest.approx(expected, rel=1e-12)
                    )


def test_models_past_the_memory_limit_are_unloaded_and_come_back(tmp_path):
    with Server(tmp_path, database="memory", max_loaded_bytes=40_000) as server:
        api = Api(server)
        models = [api.train(x=THREE["x"], y=[n * x for x in THREE["x"]]) for n in range(6)]
        for n, model in [*enumerate(models)] * 2:
            assert api.predict(model, 100)["predictions"] == [100 * n]
    assert not list(tmp_path.glob("*.db"))
