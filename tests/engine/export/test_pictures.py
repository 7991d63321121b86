"""The tree as SVG and DOT, and the error plot."""

import math
import re
import shutil
import subprocess
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from alphatree_engine import InputError, as_data, fit
from alphatree_engine.explain.training_errors import training_errors
from alphatree_engine.export import export, plot
from alphatree_engine.export.pictures.tidy import tidy
from alphatree_engine.training.holding import validate
from tests.engine.export.cases import MODELS, case, chain, grown, labelled


def groups(picture, kind):
    found = (each for each in ElementTree.fromstring(picture).iter() if kind in each.get("class", "").split())
    return {int(each.get("data-node")): each for each in found}


@pytest.mark.parametrize("name", MODELS)
def test_every_node_and_branch_is_drawn_under_its_id(name):
    model = case(name)[0]
    picture, ids = export(model, "svg", max_nodes=5000).content, [node["id"] for node in model.nodes()]
    assert sorted(groups(picture, "node")) == sorted(ids)
    assert sorted(groups(picture, "edge")) == sorted(ids[1:])


def test_a_subtree_is_drawn_folded_at_its_depth():
    model = case("pruned")[0]
    nodes = {node["id"]: node for node in model.nodes()}
    for root in nodes:
        drawn = groups(export(model, "svg", root=root, max_depth=1).content, "node")
        below = [i for i, node in nodes.items() if node["parent"] == root]
        assert sorted(drawn) == [root, *below]
        folded = {i: int(each.get("data-folded")) for i, each in drawn.items() if each.get("data-folded")}
        assert folded == {i: nodes[i]["subtree_leaves"] for i in below if not nodes[i]["is_leaf"]}
    with pytest.raises(InputError, match="no node 9999"):
        export(model, "svg", root=9999)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("width", [320, 900, 2500])
def test_a_width_folds_the_fewest_levels_that_it_must(name, width):
    def size(picture):
        return int(ElementTree.fromstring(picture).get("width"))

    model = case(name)[0]
    depths = {node["id"]: node["depth"] for node in model.nodes()}
    picture = export(model, "svg", width=width, max_nodes=5000).content
    depth = max(depths[i] for i in groups(picture, "node"))
    assert set(groups(picture, "node")) == {i for i in depths if depths[i] <= depth}
    assert size(picture) <= width or depth == 1
    if depth < max(depths.values()):
        assert size(export(model, "svg", max_depth=depth + 1, max_nodes=5000).content) >= width


def test_a_width_folds_a_tree_that_has_too_many_nodes():
    assert len(groups(export(chain(1000), "svg", width=100_000, max_nodes=50).content, "node")) == 49


def headings(picture):
    return [each.text for each in ElementTree.fromstring(picture).iter() if "heading" in each.get("class", "")]


@pytest.mark.parametrize("name", MODELS)
def test_the_way_to_a_node_is_drawn_however_little_else_fits(name):
    model = case(name)[0]
    last = model.nodes()[-1]["id"]
    picture = export(model, "svg", width=320, through=last, max_nodes=5000).content
    assert {node["id"] for node in model.path(last)} <= set(groups(picture, "node"))


def test_of_thousands_of_branches_the_heaviest_are_drawn():
    levels = [f"level {i}" for i in range(2500)] + ["level 77"] * 9
    labels = [len(each) % 2 == 0 for each in levels]
    model = fit({"x": levels}, labels, algorithm="id3", features=["x"], folds=0).model()
    picture = export(model, "svg", width=600, through=2500).content
    assert ">level 77<" in picture.decode()
    assert "51 of 2,500 branches drawn" in picture.decode()
    assert 2500 in groups(picture, "node")


def test_a_survival_tree_draws_each_nodes_curve_as_far_as_its_rows_were_followed():
    table = {"x": [0] * 4 + [1] * 4, "died": [1, 1, 1, 1, 1, 0, 0, 0]}
    tree = fit(table, [1, 2, 3, 4, 5, 6, 7, 8], task="survival", event="died", folds=0)
    nodes = groups(export(tree.model(), "svg").content, "node")
    ends = [re.search(r"H([-\d.]+)V([\d.]+)$", nodes[i].find("*[@class='survival']").get("d")) for i in (1, 2)]
    assert [((float(end[1]) + 35) / 70, 1 - (float(end[2]) - 21) / 36) for end in ends] == [(0.5, 0), (1, 0.75)]


def test_leaves_that_differ_read_differently():
    latitudes = np.linspace(40.72, 40.74, 64)
    picture = export(fit({"x": latitudes}, latitudes, folds=0).model(), "svg").content
    assert len(set(headings(picture)) - {"x"}) == 64

    labels = [f"The customer was contacted by {way} and did not answer within the period" for way in ("mail", "fax")]
    picture = export(fit({"x": labels}, labels, folds=0).model(), "svg").content
    assert headings(picture) == ["x", "…fax…", "…mail…"]
    assert len({edge.find("{*}text").text for edge in groups(picture, "edge").values()}) == 2


@pytest.mark.parametrize("name", ["svg", "dot"])
def test_too_many_nodes_are_refused_with_a_depth_that_fits(name):
    with pytest.raises(InputError, match=r"2,001 nodes.*max_depth=999"):
        export(chain(1000), name)
    assert export(chain(1000), name, max_depth=999).content


def test_nodes_never_overlap_and_parents_are_centred():
    random = np.random.default_rng(0)
    for _ in range(30):
        children, depths = [], [0]
        for depth in depths:
            size = random.choice([0, 2, 2, 5]) * (len(depths) < 80)
            children.append(range(len(depths), len(depths) + size))
            depths += [depth + 1] * size
        widths = random.integers(10, 200, len(depths))
        x, total = tidy(children, widths, 5)
        for left, right in pairwise(range(len(x))):
            if depths[left] == depths[right]:
                assert x[right] - x[left] >= (widths[left] + widths[right]) / 2 + 5 - 1e-9
        assert all(x[i] == pytest.approx((x[own[0]] + x[own[-1]]) / 2) for i, own in enumerate(children) if own)
        assert (min(x - widths / 2), max(x + widths / 2)) == pytest.approx((0, total))


@pytest.fixture(scope="module")
def awkward():
    names = ['a "b" \\N <i>&amp;', "</svg><script>", "bell\a"]
    return fit({names[0]: names}, names, algorithm="id3", folds=0).model(), names


def test_text_stays_text_in_svg(awkward):
    picture = ElementTree.fromstring(export(awkward[0], "svg").content)
    assert all(name.replace("\a", "\ufffd") in "".join(picture.itertext()) for name in awkward[1])
    assert not [each for each in picture.iter() if each.tag.endswith("script")]


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_text_stays_text_in_graphviz(awkward):
    drawn = subprocess.check_output(["dot", "-Tsvg"], input=export(awkward[0], "dot").content)
    assert set(awkward[1][:2]) < set(ElementTree.fromstring(drawn).itertext())


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"metric": "error"},
        {"metric": "log_loss"},
        {"loss_matrix": {"高": {"it's": 3}}},
        {"risk": "error"},
        {"labels": None},
    ],
    ids=str,
)
@pytest.mark.parametrize("shrinkage", [0, 20])
def test_training_error_is_the_held_out_loss_on_the_training_rows(settings, shrinkage):
    tree = grown(min_samples_leaf=4, shrinkage=shrinkage, **settings)
    data = as_data(*labelled(tree.target.levels), like=tree)
    assert training_errors(tree) == pytest.approx(validate(tree, data).sequence.error, abs=1e-9)


def test_a_tooltip_tells_the_answer_from_what_the_rows_show():
    model = fit({"x": [1, 1, 2, 2]}, [0.0, 0.0, 8.0, 8.0], task="regression", shrinkage=4, folds=0).model()
    assert "Predicts 6\nIts own rows: 8" in export(model, "svg").content.decode()


@pytest.mark.parametrize(("width", "height"), [(880, 340), (300, 220)])
def test_the_plot_marks_the_chosen_steps_where_its_attributes_say(width, height):
    tree = grown(folds=5)
    picture = ElementTree.fromstring(plot(tree, width, height))
    assert picture.get("viewBox") == f"0 0 {width} {height}"
    left, right, low, high = (
        float(picture.get(f"data-{name}")) for name in ("left", "right", "alpha-min", "alpha-max")
    )
    marks = {each.get("data-select"): each for each in picture.iter() if each.get("data-select")}
    assert marks.keys() == {"best", "half_se", "one_se"}
    for select, mark in marks.items():
        x = float(mark.find("{*}circle").get("cx"))
        alpha = low * math.exp((x - left) / (right - left) * math.log(high / low))
        assert tree.step_of(alpha=alpha) == int(mark.get("data-step")) == tree.chosen[select]


@pytest.mark.parametrize("scale", [0, 1e-130, 1, 1e140])
@pytest.mark.parametrize(("n_rows", "folds"), [(1, 0), (2, 2), (20_000, 0), (20_000, 2)])
def test_the_plot_stays_small_and_finite(n_rows, folds, scale):
    random = np.random.default_rng(0)
    picture = plot(fit(random.random((n_rows, 1)), scale * random.random(n_rows), task="regression", folds=folds))
    assert ElementTree.fromstring(picture).get("data-alpha-min")
    assert len(picture) < 150_000
    assert "nan" not in picture
    assert "inf" not in picture
