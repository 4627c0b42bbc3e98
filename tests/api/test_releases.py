"""Versions, promotion and moving models, on two replicas of each database."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.api import (
    ASYNC,
    EXAMPLE,
    FIXTURES,
    SLOW,
    THREE,
    TWENTY,
    codes,
    line,
    messages,
    new_name,
    ok,
    refused,
)
from tests.support.servers import eventually


def test_versions_promotion_and_deletion(replicas):
    (here, there), name = replicas, new_name()

    def serves(version):
        expected = {"model": f"{name}:{version}", "predictions": [version], "warnings": []}
        assert here.predict(name, 1) == expected
        eventually(lambda: there.predict(name, 1) == expected)

    for version in (1, 2, 3):
        model = here.train(name=name, **line(version))
        assert there.predict(model, 1)["predictions"] == [version]
        serves(version)
    assert ok(here.promote(name, 1))["live"]
    serves(1)
    listed = ok(there.http.get(f"/models/{name}/versions"))
    assert [(each["version"], each["live"]) for each in listed["versions"]] == [
        (1, True),
        (2, False),
        (3, False),
    ]
    refused(here.promote(name, 9), status=404)
    refused(here.promote(name, "1"), "version")
    refused(here.http.delete(f"/models/{name}:1"), "live", status=409)

    assert here.http.delete(f"/models/{name}:3").status_code == 204
    refused(here.ask(f"{name}:3", 1), status=404)
    eventually(lambda: there.ask(f"{name}:3", 1).status_code == 404)
    serves(1)
    assert here.http.delete(f"/models/{name}").status_code == 204
    refused(here.ask(name, 1), status=404)
    eventually(lambda: there.ask(f"{name}:2", 1).status_code == 404)
    assert here.train(name=name, **line(4), promote=False)["id"] == f"{name}:4"
    serves(4)


def test_the_list_pages_through_live_versions(replicas):
    api = replicas[0]
    for name in ("zz-b", "zz-a", "zz-a"):
        api.train(name=name, **THREE)
    total = ok(api.http.get("/models"))["total"]
    page = ok(api.http.get("/models", params={"offset": total - 2, "limit": 1}))
    assert [model["id"] for model in page["models"]] == ["zz-a:2"]


BASE = {"x": {"a": list(range(12)), "b": [*"pqr"] * 4}, "y": [2 * n + n % 2 for n in range(12)]}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"features": ["b", "a"]}, "its features"),
        ({"categorical": ["a"], "penalty": "ridge"}, "is a category"),
        ({"x": BASE["x"] | {"b": [*"pq"] * 6}}, "lost the levels 'r'"),
        ({"target": "rent"}, "'rent'"),
        ({"y": [0, 1, 1, 0] * 3, "loss": "logistic"}, "probability"),
        ({"loss": "quantile", "quantile": 0.9}, "quantile"),
        ({"y": [0, 9, 9, 0] * 3}, "poor_fit"),
        ({"promote": False}, "promote is false"),
    ],
)
def test_a_version_that_would_hurt_callers_is_held_back(api, change, reason):
    name = api.train(**BASE)["name"]
    held = api.train(name=name, **BASE | change)
    assert (held["live"], codes(held)[-1]) == (False, "not_promoted")
    assert reason in messages(held)
    assert api.predict(name, [1, "p"])["model"] == f"{name}:1"
    assert api.train(name=name, **BASE | change | {"promote": True})["live"]


def test_a_version_that_would_swap_callers_days_and_months_is_held_back(api):
    name = api.train(x=["13/01/2024", "14/01/2024"], y=[1, 2])["name"]
    assert "month first" in messages(api.train(name=name, x=["01/13/2024", "01/14/2024"], y=[1, 2]))


def test_a_slow_training_does_not_displace_a_later_one(replicas):
    (here, there), name = replicas, new_name()
    blocker = ok(here.post(ASYNC, **SLOW), 202)
    here.job_in(blocker, "running")
    earlier = ok(
        here.post(ASYNC, name=name, **SLOW | {"max_iterations": 20_000}, promote=True), 202
    )
    there.train(name=name, **TWENTY)
    ok(there.http.delete(f"/jobs/{blocker['id']}"))
    model = ok(here.http.get(f"/models/{there.finished(earlier)['model']}"))
    assert (model["version"], model["live"]) == (2, False)
    assert "later request" in messages(model)


def test_a_repeated_key_gets_the_first_answer(replicas):
    name, key = new_name(), {"Idempotency-Key": new_name()}
    with ThreadPoolExecutor(6) as pool:
        answers = list(
            pool.map(lambda api: ok(api.post(key, name=name, **THREE), 201), replicas * 3)
        )
    assert all(answer == answers[0] for answer in answers)
    assert ok(replicas[0].http.get(f"/models/{name}/versions"))["total"] == 1
    refused(replicas[0].post(key, name=name, **TWENTY), code="idempotency_key_reused")

    key = {"Idempotency-Key": new_name()}
    first, again = (
        ok(api.post_file(EXAMPLE.read_bytes(), key, name=name), 201) for api in replicas
    )
    assert first == again
    key = {"Idempotency-Key": new_name()} | ASYNC
    first, again = (ok(api.post(key, name=name, **THREE), 202) for api in replicas)
    assert first["id"] == again["id"]
    assert replicas[1].finished(first)["model"] == f"{name}:3"


def test_awkward_text_is_stored_whole(replicas):
    names = ["nul\0", "'); DROP TABLE names;--", "日本"]
    model = replicas[0].train(x=np.eye(4)[:, :3].tolist(), y=[1, 2, 3, 0], features=names)
    assert list(ok(replicas[1].http.get(f"/models/{model['id']}"))["coefficients"]) == names


@pytest.fixture(scope="module")
def exported(api):
    model = api.upload(EXAMPLE.read_bytes(), degree=2, target_transform="log")
    return model, api.http.get(f"/models/{model['id']}/export").text


def test_an_import_answers_as_the_original(api, replicas, exported):
    (model, export), name = exported, new_name()
    copy = ok(replicas[0].http.post("/models/import", params={"name": name}, content=export), 201)
    asked = {"x": model["example"], "interval": 0.9, "explain": True}
    assert replicas[1].predict(copy, **asked) == api.predict(model, **asked) | {"model": copy["id"]}
    assert replicas[1].metrics(copy) == api.metrics(model) | {"model": copy["id"]}
    assert b"was imported" in replicas[0].http.get(f"/models/{name}/plots/fit.svg").content


def test_an_export_holds_no_training_rows(api):
    x, y = np.sort(np.random.default_rng(0).uniform(size=(2, 100))).tolist()
    export = api.http.get(f"/models/{api.train(x=x, y=y)['id']}/export").text
    assert repr(x[0]) in export
    assert not any(repr(value) in export for value in x[1:-1] + y[1:-1])


def edited(export, path, value):
    document = place = json.loads(export)
    *parents, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in parents:
        place = place[step]
    place[last] = value
    return document


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("format_version", 3, "newer"),
        ("format_version", 1, "unknown field"),
        ("format", "other", "format"),
        ("extra", 1, "extra"),
        ("options.extra", 1, "extra"),
        ("options", {}, "missing"),
        ("options.loss", "cubic", "loss must be"),
        ("metrics.train.extra", 1, "'extra'"),
        ("name", "no name", "cannot be a name"),
        ("terms", [], "terms"),
        ("terms.0.kind", "spline", "spline"),
        ("terms.0.beta", [1.0], "beta"),
        ("terms.0.beta.1", None, "numbers"),
        ("terms.0.beta.1", "1", "numbers"),
        ("terms.0.beta.1", 5.0, "coefficients"),
        ("intercept", 5.0, "coefficients"),
        ("metrics.coefficients.2.estimate", 5.0, "coefficients"),
        ("terms.0.degree", 10**9, "degree"),
        ("options.degree", 10**9, "degree"),
        ("options.degree", 3, "terms"),
        ("options.degree", "auto", "options"),
        ("terms.0.centre", [], "terms"),
        ("terms.0.tangent_beyond", [[0, 1]], "terms"),
        ("terms.0.features.0", "town", "terms"),
        ("terms.0.features.0", "absent", "features"),
        ("terms.1.features.0", "garage", "terms"),
        ("features.1.min", 1e9, "features"),
        ("features.0.levels", [], "features"),
        ("uncertainty.root", [[1.0]], "uncertainty"),
        ("conformal.scores", [], "intervals"),
        ("relations", [{"column": 1, "combination": [1.0]}], "relations"),
        ("target.link", "logit", "target"),
        ("options.target_transform", "auto", "target"),
        ("target.labels", ["no", "yes"], "target"),
        ("baseline.features", [], "baseline"),
        ("baseline.features.1.edges", [2.0, 1.0], "baseline"),
        ("baseline.prediction.counts.1", -5.0, "baseline"),
        ("baseline.clocks", ["town"], "baseline"),
        ("carried", {"size": [["large", 1.0]]}, "carried"),
        ("data.sha256", "abc", "sha256"),
    ],
)
def test_a_damaged_import_is_refused(api, exported, path, value, cause):
    refused(api.http.post("/models/import", json=edited(exported[1], path, value)), cause)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("extra", 1, "extra"),
        ("spelling.extra", 1, "extra"),
        ("model.weights", [], "weights"),
        ("model.weights.1", None, "weights"),
        ("model.weights.1", 5.0, "coefficients"),
        ("model.report.coefficients.2.estimate", 5.0, "coefficients"),
        ("model.design.degree", 10**9, "degree"),
        ("model.options.degree", 10**9, "degree"),
        ("model.options.alpha", "auto", "alpha"),
        ("model.options", {}, "missing"),
        ("model.design.centre", [], "terms"),
        ("model.design.features.1.min", 1e9, "features"),
        ("model.design.features.0.levels", [], "features"),
        ("model.uncertainty.root", [[1.0]], "uncertainty"),
        ("model.conformal.scores", [], "intervals"),
        ("model.target.link", "logit", "target"),
    ],
)
def test_a_damaged_import_of_format_1_is_refused(api, path, value, cause):
    export = (FIXTURES / "format-1" / "export.json").read_text()
    refused(api.http.post("/models/import", json=edited(export, path, value)), cause)


def test_terms_out_of_order_are_refused(api, exported):
    terms = json.loads(exported[1])["terms"]
    refused(
        api.http.post("/models/import", json=edited(exported[1], "terms", terms[::-1])), "terms"
    )
