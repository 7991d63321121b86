"""The commands in docs/algorithms.md print what the page says they do."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "algorithms.md"


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="curl or jq is not installed")
def test_the_worked_examples(sqlite_server):
    page = PAGE.read_text(encoding="utf-8")
    commands, printed = ("".join(re.findall(f"```{kind}\n(.*?)```", page, re.DOTALL)) for kind in ("sh", "text"))
    script = commands.replace("localhost:8000", sqlite_server.url)
    assert subprocess.check_output(["bash", "-ec", script], text=True) == printed
