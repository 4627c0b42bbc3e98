"""Runs the docs' examples, and holds the docs to the options and settings that exist."""

import re
import sys
from pathlib import Path

import pytest

from app.services import requests
from app.settings import Settings
from tests.support.docs import run_examples
from tests.support.servers import ROOT, Server, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)
# A block that begins with the name of a file is for test_extending.py.
RUNNABLE = [page for page in PAGES if re.search("```(sh|python)\n[^#]", page.read_text())]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_examples_give_what_they_show(page, tmp_path):
    env = environment()
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    with Server(tmp_path) as server:
        run_examples(page, server, env)


def test_every_option_setting_and_route_is_documented(api):
    options = {*requests.TRAIN_FILE.fields, *requests.PREDICT_FILE.fields, *requests.SQL.fields}
    settings = {f"SLOPEWISE_{name.upper()}" for name in Settings.model_fields}
    routes = {
        f"{method.upper()} {path}"
        for path, operations in api.http.get("/openapi.json").json()["paths"].items()
        for method in operations
        if not path.startswith("/v2")
    }
    assert {each for each in options | settings | routes if f"`{each}`" not in TEXT} == set()
    assert set(re.findall(r"SLOPEWISE_\w+", TEXT)) == settings


def test_links_and_module_names_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\(([\w./-]+)", page.read_text()):
            assert (page.parent / link).exists(), link
    for module in re.findall(r"`(\w+/[\w/]+\.py)`", TEXT):
        assert (ROOT / "app" / module).exists(), module
