"""A tidy layout (after Reingold and Tilford, 1981): subtrees as close as they fit, each parent centred above."""

from collections.abc import Sequence

import numpy as np

from alphatree_engine.compute.arrays import Floats


def tidy(children: Sequence[Sequence[int]], widths: Sequence[float], gap: float) -> tuple[list[float], float]:
    """The centre of each node, and the width of the whole. Nodes are listed parents first."""
    offsets = [0.0] * len(widths)
    # An outline holds the left and right edge of a subtree on each of its levels, from the centre of its top node.
    outlines: dict[int, Floats] = {}
    for node in reversed(range(len(widths))):
        below = np.empty((0, 2))
        for child in children[node]:
            outline = outlines.pop(child)
            if shared := min(len(below), len(outline)):
                offsets[child] = float((below[:shared, 1] - outline[:shared, 0]).max()) + gap
                outline = outline + offsets[child]
                outline[:shared, 0] = below[:shared, 0]
            below = np.concatenate([outline, below[len(outline) :]])
        middle = offsets[children[node][-1]] / 2 if children[node] else 0.0
        for child in children[node]:
            offsets[child] -= middle
        outlines[node] = np.concatenate([[[-widths[node] / 2, widths[node] / 2]], below - middle])
    left, right = float(outlines[0].min()), float(outlines[0].max())
    offsets[0] = -left
    for node, own in enumerate(children):
        for child in own:
            offsets[child] += offsets[node]
    return offsets, right - left
