"""Trees as bytes: a NumPy archive of plain arrays and a JSON header. Nothing is pickled."""

import io
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Column, Spelling
from alphatree_engine.compute.arrays import Records
from alphatree_engine.errors import InputError
from alphatree_engine.tree.structure import LEVEL, NODE, SPLIT, Arrays, Tree

FORMAT_VERSION = 1


def pack(tree: Tree, facts: dict[str, Any], arrays: dict[str, Records]) -> bytes:
    """A tree, with the JSON facts and further arrays that go with it."""
    header = {
        "format_version": FORMAT_VERSION,
        "features": [asdict(feature) for feature in tree.features],
        "target": asdict(tree.target),
        "multiway": tree.multiway,
        "spelling": asdict(tree.spelling),
        "facts": facts,
    }
    archive = io.BytesIO()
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
    nodes, splits, levels = (
        arrays.pop("nodes").view(NODE),
        arrays.pop("splits").view(SPLIT),
        arrays.pop("levels").view(LEVEL),
    )
    tree = Tree(
        Arrays(nodes, splits, levels, arrays.pop("values")),
        tuple(map(_column, header["features"])),
        _column(header["target"]),
        arrays.pop("costs"),
        header["multiway"],
        Spelling(**_frozen(header.get("spelling", {}))),
    )
    return tree, header["facts"], arrays


def _column(fields: dict[str, Any]) -> Column:
    return Column(**_frozen(fields))


def _frozen(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
