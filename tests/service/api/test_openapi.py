"""Programs that know the service only by its OpenAPI description."""

import os
import subprocess
import sys
from pathlib import Path

from tests.servers import ok
from tests.service.samples import FRUIT, STAIRS

PROGRAMS = Path(sys.executable).parent


def run(folder, program, *arguments):
    environment = {**os.environ, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run([program, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_schemathesis_finds_no_fault_and_no_answer_outside_the_schema(tmp_path, start_server, database_url):
    server = start_server(database_url)
    api = server.api
    tree = api.grow(FRUIT)
    # The aliases keep these from being deleted, so that requests get past the 404.
    ok(api.put("/v1/aliases/fruit", json={"model_id": tree["model"]["id"]}))
    ok(api.put("/v1/aliases/stairs", json={"model_id": api.grow(STAIRS)["model"]["id"]}))
    (tmp_path / "schemathesis.toml").write_text(f"""
        [dictionaries]
        datasets = {{ values = ["{tree["dataset_id"]}"] }}
        trees = {{ values = ["{tree["id"]}"] }}
        models = {{ values = ["fruit", "stairs"] }}
        targets = {{ values = ["y", "size", "colour"] }}

        [parameters]
        "path.dataset_id" = {{ dictionary = "datasets", probability = 0.8 }}
        "path.tree_id" = {{ dictionary = "trees", probability = 0.8 }}
        "path.model_id" = {{ dictionary = "models", probability = 0.8 }}
        "path.name" = {{ dictionary = "models", probability = 0.8 }}
        "body.dataset_id" = {{ dictionary = "datasets", probability = 0.8 }}
        "body.target" = {{ dictionary = "targets", probability = 0.8 }}
    """)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    run(
        tmp_path,
        *("schemathesis", "run", f"{server.url}/openapi.json", f"--checks={checks}", "--phases=examples,fuzzing"),
        *(f"--max-examples={os.environ.get('FUZZ_EXAMPLES', 15)}", "--seed=1", "--generation-database=none"),
        *("--exclude-operation-id-regex=delete_(dataset|alias)", "--suppress-health-check=all", "--no-shrink"),
    )
    assert "raised at" not in server.log()


def test_a_generated_client_does_the_main_job(tmp_path, monkeypatch, sqlite_server):
    url = sqlite_server.url
    run(tmp_path, "openapi-python-client", "generate", f"--url={url}/openapi.json", "--meta=none")
    monkeypatch.syspath_prepend(tmp_path)
    from alphatree_client import Client, models
    from alphatree_client.api.datasets import create_dataset
    from alphatree_client.api.models import predict, select_model
    from alphatree_client.api.trees import create_tree, list_steps

    with Client(url, raise_on_unexpected_status=True) as client:
        dataset = create_dataset.sync(client=client, body=models.TableRows.from_dict({"rows": FRUIT}))
        tree = create_tree.sync(client=client, body=models.TreeRequest(dataset.id, "y"))
        steps = list_steps.sync(tree.id, client=client).items
        assert select_model.sync(tree.id, client=client, alpha=steps[-1].alpha).n_leaves == 1
        answer = predict.sync(tree.model.id, client=client, body=models.TableRows.from_dict({"rows": FRUIT}))
    assert answer.predictions == [row["y"] for row in FRUIT]
