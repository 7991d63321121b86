"""The ways to ask for one model of a grown tree: a selector, or a pruning method with its options."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from annotated_types import Interval

from alphatree_engine.errors import InputError
from alphatree_engine.settings.declaring import Count, Price, declared, setting

Choice = Literal["best", "half_se", "one_se"]
MARGINS = {"best": 0.0, "half_se": 0.5, "one_se": 1.0}
"""The standard errors by which each choice may fall short of the least held-out loss, for a smaller tree."""


@dataclass(frozen=True)
class Selector:
    """Picks one model of a tree. Give one of these, or none for the model that the tree chose."""

    alpha: Price | None = setting(None, "α", "The price of a leaf, in the units of `risk`.")
    ccp_alpha: Price | None = setting(None, "ccp_alpha", "α over the total weight, as in scikit-learn.")
    cp: Price | None = setting(None, "cp", "α over the risk of the root, as in rpart.")
    step: Count | None = setting(None, "Step", "A step of the sequence, from 0.")
    max_leaves: Annotated[int, Interval(ge=1)] | None = setting(
        None, "Most leaves", "The largest subtree with no more leaves than this."
    )
    select: Literal[Choice, "grown"] | None = setting(None, "Select", "`grown` is the unpruned tree.")


class Method(NamedTuple):
    takes: tuple[str, ...]
    needs: str | None = None


SELECTORS = tuple(declared(Selector))
METHODS = {
    "cost_complexity": Method((*SELECTORS, "validation")),
    "bottom_up": Method(("alpha",), needs="alpha"),
    "reduced_error": Method(("validation", "ties"), needs="validation"),
    "pessimistic": Method(()),
    "error_based": Method(("confidence", "subtree_raising")),
    "manual": Method(("nodes", *SELECTORS), needs="nodes"),
}
if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[*METHODS]


@dataclass(frozen=True)
class Pruning(Selector):
    """A way to prune the grown tree. Each option belongs to certain methods."""

    method: MethodName = setting("cost_complexity", "Method", "By default `cost_complexity`.")
    ties: Literal["prune", "keep"] | None = setting(None, "Ties", "What `reduced_error` does at equal error.")
    confidence: Annotated[float, Interval(gt=0, le=0.5)] = setting(
        0.25, "Confidence", "For `error_based`: 0.25. Lower prunes more.", "classification"
    )
    subtree_raising: bool = setting(True, "Raise subtrees", "For `error_based`: true.", "classification")
    nodes: list[Count] | None = setting(None, "Nodes", "For `manual`: the ids of the nodes to make leaves.")


def check_options(method: str, given: Collection[str], validation: str = "validation") -> None:
    """Refuse options that do not suit a method. `validation` is what the caller names held-out rows."""
    takes = [name.replace("validation", validation) for name in METHODS[method].takes]
    if foreign := [name for name in given if name not in takes]:
        raise InputError(
            f"{foreign[0]} does not apply to the method {method}, which takes {', '.join(takes) or 'no other field'}."
        )
    if (needs := METHODS[method].needs) and (needs := needs.replace("validation", validation)) not in given:
        raise InputError(f"The method {method} needs {needs}{' rows' * (needs == 'validation')}.")
    if method in ("cost_complexity", "manual") and len(picks := [name for name in given if name != "nodes"]) > 1:
        raise InputError(f"{' and '.join(picks)} each pick a model. Give only one.")
