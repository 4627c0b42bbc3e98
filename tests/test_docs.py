"""Runs the docs' examples, and holds the docs to the options and settings that exist."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from app.services import requests
from app.settings import Settings
from tests.support.servers import ROOT, Server, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)


def shows(documented, actual):
    """The docs leave keys out, and round numbers to three digits or more."""
    if isinstance(documented, dict):
        return all(shows(value, actual[key]) for key, value in documented.items())
    if isinstance(documented, list):
        return len(documented) == len(actual) and all(map(shows, documented, actual))
    is_number = type(documented) in (int, float)
    return actual == (pytest.approx(documented, rel=3e-3) if is_number else documented)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```sh" in p.read_text()], ids=lambda p: p.name
)
def test_the_examples_give_what_they_show(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = environment()
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    with Server(tmp_path) as server:
        for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL):
            if language == "python":
                exec(code, {})
            elif language == "sh":
                for command in re.split(r"\n(?=\w)", code.replace("localhost:8000", server.url)):
                    # An error is in order only where the docs go on to show it.
                    expects_error = '"status"' in page.read_text().split(code)[1][:30]
                    command = re.sub("^curl", "curl -sS" + "f" * (not expects_error), command)
                    output = subprocess.check_output(command, shell=True, cwd=tmp_path, env=env)
            elif language == "json":
                assert shows(json.loads(code), json.loads(output)), (code, output)


def test_every_option_setting_and_route_is_documented(api):
    options = {*requests.TRAIN_FILE.fields, *requests.PREDICT_FILE.fields}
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
