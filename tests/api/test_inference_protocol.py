import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.support.api import ok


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
