"""Checks the objects in ``version_1/`` against values computed with NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import Spec, ops

IMAGE = np.arange(20, dtype=np.uint8).reshape(4, 5) * 7


def compute_differences(padded):
    """Return the central differences along x and y. Each is two shorter along its own axis."""
    padded = padded.astype(int)
    return padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]


def check_op(op):
    assert op is ops.sobel


def check_plan(plan):
    dx, dy = compute_differences(IMAGE)
    gx, gy = plan(IMAGE)
    assert_array_equal(gx, np.pad(dx[1:-1], 1))
    assert_array_equal(gy, np.pad(dy[:, 1:-1], 1))
    assert plan.valid_region == (slice(1, 3), slice(1, 4))


def check_traced_graph(graph):
    assert (graph.input_names, graph.inputs) == (("gray",), (Spec((None, 5), "uint8"),))
    for image in IMAGE, IMAGE[1:]:
        dx, dy = compute_differences(np.pad(image, 1))
        gx, gy = dx[:-2] + 2 * dx[1:-1] + dx[2:], dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:]
        result = graph(gray=image)
        column_sums, top = result["parts"]
        assert_array_equal(result["scaled"], (gx * [1, 2, 3, 4, 5])[1:, ::2])
        assert_array_equal(column_sums, gy.sum(axis=0))
        assert_array_equal(top.values, image[:, [4, 3]])
        assert top.indices.tolist() == [[4, 3]] * len(image)


def check_fused_function(function):
    assert function(np.float32([1, -2])).tolist() == [-1, 2]


def check_onnx_graph(graph):
    assert (graph.input_names, graph.output_names) == (("x", "stop"), ("y", "z"))
    x = np.arange(-3, 9, dtype=np.float32).reshape(3, 4)
    expected = np.maximum(x * [1, 2, 3, 4], 0)
    y, z = graph(x, np.int64([7]))
    assert_array_equal(y, expected.ravel()[:7])
    assert_array_equal(z, expected)


def check_onnx_node(node):
    assert_array_equal(node(IMAGE), IMAGE.reshape(1, 20), strict=True)


def check_tensorflow_graph(graph):
    x = np.float32([[1, 3], [2, 2], [0, 5]])
    assert_allclose(graph(x), np.arange(6) + (x / x.sum(1, keepdims=True)).ravel(), rtol=1e-6)
    with pytest.raises(opsrt.ArgumentError, match=r"assertion .*negative"):
        graph(-x)


def check_tensorflow_node(node):
    assert node(np.float32([[1, 2], [3, 4]]), np.int32(1)).tolist() == [[3], [7]]


def check_results(results):
    dx, dy = compute_differences(np.pad(IMAGE, 1, "edge"))
    extrema = {"minimum": 0, "maximum": 133}
    expected_fields = {
        "derivative": {"gx": dx[1:-1], "gy": dy[:, 1:-1]},
        "min_max_location": extrema | {"min_count": 1, "max_count": 1},
        "first_min_max": extrema,
        "fast_corners": {"positions": [[4, 4]]},
        "top_k": {"values": [3, 2], "indices": [0, 2]},
        "unique": {"values": [4, 2], "inverse": [0, 0, 1]},
        "unique_with_counts": {"values": [4, 2], "inverse": [0, 0, 1], "counts": [2, 1]},
        "string_split": {"values": ["a", "bc", "d"], "row_splits": [0, 2, 3]},
        "ragged_to_dense": {"dense": [[7, 8], [9, 0]], "counts": [2, 1]},
        "compat_string_split": {"indices": [0, 0, 0, 1, 1, 0], "values": ["a", "bc", "d"]},
        "numbered": {"out0": [4], "out1": [2]},
    }
    for name, fields in expected_fields.items():
        for field, expected in fields.items():
            assert getattr(results[name], field).tolist() == np.asarray(expected).tolist(), name
    statistics = results["mean_stddev"]
    assert_allclose([statistics.mean, statistics.stddev], [IMAGE.mean(), IMAGE.std()], rtol=1e-6)
    assert results["inferred"].gy == Spec((None, 5), "int16")
    assert_array_equal(results["unstack"], IMAGE[:2])
    assert type(results["top_k"]) is type(ops.top_k([1], 1))


def check_callables(callables):
    pixel = np.float32([[[[5]]]])
    assert_allclose(callables["resize_graph"](pixel, np.float32([2, 2])), np.full((1, 2, 2, 1), 5))
    with pytest.raises(opsrt.FormatError, match="scale"):
        callables["resize_graph"](pixel, np.float32([3, 2]))
    assert callables["gradient"](np.ones(4)).tolist() == [0.25] * 4
    assert_array_equal(callables["load_onnx_tensor"](opsrt.onnx.dump_tensor(IMAGE)), IMAGE)
    assert_array_equal(opsrt.tf.load_tensor(callables["dump_tensorflow_tensor"](IMAGE)), IMAGE)
    assert callables["load_graph"] is opsrt.onnx.load_graph
    assert opsrt.resample(np.float32([4, 8, 16]), {0: callables["taps"]}).tolist() == [7, 12]


def check_records(records):
    assert [record.numpy().tolist() for record in records] == [[[3, -4]], [[3, -4]], 0]
    assert [record.is_empty for record in records] == [False, False, True]


CHECK_BY_FIXTURE = {
    name.removeprefix("check_"): function
    for name, function in list(globals().items())
    if name.startswith("check_")
}
