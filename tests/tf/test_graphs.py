"""Hand-written GraphDefs, which need no TensorFlow."""

import numpy as np
import pytest

import opsrt
import opsrt.tf
from opsrt import Spec

FLOAT = 'attr { key: "dtype" value { type: DT_FLOAT } }'
EMPTY_SHAPE = 'attr { key: "shape" value { shape {} } }'
UNKNOWN_SHAPE = 'attr { key: "shape" value { shape { unknown_rank: true } } }'


def load_text(nodes, producer=1000):
    text = f"""
        node {{ name: "x" op: "Placeholder" {FLOAT} {EMPTY_SHAPE} }}
        {nodes}
        versions {{ producer: {producer} }}"""
    return opsrt.tf.load_graph(text.encode(), format="text")


@pytest.mark.parametrize(("producer", "shape"), [(0, None), (21, None), (22, ())])
def test_empty_placeholder_shape_depends_on_producer(producer, shape):
    graph = load_text('node { name: "y" op: "Neg" input: "x" }', producer)
    assert graph.inputs == (Spec(shape, "float32"),)
    if shape is None:
        assert graph([[1, 2]]).tolist() == [[-1, -2]]


def test_placeholder_default_can_be_overridden():
    graph = load_text(f"""
        node {{ name: "two" op: "Const"
            attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT float_val: 2 }} }} }} }}
        node {{ name: "gain" op: "PlaceholderWithDefault" input: "two" {FLOAT} {UNKNOWN_SHAPE} }}
        node {{ name: "y" op: "Mul" input: "x" input: "gain" }}""")
    assert graph(3) == 6
    assert graph(3, gain=[1, 10]).tolist() == [3, 30]


def test_gradient_does_not_pass_through_stop_gradient():
    graph = load_text("""
        node { name: "stopped" op: "StopGradient" input: "x" }
        node { name: "y" op: "Mul" input: "x" input: "stopped" }""")
    assert graph(3) == 9
    assert opsrt.grad(graph)(np.array(3, np.float32)) == 3


def test_check_numerics_rejects_infinity():
    graph = load_text("""node { name: "y" op: "CheckNumerics" input: "x"
        attr { key: "message" value { s: "not finite" } } }""")
    assert graph(3) == 3
    with pytest.raises(opsrt.ArgumentError, match="not finite"):
        graph(np.inf)


@pytest.mark.parametrize("bounds", [(0, 1, 0), (0, 1, -1), (0, np.inf, 1)])
def test_range_rejects_invalid_bounds(bounds):
    node = opsrt.tf.messages.MESSAGE_CLASSES["NodeDef"](op="Range")
    with pytest.raises(opsrt.ArgumentError, match="delta"):
        opsrt.tf.from_node(node)(*np.float32(bounds))
