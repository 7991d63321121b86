"""The wheel holds all that the service needs away from the checkout."""

import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

from tests.service.samples import FRUIT, KEEP

ROOT = Path(__file__).parents[1]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_the_wheel_migrates_and_serves(tmp_path, monkeypatch, start_server):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert PathDistribution(next(site.glob("*.dist-info"))).entry_points["alphatree"].load()

    # Kernels are cached by their path. The checkout's engine, being the same, spares the test a compilation.
    assert contents(site / "alphatree_engine") == contents(ROOT / "engine/alphatree_engine")
    shutil.rmtree(site / "alphatree_engine")
    web = contents(ROOT / "service/alphatree_service/web")
    assert contents(site / "alphatree_service/web") == web

    (site / "alphatree_service/web/proof.txt").write_text("Served from the wheel")
    monkeypatch.setenv("PYTHONPATH", str(site))
    api = start_server().api
    assert api.get("/static/proof.txt").text == "Served from the wheel"
    assert api.get("/").content == web[Path("index.html")]
    assert api.predict(api.grow(FRUIT)["model"]["id"], [KEEP])["predictions"] == ["keep"]
