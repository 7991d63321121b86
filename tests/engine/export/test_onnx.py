"""The ONNX export, run in onnxruntime."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest

from alphatree_engine import InputError, fit
from alphatree_engine.export import export, from_json
from tests.engine.export.cases import MODELS, case, served


def column(feature, cells):
    if feature.type == "text":
        return np.array([cell or "" for cell in cells], object)
    if feature.type == "date":
        moments = np.array(cells, "datetime64[us]")
        return np.where(np.isnat(moments), np.nan, moments.astype(np.int64))
    return np.array(cells, np.float64)


def run(model, rows):
    content = export(model, "onnx", missing="heaviest").content
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content)
    inputs = zip(session.get_inputs(), (model.features[i] for i in model.required or [0]), strict=True)
    outputs = session.run(None, {to.name: column(each, [row[each.name] for row in rows]) for to, each in inputs})
    columns = [*outputs[:2], *(outputs[2].T if model.target.levels else ())]
    return list(zip(*(each.tolist() for each in columns), strict=True))


@pytest.mark.parametrize("name", MODELS)
def test_answers_are_those_of_the_service(name):
    model, rows = case(name)
    assert run(model, rows) == served(from_json(export(model, "json", missing="heaviest").content), rows)
    assert run(model, []) == []


def test_each_of_many_levels_is_found_in_any_case():
    levels = [f"Town {i}" for i in range(600)]
    model = fit({"town": levels}, np.random.default_rng(0).random(600), folds=0).model()
    rows = [{"town": f" {level.upper().replace(' ', '  ')}"} for level in [*levels, "Town 600"]]
    assert run(model, rows) == served(model, rows)


def test_names_and_classes_are_documented_in_the_file():
    model = fit({"leaf": [1, 2]}, ["a", "b"], folds=0).model()
    written = onnx.load_from_string(export(model, "onnx").content)
    assert [each.name for each in written.graph.input] == ["leaf_"]
    assert {each.key: json.loads(each.value) for each in written.metadata_props} == {"classes": ["a", "b"]}


def test_spreading_is_refused():
    with pytest.raises(InputError, match="missing=heaviest"):
        export(case("fractional cart")[0], "onnx")
