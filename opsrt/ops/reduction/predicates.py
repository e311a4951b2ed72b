"""Ops that test a property of a whole array."""

import numpy as np

import opsrt
from opsrt import AnyArray, Array, Bool, Floats
from opsrt.ops.dtype_utils import Real

_declare_predicate = opsrt.op(shape=lambda: (), dtype=lambda: np.bool)


@_declare_predicate
def is_non_decreasing(x: Real) -> Bool:
    """Return whether each element, in row-major order, is at most the next. NaN is unordered.

    >>> ops.is_non_decreasing([1, 2, 2])
    array(True)
    """
    values = x.reshape(-1)
    return np.asarray((values[:-1] <= values[1:]).all())


@_declare_predicate
def is_strictly_increasing(x: Real) -> Bool:
    """Return whether each element, in row-major order, is below the next. NaN is unordered.

    >>> ops.is_strictly_increasing([1, 2, 2])
    array(False)
    """
    values = x.reshape(-1)
    return np.asarray((values[:-1] < values[1:]).all())


@_declare_predicate
def is_numeric_tensor(x: AnyArray) -> Bool:
    """Return whether ``x`` holds numbers, and not booleans or strings.

    >>> ops.is_numeric_tensor(["a"])
    array(False)
    """
    return np.array(x.dtype.kind not in "bTO")


def _check_finite(x: Array, message: str) -> None:
    is_finite = np.isfinite(x)
    if not is_finite.all():
        index = tuple(map(int, np.unravel_index(np.argmin(is_finite), x.shape)))
        suffix = f": {message}" if message else ""
        raise opsrt.ArgumentError(f"'x' needs finite values, got {x[index]} at {index}{suffix}")


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, check=_check_finite, view=True)
def check_numerics(x: Floats, message: str = "") -> Floats:
    """Return a view of ``x``, or raise an error with ``message`` if it has a NaN or an infinity.

    >>> ops.check_numerics([1.0, 2.0], "the loss diverged")
    array([1., 2.])
    """
    return x[...]


check_numerics.gradient("x")(lambda grad: grad)
