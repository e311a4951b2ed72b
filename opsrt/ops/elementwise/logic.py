"""Comparisons, and logic on booleans and on bits."""

import numpy as np

import opsrt
from opsrt.ops.dtype_utils import Numeric, Real
from opsrt.ops.elementwise.factory import ElementwiseFactory

_COMPARISON_NOTE = "``x`` and ``y`` broadcast, are promoted as in NumPy, and give booleans."
_declare_equality = ElementwiseFactory(
    __name__, opsrt.AnyArray, f"{_COMPARISON_NOTE} NaN equals nothing.", widens=True
).declare_binary
_declare_ordering = ElementwiseFactory(
    __name__, Real, f"{_COMPARISON_NOTE} NaN compares as False.", widens=True
).declare_binary
_logical = ElementwiseFactory(
    __name__, Real, "Any number but zero is true. The result is boolean.", widens=True
)
_bitwise = ElementwiseFactory(
    __name__, opsrt.Integers | opsrt.Bool, "Shapes and dtypes combine as in NumPy."
)
_declare_shift = ElementwiseFactory(
    __name__,
    opsrt.Integers,
    "Shapes and dtypes combine as in NumPy. A count that is negative or beyond the dtype's\n"
    "width shifts every bit out, where TensorFlow clamps it.",
).declare_binary
_declare_predicate = ElementwiseFactory(
    __name__, Numeric, "The result is boolean, with the shape of ``x``."
).declare_unary
_SPECIAL_VALUES = "[1, np.inf, np.nan]"

# fmt: off
equals = _declare_equality(
    "equals", np.equal, "Return ``x == y``, for strings too.", ("[1, 2], 2", "[False, True]"))
not_equals = _declare_equality(
    "not_equals", np.not_equal, "Return ``x != y``, for strings too.",
    ("['a', 'b'], 'b'", "[True, False]"))
less = _declare_ordering(
    "less", np.less, "Return ``x < y``.", ("[1, 2], 2", "[True, False]"))
less_equal = _declare_ordering(
    "less_equal", np.less_equal, "Return ``x <= y``.", ("[2, 3], 2", "[True, False]"))
greater = _declare_ordering(
    "greater", np.greater, "Return ``x > y``.", ("[2, 3], 2", "[False, True]"))
greater_equal = _declare_ordering(
    "greater_equal", np.greater_equal, "Return ``x >= y``.", ("[1, 2], 2", "[False, True]"))

boolean_and = _logical.declare_binary(
    "boolean_and", np.logical_and, "Test where both ``x`` and ``y`` are true.",
    ("[True, False], True", "[True, False]"))
boolean_or = _logical.declare_binary(
    "boolean_or", np.logical_or, "Test where ``x`` or ``y`` is true.",
    ("[True, False], False", "[True, False]"))
boolean_xor = _logical.declare_binary(
    "boolean_xor", np.logical_xor, "Test where exactly one of ``x`` and ``y`` is true.",
    ("[True, False], True", "[False, True]"))
boolean_not = _logical.declare_unary(
    "boolean_not", np.logical_not, "Test where ``x`` is false.", ("[True, False]", "[False, True]"))

bitwise_and = _bitwise.declare_binary(
    "bitwise_and", np.bitwise_and, "Return ``x & y``.", ("[5, 6], 3", "[1, 2]"))
bitwise_or = _bitwise.declare_binary(
    "bitwise_or", np.bitwise_or, "Return ``x | y``.", ("[4, 8], 3", "[7, 11]"))
bitwise_xor = _bitwise.declare_binary(
    "bitwise_xor", np.bitwise_xor, "Return ``x ^ y``.", ("[5, 6], 3", "[6, 5]"))
toggle_bits = _bitwise.declare_unary(
    "toggle_bits", np.invert, "Return ``~x``.", ("np.uint8([0, 15])", "[255, 240]"))
shift_bits = _declare_shift(
    "shift_bits", np.left_shift, "Return ``x << y``.", ("[1, 3], 2", "[4, 12]"))
rshift_bits = _declare_shift(
    "rshift_bits", np.right_shift, "Return ``x >> y``, which keeps the sign.",
    ("[13, -13], 2", "[3, -4]"))

isnan = _declare_predicate(
    "isnan", np.isnan, "Test where ``x`` is NaN.", (_SPECIAL_VALUES, "[False, False, True]"))
isinf = _declare_predicate(
    "isinf", np.isinf, "Test where ``x`` is infinite.", (_SPECIAL_VALUES, "[False, True, False]"))
isfinite = _declare_predicate(
    "isfinite", np.isfinite, "Test where ``x`` is neither infinite nor NaN.",
    (_SPECIAL_VALUES, "[True, False, False]"))
# fmt: on
