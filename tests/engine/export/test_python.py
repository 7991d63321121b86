"""The Python export, run."""

import subprocess
import sys
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from alphatree_engine import fit
from alphatree_engine.export import export
from alphatree_engine.export.code import standalone
from alphatree_engine.tree.routing import CLASS_TIE
from tests.engine.export.cases import MODELS, NAME, case, served
from tests.engine.export.runners import python_module


@pytest.mark.parametrize("name", MODELS)
def test_answers_are_those_of_the_service(name):
    model, rows = case(name)
    module, expected = python_module(model), served(model, rows)
    assert [repr(module["predict"](row)) for row in rows] == [repr(answer[0]) for answer in expected]
    if model.target.levels:
        assert [tuple(module["predict_proba"](row).values()) for row in rows] == [answer[2:] for answer in expected]
    elif model.tree.adjustment.interval:
        assert [tuple(module["predict_interval"](row).values()) for row in rows] == [answer[2:] for answer in expected]


def test_it_reads_text_and_loose_names_as_the_service_does():
    model, rows = case("regression")
    typed = [{f" {name.upper()}": "" if cell is None else f"{cell} " for name, cell in row.items()} for row in rows]
    assert list(map(python_module(model)["predict"], typed)) == [answer[0] for answer in served(model, typed)]


def test_its_ties_are_those_of_the_engine():
    assert standalone.CLASS_TIE == CLASS_TIE


def test_it_takes_the_values_that_python_programs_hold():
    days = pd.to_datetime(["2024-01-01", "2024-01-03", None])
    predict = python_module(fit({"day": days}, ["early", "late", "unknown"], folds=0).model())["predict"]
    early = [date(2024, 1, 2), datetime(2024, 1, 2, tzinfo=UTC), "2024-01-02T01:00+01:00", np.datetime64("2024-01-02")]
    assert {predict({"day": day}) for day in early} == {"early"}
    assert predict({"day": pd.Timestamp("2024-01-02T00:00:00.000001")}) == "late"
    assert {predict({"day": gap}) for gap in (None, pd.NaT, pd.NA, np.nan, np.float32("nan"), "n/a")} == {"unknown"}


def test_bad_rows_are_refused():
    model, rows = case("classes")
    predict = python_module(model)["predict"]
    with pytest.raises(ValueError, match="lacks 'near'"):
        predict({name: cell for name, cell in rows[0].items() if name != "near"})
    for name, cell in ((NAME, "heavy"), ("flag", "perhaps"), ("day", "03/04/2020"), ("side", ["a"])):
        with pytest.raises(ValueError, match="leaves no doubt"):
            predict({**rows[0], name: cell})


def test_it_needs_no_package(tmp_path):
    model = fit({"x": [1, 2]}, ["a", "b"], folds=0).model()
    (tmp_path / "tree.py").write_bytes(export(model, "python").content)
    command = [sys.executable, "-S", "-c", "import tree; print(tree.predict({'x': 2}))"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "b\n"
