import pickle

import numpy as np
import pytest

import opsrt
import opsrt.tf
from opsrt import ops
from opsrt.tf.adapters import TABLE
from tests.parity.tensorflow_cases import IMAGE, NODE_CASES, PYTHON_CASES, UINT8_IMAGE, X, raw, tf
from tests.support import run_python

CASES = {
    **{f"node{index}": case for index, case in enumerate(NODE_CASES)},
    **{f"python{index}": case for index, case in enumerate(PYTHON_CASES)},
}


def trace_function(function, arrays, is_dynamic=False):
    def make_spec(array):
        shape = [None, *array.shape[1:]] if is_dynamic and array.ndim else array.shape
        return tf.TensorSpec(shape, tf.as_dtype(array.dtype))

    flat = tf.function(lambda *xs: tf.nest.flatten(function(*xs)), autograph=False)
    return flat.get_concrete_function(*map(make_spec, arrays))


@pytest.mark.parametrize("is_dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_imported_function_matches_tensorflow(case, is_dynamic):
    function, *arrays = case
    concrete = trace_function(function, arrays, is_dynamic)
    graph = opsrt.tf.load_graph(concrete.graph.as_graph_def().SerializeToString())
    results = tf.nest.flatten(pickle.loads(pickle.dumps(graph))(*arrays))
    for actual, spec, tensor in zip(results, graph.outputs, concrete(*arrays), strict=True):
        expected = np.asarray(tensor.numpy(), tensor.dtype.as_numpy_dtype)
        assert spec.admits(expected)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if actual.dtype.kind == "f":
            scale = np.abs(expected).max(initial=0, where=np.abs(expected) < 1e30)
            np.testing.assert_allclose(actual, expected, 0, 1e-5 * scale)
        else:
            np.testing.assert_array_equal(actual, expected)


def test_cases_cover_every_mapped_node_type():
    graphs = [trace_function(function, arrays).graph for function, *arrays in CASES.values()]
    used = {node.type for graph in graphs for node in graph.get_operations()}
    assert {name for _, name in TABLE.adapters} - used == set()


def preprocess_image(image):
    resized = tf.image.resize(tf.cast(image, tf.float32) / 255, [5, 7], antialias=True)
    return (tf.image.rgb_to_yuv(resized) - [0.5, 0, 0]) / [0.25, 0.1, 0.1]


def test_preprocessing_runs_in_a_process_without_tensorflow(tmp_path):
    spec = tf.TensorSpec([None, None, None, 3], tf.uint8, "image")
    definition = (
        tf.function(preprocess_image, autograph=False)
        .get_concrete_function(spec)
        .graph.as_graph_def()
    )
    tf.io.write_graph(definition, str(tmp_path), "graph.pb", as_text=False)
    tf.io.write_graph(definition, str(tmp_path), "graph.pbtxt")
    np.save(tmp_path / "image.npy", UINT8_IMAGE)
    code = """
        import sys, numpy as np, opsrt.tf
        graphs = [opsrt.tf.load_graph(name) for name in ("graph.pb", "graph.pbtxt")]
        np.save("result.npy", [graph(image=np.load("image.npy")) for graph in graphs])
        print(graphs[0].outputs, "tensorflow" in sys.modules)
    """
    assert run_python(code, tmp_path) == "(Spec((None, 5, 7, 3), 'float32'),) False"
    for result in np.load(tmp_path / "result.npy"):
        np.testing.assert_allclose(result, preprocess_image(UINT8_IMAGE), 0, 1e-5)


def test_error_lists_every_unsupported_feature():
    def function(x):
        return raw.FractionalMaxPool(
            value=tf.math.bessel_i0e(x), pooling_ratio=[1, 2, 2, 1]
        ), raw.Cast(x=x, DstT=tf.half, Truncate=True)

    with pytest.raises(opsrt.FormatError) as raised:
        opsrt.tf.load_graph(trace_function(function, [IMAGE]).graph.as_graph_def())
    for feature in "BesselI0e", "FractionalMaxPool", "Truncate=True":
        assert feature in str(raised.value)


def test_assertion_runs_on_each_call():
    def function(x):
        tf.debugging.Assert(tf.reduce_min(x) > 0, ["not positive"])
        return x + 1

    graph = opsrt.tf.load_graph(trace_function(function, [X]).graph.as_graph_def())
    np.testing.assert_array_equal(graph(X), X + 1)
    with pytest.raises(opsrt.ArgumentError, match="not positive"):
        graph(-X)


def test_from_node_runs_and_checks_dtype():
    (node,) = (
        n
        for n in trace_function(tf.nn.leaky_relu, [X]).graph.as_graph_def().node
        if n.op == "LeakyRelu"
    )
    np.testing.assert_allclose(opsrt.tf.from_node(node)(-X), -0.2 * X, 1e-6)
    with pytest.raises(opsrt.DTypeError, match="float32"):
        opsrt.tf.from_node(node.SerializeToString())(X.astype(float))


def test_gradients_match_tensorflow():
    def compute_tensorflow_loss(x, w):
        y = tf.image.resize(tf.image.rgb_to_yuv(x), [5, 4], "bicubic", antialias=True)
        return tf.reduce_sum(tf.nn.softmax(y @ w) * y[..., :1] + tf.tanh(y[:, 1:2, :, 1:2]))

    def compute_opsrt_loss(x, w):
        y = ops.image_resize(ops.rgb_to_yuv(x), (5, 4), method="bicubic", antialias=True)
        return (ops.softmax(y @ w) * y[..., :1] + np.tanh(y[:, 1:2, :, 1:2])).sum()

    variables = tf.Variable(IMAGE), tf.Variable(X[:3])
    with tf.GradientTape() as tape:
        loss = compute_tensorflow_loss(*variables)
    pairs = zip(
        opsrt.grad(compute_opsrt_loss, (0, 1))(IMAGE, X[:3]),
        tape.gradient(loss, variables),
        strict=True,
    )
    for actual, expected in pairs:
        np.testing.assert_allclose(actual, expected, 1e-4, 1e-5)


def test_frozen_variables_keep_every_result_in_order():
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    weights = tf.Variable(X[0])
    concrete = trace_function(lambda x: [y := x * 3, tf.nn.silu(y) * weights, x], [X])
    graph = opsrt.tf.load_graph(convert_variables_to_constants_v2(concrete).graph.as_graph_def())
    for actual, expected in zip(graph(X), concrete(X), strict=True):
        np.testing.assert_allclose(actual, expected, 1e-5)
