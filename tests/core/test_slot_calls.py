"""Calls in ND4J's convention: the layouts of argument lists, and the derived backward ops."""

from typing import Annotated

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsrt
from opsrt import Arg, Floats

X = np.arange(6.0).reshape(2, 3)


@opsrt.op(shape=lambda x: x, dtype=lambda x: x)
def scaleShift(
    x: Floats,
    scale: Annotated[Floats | None, Arg("b", flags_input=True)] = None,
    shift: Annotated[Floats | None, Arg("b", flags_input=True)] = None,
) -> Floats:
    return x * (1 if scale is None else scale) + (0 if shift is None else shift)


@opsrt.op(shape=lambda: (), dtype=lambda x: x)
def scaled_sum(x: Floats, *, scale: float) -> Floats:
    return x.sum() * scale


scaled_sum.gradient("x")(lambda grad, x, scale: np.full_like(x, grad * scale))


@opsrt.declare_backward_slots(scaled_sum)
def apply_integer_scale(grad: Annotated[Floats, opsrt.Cotangent()], x: Floats, *, scale: int):
    return scaled_sum(x, scale=scale)


def test_flags_select_the_optional_inputs():
    assert_array_equal(opsrt.call("scaleShift", X, X, bargs=[False, True]), X + X)
    assert_array_equal(opsrt.call("scaleShift", X, X, bargs=[True, False]), X * X)


def test_names_keep_their_case():
    assert opsrt.get("Where").name == "Where" and opsrt.get("Floor").name == "floor"
    with pytest.raises(opsrt.UnknownOpError, match=r"did you mean .*'Where'"):
        opsrt.get("where")


@pytest.mark.parametrize(
    ("name", "inputs", "lists", "expected"),
    [
        ("concat", [X, X, np.array(1)], {"bargs": [True]}, np.hstack([X, X])),
        ("split", [X, np.array(1)], {"iargs": [3]}, np.split(X, 3, 1)),
        ("split", [np.array(1), X], {"iargs": [3]}, np.split(X, 3, 1)),
        ("reshape", [X, np.array([3.0, 2.0])], {"iargs": [-99]}, X.reshape(3, 2)),
        ("reduce_sum", [X], {"iargs": [0], "targs": [1.0]}, [[3, 5, 7]]),
        ("reduce_sum", [X], {"iargs": [0], "targs": [1.0], "bargs": [False]}, [3, 5, 7]),
        ("norm", [X], {"iargs": [1], "targs": [2.0]}, [3, 12]),
    ],
)
def test_layout_reaches_the_named_parameters(name, inputs, lists, expected):
    assert_array_equal(opsrt.call(name, *inputs, **lists), expected)


@pytest.mark.parametrize(
    ("name", "lists"),
    [
        ("shape_of", {"iargs": [9]}),
        ("argmax", {"dargs": ["int32"]}),
        ("ones_as", {"dargs": ["int32"]}),
        ("zeros_as", {"dargs": ["int32"]}),
    ],
)
def test_dtype_arguments_set_the_output_dtype(name, lists):
    assert opsrt.call(name, X, **lists).dtype == np.int32


def test_backward_op_finds_its_cotangents():
    row_gradient = np.array([1.0, 2.0])
    expected = [[1, 1, 1], [2, 2, 2]]
    assert_array_equal(opsrt.call("reduce_sum_bp", X, row_gradient, np.array([1])), expected)
    assert_array_equal(opsrt.call("reduce_sum_bp", X, row_gradient, axis=1), expected)
    assert_array_equal(opsrt.call("unstack_bp", X, X[1], X[0]), X[::-1])
    assert_array_equal(opsrt.call("multiply_bp", X, X + 1, -X), [-X * (X + 1), -X * X])


def test_grad_op_differentiates_the_sum():
    assert_array_equal(opsrt.call("square_grad", X), 2 * X)


def test_declared_backward_slots_replace_the_forward_ones():
    assert_array_equal(opsrt.call("scaled_sum_bp", 2.0, X, iargs=[3]), np.full_like(X, 6))


@pytest.mark.parametrize(
    ("name", "inputs", "options", "message"),
    [
        ("tanh_bp", [X], {}, "tanh_bp: needs the inputs of tanh and a cotangent"),
        ("tanh_bp", [X, X.T], {}, r"tanh_bp: a cotangent needs its output's shape, \(2, 3\)"),
        ("tanh_bp", [X, X], {"out": X.copy()}, "takes no 'out'"),
        ("no_such_op_bp", [X, X], {}, "there is no op 'no_such_op_bp'"),
        ("tensormmul", [X, X], {"iargs": [5, 0]}, "'x_axes' needs a count from 0 to 1"),
    ],
)
def test_invalid_call_is_rejected(name, inputs, options, message):
    with pytest.raises(opsrt.OpError, match=message):
        opsrt.call(name, *inputs, **options)
