"""The tree as a picture.

A page can work with it through these hooks. Each node is `g.node[data-node]`, with `data-parent` below the top, the
class `leaf` on leaves, and `data-folded` (the leaves left out) where its children are not drawn. The branch into a
node, with its label, is `g.edge[data-node]`.
"""

import bisect
import heapq
from typing import Any

from alphatree_engine.explain.wording import brief, count, percent, plain, within
from alphatree_engine.export.pictures.drawing import CLASS_COLOURS, escape, frame, label, shorten_apart, text_width
from alphatree_engine.export.pictures.sketch import Box, cropped, sketch
from alphatree_engine.export.pictures.tidy import tidy
from alphatree_engine.export.shares import value_in_words
from alphatree_engine.model.pruned import Model

_MARGIN, _GAP, _PADDING = 10, 8, 7
_TEXT_HEIGHT, _BETWEEN_LEVELS, _LEAST_WIDTH = 39, 42, 62
_BAR_HEIGHT, _CURVE_HEIGHT, _CURVE_WIDTH = 5, 36, 84
_LEGEND_ROOM, _LEGEND_LINE, _LEGEND_CLASSES, _BAR_CLASSES = 800, 18, 20, 12
_STYLE = """
& .card {fill: $card; stroke: $line}
& .tint {fill-opacity: .13; stroke-opacity: .8}
& .track {fill: $line; fill-opacity: .4}
& .edge path {fill: none; stroke: $line; stroke-opacity: .75}
& .survival {fill: none; stroke: $class-0; stroke-width: 1.6}
& .axes {fill: none; stroke: $line}
& .edge rect {fill: $paper}
& .edge text {font-size: 11px}
& .gap-mark {fill: $paper; stroke: $muted; stroke-width: 1.3}
& .fold rect {fill: $grid}
& .bar rect, & .legend rect {stroke: none}
""" + "".join(f"& .c{k} {{fill: $class-{k}; stroke: $class-{k}}}\n" for k in range(len(CLASS_COLOURS)))


def write(model: Model, width: int | None = None, **options: Any) -> bytes:
    """With `width`, the deeper levels are folded away until the picture is no wider, or only the top split is left."""
    if width is None:
        return _draw(model, sketch(model, **options), _LEGEND_ROOM)
    boxes = sketch(model, **options, abreast=width // (_LEAST_WIDTH + _GAP))
    room, levels = float(width - 2 * _MARGIN), range(2, boxes[-1].level + 1)
    deepest = 1 + bisect.bisect_right(levels, room, key=lambda level: _lay_out(cropped(boxes, level))[1])
    return _draw(model, cropped(boxes, deepest), min(_LEGEND_ROOM, room))


def _lay_out(boxes: list[Box]) -> tuple[list[float], float]:
    widths = [max(_card_width(box), text_width(box.branch, 11) + 8, _pill_width(box)) for box in boxes]
    return tidy([box.children for box in boxes], widths, _GAP)


def _draw(model: Model, boxes: list[Box], legend_room: float) -> bytes:
    values = model.tree.arrays.values
    span = None if model.tree.classifies else (float(values.min()), float(values.max()))
    centres, tree_width = _lay_out(boxes)
    legend, legend_width, legend_height = _legend(model, boxes, span, legend_room)
    width = max(tree_width, legend_width)
    xs = [x + _MARGIN + (width - tree_width) / 2 for x in centres]
    # The legend stays above the root, which is where a reader of a wide tree starts.
    legend_x = min(max(xs[0] - legend_width / 2, _MARGIN), _MARGIN + width - legend_width)

    ys, parents = [_MARGIN + legend_height + 12.0] * len(boxes), [""] * len(boxes)
    edges, nodes, card = [], [], _card_height(boxes[0])
    for i, box in enumerate(boxes):
        for child in box.children:
            ys[child], parents[child] = ys[i] + card + _BETWEEN_LEVELS, f' data-parent="{box.id}"'
            edges.append(_edge(boxes[child], xs[i], ys[i] + card, xs[child], ys[child]))
        nodes.append(_node(box, xs[i], ys[i], _card_width(box), parents[i], span))
    height = max(ys) + card + _MARGIN + 20 * any(box.n_hidden for box in boxes)
    body = [f'<g class="legend" transform="translate({legend_x:.1f} {_MARGIN})">', *legend, "</g>", *edges, *nodes]
    title = f"Decision tree for {model.target.name}, with {count(model.n_leaves, 'leaf', 'leaves')}"
    return frame("tree", width + 2 * _MARGIN, height, title, _STYLE, body, root=boxes[0].id).encode()


def _card_width(box: Box) -> float:
    heading = 1.08 * text_width(box.heading)
    return round(
        max(
            _CURVE_WIDTH if box.curve else _LEAST_WIDTH, heading + 2 * _PADDING, text_width(box.rows, 11) + 2 * _PADDING
        )
    )


def _card_height(box: Box) -> int:
    return _TEXT_HEIGHT + (_CURVE_HEIGHT if box.curve else _BAR_HEIGHT)


def _pill_width(box: Box) -> float:
    return text_width(_pill_text(box), 11) + 4 if box.n_hidden else 0


def _pill_text(box: Box) -> str:
    return f"+{box.n_hidden:,} leaves"


def _node(box: Box, x: float, y: float, width: float, parent: str, span: tuple[float, float] | None) -> str:
    height = _card_height(box)
    shape = f'x="{-width / 2}" width="{width}" height="{height}" rx="7"'
    fold = f' data-folded="{box.n_hidden}"' if box.n_hidden else ""
    parts = [
        f'<g class="node{" leaf" * box.is_leaf}" data-node="{box.id}"{parent}{fold} '
        f'transform="translate({x:.1f} {y:.1f})"><title>{escape(box.details)}</title>',
        f'<rect class="card" {shape}/>',
        f'<rect class="tint {_colour(box.colour)}" {shape}/>' * box.is_leaf,
        label(0, 16, box.heading, "heading strong"),
        _curve(box.curve) if box.curve else _bar(box, width - 2 * _PADDING, span),
        label(0, height - 6, box.rows, "muted"),
    ]
    if box.n_hidden:
        text, room = _pill_text(box), _pill_width(box)
        pill = f'<rect x="{-room / 2:.1f}" y="{height + 4}" width="{room:.1f}" height="18" rx="9"/>'
        parts.append(f'<g class="fold">{pill}{label(0, height + 17, text, "muted")}</g>')
    return "".join(parts) + "</g>"


def _bar(box: Box, width: float, span: tuple[float, float] | None) -> str:
    """The shares of the classes, or how far the value is from the tree's lowest to its highest."""
    if span:
        shares = [(0, (box.values[0] / 2 - span[0] / 2) / (span[1] / 2 - span[0] / 2) if span[0] < span[1] else 1.0)]
    else:
        shares = sorted(heapq.nlargest(_BAR_CLASSES, enumerate(box.values), key=lambda pair: pair[1]))
    parts, x = [f'<rect class="track" x="{-width / 2}" y="21" width="{width}" height="5"/>'], -width / 2
    for code, share in shares:
        if share * width >= 0.05:
            parts.append(f'<rect class="{_colour(code)}" x="{x:.1f}" y="21" width="{share * width:.1f}" height="5"/>')
            x += share * width
    return f'<g class="bar">{"".join(parts)}</g>'


def _curve(points: list[tuple[float, float]]) -> str:
    """Every card's has the same axes."""
    width = _CURVE_WIDTH - 2 * _PADDING
    steps = "".join(f"H{(time - 0.5) * width:.1f}V{21 + (1 - share) * _CURVE_HEIGHT:.1f}" for time, share in points)
    axes = f'<path class="axes" d="M{-width / 2} 21v{_CURVE_HEIGHT}h{width}"/>'
    return f'{axes}<path class="survival" d="M{-width / 2} 21{steps}"/>'


def _edge(box: Box, from_x: float, from_y: float, x: float, y: float) -> str:
    """A curve as thick as the branch is heavy, which ends upright so that its label can sit above the child."""
    bend, end = from_y + 16, y - 20
    path = f"M{from_x:.1f} {from_y:.1f}C{from_x:.1f} {bend:.1f} {x:.1f} {end - 15:.1f} {x:.1f} {end:.1f}V{y:.1f}"
    room = text_width(box.branch, 11) + 6
    return (
        f'<g class="edge" data-node="{box.id}"><title>{escape(box.branch_details)}</title>'
        f'<path d="{path}" stroke-width="{1.2 + 5 * box.share:.1f}"/>'
        f'<rect x="{x - room / 2:.1f}" y="{y - 19:.1f}" width="{room:.1f}" height="15" rx="4"/>'
        f"{label(x, y - 7.5, box.branch)}{_gap_mark(x, y - 23) * box.takes_missing}</g>"
    )


def _gap_mark(x: float, y: float) -> str:
    return f'<circle class="gap-mark" cx="{x:.1f}" cy="{y:.1f}" r="3.2"/>'


def _legend(
    model: Model, boxes: list[Box], span: tuple[float, float] | None, room: float
) -> tuple[list[str], float, float]:
    """Its parts, in lines no wider than `room`, and its width and height."""
    classes = model.target.levels or ()
    entries = [("strong", model.target.name)]
    entries += [(_colour(code), plain(each)) for code, each in enumerate(classes[:_LEGEND_CLASSES])]
    if len(classes) > _LEGEND_CLASSES:
        entries.append(("muted", f"and {len(classes) - _LEGEND_CLASSES:,} more"))
    if span:
        low, high = (within(end, span[1] - span[0]) for end in span)
        entries.append(("c0", f"{value_in_words(model.tree)}, {low} to {high}"))
    if lives := model.tree.lives:
        entries.append(("muted", f"curves: survival from 0 to {brief(lives.horizon)}"))
    threshold, interval, _ = model.tree.adjustment
    if threshold is not None:
        entries.append(("muted", f"{plain(classes[1])} from {percent(threshold)} up"))
    if interval is not None:
        entries.append(("muted", f"± covers {percent(interval)} of rows"))
    if any(box.takes_missing for box in boxes):
        entries.append(("gap-mark", "missing values"))
    parts, x, y, width = [], 0.0, 0, 0.0
    short = shorten_apart((full for _, full in entries), 220)
    for kind, full in entries:
        text, indent = short[full], 0 if kind in ("strong", "muted") else 15
        size = indent + text_width(text) * (1.08 if kind == "strong" else 1)
        if x and x + size > room:
            x, y = 0.0, y + _LEGEND_LINE
        swatch = f'<rect class="{kind}" x="{x:.1f}" y="{y + 2}" width="10" height="10" rx="3"/>' if indent else ""
        key = _gap_mark(x + 6, y + 7) if kind == "gap-mark" else swatch
        words = label(x + indent, y + 11, text, "" if indent else kind, "start")
        parts.append(f"<g><title>{escape(full)}</title>{key}{words}</g>")
        width, x = max(width, x + size), x + size + 12
    return parts, width, y + 14


def _colour(code: int) -> str:
    return f"c{code % len(CLASS_COLOURS)}"
