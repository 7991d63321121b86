"""What a program can do with a refusal."""

import pytest

from tests.service.samples import FRUIT


@pytest.fixture
def api(sqlite_server):
    return sqlite_server.api


def check_fixes(code, call):
    problem = call().json()
    assert problem["code"] == code
    assert problem["fixes"]
    assert problem["detail"].startswith(problem["cause"] + " ")
    for fix in problem["fixes"]:
        assert f"{next(iter(fix))}=" not in problem["cause"]
        assert call(**fix).is_success


def test_each_fix_settles_an_upload(api):
    content = b"day,y\n01/02/2024,a\n03/02/2024,b\n"
    check_fixes("ambiguous_cells", lambda **fix: api.post("/v1/datasets", content=content, params=fix))


def test_each_fix_settles_a_request_for_a_tree(api):
    def dry_run(columns):
        body = {"dataset_id": api.upload(columns)["id"], "target": "y"}
        return lambda **fix: api.post("/v1/trees?dry_run=true", json=body | fix)

    check_fixes("ambiguous_task", dry_run({"x": [*range(9)], "y": [1, 2, 3] * 3}))
    amounts = [*(f"{i}.5" for i in range(39)), "7.5o"]
    check_fixes("stray_cells", dry_run({"x": amounts, "z": [1, 2] * 20, "y": ["a", "b"] * 20}))


def test_a_fix_survives_the_way_back_from_a_helper(api):
    path = f"/v1/models/{api.grow(FRUIT, algorithm='c45')['model']['id']}/export"
    check_fixes("spreads_rows", lambda **fix: api.get(path, params={"format": "sql"} | fix))


def test_any_other_problem_has_the_code_of_its_status(api):
    answers = api.get("/v1/trees/tree_0"), api.get("/nowhere"), api.post("/v1/trees", json={})
    assert [answer.json()["code"] for answer in answers] == ["not_found", "not_found", "invalid"]
    assert "GET" not in answers[0].json()["cause"]
