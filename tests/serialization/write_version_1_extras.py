"""Write the fixtures ``callables`` and ``records``, with commit 653b432 first on ``PYTHONPATH``."""

import pickle
from pathlib import Path

import numpy as np
from google.protobuf import text_format

import opsrt
from opsrt.tf.messages import CLASSES

# The scale is an input, so the importer defers the check that it equals size / image size.
RESIZE_GRAPH = """
    node { name: "image" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
        attr { key: "shape" value { shape {
            dim { size: 1 } dim { size: 1 } dim { size: 1 } dim { size: 1 } } } } }
    node { name: "scale" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
        attr { key: "shape" value { shape { dim { size: 2 } } } } }
    node { name: "size" op: "Const" attr { key: "value" value { tensor {
        dtype: DT_INT32 tensor_shape { dim { size: 2 } } int_val: 2 } } } }
    node { name: "shift" op: "Const" attr { key: "value" value { tensor {
        dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: 0 } } } }
    node { name: "resized" op: "ScaleAndTranslate" input: ["image", "size", "scale", "shift"] }
"""

if __name__ == "__main__":
    graph_def = text_format.Parse(RESIZE_GRAPH, CLASSES["GraphDef"]())
    callables = {
        "resize_graph": opsrt.tf.load_graph(graph_def),
        "gradient": opsrt.grad(opsrt.ops.reduce_mean),
        "load_onnx_tensor": opsrt.onnx.load_tensor,
        "dump_tensorflow_tensor": opsrt.tf.dump_tensor,
        "load_graph": opsrt.onnx.load_graph,
        "taps": opsrt.Taps(3, [0, 1], np.float32([[0.25, 0.75], [0.5, 0.5]])),
    }
    records = [
        package.describe_tensor(package.dump_tensor(np.int16([[3, -4]])))
        for package in (opsrt.onnx, opsrt.tf)
    ]
    records.append(opsrt.tf.describe_tensor(CLASSES["TensorProto"](dtype=1)))
    for name, value in ("callables", callables), ("records", records):
        (Path(__file__).parent / "version_1" / f"{name}.pickle").write_bytes(pickle.dumps(value))
