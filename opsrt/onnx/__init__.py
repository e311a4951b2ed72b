"""ONNX tensors and graphs."""

from opsrt.errors import import_optional

import_optional("onnx", "onnx")

from opsrt.onnx.adapters.table import register
from opsrt.onnx.backend import Backend
from opsrt.onnx.export.exporter import export_graph
from opsrt.onnx.export.mapping_table import register_export
from opsrt.onnx.export.operators import emit_node
from opsrt.onnx.importer import from_node, load_graph
from opsrt.onnx.tensors import ONNX

describe_tensor = ONNX.describe_tensor
load_tensor = ONNX.load_tensor
dump_tensor = ONNX.dump_tensor
save_tensor = ONNX.save_tensor
iter_tensors = ONNX.iter_tensors
write_tensors = ONNX.write_tensors
list_tensors = ONNX.list_tensors

__all__ = [
    "Backend",
    "describe_tensor",
    "dump_tensor",
    "emit_node",
    "export_graph",
    "from_node",
    "iter_tensors",
    "list_tensors",
    "load_graph",
    "load_tensor",
    "register",
    "register_export",
    "save_tensor",
    "write_tensors",
]
