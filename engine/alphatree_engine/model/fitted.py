"""A grown tree with its whole pruning sequence."""

import bisect
import itertools
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from alphatree_engine.columns.data import Column, Data
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.errors import InputError
from alphatree_engine.growth.recipe import check_trainable, weighted_rows
from alphatree_engine.model import archive
from alphatree_engine.model.prediction import Predictor, node_predictions
from alphatree_engine.model.pruned import Model, Origin
from alphatree_engine.pruning.weakest_link import SCORES, Sequence
from alphatree_engine.selection.choice import chosen_steps
from alphatree_engine.selection.sampling import draw_sample, is_sampled
from alphatree_engine.settings.choosing import Selector
from alphatree_engine.settings.declaring import checked
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import Tree

_SCALES = ("alpha", "ccp_alpha", "cp")
_FEWEST_TO_JUDGE = 50
_ALMOST_NONE = 0.05
"""As a share of the bare root's loss."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What training gives. `model` picks any of its subtrees without refitting."""

    tree: Tree
    sequence: Sequence
    params: Params
    class_factors: Floats
    """What `class_weights` came to for each class; held-out rows are weighted by it too."""
    ignored: list[dict[str, str]]
    """The `column` and the `reason` of each that the default features left out."""
    table_warnings: list[str]
    ensemble_error: float | None = None
    """The held-out loss of a distilled tree's teacher."""

    def __repr__(self) -> str:
        return f"Fit(algorithm={self.params.algorithm!r}, n_rows={self.n_rows}, n_steps={self.n_steps})"

    @property
    def features(self) -> tuple[Column, ...]:
        return self.tree.features

    @property
    def target(self) -> Column:
        return self.tree.target

    @property
    def n_rows(self) -> int:
        return int(self.tree.nodes["n_rows"][0])

    @property
    def n_steps(self) -> int:
        return len(self.sequence)

    @property
    def nbytes(self) -> int:
        """About what it holds once it has predicted."""
        return self.tree.nbytes + 28 * len(self.tree.nodes) + 88 * self.n_steps

    @cached_property
    def chosen(self) -> dict[str, int]:
        """The `best`, `half_se` and `one_se` steps, if the steps are scored."""
        error, error_se = self.sequence.error, self.sequence.error_se
        return {} if error is None or error_se is None else chosen_steps(error, error_se)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.tree)

    def model(self, **selector: Any) -> Model:
        """The subtree that one of `alpha`, `ccp_alpha`, `cp`, `step`, `max_leaves` or `select` picks.

        With none it is the step that the `select` setting chose, or step 0 if the steps are not scored.
        """
        step = self.step_of(**selector)
        if step is None:
            return Model(self._predictor, Origin("grown"))
        steps = self.sequence
        figures = (getattr(steps, name) for name in (*_SCALES, *SCORES))
        origin = Origin("cost_complexity", step, *(None if each is None else each.item(step) for each in figures))
        return Model(self._predictor, origin, steps.alpha.item(step))

    def step_of(self, **selector: Any) -> int | None:
        """The step that a selector picks; None for the grown tree."""
        given = [(name, value) for name, value in selector.items() if value is not None]
        if not given:
            return self.chosen.get(self.params.select, 0)
        if len(given) > 1:
            raise InputError(f"{' and '.join(name for name, _ in given)} each pick a model. Give only one.")
        name, value = given[0][0], checked(Selector, *given[0])
        if name in _SCALES:
            return int(getattr(self.sequence, name).searchsorted(value, "right")) - 1
        if name == "step":
            if value >= self.n_steps:
                raise InputError(f"There is no step {value!r}. This tree has steps 0 to {self.n_steps - 1}.")
            return int(value)
        if name == "max_leaves":
            n_leaves = self.sequence.n_leaves
            if value < n_leaves[-1]:
                raise InputError(
                    f"The forced splits alone make {n_leaves[-1]} leaves. Give max_leaves that many or more."
                )
            return bisect.bisect_left(range(self.n_steps), True, key=lambda step: n_leaves.item(step) <= value)
        if value != "grown" and not self.chosen:
            raise InputError(
                f"select={value} needs held-out scores, and this tree has none. "
                "Grow it with folds or a validation set, or pick a step by alpha."
            )
        return self.chosen.get(value)

    def steps(self, offset: int = 0, limit: int | None = None) -> list[dict[str, Any]]:
        """A page of the sequence."""
        page = range(self.n_steps)[offset : None if limit is None else offset + limit]
        columns: dict[str, Any] = {"step": page}
        for name in (*_SCALES, "n_leaves", "risk", *SCORES):
            figures = getattr(self.sequence, name)
            columns[name] = [None] * len(page) if figures is None else figures[page.start : page.stop].tolist()
        bounds = self.sequence.first_pruned[page.start : page.stop + 1].tolist()
        columns["pruned_nodes"] = [
            self.sequence.pruned[start:end].tolist() for start, end in itertools.pairwise(bounds)
        ]
        return [dict(zip(columns, step, strict=True)) for step in zip(*columns.values(), strict=True)]

    @property
    def warnings(self) -> list[str]:
        """What is likely to surprise in the table or the chosen model, with the remedy."""
        return self.data_warnings + self._model_warnings()

    @property
    def data_warnings(self) -> list[str]:
        """Those of `warnings` that hold whichever model is picked."""
        return self.table_warnings + self._giveaway()

    def _giveaway(self) -> list[str]:
        """A feature that alone predicts almost perfectly is more often a copy of the target than a discovery."""
        nodes, sequence = self.tree.nodes[~self.tree.is_leaf], self.sequence
        if self.n_rows < _FEWEST_TO_JUDGE or self.n_steps == 1 or self.tree.forced:
            return []
        tested = self.tree.arrays.splits["feature"][nodes["first_split"]]
        alone = slice(self.step_of(alpha=nodes["collapse_alpha"][tested != tested[0]].max(initial=0.0)), None)
        if sequence.error is None:  # Training loss counts only where the leaves are too large to have memorised.
            losses = np.where(sequence.n_leaves * 20 <= self.n_rows, sequence.risk, np.inf)
        else:
            losses = sequence.error
        if losses[alone].min() >= _ALMOST_NONE * losses[-1]:
            return []
        return [
            f"{self.features[tested[0]].name!r} alone predicts {self.target.name!r} almost perfectly. If it is derived "
            "from the target, or is not known when you predict, exclude it."
        ]

    def _model_warnings(self) -> list[str]:
        model = self.model()
        if model.n_leaves == 1:
            if self.sequence.n_leaves[0] > 1:
                cause, remedy = "no larger tree did clearly better on held-out rows", "pick one at a smaller alpha"
            else:
                cause, remedy = "no split lowers the risk within the limits", "relax the minimums, depth or min_gain"
            return [f"The chosen model is the bare root: {cause}. Add rows or better features, or {remedy}."]
        classes, tree = self.target.levels or (), model.tree
        if not tree.classifies:
            return []
        unused = np.setdiff1d(np.flatnonzero(tree.arrays.values[0]), node_predictions(tree)[tree.is_leaf])
        if not len(unused):
            return []
        names = ", ".join(repr(classes[code]) for code in unused[:10].tolist())
        more = f" and {len(unused) - 10} more" if len(unused) > 10 else ""
        return [
            f"The chosen model never predicts {names}{more}. To catch a rare class, adjust the model with a threshold "
            "or a loss_matrix, either of which leaves probabilities true."
        ]

    def to_bytes(self) -> bytes:
        held = {field.name: getattr(self.sequence, field.name) for field in fields(Sequence)}
        arrays = {name: value for name, value in held.items() if isinstance(value, np.ndarray)}
        facts = asdict(self.params) | {
            name: getattr(self, name) for name in ("ignored", "table_warnings", "ensemble_error")
        }
        return archive.pack(self.tree, facts, {**arrays, "class_factors": self.class_factors})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        tree, facts, arrays = archive.unpack(content)
        factors, notes = arrays.pop("class_factors"), [facts.pop(name, []) for name in ("ignored", "table_warnings")]
        notes.append(facts.pop("ensemble_error", None))
        weight, risk = tree.nodes[["weight", "risk"]].item(0)
        return cls(tree, Sequence(total_weight=weight, root_risk=risk, **arrays), Params(**facts), factors, *notes)


def training_rows(grown: Fit, data: Data) -> tuple[Data, Records]:
    """The rows that a tree was grown on, from the same data. Recounting any others could leave a branch empty."""
    data.check_encoded_as(grown.features, grown.target)
    data = data.take(draw_sample(data, grown.params)) if is_sampled(data, grown.params) else data
    check_trainable(data)
    rows = weighted_rows(data, grown.params)
    if data.target.levels != grown.target.levels or len(rows) != grown.n_rows:
        raise InputError(
            f"This needs the {grown.n_rows:,} rows that the tree was grown on, but got {len(rows):,} others."
        )
    return data, rows
