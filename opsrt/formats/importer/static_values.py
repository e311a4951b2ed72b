"""Shapes and values that are known at trace time.

The ``require_*`` functions raise ``TraceError`` for an unknown size or value, which defers the
node until its graph is called.
"""

import math
from typing import Any, cast

import numpy as np

from opsrt.core.dtypes import Array
from opsrt.errors import OpError, TraceError
from opsrt.formats.importer.tracing import get_producer, get_spec, is_traced

# Ops that propagate NaN, which marks an unknown size, to exactly the dependent output elements.
# The first set only rearranges its first input, and needs its other inputs to be constants.
_REARRANGING_OPS = {"gather", "strided_slice", "reshape", "squeeze", "expand_dims", "identity"}
_COMBINING_OPS = {"concat", "stack", "reduce_prod", "multiply", "add", "subtract"}
_MAX_EVALUATION_DEPTH = 16


def _evaluate_partially(value: Any, depth: int) -> Array | None:
    """Return an integer ``value`` as floats, with NaN for each element that is unknown.

    The result is ``None`` if ``value`` is not shape arithmetic. ``depth`` is the recursion depth.
    """
    if value.dtype.kind not in "iu" or depth > _MAX_EVALUATION_DEPTH:
        return None
    if not is_traced(value):
        return np.asarray(value, float)
    producer = get_producer(value)
    if producer is None:
        return None
    first, *others = producer.inputs
    if producer.op_name == "shape_of":
        shape = get_spec(first).shape
        return None if shape is None else np.array(shape, float)
    if producer.op_name == "cast" and value.dtype.itemsize >= 4:
        return _evaluate_partially(first, depth + 1)
    if producer.op_name in _COMBINING_OPS:
        others = [_evaluate_partially(other, depth + 1) for other in others]
    elif producer.op_name not in _REARRANGING_OPS:
        return None
    operands = [_evaluate_partially(first, depth + 1), *others]
    if any(operand is None or is_traced(operand) for operand in operands):
        return None
    try:
        return np.asarray(producer.apply(*operands)[0])
    except OpError:
        return None


def get_static_ints(value: Any) -> list[int | None] | None:
    """Return the flattened elements of ``value``, with ``None`` for each unknown one.

    ``value`` may also be a Python integer or sequence. The result is ``None`` if even the element
    count is unknown.
    """
    if not is_traced(value):
        return list(map(int, np.ravel(value)))
    elements = _evaluate_partially(value, 0)
    if elements is not None:
        return [int(element) if abs(element) < 2**53 else None for element in elements.flat]
    return [None] * require_element_count(value) if get_spec(value).is_known else None


def require_ints(value: Any) -> list[int]:
    """Return the flattened elements of ``value``, for an op that takes them as an attribute."""
    elements = get_static_ints(value)
    if elements is None or None in elements:
        raise TraceError("an integer input has no static value")
    return cast("list[int]", elements)


def require_int(value: Any) -> int:
    """Return the only element of ``value``."""
    (element,) = require_ints(value)
    return element


def require_array(value: Any) -> Array:
    """Return ``value`` as a NumPy array."""
    if is_traced(value):
        raise TraceError("an input has no static value")
    return np.asarray(value)


def require_shape(value: Any) -> tuple[int, ...]:
    """Return the shape of ``value``, which must be known in full."""
    spec = get_spec(value)
    if not spec.is_known:
        raise TraceError(f"an input of {spec} has no static shape")
    return cast("tuple[int, ...]", spec.shape)


def require_axis_size(value: Any, axis: int) -> int:
    """Return the size of one ``axis`` of ``value``. Its other sizes may be unknown."""
    spec = get_spec(value)
    if spec.shape is None or (size := spec.shape[axis]) is None:
        raise TraceError(f"axis {axis} of an input of {spec} has no static size")
    return size


def require_element_count(value: Any) -> int:
    return math.prod(require_shape(value))
