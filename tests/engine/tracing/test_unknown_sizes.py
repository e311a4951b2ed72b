"""Tracing with unknown sizes gives the right shapes, or a `TraceError`."""

import numpy as np
import pytest

import opsrt
from opsrt import Spec, ops
from tests.engine.tracing.support import assert_matches, compile_snippet

BATCH = Spec((None, 6), "float32")
MATRIX = Spec((None, None), "float32")


def make_matrix(row_count, column_count):
    return np.arange(row_count * column_count, dtype=np.float32).reshape(row_count, column_count)


@pytest.mark.parametrize(
    ("source", "expected_shape"),
    [
        ("x * 2 + x[0]", (None, 6)),
        ("x.sum(0)", (6,)),
        ("x.mean(0, keepdims=True)", (1, 6)),
        ("x.argmax(1)", (None,)),
        ("x.T", (6, None)),
        ("x[1:, ::2]", (None, 3)),
        ("x[::-2]", (None, 6)),
        ("x[-1]", (6,)),
        ("x[:3]", (None, 6)),
        ("x.reshape(-1, 2, 3)", (None, 2, 3)),
        ("x.reshape(x.shape[0], 3, -1)", (None, 3, 2)),
        ("x / x.shape[0]", (None, 6)),
        ("x.T @ x", (6, 6)),
        ("np.concatenate([x, x], 1)", (None, 12)),
        ("np.stack([x, x])", (2, None, 6)),
        ("np.pad(x, 1, 'edge')", (None, 8)),
        ("np.roll(x, 3, 0)", (None, 6)),
        ("np.diff(x, axis=0)", (None, 6)),
        ("np.tile(x, (2, 2))", (None, 12)),
        ("x.cumsum(0)", (None, 6)),
        ("sliding_window_view(x, 2, 0)", (None, 6, 2)),
        ("x[np.arange(x.shape[0]), x.argmax(1)]", (None,)),
        ("out = np.zeros(x.shape); out[1:-1] = x[2:]; out", (None, 6)),
    ],
)
def test_graph_runs_on_any_batch_size(source, expected_shape):
    function, _ = compile_snippet(source)
    graph = opsrt.trace(function, BATCH)
    assert graph.outputs[0].shape == expected_shape
    with opsrt.config(engine="numpy"):
        for row_count in 2, 5:
            assert_matches(graph(make_matrix(row_count, 6)), function(make_matrix(row_count, 6)))


@pytest.mark.parametrize(
    "source",
    [
        "x[:, : x.shape[0]]",
        "x[: x.shape[0] // 2]",
        "x.reshape(x.shape[::-1])",
        "x * x.size",
        "x * len(x)",
        "x * int(x.shape[0])",
        "x * x.shape[1] ** 0.5",
        "x if x.shape[0] == x.shape[1] else -x",
        "x if x.shape[0] != 4 else -x",
        "x if x.shape[0] > 3 else -x",
        "x if x.shape == x.T.shape else -x",
        "x if x.shape[0] in (4, 5) else -x",
        "sum(x[index] for index in range(x.shape[0]))",
        "sum(x)",
        "x.squeeze()",
        "x[:1] + x[:, :1]",
    ],
)
def test_use_of_a_size_is_right_or_rejected(source):
    function, _ = compile_snippet(source)
    try:
        graph = opsrt.trace(function, MATRIX)
    except opsrt.TraceError:
        return
    with opsrt.config(engine="numpy"):
        for shape in (4, 6), (3, 3), (1, 2):
            expected = function(make_matrix(*shape))
            assert graph.outputs[0].admits(expected)
            assert_matches(graph(make_matrix(*shape)), expected)


@pytest.mark.parametrize(
    ("op", "shapes", "attributes"),
    [
        (ops.add, [(None, 1, 3), (5, None)], {}),
        (ops.relu, [(None, 3)], {}),
        (ops.softmax, [(None, 3)], {}),
        (ops.reduce_sum, [(None, 3, None)], {"axis": 1}),
        (ops.matmul, [(None, 3), (3, None)], {}),
        (ops.rgb_to_yuv, [(None, None, 3)], {}),
        (ops.gaussian5x5, [(None, 640)], {"border": "reflect"}),
        (ops.sobel, [(None, 8, None, 3)], {"size": 5}),
        (ops.adjust_saturation, [(2, None, None, 3), ()], {}),
    ],
)
def test_traced_kernel_agrees_with_the_calculators(op, shapes, attributes):
    specs = [Spec(shape, "float32") for shape in shapes]
    expected = op.infer(*specs, **attributes)
    graph = opsrt.trace(lambda *arrays: op.__wrapped__(*arrays, **attributes), *specs)
    assert graph.outputs == ((expected,) if isinstance(expected, Spec) else tuple(expected))
