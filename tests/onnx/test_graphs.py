import pickle

import numpy as np
import pytest
from onnx import helper, numpy_helper, parser

import opsrt
import opsrt.onnx
from opsrt import Spec

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def parse_model(text, opset=18):
    return parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]>\n{text}')


def test_model_with_unknown_sizes(tmp_path):
    proto = parse_model("""
        g (float[N, 3, 4] x) => (float[N, 12] y) <int64[1] rest = {12}> {
            n = Shape <end = 1> (x)
            sizes = Concat <axis = 0> (n, rest)
            flat = Reshape (x, sizes)
            doubled = Add (w, w)
            y = Mul (flat, doubled)
        }""")
    weights = np.arange(12, dtype=np.float32)
    proto.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    (tmp_path / "m.onnx").write_bytes(proto.SerializeToString())
    graph = pickle.loads(pickle.dumps(opsrt.onnx.load_graph(tmp_path / "m.onnx")))
    assert graph.outputs == (Spec((None, 12), "float32"),)
    assert "add" not in str(graph)
    for x in X, X[:1]:
        np.testing.assert_array_equal(graph(x=x), x.reshape(-1, 12) * 2 * weights)
    np.testing.assert_array_equal(opsrt.grad(lambda x: graph(x).sum())(X)[1].ravel(), 2 * weights)
    assert opsrt.onnx.load_graph(proto, ["flat", "n"])(X)[1].tolist() == [2]
    with pytest.raises(opsrt.ArgumentError, match="did you mean 'flat'"):
        opsrt.onnx.load_graph(proto, "flatt")


def test_node_semantics_follow_opset():
    node = helper.make_node("Softmax", ["x"], ["y"])
    np.testing.assert_allclose(opsrt.onnx.from_node(node)(X).sum(-1), 1, 1e-6)
    np.testing.assert_allclose(opsrt.onnx.from_node(node, opset=11)(X).sum((1, 2)), 1, 1e-6)
    divide = opsrt.onnx.from_node(helper.make_node("Div", ["x", "y"], ["z"]))
    np.testing.assert_array_equal(
        divide(np.int32([-7]), np.int32([2])), np.int32([-3]), strict=True
    )


def test_error_lists_every_unsupported_feature():
    proto = parse_model("""
        g (float[2] x) => (float[2] e) {
            a = ImageDecoder (x)
            b = ImageDecoder (a)
            c = Relu <slope = 1.0> (b)
            d = Gelu <approximate = "fast"> (c)
            e = own.Unknown (d)
        }""", opset=20)  # fmt: skip
    with pytest.raises(opsrt.FormatError) as raised:
        opsrt.onnx.load_graph(proto)
    assert str(raised.value).splitlines()[1:] == [
        "  - ImageDecoder: the operator is not supported (2 nodes)",
        "  - Relu: the attribute 'slope' is not supported",
        "  - Gelu: approximate='fast' is not supported",
        "  - Unknown: the operator is not supported",
    ]


def test_registered_op_inside_model_function():
    @opsrt.onnx.register("Stretch", domain="own")
    @opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
    def stretch(x: opsrt.Floats, *, factor: float = 1.0):
        return x * factor

    proto = parse_model("""
        g (float[2] x) => (float[2] y) { y = own.Twice <by = 3.0> (x) }
        <domain: "own", opset_import: ["own": 1]>
        Twice <by> (a) => (c) {
            b = own.Stretch <factor: float = @by> (a)
            c = own.Stretch <factor: float = @by> (b)
        }""")
    assert opsrt.onnx.load_graph(proto)([1, 2]).tolist() == [9, 18]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Relu (y)", "cycle"),
        ("y = Relu (z)", "no node computes 'z'"),
        ("y = Add (x)", "signature"),
    ],
)
def test_rejects_malformed_graph(body, message):
    with pytest.raises(opsrt.FormatError, match=message):
        opsrt.onnx.load_graph(parse_model(f"g (float[2] x) => (float[2] y) {{ {body} }}"))


def test_input_overrides_its_initializer():
    proto = parse_model("""
        g (float[2] x, float[2] w, int64[N] sizes) => (float[2] y) {
            scaled = Mul (x, w)
            y = Reshape (scaled, sizes)
        }""")
    for name, default in ("w", np.float32([2, 3])), ("sizes", np.int64([2])):
        proto.graph.initializer.append(numpy_helper.from_array(default, name))
    graph = opsrt.onnx.load_graph(proto)
    assert graph.input_names == ("x",)
    assert graph([1, 1], w=[5, 7]).tolist() == [5, 7]
    assert graph(x=[1, 1], sizes=[2, 1]).tolist() == [[2], [3]]
    assert graph([1, 1]).tolist() == pickle.loads(pickle.dumps(graph))([1, 1]).tolist() == [2, 3]
    (y,) = opsrt.onnx.Backend.prepare(proto).run({"x": [1, 2], "w": [5, 7]})
    assert y.tolist() == [5, 14]


def test_if_captures_outer_values_and_pickles_large_constants():
    proto = parse_model("""
        g (bool condition, float[N] x) => (float[M] y) {
            doubled = Add (x, x)
            y = If (condition) <
                then_branch = a () => (float[M] joined) { joined = Concat <axis = 0> (doubled, w) },
                else_branch = b () => (float[M] negated) { negated = Neg (x) }
            >
        }""")
    weights = np.arange(1000, dtype=np.float32)
    then_branch = proto.graph.node[1].attribute[0].g
    then_branch.initializer.append(numpy_helper.from_array(weights, "w"))
    graph = pickle.loads(pickle.dumps(opsrt.onnx.load_graph(proto.SerializeToString())))
    assert graph.outputs == (Spec((None,), "float32"),)
    assert graph(True, [1, 2]).tolist() == [2, 4, *weights]
    assert graph(False, [1, 2]).tolist() == [-1, -2]


SCAN = """
    g (float[2] initial, float[N, 2] xs, float gain) => (float[2] total, float[N, 2] ys) {
        total, ys = Scan (initial, xs) <num_scan_inputs = 1, body = b (state, x) => (sum, y) {
            sum = OPERATOR (state, x)
            y = Mul (sum, gain)
        }>
    }"""


@pytest.mark.parametrize("length", [0, 3, 40])
def test_scan_of_any_length_captures_outer_values(length):
    graph = opsrt.onnx.load_graph(parse_model(SCAN.replace("OPERATOR", "Add")))
    xs = np.arange(2 * length, dtype=np.float32).reshape(length, 2)
    total, ys = graph([0, 0], xs, 2)
    np.testing.assert_array_equal(total, xs.sum(0), strict=True)
    np.testing.assert_array_equal(ys, xs.cumsum(0) * 2, strict=True)


def test_unsupported_operator_in_scan_body_is_rejected_on_load():
    with pytest.raises(opsrt.FormatError, match="Unknown: the operator is not supported"):
        opsrt.onnx.load_graph(parse_model(SCAN.replace("OPERATOR", "own.Unknown")))
