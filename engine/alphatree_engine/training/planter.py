"""Growing the trees of one job: the final one, and one for each fold."""

import functools

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Records
from alphatree_engine.compute.entries import Entries
from alphatree_engine.compute.threads import usable_threads
from alphatree_engine.distilling.more_rows import count_more_rows
from alphatree_engine.distilling.student import distil
from alphatree_engine.growth.grow import grow
from alphatree_engine.growth.grower import Progress
from alphatree_engine.growth.order import keep_rows, sort_columns
from alphatree_engine.growth.profile import profile_of
from alphatree_engine.objectives.sample import HeldOut
from alphatree_engine.selection.scoring import total_loss
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import Tree


class Planter:
    """The table is sorted once for all of its `n_trees`, and their progress is reported as one figure."""

    def __init__(
        self, data: Data, params: Params, threads: int | None, progress: Progress | None, n_trees: int
    ) -> None:
        self.data, self._params, self._progress, self._n_trees = data, params, progress, n_trees
        self._distils, self._done = params.algorithm == "distilled", dict[object, float]()
        self._sorted = [] if self._distils else [sort_columns(data, self.threads(threads))]
        self.profile = profile_of(data, self._sorted[0] if self._sorted else sort_columns(data, 1))

    def threads(self, wanted: int | None, n_trees: int = 1) -> int:
        n_rows = len(self.data.y) + self._distils * count_more_rows(len(self.data.y), self._params.classifies)
        return usable_threads(wanted, n_trees * n_rows * len(self.data.features))

    def grow(self, rows: Records, threads: int, held: HeldOut | None) -> tuple[Tree, float | None]:
        """The tree of some rows and, if it has a teacher, that one's loss on the rows that are held out."""
        data, params = self.data, self._params
        progress = self._progress and functools.partial(self._report, self._progress, object())
        if not self._distils:
            return grow(data, params, rows, self._order_of(rows), threads, progress), None
        asked = data.values[:0] if held is None else held.cells.take(held.rows["source"], len(data.features))
        tree, answers = distil(data, params, rows, asked, threads, progress)
        return tree, held and total_loss(held, answers)

    def _order_of(self, rows: Records) -> Entries:
        if len(rows) < len(self.data.y):
            return keep_rows(self._sorted[0], rows["source"])
        return self._sorted.pop() if self._n_trees == 1 else self._sorted[0].copy()

    def _report(self, progress: Progress, tree: object, share: float) -> None:
        self._done[tree] = share
        progress(sum(self._done.values()) / self._n_trees)
