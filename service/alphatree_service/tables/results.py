"""Write predictions as a table: `prediction`, then `probability_<class>` for each class, then any extra columns."""

from collections.abc import Mapping, Sequence

from alphatree_engine.data import Column, Floats, Ints, Label

Extra = Mapping[str, Sequence[Label] | Ints]


def write_csv(
    target: Column, predictions: Floats | Ints, probabilities: Floats | None = None, extra: Extra | None = None
) -> bytes:
    """`predictions` are class codes, or values if `target` has no levels. No text can act as a formula."""
    raise NotImplementedError


def write_arrow(
    target: Column, predictions: Floats | Ints, probabilities: Floats | None = None, extra: Extra | None = None
) -> bytes:
    """The same table as an Arrow stream."""
    raise NotImplementedError
