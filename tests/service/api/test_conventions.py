"""What holds on every route: problems, strictness, limits, the OpenAPI description and metrics."""

import re

import jsonschema_rs
import pytest

from tests.servers import Server, ok, refusal
from tests.service.samples import FRUIT, KEEP, STAIRS, noise


@pytest.fixture(scope="module")
def description(sqlite_server):
    return ok(sqlite_server.api.get("/openapi.json"))


def operations(description):
    return [(method, path, entry) for path, item in description["paths"].items() for method, entry in item.items()]


def test_every_route_refuses_an_unknown_parameter(sqlite_server, description):
    for method, path, _ in operations(description):
        assert "'tpyo'" in refusal(sqlite_server.api.request(method, re.sub(r"{\w+}", "0", path) + "?tpyo=1")), path


def test_odd_ids_are_not_found(api, description):
    for method, path, entry in operations(description):
        if "{" in path and "requestBody" not in entry:
            for odd in ("%00", "%ED%A0%80", "tree_" + "0" * 20 + ".0", "tree_%00", "model_%00"):
                url = re.sub(r"{\w+}", odd, path.replace("{node}", "0"))
                assert refusal(api.request(method, url), 404), url


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"min_gain": NaN}', b'{"target": "\\ud800"}', b"\xff", b"[" * 9999])
def test_a_body_that_is_not_a_json_object(sqlite_server, content):
    assert "JSON" in refusal(sqlite_server.api.post("/v1/trees", content=content))


def test_json_needs_no_content_type(sqlite_server):
    api, form = sqlite_server.api, {"Content-Type": "application/x-www-form-urlencoded"}
    content = f'{{"dataset_id": "{api.upload(FRUIT)["id"]}", "target": "y"}}'
    assert api.post("/v1/trees", content=content, headers=form).status_code == 201


def test_unknown_paths_and_methods_are_problems(sqlite_server):
    assert "/docs" in refusal(sqlite_server.api.get("/v1/forests"), 404)
    assert "PUT" in refusal(sqlite_server.api.put("/v1/trees"), 405)
    assert "10000" in refusal(sqlite_server.api.get("/v1/trees?limit=10001"))


def test_the_examples_work_and_every_answer_fits_its_schema(sqlite_server, description):
    api, names = sqlite_server.api, {"node": 0, "name": "penguins"}
    by_id = {entry["operationId"]: (method, path, entry) for method, path, entry in operations(description)}
    assert len(by_id) == len(operations(description))
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+){0,2}", name) for name in by_id)

    def call(operation_id, **fields):
        method, path, entry = by_id.pop(operation_id)
        content = entry.get("requestBody", {}).get("content", {}).get("application/json")
        body = None
        if content:
            schema = description["components"]["schemas"].get(content["schema"].get("$ref", "").split("/")[-1], {})
            body = content.get("example", schema.get("examples", [{}])[0]) | fields
        response = api.request(method, path.format(**names), json=body)
        assert response.is_success, (operation_id, response.text)
        promised = entry["responses"][str(response.status_code)].get("content", {}).get("application/json")
        if promised:
            jsonschema_rs.validate({**promised["schema"], "components": description["components"]}, response.json())
            return response.json()
        return response

    names["dataset_id"] = call("create_dataset")["id"]
    tree = call("create_tree", dataset_id=names["dataset_id"])
    names["tree_id"] = tree["id"]
    names["model_id"] = call("prune_tree")["id"]
    call("set_alias", model_id=names["model_id"])
    assert call("predict")["predictions"] == ["Adelie"]
    call("import_model", **api.get(f"/v1/models/{names['model_id']}/export?format=json").json())
    call("concat_datasets", dataset_ids=[part["id"] for part in call("split_dataset").values()])
    deletions = ["delete_alias", "delete_model", "delete_tree", "delete_dataset"]
    for operation_id in [*(by_id.keys() - {*deletions, "cancel_tree"}), *deletions]:
        call(operation_id)


def test_the_docs_need_no_other_host(sqlite_server):
    links = re.findall(r'(?:src|href)="([^"]+)"', sqlite_server.api.get("/docs").text)
    assert len(links) >= 2
    for link in links:
        assert "//" not in link
        assert sqlite_server.api.get(f"/{link}").status_code == 200


def test_metrics_count_requests_by_route(sqlite_server):
    api = sqlite_server.api
    model_id = api.grow(FRUIT)["model"]["id"]
    series = 'alphatree_request_seconds_count{method="POST",route="/v1/models/{model_id}/predict",status="200"} '

    def count():
        return float(api.get("/metrics").text.partition(series)[2].partition("\n")[0] or 0)

    before = count()
    for _ in range(3):
        api.predict(model_id, [KEEP])
    assert count() == before + 3
    assert "alphatree_workers 1.0" in api.get("/metrics").text


class TestLimits:
    @pytest.fixture(scope="class")
    @classmethod
    def api(cls, tmp_path_factory):
        limits = {"max_upload_bytes": "3MB", "max_columns": 10, "max_classes": 4, "max_folds": 12, "job_memory": "2MB"}
        with Server(tmp_path_factory.mktemp("limits"), max_nodes_listed=7, max_nodes_drawn=3, **limits) as server:
            yield server.api

    def test_uploads(self, api):
        content = b"x\n" + b"1\n" * 1_500_000
        assert "3,000,000" in refusal(api.post("/v1/datasets", content=content), 413)
        assert "3,000,000" in refusal(api.post("/v1/datasets", content=iter([content])), 413)
        assert "10 columns" in refusal(api.post("/v1/datasets", content=noise(5, 10)), 413)

    @pytest.mark.parametrize(("path", "status"), [("/v1/datasets", 413), ("/nowhere", 404)])
    def test_a_refusal_before_the_body_is_read_says_that_the_connection_ends(self, api, path, status):
        for _ in range(20):
            answer = api.post(path, content=b"1\n" * 1_500_001)
            assert (answer.status_code, answer.headers["connection"]) == (status, "close")
        assert "connection" not in api.post("/v1/datasets", content=noise(5, 10)).headers

    def test_trees(self, api):
        assert "5 classes" in refusal(api.submit({"x": [1, 5, 2, 4, 3], "y": list("abcde")}))
        assert "13 folds" in refusal(api.submit(FRUIT, folds=13))

    def test_a_job_that_cannot_fit_is_told_what_would(self, api):
        detail = refusal(api.submit(noise(30_000)), 413)
        n_rows = int(re.search(r"at most ([\d,]+) rows", detail)[1].replace(",", ""))
        assert api.grow(noise(n_rows))["n_rows"] == n_rows

    def test_nodes(self, api):
        path = f"/v1/models/{api.grow(STAIRS, folds=0)['model']['id']}"
        assert "max_depth=2" in refusal(api.get(path))
        assert len(ok(api.get(path, params={"max_depth": 2}))["nodes"]) == 7
        assert "max_depth=1" in refusal(api.get(f"{path}/export?format=svg"))
