import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

import opsrt
from opsrt import Spec, ops
from opsrt.engine.tracing.trees import flatten_tree

X = np.random.default_rng(0).random((4, 6, 3), np.float32)


def accumulate_through_alias(x):
    total = alias = x * 2
    total += x
    return alias


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (1 - x) * 2 / (x + 1) ** 2 % 0.3 // 0.1 - abs(-x) ** 0.5,
        lambda x: ((x > 0.5) & ~(x >= 0.7) | (x == 0)).astype(np.uint8) << 2,
        lambda x: [x[1], x[..., ::-2, None], x[-1, 2:, 0], x[:, [2, -1]], x[..., np.int8([0])]],
        lambda x: {"a": x.sum(0), "b": (x.mean(axis=(1, 2), keepdims=True), x.max(), x.argmin(1))},
        lambda x: [x.T, x.reshape(2, -1), np.moveaxis(x, 0, 2), x.swapaxes(0, 1), x.flatten()],
        lambda x: [np.concatenate([x, x], 1), np.stack([x, X], -1), *np.split(x, [1, 4], 1)],
        lambda x: [np.tile(x, 2), np.flip(x, 1), np.expand_dims(x, 1).squeeze(), np.pad(x, 1)],
        lambda x: [np.where(x > 0.5, x, 0), x.clip(0.2, 0.6), np.maximum(x, X[0]), x @ X[0].T],
        lambda x: [np.exp(x), np.tanh(x), x.std(1), x.cumsum(1), np.ones_like(x), np.round(x)],
        accumulate_through_alias,
    ],
)
def test_numpy_code_means_the_same_when_traced(function):
    graph = opsrt.trace(function, Spec((None, 6, 3), "float32"))
    (results, treedef), (expected_results, expected_treedef) = (
        flatten_tree(pickle.loads(pickle.dumps(graph))(X)),
        flatten_tree(function(X)),
    )
    assert treedef == expected_treedef
    for result, spec, expected in zip(results, graph.outputs, expected_results, strict=True):
        assert spec.admits(result)
        assert not np.shares_memory(result, X)
        np.testing.assert_allclose(result, expected, 1e-6, strict=True)


def detect_edges(image, gain):
    ops.rgb_to_yuv(image)
    return ops.magnitude(*ops.derivative(image[..., 0] * gain))


def test_a_graph_shows_what_it_infers():
    graph = opsrt.trace(detect_edges, Spec((None, 8, 3), "float32"), Spec((), "float32"))
    assert graph.outputs == (Spec((None, 8), "float32"),)
    assert "%2: float32 (None, 8), %3: float32 (None, 8) = derivative(%1)" in str(graph)
    assert "rgb_to_yuv" not in str(graph)
    assert "magnitude" in list(ElementTree.fromstring(graph._repr_svg_()).itertext())


def test_inputs_are_checked():
    graph = opsrt.trace(detect_edges, Spec((None, 6, 3), "float32"), Spec((), "float32"))
    np.testing.assert_array_equal(graph(gain=2, image=X), detect_edges(X, 2))
    with pytest.raises(opsrt.ShapeError, match="'image' needs shape"):
        graph(X[:, 1:], 2)
    with pytest.raises(opsrt.DTypeError, match="'image' needs dtype float32"):
        graph(X.astype(float), 2)
    with pytest.raises(opsrt.ArgumentError, match="did you mean 'gain'"):
        graph(X, gian=2)


def test_a_mismatch_is_reported_at_the_users_line():
    line = f"test_tracing.py, line {detect_edges.__code__.co_firstlineno + 1}"
    with pytest.raises(opsrt.ShapeError, match=f"rgb_to_yuv: .*3 channels.*{line}"):
        opsrt.trace(detect_edges, Spec((None, 8, 4), "float32"), Spec((), "float32"))
    graph = opsrt.trace(lambda x, y: x + y, *[Spec((None,), "float64")] * 2)
    with pytest.raises(opsrt.ShapeError, match=r"add: .*broadcast.*test_tracing.py"):
        graph([1, 2], [1, 2, 3])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, "cannot decide an if"),
        (np.sort, "numpy.sort"),
        (lambda x: x[x > 0], "mask"),
        (lambda x: x.__iadd__(1), "in place"),
        (lambda x: None, "return arrays"),
    ],
)
def test_an_untraceable_step_raises(function, message):
    with pytest.raises(opsrt.TraceError, match=message):
        opsrt.trace(function, X)


def test_sizes_that_depend_on_data():
    graph = opsrt.trace(lambda x: ops.unique(x)[0] * 2 + 1, Spec((None,), "int64"))
    assert graph.outputs == (Spec((None,), "int64"),)
    assert [graph(x).tolist() for x in ([1, 1, 2], [3, 3, 3])] == [[3, 5], [7]]


def test_constants_are_fixed_when_traced():
    offset = np.ones(3, np.float32)
    graph = opsrt.trace(lambda x: (x + offset, offset), X)
    offset[:] = 9
    graph(X)[1][:] = 9
    np.testing.assert_array_equal(graph(X)[0], X + 1)
    assert graph(X)[1].tolist() == [1, 1, 1]


@pytest.mark.parametrize("function", [np.swapaxes, np.moveaxis])
@pytest.mark.parametrize("axes", [(0, 0), (0, 2), (-1, 2), (1, -3)])
def test_moving_axes(function, axes):
    x = np.arange(24).reshape(2, 3, 4)
    np.testing.assert_array_equal(opsrt.fuse(lambda x: function(x, *axes))(x), function(x, *axes))


def test_a_traced_value_for_an_attribute_needs_values():
    image, level = np.uint8([[1, 10]]), np.uint8(9)
    with pytest.raises(opsrt.TraceError, match="'threshold' is fixed"):
        opsrt.trace(lambda gray, level: ops.threshold(gray, level), image, level)
    fused = opsrt.fuse(lambda gray, level: ops.threshold(gray, level))
    assert fused(image, level).tolist() == [[0, 255]]
    assert fused(image, np.uint8(0)).tolist() == [[255, 255]]


def test_a_gradient_function_pickles():
    assert pickle.loads(pickle.dumps(opsrt.grad(np.sum)))(np.zeros(2)).tolist() == [1, 1]
