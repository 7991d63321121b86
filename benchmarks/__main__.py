"""Every timing, one after another: `python -m benchmarks`. Each module can also be run alone."""

import subprocess
import sys

for module in (
    "growth",
    "whole_job",
    "targets",
    "distilled",
    "engine_parts",
    "scale",
    "sharing",
    "sampling",
    "serving",
    "upload",
    "datasets",
    "exports",
    "decisions",
    "page",
):
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}"], check=True)
