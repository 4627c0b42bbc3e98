import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browsers import ChromiumTab, Firefox, FirefoxTab
from tests.support.links import Link
from tests.support.servers import Server
from tests.support.visitor import Visitor


@pytest.fixture(scope="package")
def chromium(need):
    path = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path)
        yield launched
        launched.close()


@pytest.fixture(scope="package")
def firefox(need, tmp_path_factory):
    path = need(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    launched = Firefox(path, tmp_path_factory.mktemp("firefox"))
    yield launched
    launched.close()


def _visit(tab, server):
    """It fails on an error in a script, and in Chromium on a request to another host."""
    yield Visitor(tab, server.url)
    tab.close()
    assert tab.faults == []


@pytest.fixture(params=["chromium", "firefox"])
def user(request, server, tmp_path):
    browser = request.getfixturevalue(request.param)
    tab = FirefoxTab(browser) if request.param == "firefox" else ChromiumTab(browser, tmp_path)
    yield from _visit(tab, server)


@pytest.fixture
def chromium_user(chromium, server, tmp_path):
    yield from _visit(ChromiumTab(chromium, tmp_path), server)


@pytest.fixture
def link(user, server):
    between = Link(server)
    user.url = between.url
    yield between
    between.close()


@pytest.fixture
def locked(tmp_path):
    with Server(tmp_path, api_key="secret", read_key="reader") as server:
        server.http.headers["Authorization"] = "Bearer secret"
        yield server
