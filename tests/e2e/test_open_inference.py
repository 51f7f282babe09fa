"""KServe's Open Inference Protocol, through NVIDIA's own client."""

import numpy as np
import pytest
import tritonclient.grpc as triton
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(server.address) as connected:
        yield connected


def tensors(**arrays):
    return [
        triton.InferInput(key, list(x.shape), np_to_triton_dtype(x.dtype)).set_data_from_numpy(x)
        for key, x in arrays.items()
    ]


@pytest.fixture
def plane(lab, name):
    """y = a + 10 b."""
    lab.fit("ols", {"a": [0, 1, 0, 2], "b": [0, 0, 1, 2]}, [0, 1, 10, 22], name=name)
    return name


@pytest.mark.parametrize(
    "dtype", ["f8", "f4", "f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
)
def test_a_matrix_or_named_columns_of_any_type_are_predicted(client, plane, dtype):
    x = np.array([[1, 2], [3, 4], [5, 6]], dtype=dtype)
    for inputs in (tensors(input=x), tensors(b=x[:, 1], a=x[:, :1])):
        np.testing.assert_allclose(client.infer(plane, inputs).as_numpy("prediction"), [21, 43, 65])


def test_texts_versions_and_metadata(client, lab, name):
    table = {"solvent": ["水", "THF"] * 10, "temp": range(20), "phase": ["gel", "sol"] * 10}
    model = lab.fit("tree", table, target="phase", name=name)
    model.set_alias("stable")
    lab.fit("ols", {"x": [1, 2, 3]}, [1, 2, 3], name=name)
    assert client.is_server_live() and client.is_server_ready() and client.is_model_ready(name, "1")
    assert not client.is_model_ready(name, "3")
    assert client.get_server_metadata().name == "leadline"

    described = client.get_model_metadata(name, "stable")
    assert described.versions == ["1"]
    assert [
        (one.name, one.datatype, one.shape) for one in (*described.inputs, *described.outputs[:2])
    ] == [
        ("solvent", "BYTES", [-1]),
        ("temp", "FP64", [-1]),
        ("prediction", "BYTES", [-1]),
        ("probabilities", "FP64", [-1, 2]),
    ]
    new = {"solvent": np.array(["THF", "水", "DMF"], dtype=object), "temp": np.array([1.0, 2, 3])}
    reply = client.infer(name, tensors(**new), model_version="1", request_id="7")
    assert reply.as_numpy("prediction")[:2].tolist() == [b"sol", b"gel"]
    assert reply.as_numpy("probabilities").shape == (3, 2)
    response = reply.get_response()
    assert (response.id, response.model_version) == ("7", "1")
    assert response.parameters["classes"].string_param == "gel\nsol"
    assert "DMF" in response.parameters["warnings"].string_param


def test_typed_contents_and_chosen_outputs(lab, plane):
    request = service_pb2.ModelInferRequest(model_name=plane, outputs=[{"name": "prediction"}])
    request.inputs.add(name="a", datatype="INT32", shape=[2]).contents.int_contents.extend([1, -2])
    request.inputs.add(name="b", datatype="BOOL", shape=[2]).contents.bool_contents.extend([1, 0])
    reply = service_pb2_grpc.GRPCInferenceServiceStub(lab.channel).ModelInfer(request)
    (raw,) = reply.raw_output_contents
    np.testing.assert_allclose(np.frombuffer(raw), [11, -2])


def test_mistakes_are_named(client, plane):
    with pytest.raises(InferenceServerException, match=r"numbers of shape \[rows, 2\]"):
        client.infer(plane, tensors(input=np.zeros((2, 3))))
    with pytest.raises(InferenceServerException, match="not text"):
        client.infer(plane, tensors(a=np.array([b"\xff"], dtype=object), b=np.zeros(1)))
    with pytest.raises(InferenceServerException, match=r"do not fill the shape \[4, 2\]"):
        client.infer(plane, [tensors(input=np.zeros((2, 2)))[0].set_shape([4, 2])])
    with pytest.raises(InferenceServerException, match="NOT_FOUND"):
        client.infer("nobody", tensors(input=np.zeros((1, 2))))
