import base64

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.support.api import THREE, TWENTY, ok


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connected:
        yield connected


@pytest.fixture(scope="module")
def plane(api):
    return api.train(x=[[0, 0], [9, 0], [0, 9]], y=[1, 19, 28], features=["a", "b"])["name"]


def tensor(name, values, binary):
    given = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return given.set_data_from_numpy(values, binary_data=binary)


def test_health_and_metadata(client, plane):
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready(plane, "1") and not client.is_model_ready(plane, "2")
    assert client.get_server_metadata()["name"] == "slopewise"
    assert [each["name"] for each in client.get_model_metadata(plane)["inputs"]] == ["a", "b"]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int32, np.uint8])
def test_one_tensor_or_one_for_each_feature(client, plane, binary, kind):
    rows = np.array([[1, 2], [3, 4], [5, 0]], kind)
    by_name = [tensor("b", rows[:, 1], binary), tensor("a", rows[:, :1], not binary)]
    for inputs, version in (([tensor("anything", rows, binary)], ""), (by_name, "1")):
        result = client.infer(
            plane, inputs, version, [triton.InferRequestedOutput("predict")], "r1"
        )
        assert result.as_numpy("predict").tolist() == [[9], [19], [11]]
        assert result.get_response()["id"] == "r1"


@pytest.mark.parametrize("binary", [False, True])
def test_levels_and_dates(api, client, binary):
    x = {"town": ["León", "Soria"] * 2, "day": [f"1970-01-0{day}" for day in (1, 2, 3, 5)]}
    name = api.train(x=x, y=[0, 11, 2, 14])["name"]
    town = tensor("town", np.array(["Soria", "León"], object), binary)
    for days in (np.array(["1970-01-03", "1970-01-04"], object), np.array([2.0, 3.0])):
        result = client.infer(name, [town, tensor("day", days, binary)])
        assert result.as_numpy("predict").tolist() == [[12], [3]]


def test_errors_have_the_protocols_form(api, client, plane):
    for values, cause in (
        (np.ones((2, 3)), "needs 2 values"),
        (np.array([[1, np.inf]]), "not finite"),
    ):
        with pytest.raises(InferenceServerException, match=cause):
            client.infer(plane, [tensor("x", values, True)])
    assert "absent" in ok(api.http.get("/v2/models/absent"), 404)["error"]
    for data in ([1, 2, 3], [[1], [2, 3, 4]], [[1, 2, 3, 4]], None):
        inputs = [{"name": "x", "shape": [2, 2], "datatype": "FP64", "data": data}]
        answer = api.http.post(f"/v2/models/{plane}/infer", json={"inputs": inputs})
        assert "shape" in ok(answer, 400)["error"]


def test_the_metadata_lists_every_version(api, client):
    name = api.train(**THREE)["name"]
    for _ in range(11):
        api.train(name=name, **THREE, promote=False)
    api.http.delete(f"/models/{name}:3")
    expected = [str(version) for version in range(1, 13) if version != 3]
    for version in ("", "2"):
        assert client.get_model_metadata(name, version)["versions"] == expected


@pytest.mark.parametrize("rows", [2, 100_000])
def test_options_add_outputs(api, client, rows):
    model, x = api.train(**TWENTY), np.linspace(50, 150, rows)
    options = {"interval": 0.9, "explain": True}
    expected = api.predict(model, x.tolist(), **options)
    expected |= {
        "predict": expected["predictions"],
        "baseline": [each["baseline"] for each in expected["explanations"]],
        "contribution:x": [each["contributions"]["x"] for each in expected["explanations"]],
    }
    for given in (options, {"interval": "0.9", "explain": "true", "trace_id": "t"}):
        result = client.infer(model["name"], [tensor("x", x, True)], parameters=given, priority=1)
        names = [each["name"] for each in result.get_response()["outputs"]]
        assert names == ["predict", "lower", "upper", "baseline", "contribution:x"]
        for name in names:
            assert result.get_output(name)["parameters"] == {"binary_data_size": 8 * rows}
            assert result.as_numpy(name)[:, 0].tolist() == expected[name]


@pytest.mark.parametrize("binary", [False, True])
def test_outputs_are_picked_by_name_each_in_its_own_form(api, client, binary):
    name = api.train(x=[*"ppppqqqq"], y=[*"nnnyyyyn"], loss="logistic")["name"]
    outputs = [
        triton.InferRequestedOutput(*each) for each in (("label", binary), ("predict", not binary))
    ]
    inputs = [tensor("x", np.array(["q", "p"], object), True)]
    result = client.infer(name, inputs, outputs=outputs)
    assert result.as_numpy("label").astype(str).tolist() == [["y"], ["n"]]
    assert result.as_numpy("predict")[:, 0] == pytest.approx([0.75, 0.25])
    assert ["data" in each for each in result.get_response()["outputs"]] == [not binary, binary]
    skipped = client.infer(
        name, [tensor("x", np.array(["r"], object), True)], parameters={"unknown": "skip"}
    )
    assert np.isnan(skipped.as_numpy("predict")).all()
    assert "unknown_value" in skipped.get_response()["parameters"]["warnings"]


def infer(api, name, data, own=None, input_name="town", **body):
    parameters = {"content_type": own}
    given = {"name": input_name, "shape": [len(data), 1], "datatype": "BYTES", "data": data}
    body["inputs"] = [given | {"parameters": parameters}]
    return api.http.post(f"/v2/models/{name}/infer", json=body)


def test_mlservers_content_types(api):
    name = api.train(x={"town": ["León", "Soria", None] * 2}, y=[1, 2, 3] * 2)["name"]
    for kind, data in {
        "str": ["León", None],
        "pd_json": ['"Le\\u00f3n"', "null"],
        "base64": [base64.b64encode("León".encode()).decode(), None],
    }.items():
        answer = ok(infer(api, name, data, kind, parameters={"content_type": "pd"}))
        assert answer["outputs"][0]["data"] == pytest.approx([1, 3])
        assert answer["parameters"] == {"content_type": "pd"}
    assert ok(infer(api, name, ["León"], input_name="any", parameters={"content_type": "np"}))
    for cause, wrong in {
        "no column 'town'": {"input_name": "county", "parameters": {"content_type": "pd"}},
        "not base64": {"own": "base64"},
        "not pd_json": {"own": "pd_json"},
        "content_type 'image'": {"own": "image"},
        "content_type 'dict'": {"parameters": {"content_type": "dict"}},
        "Did you mean 'interval'": {"parameters": {"intervall": 0.9}},
        "between 0 and 1": {"parameters": {"interval": 90}},
        "no output 'lower'": {"outputs": [{"name": "lower"}]},
        "classification": {"outputs": [{"name": "predict", "parameters": {"classification": 2}}]},
    }.items():
        assert cause in ok(infer(api, name, ["León"], **wrong), 400)["error"]
