"""Trees as bytes: a NumPy archive of plain arrays and a JSON header. Nothing is pickled."""

import io
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Column, Spelling
from alphatree_engine.compute.arrays import Records
from alphatree_engine.errors import InputError
from alphatree_engine.objectives import default_objective
from alphatree_engine.tree.lives import EXIT, Lives
from alphatree_engine.tree.structure import BIN, LEVEL, NODE, SPLIT, Adjustment, Arrays, Tree

FORMAT_VERSION = 2
"""Fields are held by name, so one can be added without raising this, unless an earlier release would misread it."""


def pack(tree: Tree, facts: dict[str, Any], arrays: dict[str, Records]) -> bytes:
    """A tree, with the JSON facts and further arrays that go with it."""
    header = {
        "format_version": FORMAT_VERSION,
        "features": [asdict(feature) for feature in tree.features],
        "target": asdict(tree.target),
        "multiway": tree.multiway,
        "spelling": asdict(tree.spelling),
        "criterion": tree.criterion,
        "threshold": tree.adjustment.threshold,
        "interval": tree.adjustment.interval,
        "quantile": tree.quantile,
        "forced": tree.forced,
        "facts": facts,
    }
    archive = io.BytesIO()
    optional = {"own_values": tree.own_values, "profile": tree.profile, "margins": tree.adjustment.margins}
    arrays = arrays | {name: array for name, array in optional.items() if array is not None}
    arrays = arrays if tree.lives is None else {**arrays, "exits": tree.lives.exits, "runs": tree.lives.runs}
    encoded = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(archive, allow_pickle=False, header=encoded, costs=tree.costs, **tree.arrays._asdict(), **arrays)
    return archive.getvalue()


def unpack(content: bytes) -> tuple[Tree, dict[str, Any], dict[str, Records]]:
    """The reverse of `pack`, for bytes that it wrote. Trees from elsewhere come in through the JSON export."""
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(f"This tree is stored in format {header['format_version']}. Upgrade alphatree to open it.")
    records = (
        _by_name(arrays.pop(name), kind) for name, kind in (("nodes", NODE), ("splits", SPLIT), ("levels", LEVEL))
    )
    target = _column(header["target"])
    usual = default_objective(target.task).name
    tree = Tree(
        Arrays._make([*records, arrays.pop("values")]),
        tuple(map(_column, header["features"])),
        target,
        arrays.pop("costs"),
        header["multiway"],
        Spelling(**_frozen(header.get("spelling", {}))),
        header.get("criterion") or header["facts"].get("criterion", usual),
        arrays.pop("own_values", None),
        profile=_by_name(arrays.pop("profile"), BIN) if "profile" in arrays else None,
        adjustment=Adjustment(header.get("threshold"), header.get("interval"), arrays.pop("margins", None)),
        quantile=header.get("quantile"),
        forced=tuple(header.get("forced", ())),
        lives=Lives(_by_name(arrays.pop("exits"), EXIT), arrays.pop("runs")) if "exits" in arrays else None,
    )
    return tree, header["facts"], arrays


def _by_name(stored: Records, kind: np.dtype[Any]) -> Records:
    """Stored records as today's. A field that they lack is 0, so give 0 the meaning that such trees had."""
    if stored.dtype == kind:
        return stored.view(kind)
    records = np.zeros(len(stored), kind)
    for name in set(kind.names or ()).intersection(stored.dtype.names or ()):
        records[name] = stored[name]
    return records


def _column(fields: dict[str, Any]) -> Column:
    return Column(**_frozen(fields))


def _frozen(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
