"""opsrt as an implementation of ``onnx.backend``."""

from collections.abc import Mapping
from typing import Any

from onnx.backend import base

from opsrt.errors import ArgumentError, FormatError
from opsrt.graph.tracing import Graph
from opsrt.onnx.importer import from_node, load_graph


def _pack_outputs(names: Any, result: Any) -> tuple[Any, ...]:
    """Return ``result`` as the backend interface's named tuple, in which strings are objects."""
    arrays = result if isinstance(result, tuple) else (result,)
    arrays = tuple(array.astype(object) if array.dtype.kind == "T" else array for array in arrays)
    outputs: tuple[Any, ...] = base.namedtupledict("Outputs", list(names))(*arrays)
    return outputs


class PreparedModel(base.BackendRep):
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        if isinstance(inputs, Mapping):
            return _pack_outputs(self.graph.output_names, self.graph(**inputs))
        arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
        return _pack_outputs(self.graph.output_names, self.graph(*arrays))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: Any, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            cls.prepare(model, device)
        except FormatError, ArgumentError:
            return False
        return True

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        if not cls.supports_device(device):
            raise ArgumentError(f"opsrt runs on the CPU, not on {device!r}")
        return PreparedModel(load_graph(model))

    @classmethod
    def run_node(
        cls, node: Any, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        result = from_node(node, kwargs.get("opset_version"))(*inputs)
        return _pack_outputs(node.output[: len(result) if isinstance(result, tuple) else 1], result)
