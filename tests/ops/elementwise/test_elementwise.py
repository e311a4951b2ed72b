"""Elementwise ops, against NumPy and plain Python."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import opsrt
from opsrt import ops
from tests.ops.support import assert_identical, compute_gradient
from tests.support import run_python

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# fmt: off
BINARY = {
    "add": np.add, "subtract": np.subtract, "multiply": np.multiply, "divide": np.divide,
    "floordiv": np.floor_divide, "floormod": np.mod, "fmod": np.fmod, "maximum": np.maximum,
    "minimum": np.minimum, "atan2": np.arctan2, "squaredsubtract": lambda x, y: (x - y) ** 2,
    "equals": np.equal, "not_equals": np.not_equal, "less": np.less, "less_equal": np.less_equal,
    "greater": np.greater, "greater_equal": np.greater_equal, "boolean_and": np.logical_and,
    "boolean_or": np.logical_or, "boolean_xor": np.logical_xor,
}
UNARY = {"neg": np.negative, "boolean_not": np.logical_not, "identity": np.copy} | {
    name: getattr(np, name)
    for name in (
        "abs", "sign", "square", "floor", "ceil", "rint", "round", "sqrt", "exp", "expm1", "log",
        "log1p", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh",
        "acosh", "atanh", "isnan", "isinf", "isfinite",
    )
}
TRANSCENDENTAL = {
    "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh",
    "cosh", "tanh", "asinh", "acosh", "atanh",
}
# fmt: on


def assert_matches_numpy(name, actual, expected):
    """Require identical results, or results within 4 ULP from a transcendental function."""
    if name in TRANSCENDENTAL:
        assert actual.dtype == expected.dtype
        is_finite = np.isfinite(expected)
        np.testing.assert_array_max_ulp(actual[is_finite], expected[is_finite], 4)
        actual, expected = actual[~is_finite], expected[~is_finite]
    assert_identical(actual, expected)


@pytest.mark.parametrize("name", BINARY)
def test_binary_ops_promote_as_numpy(name):
    x, y = np.int8([[-128], [-7], [0], [5]]), np.uint8([0, 3, 200])
    for pair in (x, y), (x, 3), (2.5, y), (x.astype("float32"), -0.3), (x.astype("float16"), y):
        assert_matches_numpy(name, opsrt.call(name, *pair), BINARY[name](*pair))


@pytest.mark.parametrize("name", UNARY)
def test_unary_ops_match_numpy(name):
    for x in np.float32([-2.5, -0.3, 0, 0.5, 7, np.inf, np.nan]), np.int16([-3, 0, 1, 9]):
        assert_matches_numpy(name, opsrt.call(name, x), UNARY[name](x))


def test_bitwise_ops():
    x, y = np.int8([-128, -7, 0, 5]), np.uint8([[0], [3]])
    assert_identical(ops.bitwise_and(x, y), x & y)
    assert_identical(ops.bitwise_or(x, y), x | y)
    assert_identical(ops.bitwise_xor(x, y), x ^ y)
    assert_identical(ops.toggle_bits(x), ~x)
    assert_identical(ops.shift_bits(x, 9), np.int8([0, 0, 0, 0]))
    assert_identical(ops.rshift_bits(x, 9), np.int8([-1, -1, 0, 0]))


def test_python_integers_outside_the_dtype():
    x = np.uint8([0, 255])
    assert_identical(ops.less(x, 300), [True, True])
    assert_identical(ops.equals(x, -1), [False, False])
    assert_identical(ops.divide(x, 510), [0, 0.5])
    with pytest.raises(opsrt.ArgumentError, match="add: 'y' is 300, which uint8 cannot hold"):
        ops.add(x, 300)


def test_integer_powers_are_truncated():
    bases, exponents = [-128, -2, -1, 1, 2], [-3, -2, 0, 1]
    expected = [[int(base**exponent) for exponent in exponents] for base in bases]
    assert_identical(ops.pow(np.int8(bases)[:, None], np.int8(exponents)), np.int8(expected))


def test_cast():
    assert_identical(ops.cast([np.nan, 1e30, -1.9], "int32"), np.int32([-(2**31), -(2**31), -1]))
    assert_identical(ops.cast([np.nan, -1.9, 2.0**63], "uint64"), np.uint64([0, 2**64 - 1, 2**63]))
    assert_identical(ops.cast([0.0, -0.0, 0.1, np.nan], bool), [False, False, True, True])
    assert_identical(ops.cast([True, False], "bfloat16"), np.array([1, 0], bfloat16))
    with pytest.raises(opsrt.DTypeError, match="imaginary"):
        ops.cast([1j], "float32")


def test_clip_and_select():
    x = np.float32([-3, 0.5, 9, np.nan])
    assert_identical(ops.clipbyvalue(x, [[0], [1]], 2), np.clip(x, np.array([[0], [1]]), 2))
    assert_identical(ops.clipbyvalue(x, high=1), np.float32([-3, 0.5, 1, np.nan]))
    assert_identical(ops.clipbyvalue(x, 5, 1), np.float32([1, 1, 1, np.nan]))
    assert_identical(ops.select(x > 0, x, 0), np.float32([0, 0.5, 9, 0]))
    assert ops.select([True, False], ["a", "b"], "c\0").tolist() == ["a", "c\0"]


def test_elementwise_gradients_at_ties_and_zeros():
    assert_identical(compute_gradient(ops.relu, [0.0, 1]), [0.0, 1])
    assert_identical(compute_gradient(ops.sigmoid, [0.0]), [0.25])
    assert_identical(compute_gradient(lambda y: ops.maximum(np.ones(1), y), [1.0]), [0.0])
    assert_identical(compute_gradient(lambda x: ops.pow(x, np.array([0.0, 2])), [0.0, 0]), [0.0, 0])
    assert_identical(compute_gradient(lambda y: ops.pow(np.zeros(1), y), [2.0]), [0.0])


def test_a_generated_op_imports_only_its_own_module():
    code = """
        import opsrt
        from opsrt.core.registry import builtin_ops
        opsrt.ops.less, opsrt.get("realdiv")
        print(*sorted({op.__module__ for op in builtin_ops.values()}))
    """
    assert run_python(code) == "opsrt.ops.elementwise.arithmetic opsrt.ops.elementwise.logic"
