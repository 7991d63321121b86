"""The deployment page keeps up with the settings."""

import re
from pathlib import Path

from alphatree_service.config import Config


def test_the_page_lists_the_settings_that_exist():
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text(encoding="utf-8")
    assert set(re.findall(r"ALPHATREE_(\w+)", page)) == {name.upper() for name in Config.model_fields}
