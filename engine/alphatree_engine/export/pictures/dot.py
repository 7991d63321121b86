"""The tree in Graphviz's language."""

from typing import Any

from alphatree_engine.explain.wording import count
from alphatree_engine.export.pictures.drawing import CLASS_COLOURS, COLOURS, legal, shorten
from alphatree_engine.export.pictures.sketch import sketch
from alphatree_engine.model.pruned import Model

_TEXT_ROOM = 400
_FONT = "fontname=Helvetica, fontsize=11"


def write(model: Model, **options: Any) -> bytes:
    boxes, line = sketch(model, **options, room=_TEXT_ROOM), COLOURS["line"][0]
    lines = [
        "digraph tree {",
        "  graph [ordering=out];",
        f'  node [shape=box, style="rounded,filled", fillcolor=white, color="{line}", {_FONT}];',
        f'  edge [color="{line}", arrowhead=none, {_FONT}];',
    ]
    for box in boxes:
        colour = CLASS_COLOURS[box.colour % len(CLASS_COLOURS)][0]
        words = [box.heading, box.rows]
        style = f', color="{colour}", fillcolor="{colour}22"' if box.is_leaf else ""
        if box.n_hidden:
            words.append(f"+{count(box.n_hidden, 'leaf', 'leaves')}")
            style = ', style="rounded,dashed"'
        lines.append(f"  {box.id} [label={_quote(words)}, tooltip={_quote(box.details.splitlines())}{style}];")
        for child in (boxes[i] for i in box.children):
            words = [child.branch, "or missing"] if child.takes_missing else [child.branch]
            lines.append(f"  {box.id} -> {child.id} [label={_quote(words)}, tooltip={_quote([child.branch_details])}];")
    return "\n".join([*lines, "}\n"]).encode()


def _quote(lines: list[str]) -> str:
    """Graphviz reads both backslash escapes and entities in a string."""
    texts = (legal(shorten(line, _TEXT_ROOM)) for line in lines)
    return '"' + r"\n".join(text.replace("\\", r"\\").replace('"', r"\"").replace("&", "&amp;") for text in texts) + '"'
