"""The term and the family that docs/architecture.md shows how to add, added as it says."""

import shutil

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from tests.support.api import Api, new_name, ok, refused
from tests.support.docs import examples
from tests.support.servers import ROOT, SLOPEWISE, Process, environment

RNG = np.random.default_rng(0)
SIZE, TOWN = RNG.uniform(1, 9, 400), RNG.choice(["a", "b"], 400)
CLAIMS = RNG.poisson(np.exp(1.5 * np.log(SIZE) - 0.1 * SIZE - (TOWN == "b")))
X = {"size": SIZE.tolist(), "town": TOWN.tolist()}
MATRIX = np.column_stack([np.ones(400), SIZE, np.log(SIZE), TOWN == "b"])
GEOMETRIC = sm.families.NegativeBinomial(alpha=1)


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "app", folder / "app")
    for language, code in examples(ROOT / "docs" / "architecture.md"):
        heading, *lines = code.splitlines()
        path = folder / heading.removeprefix("# ")
        if language == "diff":
            old, new = ("\n".join(n[1:] for n in lines if n[0] == sign) for sign in "-+")
            assert old in path.read_text()
            code = path.read_text().replace(old, new)
        path.write_text(code)
    env = environment() | {"PYTHONPATH": str(folder)}
    with Process([*SLOPEWISE, "serve", "--port", "{port}"], folder, env) as server:
        yield Api(server)


@pytest.mark.parametrize(
    ("loss", "peer"),
    [
        ("squared", sm.OLS(CLAIMS, MATRIX).fit()),
        ("geometric", sm.GLM(CLAIMS, MATRIX, GEOMETRIC).fit(method="newton", tol=1e-13)),
    ],
)
def test_they_fit_predict_and_travel_like_the_others(extended, loss, peer):
    model = extended.train(x=X, y=CLAIMS.tolist(), loss=loss)
    assert list(model["coefficients"]) == ["size", "log(size)", "town=b"]
    assert "*ln(size)" in model["equation"]
    table = extended.metrics(model)["coefficients"]
    assert_allclose([row["estimate"] for row in table], peer.params, rtol=1e-7)
    assert_allclose([row["std_error"] for row in table], peer.bse, rtol=1e-7)
    assert model["validation"]["rows"] == 400

    export = extended.http.get(f"/models/{model['id']}/export").content
    copy = ok(extended.http.post(f"/models/import?name={new_name()}", content=export), 201)
    answer = extended.predict(copy, X, interval=0.9, interval_method="confidence", explain=True)
    expected = peer.get_prediction().summary_frame(alpha=0.1)
    assert_allclose(answer["predictions"], expected["mean"], rtol=1e-7)
    assert_allclose(answer["upper"], expected["mean_ci_upper"], rtol=1e-7)
    totals = [e["baseline"] + sum(e["contributions"].values()) for e in answer["explanations"]]
    assert_allclose(totals, MATRIX @ peer.params, atol=1e-7)
    for kind in ("fit", "residuals", "loss", "coefficients"):
        assert extended.http.get(f"/models/{model['id']}/plots/{kind}.svg").status_code == 200


def test_the_family_decides_which_targets_and_solvers_are_valid(extended):
    refused(extended.post(x=[1, 2, 3, 4], y=[1, 0, -2, 3], loss="geometric"), "y[2]", "range")
    body = {"x": X, "y": CLAIMS.tolist(), "loss": "geometric"}
    refused(extended.post(**body, solver="gradient_descent"), "Use newton")
    refused(extended.post(**body, target_transform="log"), "scale of its own")
    chosen = extended.train(**body, penalty="ridge", degree="auto")
    assert chosen["equation"].startswith("ln(y) = ")
    assert chosen["validation"]["r2"] > 0.5
