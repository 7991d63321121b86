"""Making the splits that a user forces, one node at a time, by the loop that makes all others."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Mask
from alphatree_engine.compute.entries import HALF, RANK
from alphatree_engine.errors import InputError
from alphatree_engine.growth.chores import Chore, apart
from alphatree_engine.growth.loop import Piece
from alphatree_engine.growth.recipe import SLACK
from alphatree_engine.growth.search import Focus
from alphatree_engine.growth.splitting import Context
from alphatree_engine.settings.constraints import ForcedSplit
from alphatree_engine.tree.forks import fork_at
from alphatree_engine.tree.structure import LEVEL, Tree

Spell = Callable[[Chore, Focus, Context], tuple[Piece, Chore]]


def obey(
    spell: Spell, context: Context, chore: Chore, cells: Floats, n_levels: int
) -> tuple[Piece, list[Chore]] | None:
    """The node with its forced split, and its children; or None if its rows do not allow that, as a fold's may not.

    `cells` is the table's column of the feature. Given levels are cut as a number would be that is 0 for them.
    """
    wanted, recipe = chore.forced, context.recipe
    assert wanted is not None
    recipe = recipe._replace(
        insists=True, needs_gain=False, by_ratio=False, guards=False, min_gain=0.0, least_saving=0.0
    )
    focus, features, sides, minimums = Focus(wanted.feature), context.features, None, [recipe.min_leaf]
    if wanted.codes is not None:
        sides = np.isin(np.arange(n_levels), wanted.codes, invert=True)
        features = features._replace(
            categorical=features.categorical & (np.arange(len(features.categorical)) != wanted.feature)
        )
    if wanted.threshold is not None or sides is not None:
        own = cells[chore.top()[0]["source"]]
        cut = np.count_nonzero(own <= wanted.threshold if wanted.codes is None else np.isin(own, wanted.codes))
        if wanted.threshold is not None and wanted.threshold < np.inf and not (own > wanted.threshold).any():
            return None
        focus = Focus(wanted.feature, int(cut), int(cut))
        # A fold has fewer rows. But the missing ones go where they fill a small side, if they can.
        if recipe.min_leaf > 1:
            minimums.append(1.0)
    if sides is not None:
        _rank(chore, wanted.feature, cells, sides)
    for least in minimums:
        context = context._replace(recipe=recipe._replace(min_leaf=least), features=features)
        piece, rest = spell(chore, focus, context)
        while not len(piece.kinship):  # The children needed more room.
            piece, rest = spell(rest, focus, context)
        if children := apart(rest.space, rest.pending):
            break
    if sides is not None:
        for each in children or [chore]:
            _rank(each, wanted.feature, cells, np.arange(n_levels))
    if not children:
        return None
    own_split, levels = piece.arrays.splits[0], piece.arrays.levels
    if wanted.threshold is not None:
        own_split["threshold"] = wanted.threshold
    elif sides is not None:
        own_split["threshold"], own_split["first_level"], own_split["n_levels"] = np.inf, len(levels), n_levels
        levels = np.append(levels, np.array(list(enumerate(sides.tolist())), LEVEL))
    if len(wanted.children) == len(children):
        children = [child._replace(forced=below) for child, below in zip(children, wanted.children, strict=True)]
    return piece._replace(arrays=piece.arrays._replace(levels=levels)), children


def _rank(chore: Chore, feature: int, cells: Floats, ranks: Ints | Mask) -> None:
    """Sort a node's column of levels again, by a rank for each level."""
    rows, entries, _ = chore.top()
    own = np.append(ranks.astype(np.uint64) << HALF, RANK)[np.nan_to_num(cells[rows["source"]], nan=-1).astype(np.intp)]
    entries.reshape(-1, len(rows))[feature] = np.sort(own | np.arange(len(rows), dtype=np.uint64))


def marked(tree: Tree, wanted: ForcedSplit | None) -> Tree:
    """A tree that has just been grown, with the nodes that obeyed marked as forced."""
    if wanted is None:
        return tree
    return replace(
        tree, forced=tuple(place for place, _ in _reached(tree, wanted, lambda *at: _obeys(tree, *at)) if place >= 0)
    )


def check_obeyed(tree: Tree, wanted: ForcedSplit | None, least_rows: int) -> None:
    """A fold may fail to obey, but the tree of all rows may not."""
    nodes, forced = tree.nodes, tree.is_forced
    for place, own in _reached(tree, wanted, lambda place, _: bool(forced[place])) if wanted else ():
        node = nodes[place if place >= 0 else ~place]
        children = nodes[node["first_child"] :][: node["n_children"]]
        if place < 0 or np.sort(children["n_rows"])[-2] < least_rows - SLACK:
            raise InputError(
                f"forced splits {own.words}, which the {node['n_rows']:,.0f} row(s) at that node do not allow. "
                f"Each side needs at least {least_rows} row(s), an event if the target counts them, "
                "and a value within the bounds of monotone."
            )
        if len(own.children) not in (0, len(children)):
            raise InputError(
                f"forced splits {own.words} in {len(children)}, but lists {len(own.children)} children. "
                "List one for each branch, with null where growth is free."
            )


def _reached(
    tree: Tree, first: ForcedSplit, obeys: Callable[[int, ForcedSplit], bool]
) -> Iterator[tuple[int, ForcedSplit]]:
    """Each forced split that is reached, with the place of its node; or with ~place, if that does not obey."""
    listed = [(0, first)]
    for place, wanted in listed:
        yield (place if (obeyed := obeys(place, wanted)) else ~place), wanted
        if obeyed and len(wanted.children) == tree.nodes["n_children"][place]:
            listed += [each for each in enumerate(wanted.children, int(tree.nodes["first_child"][place])) if each[1]]  # type: ignore[misc]


def _obeys(tree: Tree, place: int, wanted: ForcedSplit) -> bool:
    if not tree.nodes["n_children"][place]:
        return False
    split = fork_at(tree, place).splits[0]
    threshold = tree.arrays.splits["threshold"][tree.nodes["first_split"][place]]
    return (
        split.feature == wanted.feature
        and wanted.threshold in (None, threshold)
        and wanted.codes in (None, *split.groups[:1])
    )
