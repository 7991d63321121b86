"""A model in forms that can be read, drawn or run elsewhere. Each format has a module, imported on first use."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from alphatree_engine.errors import InputError, Remedy, suggest
from alphatree_engine.explain.explanations import explain, explanations
from alphatree_engine.export.code.json_reader import from_json
from alphatree_engine.export.pictures.curve import plot
from alphatree_engine.export.review.report import report
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.structure import SPREAD

__all__ = ["FORMATS", "Export", "explain", "explanations", "export", "from_json", "plot", "report"]


@dataclass(frozen=True)
class Export:
    content: bytes
    media_type: str
    suffix: str
    """Of its file, without the dot."""


class Format(NamedTuple):
    module: str
    """It has `write(model, **options) -> bytes`."""
    media_type: str
    suffix: str
    options: tuple[str, ...] = ()
    can_spread: bool = True


_DRAWING = ("max_depth", "root", "through", "max_nodes")
FORMATS = {
    "rules": Format("if_then", "text/plain; charset=utf-8", "txt"),
    "json": Format("code.json", "application/json", "json"),
    "python": Format("code.python", "text/x-python; charset=utf-8", "py"),
    "sql": Format("code.sql", "application/sql; charset=utf-8", "sql", ("table", "dialect", "keep"), can_spread=False),
    "onnx": Format("code.onnx", "application/octet-stream", "onnx", can_spread=False),
    "pmml": Format("code.pmml", "application/xml", "pmml", can_spread=False),
    "dot": Format("pictures.dot", "text/vnd.graphviz; charset=utf-8", "dot", _DRAWING),
    "svg": Format("pictures.svg", "image/svg+xml", "svg", (*_DRAWING, "width")),
}


def export(model: Model, format: str, *, missing: str | None = None, **options: Any) -> Export:
    """Write a model in one of `FORMATS`. An option of None is not given.

    With `missing="heaviest"`, a row that the model would spread over branches takes the heaviest one instead.
    """
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    chosen = FORMATS[format]
    options = {name: value for name, value in options.items() if value is not None}
    for name in options:
        if name not in chosen.options:
            takers = " or ".join(f"format={each}" for each, entry in FORMATS.items() if name in entry.options)
            remedy = f"It applies only to {takers}." if takers else suggest(name, ("missing", *chosen.options))
            raise InputError(f"format={format} has no option {name!r}. {remedy}")
    if missing not in (None, "heaviest"):
        raise InputError(f"missing cannot be {missing!r}. Use 'heaviest', or leave it out.")
    for column in (*model.features, model.target):
        if column.type == "number" and column.levels and math.inf in (abs(float(column.levels[i])) for i in (0, -1)):
            raise InputError(
                f"{column.name!r} has an infinite level, which no export holds. Recode it and train again."
            )
    if missing:
        model = _without_spreading(model)
    elif not chosen.can_spread and (model.tree.nodes["missing"] == SPREAD).any():
        raise InputError(
            f"This model spreads a row with a missing value over several branches, which {format} cannot do.",
            Remedy(
                "spreads_rows",
                "Add missing=heaviest to send such a row down the heaviest branch, "
                "or use format=python for the same answers.",
                [{"missing": "heaviest"}, {"format": "python"}],
            ),
        )
    write: Callable[..., bytes] = import_module(f"{__name__}.{chosen.module}").write
    return Export(write(model, **options), chosen.media_type, chosen.suffix)


def _without_spreading(model: Model) -> Model:
    tree, nodes = model.tree, model.tree.nodes.copy()
    for place in np.flatnonzero(nodes["missing"] == SPREAD).tolist():
        first = nodes["first_child"][place]
        nodes["missing"][place] = nodes["weight"][first : first + nodes["n_children"][place]].argmax()
    return Model.of(replace(tree, arrays=tree.arrays._replace(nodes=nodes)), model.origin)
