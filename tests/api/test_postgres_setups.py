"""PostgreSQL as others have set it up."""

import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from os import environ

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from app.registry.database import Database
from app.registry.names import ModelId
from app.registry.repository import Repository
from tests.support.api import FIXTURES, THREE, Api, line, ok
from tests.support.postgres import execute, folder_for_daemon
from tests.support.servers import (
    ROOT,
    Server,
    command_line,
    eventually,
    fails_in_a_line,
    free_port,
)


def works(folder, url):
    """Many trainings at once, with names that no 8-bit encoding holds."""
    x = {"città 日本 🏠": ["Łódź", "León"] * 2}
    with Server(folder, database=url) as server, ThreadPoolExecutor(8) as pool:
        api = Api(server)
        models = list(pool.map(lambda n: api.train(name="m", x=x, y=[n, 0] * 2), range(40)))
        assert sorted(model["version"] for model in models) == list(range(1, 41))
        for n, model in enumerate(models):
            assert api.predict(model, dict.fromkeys(x, "Łódź"))["predictions"] == pytest.approx([n])
        assert server.health() == "up"
        assert server.http.get("/jobs/町").status_code == 404
    assert '"warning"' not in server.log.read_text()


@contextmanager
def pgbouncer(program, postgres):
    (folder, user), port = folder_for_daemon(), free_port()
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=test\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
    )

    def listens():
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=folder, user=user) as process:
        try:
            eventually(listens)
            yield port
        finally:
            process.kill()
            shutil.rmtree(folder)


def test_behind_pgbouncer_in_transaction_mode(tmp_path, postgres, need):
    program = need(shutil.which("pgbouncer", path=f"{environ['PATH']}:/usr/sbin"), "pgbouncer")
    with pgbouncer(program, postgres) as port:
        url = postgres.new_database().replace(f":{postgres.port}", f":{port}")
        works(tmp_path, url)
        # By default, the driver prepares a statement on its fifth run without a rollback.
        with closing(Database(url)) as database:
            for _ in range(30):
                Repository(database).promote(ModelId("m", 1))


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_a_stricter_default_isolation(tmp_path, postgres, level):
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    execute(url, f"ALTER DATABASE {name} SET default_transaction_isolation = '{level}'")
    works(tmp_path, url)


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_another_encoding(tmp_path, postgres, encoding):
    works(tmp_path, postgres.new_database(f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0"))


def test_several_hosts_of_which_the_first_is_down(tmp_path, postgres):
    works(tmp_path, postgres.new_database().replace("@", f"@127.0.0.1:{free_port()},"))


def test_beside_another_user_of_alembic(tmp_path, postgres):
    url = postgres.new_database()
    execute(url, "CREATE TABLE alembic_version AS SELECT '0001' AS version_num")
    works(tmp_path, url)
    assert execute(url, "SELECT * FROM alembic_version") == [("0001",)]


def test_a_taken_table_name_has_a_remedy_for_a_user_with_few_rights(tmp_path, postgres):
    url = postgres.new_database()
    execute(url, "CREATE TABLE jobs (title text)")
    fails_in_a_line(command_line("serve", "--database", url), "'jobs'", "search_path")
    execute(url, "CREATE ROLE modest LOGIN", "CREATE SCHEMA own AUTHORIZATION modest")
    execute(url, "ALTER ROLE modest SET search_path = own")
    execute(url, "REVOKE ALL ON FUNCTION pg_control_system FROM PUBLIC")
    works(tmp_path, url.replace("test@", "modest@"))


def test_a_registry_of_the_first_release_is_migrated(tmp_path, postgres):
    url = postgres.new_database()
    old = sa.create_engine(f"sqlite:///file:{FIXTURES}/format-1/registry.sqlite?mode=ro&uri=true")
    new = sa.create_engine(url.replace("postgresql", "postgresql+psycopg"))
    with old.connect() as source, new.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(ROOT / "app/registry/migrations"))
        command.upgrade(config, "0001")
        for name in ("names", "versions"):
            table = sa.Table(name, sa.MetaData(), autoload_with=connection)
            connection.execute(table.insert(), source.execute(table.select()).mappings().all())
        last = dict(source.execute(sa.text("SELECT name, last_version FROM names")).all())
    old.dispose()
    new.dispose()
    with Server(tmp_path, database=url) as server:
        api, models = Api(server), ok(server.http.get("/models"))["models"]
        assert [model["name"] for model in models] == sorted(last)
        for model in models:
            assert len(api.predict(model, model["example"])["predictions"]) == 1
            assert api.train(name=model["name"], **THREE)["version"] == last[model["name"]] + 1
        assert api.train(**line(1))["version"] == 1
    assert execute(url, "SELECT to_regclass('alembic_version')") == [(None,)]
