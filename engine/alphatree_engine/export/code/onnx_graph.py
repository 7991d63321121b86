"""Building an ONNX graph."""

from typing import Any

import numpy as np

from alphatree_engine.errors import InputError

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise InputError("format=onnx needs the onnx package. Run `pip install onnx`.") from error

DOUBLE, INT, BOOL, STRING = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.BOOL, TensorProto.STRING
__all__ = ["BOOL", "DOUBLE", "INT", "STRING", "Graph", "helper"]


class Graph:
    """Adds operators one by one. An argument that is not a name becomes a constant."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._scalars: dict[str, str] = {}

    def __call__(self, operator: str, *arguments: Any, output: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in arguments]
        output = output or f"{self.prefix}{operator}_{len(self.nodes)}"
        domain = "ai.onnx.ml" if operator == "LabelEncoder" else ""
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"{self.prefix}constant_{len(self.constants)}"
        if isinstance(value, int | float) and (known := self._scalars.setdefault(repr(value), name)) != name:
            return known
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def look_up(self, key: str, keys: Any, values: Any, default: int) -> str:
        if not len(keys):
            return self("Expand", default, self("Shape", key))
        tensors = {"keys_tensor": keys, "values_tensor": np.asarray(values, np.int64), "default_tensor": [default]}
        return self(
            "LabelEncoder", key, **{name: numpy_helper.from_array(np.asarray(each)) for name, each in tensors.items()}
        )

    def unless(self, is_wrong: str, value: str, words: str) -> str:
        """A number, but the run stops if any row is wrong. The words name the operator that then fails."""
        zero = self("Gather", [0.0], self("Cast", is_wrong, to=INT), name=words)
        return self("Add", value, zero)

    def finish(self, name: str, inputs: list[Any], outputs: list[Any]) -> Any:
        return helper.make_graph(self.nodes, name, inputs, outputs, self.constants)
