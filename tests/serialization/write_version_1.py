"""Write the fixtures in ``version_1/``. Run it with commit 653b432 first on ``PYTHONPATH``.

It needs TensorFlow and onnx. Loading the fixtures needs neither TensorFlow nor that commit.
"""

import pickle
from pathlib import Path

import numpy as np
import onnx.parser
import tensorflow as tf

import opsrt
from opsrt import Spec, ops

DIRECTORY = Path(__file__).parent / "version_1"
IMAGE = np.arange(20, dtype=np.uint8).reshape(4, 5) * 7

# Reshape and Slice depend on an unknown size, so the importer defers them.
ONNX_MODEL = """
    <ir_version: 10, opset_import: ["": 18]>
    example (float[N, 4] x, int64[1] stop) => (float[M] y, float[N, 4] z) {
        scale = Constant <value = float[4] {1, 2, 3, 4}> ()
        scaled = Mul (x, scale)
        z = Relu (scaled)
        size = Size (z)
        zero = Constant <value = int64[1] {0}> ()
        shape = Unsqueeze (size, zero)
        flat = Reshape (z, shape)
        y = Slice (flat, zero, stop)
    }"""


@opsrt.op(shape=lambda x: x, dtype=lambda x: (x, x))
def sum_and_difference(x: opsrt.Floats, y: opsrt.Floats):
    return x + y, x - y


def detect_edges(gray):
    gx, gy = ops.sobel(gray, border="constant")
    scaled = (gx.astype(np.float32) * np.float32([1, 2, 3, 4, 5]))[1:, ::2]
    return {"scaled": scaled, "parts": (gy.sum(axis=0), ops.top_k(gray, 2))}


def normalize_rows(x):
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(x >= 0), ["negative"])]):
        flat = tf.reshape(x / tf.reduce_sum(x, 1, keepdims=True), [tf.size(x)])
    return tf.range(tf.size(flat), dtype=tf.float32) + flat


def build_objects():
    onnx_model = onnx.parser.parse_model(ONNX_MODEL)
    function = tf.function(normalize_rows).get_concrete_function(tf.TensorSpec([None, 2]))
    graph_def = function.graph.as_graph_def()
    sum_node = next(node for node in graph_def.node if node.op == "Sum")
    tokens = ops.string_split(["a bc", "d"])
    return {
        "op": ops.sobel,
        "plan": ops.derivative.configure(Spec(IMAGE.shape, "uint8"), border="undefined"),
        "traced_graph": opsrt.trace(detect_edges, Spec((None, 5), "uint8")),
        "fused_function": opsrt.fuse(np.negative),
        "onnx_graph": opsrt.onnx.load_graph(onnx_model),
        "onnx_node": opsrt.onnx.from_node(onnx.helper.make_node("Flatten", ["x"], ["y"], axis=0)),
        "tensorflow_graph": opsrt.tf.load_graph(graph_def),
        "tensorflow_node": opsrt.tf.from_node(sum_node),
        "results": {
            "derivative": ops.derivative(IMAGE),
            "min_max_location": ops.min_max_location(IMAGE),
            "first_min_max": ops.min_max_location(IMAGE, first=True),
            "mean_stddev": ops.mean_stddev(IMAGE),
            "fast_corners": ops.fast_corners(np.pad(np.uint8([[200]]), 4), threshold=20),
            "top_k": ops.top_k([3, 1, 2], 2),
            "unique": ops.unique([4, 4, 2]),
            "unique_with_counts": ops.unique_with_counts([4, 4, 2]),
            "string_split": tokens,
            "ragged_to_dense": ops.ragged_to_dense([7, 8, 9], tokens[1]),
            "compat_string_split": ops.compat_string_split(["a bc", "d"], " "),
            "numbered": sum_and_difference([3.0], [1.0]),
            "inferred": ops.derivative.infer(Spec((None, 5), "uint8")),
            "unstack": ops.unstack(IMAGE[:2]),
        },
    }


if __name__ == "__main__":
    for name, value in build_objects().items():
        (DIRECTORY / f"{name}.pickle").write_bytes(pickle.dumps(value))
