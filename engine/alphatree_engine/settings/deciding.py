"""What can be set on a finished model."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Interval

from alphatree_engine.columns.data import Column
from alphatree_engine.errors import InputError
from alphatree_engine.settings.declaring import Amount, setting


@dataclass(frozen=True)
class Adjusting:
    """How a model decides. Give one of these."""

    threshold: Annotated[float, Interval(ge=0, le=1)] | None = setting(
        None, "Threshold", "Predict the last of two classes from this probability up.", "classification"
    )
    loss_matrix: dict[str, dict[str, Amount]] | None = setting(
        None, "Loss matrix", "Costs by true class, then by predicted class. Other mistakes cost 1.", "classification"
    )
    interval: Annotated[float, Interval(gt=0, le=0.999999)] | None = setting(
        None, "Interval", "The share of new rows that are to lie between `lower` and `upper`.", "regression"
    )

    def check(self, target: Column, has_validation: bool, validation: str = "validation") -> None:
        """Refuse what does not suit a target. `validation` is what the caller names held-out rows."""
        given, n_classes = [name for name, value in vars(self).items() if value is not None], len(target.levels or ())
        if len(given) != 1:
            raise InputError(f"Give one of threshold, loss_matrix and interval, not {' and '.join(given) or 'none'}.")
        if (self.interval is None) != target.is_categorical:
            kind, fitting = ("classes", "threshold or loss_matrix") if n_classes else ("a number", "interval")
            raise InputError(f"{given[0]} does not apply to a model of {kind}, such as {target.name!r}. Use {fitting}.")
        if target.companion:
            raise InputError(
                f"interval bounds a row's own {target.name!r}, but this model predicts a rate, which no row shows. "
                "evaluate gives an interval for each leaf's rate."
            )
        if self.threshold is not None and n_classes != 2:
            raise InputError(f"threshold needs two classes, and {target.name!r} has {n_classes}. Use loss_matrix.")
        if self.interval is not None and not has_validation:
            raise InputError(f"interval needs {validation}: rows that the tree was not grown on.")
        if self.interval is None and has_validation:
            raise InputError(f"{validation} applies only to interval. Leave it out.")
