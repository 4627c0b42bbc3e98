import pytest
from hypothesis import HealthCheck, settings

from tests.support import prices
from tests.support.api import Api
from tests.support.postgres import Postgres, find_binaries
from tests.support.servers import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the stress trials at full size")
    parser.addoption(
        "--require-services", action="store_true", help="fail where a test would skip for a program"
    )


@pytest.fixture(scope="session")
def need(pytestconfig):
    def check(found, what):
        if not found:
            absent = pytest.fail if pytestconfig.getoption("require_services") else pytest.skip
            absent(f"{what} is not installed")
        return found

    return check


@pytest.fixture(scope="session")
def full(pytestconfig):
    return pytestconfig.getoption("full")


@pytest.fixture(scope="session")
def data():
    if not prices.DATA.exists():
        pytest.skip("the public reference data is not beside this checkout")
    return prices.DATA


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def api(server):
    return Api(server)


@pytest.fixture(scope="session")
def postgres(need):
    need(find_binaries(), "PostgreSQL")
    running = Postgres()
    yield running
    running.remove()


def _new_database(request, folder):
    if request.param == "sqlite":
        return f"sqlite:///{folder}/registry.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    return _new_database(request, tmp_path)


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def replicas(request, tmp_path_factory):
    """Two servers that start together on one empty database."""
    folder = tmp_path_factory.mktemp("replicas")
    url = _new_database(request, folder)
    servers = [Server(folder / name, database=url) for name in "ab"]
    for each in servers:
        each.launch()
    yield [Api(each.wait()) for each in servers]
    for each in servers:
        each.stop()
