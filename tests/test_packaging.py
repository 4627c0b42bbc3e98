import json
import subprocess
import sys
import zipfile

from tests.support.api import EXAMPLE, Api
from tests.support.servers import ROOT, SLOPEWISE, Process, environment


def test_the_wheel_serves_from_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    env = environment() | {"PYTHONPATH": str(tmp_path / "site")}
    where = [sys.executable, "-c", "import app, json; print(json.dumps(app.__file__))"]
    assert json.loads(subprocess.check_output(where, cwd=tmp_path, env=env)).startswith(
        str(tmp_path)
    )
    with Process([*SLOPEWISE, "serve", "--port", "{port}"], tmp_path, env) as server:
        model = Api(server).upload(EXAMPLE.read_bytes())
        assert Api(server).predict(model, model["example"])["predictions"][0] > 100_000
        for path in ("/", "/static/main.js", "/static/houses.csv", "/static-docs/swagger-ui.css"):
            assert server.http.get(path).status_code == 200
