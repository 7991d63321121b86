"""The examples in the README and under docs/ run as they are written, and their links lead somewhere.

A page's `sh` blocks run as one script, and its `python` blocks as another. A `text` block right after one is what it
prints. `bash` blocks are not run: they hold the commands that install, start or deploy the service.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = r"^```{}\n((?s:.*?))^```\n(?:\n```text\n((?s:.*?))^```\n)?"
END = "-- end of block --"
LANGUAGES = {
    "sh": (["bash", "-eu", "-o", "pipefail", "-c"], f"echo '{END}'\n"),
    "python": ([sys.executable, "-c"], f"print('{END}')\n"),
}


def blocks(page, language):
    return re.findall(BLOCK.format(language), page.read_text(encoding="utf-8"), re.MULTILINE)


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in LANGUAGES if blocks(page, language)],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_examples_run(page, language, sqlite_server, tmp_path):
    (command, end), examples = LANGUAGES[language], blocks(page, language)
    script = "".join(code + end for code, _ in examples).replace("localhost:8000", f"localhost:{sqlite_server.port}")
    for program in ("curl", "jq", "sqlite3", "dot"):
        if language == "sh" and re.search(rf"(^|[ (]){program} ", script, re.MULTILINE) and not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    (tmp_path / "service").symlink_to(ROOT / "service")
    (tmp_path / ".curlrc").write_text('write-out = "%{stderr}[HTTP %{http_code}]"')
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "CURL_HOME": str(tmp_path), "PATH": path, "PYTHONUTF8": "1"}

    result = subprocess.run([*command, script], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout[-1000:] + result.stderr
    for (_, shown), printed in zip(examples, result.stdout.split(f"{END}\n"), strict=False):
        assert not shown or printed.strip() == shown.strip()
    # Only an example that goes on to read a refusal's detail may be refused.
    assert len(re.findall(r"\[HTTP [45]", result.stderr)) == len(re.findall(r"\|.*\bdetail\b", script)), result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
