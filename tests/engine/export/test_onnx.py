"""The ONNX export, run in onnxruntime."""

import json

import numpy as np
import onnx
import pytest

from alphatree_engine import InputError, fit
from alphatree_engine.export import export, from_json
from tests.engine.export.cases import MODELS, case, served
from tests.engine.export.runners import Onnx


@pytest.mark.parametrize("name", MODELS)
def test_answers_are_those_of_the_service(name):
    model, rows = case(name)
    assert Onnx(model).run(rows) == served(from_json(export(model, "json", missing="heaviest").content), rows)
    assert Onnx(model).run([]) == []


def test_each_of_many_levels_is_found_in_any_case():
    levels = [f"Town {i}" for i in range(600)]
    model = fit({"town": levels}, np.random.default_rng(0).random(600), folds=0).model()
    rows = [{"town": f" {level.upper().replace(' ', '  ')}"} for level in [*levels, "Town 600"]]
    assert Onnx(model).run(rows) == served(model, rows)


@pytest.mark.parametrize(
    "words", ["Long name of a product " * 8, "Überlange Größenangabe " * 8, "很长的产品名称" * 60], ids=len
)
def test_many_long_levels_fit_in_the_memory_of_a_pattern(words, capfd):
    levels = [f"{words}{i}"[:: i % 2 * 2 - 1] for i in range(255)]
    model = fit({"x": levels}, np.arange(255.0), categorical=["x"], folds=0).model()
    rows = [{"x": f" {level.upper()}"} for level in [*levels, "other"]]
    assert Onnx(model).run(rows) == served(model, rows)
    assert capfd.readouterr().err == ""


def test_names_and_classes_are_documented_in_the_file():
    model = fit({"leaf": [1, 2]}, ["a", "b"], folds=0).model()
    written = onnx.load_from_string(export(model, "onnx").content)
    assert [each.name for each in written.graph.input] == ["leaf_"]
    assert {each.key: json.loads(each.value) for each in written.metadata_props} == {"classes": ["a", "b"]}


def test_spreading_is_refused():
    with pytest.raises(InputError, match="missing=heaviest"):
        export(case("fractional cart")[0], "onnx")
