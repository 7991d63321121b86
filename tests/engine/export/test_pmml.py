"""The PMML export, run in JPMML."""

from xml.etree import ElementTree

import pytest

from alphatree_engine import InputError, fit
from alphatree_engine.export import export, from_json
from alphatree_engine.export.code import pmml as writer
from tests.engine.export.cases import MODELS, case, served


def assert_same(evaluator, model, rows):
    """It may stop at a level whose accent stands apart, but not at one that is plainly unseen."""
    expected = served(from_json(export(model, "json", missing="heaviest").content), rows)
    for row, answer, wanted in zip(rows, evaluator.run(rows), expected, strict=True):
        if answer or "Gru\u0308n" not in row.values():
            assert answer, evaluator.errors
            assert answer[:2] == wanted[:2]
            assert answer[2:] == pytest.approx(wanted[2:], rel=1e-14, abs=0)  # It divides probabilities by their sum.


@pytest.mark.parametrize("name", MODELS)
def test_answers_are_those_of_the_service(name, pmml):
    model, rows = case(name)
    assert_same(pmml(model), model, rows)


@pytest.mark.parametrize("name", ["id3", "surrogates"])
def test_branches_that_are_not_nested_answer_alike(name, pmml, monkeypatch):
    monkeypatch.setattr(writer, "_DEEPEST", 0)
    model, rows = case(name)
    assert_same(pmml(model), model, rows)


def test_a_plain_tree_is_written_plainly():
    model = fit({"leaf": [1, 2, 2]}, [10, 20, 20], task="classification", folds=0).model()
    document = ElementTree.fromstring(export(model, "pmml").content)
    assert (document.tag, document.get("version")) == ("{http://www.dmg.org/PMML-4_4}PMML", "4.4")
    assert [node.get("score") for node in document.iterfind(".//{*}Node")] == ["20", "10", "20"]
    names = [field.get("name") for field in document.iterfind(".//{*}OutputField")]
    assert names == ["prediction", "leaf_", "probability_10", "probability_20"]
    assert document.find(".//{*}DerivedField") is None


def test_what_it_cannot_hold_is_refused():
    with pytest.raises(InputError, match="missing=heaviest"):
        export(case("fractional cart")[0], "pmml")
    with pytest.raises(InputError, match="control character"):
        export(fit({"x": [1, 2]}, ["a\x01", "b"], folds=0).model(), "pmml")
