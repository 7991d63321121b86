import pytest

pytest.register_assert_rewrite("tests.engine.naive_growth")
