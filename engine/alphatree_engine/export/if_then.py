"""One if-then rule for each leaf, from left to right."""

import numpy as np

from alphatree_engine.explain.rules import ALWAYS, RuleBook
from alphatree_engine.explain.wording import count, percent, plain, term
from alphatree_engine.export.shares import decision_in_words, shares_in_words, value_in_words
from alphatree_engine.model.prediction import node_bounds, node_predictions
from alphatree_engine.model.pruned import Model
from alphatree_engine.objectives.squared_error import SQUARED_ERROR
from alphatree_engine.tree.structure import SPREAD, Tree


def write(model: Model) -> bytes:
    tree, rules = model.tree, RuleBook(model.tree)
    target, nodes = term(tree.target.name), tree.nodes[["id", "first_child", "n_children", "n_rows", "weight"]].tolist()
    if not tree.classifies and (word := value_in_words(tree)) != SQUARED_ERROR.value_word:
        target = f"{word} of {target}"
    answers, total = node_predictions(tree).tolist(), nodes[0][-1]
    bounds = [each.tolist() for each in node_bounds(tree).values()]
    leaves = np.flatnonzero(tree.is_leaf & tree.classifies).tolist()
    shares = dict(zip(leaves, shares_in_words(tree, tree.arrays.values, leaves, term), strict=True))

    lines = [f"# {count(model.n_leaves, 'rule')} for {target}.", *(f"# {note}" for note in notes(tree))]
    waiting = [0]
    while waiting:
        place = waiting.pop()
        leaf, first_child, n_children, n_rows, weight = nodes[place]
        if n_children:
            waiting += reversed(range(first_child, first_child + n_children))
            continue
        answer = term(tree.target.show(answers[place]))
        support = f"leaf {leaf}: {count(n_rows, 'row')}, support {percent(weight / total)}"
        facts = f"{support}; {shares[place]}" if tree.classifies else support
        facts += f"; from {plain(bounds[0][place])} to {plain(bounds[1][place])}" if bounds else ""
        lines.append(f"\nIF {' AND '.join(clauses_of(rules, place)) or ALWAYS}\nTHEN {target} = {answer}  [{facts}]")
    return ("\n".join(lines) + "\n").encode()


def clauses_of(rules: RuleBook, place: int) -> list[str]:
    return [
        rules.words(feature, clause, "missing" if clause.missing else None)
        for feature, clause in rules.rule(place).items()
    ]


def notes(tree: Tree) -> list[str]:
    """What becomes of the rows that meet no rule, and how to read the answers."""
    notes = []
    if tree.own_values is not None:
        notes.append("Each answer draws on more than the leaf's own rows. The json export has what those alone show.")
    if len(tree.arrays.levels):
        fate = "is answered by the node that tests it" if tree.multiway else "counts as missing"
        notes.append(f"A level that a test did not see in training {fate}.")
    if (tree.nodes["missing"] == SPREAD).any():
        notes.append("A row that lacks a tested value gets a mix of the rules it could meet, by their support.")
    if (tree.nodes["n_splits"] > 1).any():
        notes.append("A row that lacks a tested value may be placed by surrogate tests, which the json export lists.")
    if decision := decision_in_words(tree):
        notes.append(decision)
    return notes
