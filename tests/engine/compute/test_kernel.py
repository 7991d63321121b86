"""The kernels' cache and codes."""

from alphatree_engine.compute.kernel import kernel_sources
from alphatree_engine.objectives import OBJECTIVES


def test_the_cache_is_named_for_the_constants_that_are_compiled_in():
    names = {f"{path.parent.name}/{path.name}" for path in kernel_sources()}
    assert {"columns/data.py", "objectives/__init__.py", "objectives/gini.py", "compute/kernel.py"} <= names
    assert "training/job.py" not in names


def test_objectives_share_a_code_only_if_they_share_their_kernels():
    kernels = {
        (each.code, each.describe, each.prepare, each.add, each.purity, each.scan, each.loss)
        for each in OBJECTIVES.values()
    }
    assert len({code for code, *_ in kernels}) == len(kernels)
