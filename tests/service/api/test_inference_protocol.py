"""/v2, through the clients of Triton, KServe and MLServer."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.servers import ok, refusal
from tests.service.samples import FRUIT, STAIRS


@pytest.fixture(scope="module")
def triton(sqlite_server):
    api = sqlite_server.api
    ok(api.put("/v1/aliases/v2-fruit", json={"model_id": api.grow(FRUIT)["model"]["id"]}))
    ok(api.put("/v1/aliases/v2-stairs", json={"model_id": api.grow(STAIRS, folds=0)["model"]["id"]}))
    with InferenceServerClient(f"127.0.0.1:{sqlite_server.port}") as client:
        yield client


def tensor(name, array, binary=True):
    return InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype)).set_data_from_numpy(array, binary)


def test_health_and_metadata(triton):
    assert (triton.is_server_live(), triton.is_server_ready()) == (True, True)
    assert (triton.is_model_ready("v2-fruit"), triton.is_model_ready("nothing")) == (True, False)
    assert triton.get_server_metadata()["name"] == "alphatree"
    inputs = triton.get_model_metadata("v2-fruit")["inputs"]
    assert [(each["name"], each["datatype"]) for each in inputs] == [("size", "FP64"), ("colour", "BYTES")]


@pytest.mark.parametrize("binary", [True, False])
def test_named_tensors_are_answered_as_rows_are(sqlite_server, triton, binary):
    sizes, colours = np.array([9, 1, np.nan]), np.array(["red", "green", "紫"], dtype=object)
    result = triton.infer(
        "v2-fruit", [tensor("colour", colours, binary), tensor("size", sizes, binary)], request_id="7"
    )
    rows = [{"size": 9, "colour": "red"}, {"size": 1, "colour": "green"}, {"size": None, "colour": "紫"}]
    expected = sqlite_server.api.predict("v2-fruit", rows)
    assert result.as_numpy("prediction").tolist() == expected["predictions"]
    assert result.as_numpy("probabilities").tolist() == expected["probabilities"]
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("7", expected["model_id"])
    assert "紫" in result.get_response()["parameters"]["warnings"]


def test_one_matrix_binds_by_position(triton):
    matrix = tensor("input-0", np.array([[1], [6]], dtype=np.float32))
    result = triton.infer("v2-stairs", [matrix], outputs=[InferRequestedOutput("prediction")])
    assert result.as_numpy("prediction").tolist() == [0.5, 24.25]


def test_the_metadata_describes_the_matrix(sqlite_server, triton):
    model_id = sqlite_server.api.grow({"idle": [1, 1], "x": [1, 2], "y": ["a", "b"]}, features=["idle", "x"], folds=0)[
        "model"
    ]["id"]
    inputs = triton.get_model_metadata(model_id)["inputs"]
    assert [(each["name"], each["parameters"]["optional"]) for each in inputs] == [("idle", True), ("x", False)]
    assert triton.infer(model_id, [tensor("all", np.array([[0, 2]]))]).as_numpy("prediction").tolist() == ["b"]


@pytest.mark.parametrize(("dtype", "binary"), [(np.float32, True), (np.float32, False), (np.float16, True)])
def test_a_short_float_on_a_threshold_goes_as_its_decimal_does(sqlite_server, triton, dtype, binary):
    table = {"x": [0.1, 0.3, 0.7, 0.9], "y": list("abcd")}
    model_id = sqlite_server.api.grow(table, folds=0, thresholds="observed")["model"]["id"]
    result = triton.infer(model_id, [tensor("x", np.array(table["x"], dtype), binary)])
    assert result.as_numpy("prediction").tolist() == table["y"]


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_a_compressed_request(triton, algorithm):
    result = triton.infer("v2-stairs", [tensor("x", np.array([6]))], request_compression_algorithm=algorithm)
    assert result.as_numpy("prediction").tolist() == [24.25]


@pytest.mark.parametrize("name", ["kserve", "mlserver"])
def test_clients_that_need_libraries_of_their_own(sqlite_server, triton, name):
    if not (libraries := Path(sys.prefix, "clients", name)).is_dir():
        pytest.skip("scripts/clients installs this client")
    command = [
        sys.executable,
        "-S",
        Path(__file__).parent / "clients" / f"with_{name}.py",
        sqlite_server.url,
        "v2-fruit",
    ]
    result = subprocess.run(command, env={"PYTHONPATH": libraries}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert [json.loads(line) for line in result.stdout.splitlines()] == [["keep", "drop"]] * 2


def test_the_one_version_is_the_models_id(triton):
    (version,) = triton.get_model_metadata("v2-stairs")["versions"]
    assert triton.infer("v2-stairs", [tensor("x", np.array([6]))], version).as_numpy("prediction").tolist() == [24.25]
    assert (triton.is_model_ready("v2-stairs", version), triton.is_model_ready("v2-stairs", "1")) == (True, False)


def test_the_client_is_shown_the_cause_of_an_error(triton):
    with pytest.raises(InferenceServerException, match="colour"):
        triton.infer("v2-fruit", [tensor("size", np.array([1.0]))])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"shape": [3]}, "shape"),
        ({"shape": [1, 2]}, "shape"),
        ({"data": [1, {}]}, "finite"),
        ({"datatype": "FP128"}, "datatype"),
        ({"data": None, "parameters": {"binary_data_size": "many"}}, "binary"),
    ],
)
def test_bad_tensors(sqlite_server, triton, change, named):
    body = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [2], "data": [1, 2], **change}]}
    assert named in refusal(sqlite_server.api.post("/v2/models/v2-stairs/infer", json=body))


def test_a_stored_dataset_is_no_tensor(sqlite_server, triton):
    assert "inputs" in refusal(sqlite_server.api.post("/v2/models/v2-stairs/infer", json={"dataset_id": "dataset_0"}))
