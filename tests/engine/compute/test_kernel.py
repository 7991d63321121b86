"""The kernels' cache and codes."""

from alphatree_engine.compute.kernel import kernel_sources
from alphatree_engine.objectives import OBJECTIVES


def test_the_cache_is_named_for_the_constants_that_are_compiled_in():
    names = {f"{path.parent.name}/{path.name}" for path in kernel_sources()}
    assert {"columns/data.py", "objectives/__init__.py", "objectives/gini.py", "compute/kernel.py"} <= names


def test_each_objective_has_a_code_of_its_own():
    assert len({each.code for each in OBJECTIVES.values()}) == len(OBJECTIVES)
