"""The wheel, installed for a user whose own project has a package named `app`."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.api import EXAMPLE, Api, ok
from tests.support.docs import run_examples
from tests.support.servers import ROOT, Process, environment

FOREIGN = """
async def app(scope, receive, send):
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"their own service"})
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "app", source / "app")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    return next(source.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def scripts(wheel, tmp_path_factory):
    """The commands of an environment that has the wheel, and borrows this one's libraries."""
    home = tmp_path_factory.mktemp("environment")
    venv.create(home, symlinks=True)
    install = ["--python", home / "bin/python", "install", "--no-index", "--no-deps", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return home / "bin"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__init__.py").touch()
    (tmp_path / "app/main.py").write_text(FOREIGN)
    return tmp_path


@pytest.fixture
def env(scripts, project):
    inherited = environment()
    return inherited | {"PATH": f"{scripts}:{inherited['PATH']}", "PYTHONPATH": str(project)}


def test_the_wheel_holds_the_whole_package_and_no_other(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (path for path in (ROOT / "app").rglob("*") if "__pycache__" not in path.parts)
    assert held == {f"slopewise/{p.relative_to(ROOT / 'app')}" for p in files if p.is_file()}


def test_it_imports_from_the_wheel_and_leaves_numpy_for_later(scripts, project, env):
    code = "import slopewise as s, sys, json; print(json.dumps([s.__file__, list(sys.modules)]))"
    output = subprocess.check_output([scripts / "python", "-c", code], cwd=project, env=env)
    file, loaded = json.loads(output)
    assert Path(file).is_relative_to(scripts.parent)
    assert "numpy" not in loaded


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_examples_run_beside_a_foreign_app(scripts, project, env, page):
    with Process([scripts / "slopewise", "serve", "--port", "{port}"], project, env) as server:
        run_examples(ROOT / page, server, env)
        for path in (
            "/",
            "/static/train/job.js",
            "/static/houses.csv",
            "/static-docs/swagger-ui.css",
        ):
            assert server.http.get(path).status_code == 200


def test_uvicorn_starts_the_service_that_it_is_told_to(scripts, project, env):
    uvicorn = [scripts / "python", "-m", "uvicorn", "--port", "{port}"]
    with Process([*uvicorn, "app.main:app"], project, env) as theirs:
        assert theirs.http.get("/").text == "their own service"
    with Process([*uvicorn, "slopewise.main:app"], project, env) as ours:
        assert ok(ours.http.get("/v2"))["name"] == "slopewise"
        model = Api(ours).upload(EXAMPLE.read_bytes())
        assert Api(ours).predict(model, model["example"])["predictions"][0] > 100_000
