"""The deployment page keeps up with the settings."""

import re
from pathlib import Path

from alphatree_service.settings import Settings


def test_the_page_lists_the_settings_that_exist():
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text(encoding="utf-8")
    assert set(re.findall(r"ALPHATREE_(\w+)", page)) == {name.upper() for name in Settings.model_fields}
