import gzip
import json

import numpy as np
import pytest

from tests.support.api import THREE, TWENTY, codes, messages, new_name, ok, refused


def test_three_houses(api):
    name = new_name()
    response = api.post(name=name.upper(), **THREE)
    model = ok(response, 201)
    assert (model["id"], model["live"], model["rows"]) == (f"{name}:1", True, 3)
    assert (model["intercept"], model["coefficients"]) == (0, {"x": 1500})
    assert model["equation"] == "y = 1500*x"
    assert model["features"] == [{"name": "x", "type": "number", "min": 80, "max": 120}]
    assert ok(api.http.get(response.headers["location"])) == model
    assert api.predict(name, [90]) == {
        "model": model["id"],
        "predictions": [135_000],
        "warnings": [],
    }
    assert api.metrics(name)["validation"] is None


def test_every_shape_of_x_gives_one_model(api):
    rows = [[1, 5], [2, 3], [3, 8], [4, 1], [5, 2.5]]
    y = [2 * a - b + 1 for a, b in rows]
    for body in (
        {"x": rows, "features": ["a", "b"], "y": y},
        {"x": [{"a": a, "b": b} for a, b in rows], "y": y},
        {"x": {"a": [a for a, _ in rows], "b": [str(b) for _, b in rows]}, "y": y},
        {"x": [{"b": b, "junk": [0], "A": a} for a, b in rows], "features": ["a", "b"], "y": y},
        {
            "x": [[*row, t] for row, t in zip(rows, y, strict=True)],
            "features": [*"abt"],
            "target": "t",
        },
    ):
        model = api.train(**body)
        assert [model["intercept"], *model["coefficients"].values()] == [1, 2, -1]


def test_keys_that_differ_after_a_nul_are_different_columns(api):
    columns = {"a": [0, 1, 0], "a\0b": [0, 0, 1]}
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for x in (columns, records):
        assert api.train(x=x, y=[0, 2, 3])["coefficients"] == {"a": 2, "a\0b": 3}


def test_the_resolved_options_train_the_same_model_again(api):
    first = api.train(**TWENTY, degree="auto", penalty="elastic_net", target_transform="auto")
    again = api.train(**TWENTY, **first["options"])
    assert "auto" not in first["options"].values()
    assert again["coefficients"] == pytest.approx(first["coefficients"])


def test_a_large_gzipped_body_is_trained_in_another_process(api):
    x = np.random.default_rng(0).normal(size=(30_000, 3))
    body = json.dumps({"name": new_name(), "x": x.tolist(), "y": (x @ [1, 2, 3]).tolist()}).encode()
    packed = gzip.compress(body[:999]) + gzip.compress(body[999:])
    model = ok(api.http.post("/models", content=packed, headers={"Content-Encoding": "gzip"}), 201)
    assert list(model["coefficients"].values()) == pytest.approx([1, 2, 3])
    many = np.tile(x, (4, 1))
    assert api.predict(model, many.tolist())["predictions"] == pytest.approx(many @ [1, 2, 3])


def test_dropped_rows_are_counted(api):
    model = api.train(
        x=[1, 2, 3, None, 5, 6], y=[2, 4, None, 8, 10, 99], weights=[1] * 5 + [0], missing="drop"
    )
    assert (model["rows"], model["coefficients"]) == (3, {"x": 2})
    assert codes(model) == ["rows_dropped"] * 3


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('"x": [1, 2, 3], "y": [1, 2]', "3 rows, but y has 2"),
        ('"x": [[1, 2], [3], [4, 5, 6]], "y": [1, 2, 3]', "x[1] has 1 value"),
        ('"x": [[1, [2]], [3, 4], [5, 7]], "y": [1, 2, 3]', "x[0][1] holds a list"),
        ('"x": [1, [2], 3], "y": [1, 2, 3]', "x[1] holds a list"),
        ('"x": [1, [2, 3], []], "y": [1, 2, 3]', "x[1] holds a list"),
        ('"x": [1, true, 3], "y": [1, 2, 3]', "x[1] is 'true'"),
        ('"x": [1, 2, 3], "y": [1, "two", 3]', "y[1] is 'two'"),
        ('"x": [1, 2, 3], "y": [[1], [2], [3]]', "flat list"),
        ('"x": [1, NaN, 3], "y": [1, 2, 3]', "finite"),
        ('"x": [1, 1e999, 3], "y": [1, 2, 3]', "x[1]"),
        ('"x": [1, "Infinity", 3], "y": [1, 2, 3]', "not finite"),
        ('"x": [1, 2, 3], "y": [1e300, -1e300, 1e300]', "overflow"),
        ('"x": {"a": [1, 2, 3], "b": [1]}, "y": [1, 2, 3]', "x['b']"),
        ('"x": {"a": [1, 2, 3], "A ": [1, 5, 2]}, "y": [1, 2, 3]', "more than once"),
        ('"x": [{"a": 1}, 2], "y": [1, 2]', "x[1] is not a record"),
        ('"x": [1, 2, 3], "x": [4, 5, 6], "y": [1, 2, 3]', "twice"),
        ('"x": [{}, {}], "y": [1, 2]', "No column is left"),
        ('"x": [{}, {}]', "Give y"),
        ('"x": [], "y": []', "at least one row"),
        ('"x": [[], []], "y": [1, 2]', "x[0]"),
        ('"y": [1]', "x is required"),
        ('"x": [1, 2]', "Give y"),
        ('"x": [1, 2', "not valid JSON"),
        ('"x": "\\ud800"', "not valid JSON"),
        pytest.param('"x": ' + "[" * 50_000 + "]" * 50_000, "nests too deeply", id="deep"),
    ],
)
def test_bad_data_is_named_and_stores_nothing(api, fields, cause):
    name = new_name()
    refused(api.http.post("/models", content=f'{{"name": "{name}", {fields}}}'), cause)
    refused(api.http.get(f"/models/{name}"), name, status=404)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"degre": 2}, "Did you mean 'degree'"),
        ({"degree": 21}, "from 1 to 20"),
        ({"degree": True}, "from 1 to 20"),
        ({"solver": "x" * 5_000}, "closed_form"),
        ({"name": "-house"}, "cannot be a name"),
        ({"name": "house\n"}, "cannot be a name"),
        ({"alpha": 1}, "needs a penalty"),
        ({"l1_ratio": 0.2, "penalty": "lasso"}, "elastic_net"),
        ({"quantile": 0.9}, "loss: quantile"),
        ({"learning_rate": 0.1, "solver": "closed_form"}, "gradient_descent"),
        ({"tolerance": 0.1, "solver": "closed_form"}, "gradient_descent"),
        ({"degree": "auto", "folds": 0}, "folds"),
        ({"seasonality": ["month"]}, "date"),
        ({"order_by": "when"}, "'x'"),
        ({"std_errors": "hc3", "penalty": "ridge"}, "penalty: none"),
        ({"max_iterations": 10**7}, "1,000,000"),
        ({"loss": "logistic"}, "two values"),
        ({"exclude": ["z"]}, "no column 'z'"),
    ],
)
def test_an_option_that_cannot_apply_says_what_would(api, options, cause):
    refused(api.post(**TWENTY | options), cause)


def test_unknown_routes_methods_and_encodings_are_problems(api):
    refused(api.http.get("/nowhere"), "/docs", status=404)
    refused(api.http.patch("/models"), "GET, POST", status=405)
    refused(api.http.get("/models?limit=0"), "limit")
    refused(api.http.post("/models?degree=2", json=THREE), "in its body")
    refused(api.post({"Content-Encoding": "br"}, **THREE), "gzip", status=415)
    refused(api.post({"Content-Encoding": "gzip"}, **THREE), "not valid gzip")


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (False, True), ("no", "Yes"), (2, 10), ("died", "lived")]
)
def test_logistic_labels_keep_their_type_and_order(api, no, yes):
    body = {"x": list(range(8)), "y": [no, no, yes, no, yes, no, yes, yes], "loss": "logistic"}
    model, flipped = api.train(**body), api.train(**body, positive_label=no)
    answer = api.predict(model, [0, 7])
    assert json.dumps(answer["labels"]) == json.dumps([no, yes])
    assert (model["positive_label"], flipped["positive_label"]) == (yes, no)
    assert api.predict(flipped, [0])["predictions"][0] == pytest.approx(
        1 - answer["predictions"][0]
    )


@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_rare_level_with_one_outcome_does_not_stop_a_logistic_fit(api, rare):
    towns = ["m", "n"] * 30 + [rare] * 2
    model = api.train(x={"town": towns}, y=[0, 0, 1, 1, 0, 1] * 10 + [1, 1], loss="logistic")
    assert "term_dropped" in codes(model)
    assert f"town={rare}" in messages(model)
    assert max(map(abs, model["coefficients"].values())) < 3


def test_a_large_level_with_one_outcome_is_not_pooled_into_another(api):
    y = [1] + [0] * 19 + [0, 1] * 30 + [1] * 20
    refused(api.post(x=[*"a" * 20, *"b" * 60, *"c" * 20], y=y, loss="logistic"), code="separation")
