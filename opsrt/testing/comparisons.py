"""Exact and approximate comparisons of results."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsrt.core.dtypes import Array, get_dtype_name
from opsrt.engine.ir.types import is_float
from opsrt.testing.values import is_inexact, widen_to_double

# The error allowed for each dtype, relative to the magnitude of the data.
TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "float16": 4e-3, "bfloat16": 3e-2}
TOLERANCES |= {"complex128": 1e-12, "complex64": 1e-5}


class ContractViolationError(Exception):
    """A contract does not hold. The runner converts it to a ``ContractError``."""


def assert_identical(context: str, actual: Sequence[Array], expected: Sequence[Array]) -> None:
    """Require bitwise identical arrays, except that all NaNs count as equal.

    ``context`` starts the error message.
    """
    assert_matching(context, actual, expected, lambda k: _match_bits(actual[k], expected[k]))


def assert_close(
    context: str, actual: Sequence[Array], expected: Sequence[Array], inputs: Sequence[Array]
) -> None:
    """Require equal arrays, and for floats the tolerance of ``match_within_tolerance``."""
    assert_matching(
        context, actual, expected, lambda k: match_within_tolerance(actual[k], expected[k], inputs)
    )


def assert_matching(
    context: str,
    actual: Sequence[Array],
    expected: Sequence[Array],
    match_output: Callable[[int], Any],
) -> None:
    """Require equal shapes, and that the mask ``match_output(index)`` is true for each output."""
    if len(actual) != len(expected):
        raise ContractViolationError(f"{context}: {len(actual)} outputs, not {len(expected)}")
    for index, (actual_array, expected_array) in enumerate(zip(actual, expected, strict=True)):
        label = context if len(actual) == 1 else f"{context}, output {index}"
        if actual_array.shape != expected_array.shape:
            raise ContractViolationError(
                f"{label}: shape {actual_array.shape}, not {expected_array.shape}"
            )
        mismatches = ~np.asarray(match_output(index))
        if mismatches.any():
            first = tuple(np.argwhere(mismatches)[0].tolist())
            raise ContractViolationError(
                f"{label}: {actual_array[first]!r} at {list(first)}, not {expected_array[first]!r} "
                f"({mismatches.sum()} of {mismatches.size} elements differ)"
            )


def _match_bits(actual: Array, expected: Array) -> Any:
    """Return the mask of elements that are bitwise identical or both NaN."""
    if actual.dtype == expected.dtype:
        if not actual.dtype.hasobject and actual.tobytes() == expected.tobytes():
            return True
    elif get_dtype_name(actual.dtype) != get_dtype_name(expected.dtype):
        raise ContractViolationError(f"dtype {actual.dtype}, not {expected.dtype}")
    if actual.dtype.kind == "c":
        return _match_bits(actual.real, expected.real) & _match_bits(actual.imag, expected.imag)
    if not is_float(actual.dtype):
        return actual == expected
    actual, expected = widen_to_double(actual), widen_to_double(expected)
    is_identical = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
    return is_identical | np.isnan(actual) & np.isnan(expected)


def match_within_tolerance(actual: Array, expected: Array, inputs: Sequence[Array]) -> Any:
    """Return the mask of elements of ``actual`` that equal ``expected``.

    Floats may differ by their dtype's tolerance, times the largest magnitude in ``expected`` or
    an eighth of the largest in ``inputs``.
    """
    if not is_inexact(actual.dtype):
        return actual == expected
    expected = expected.astype(actual.dtype)
    scale = max([_get_max_magnitude(expected), *(_get_max_magnitude(x) / 8 for x in inputs)])
    tolerance = TOLERANCES[get_dtype_name(actual.dtype)] * scale
    return np.isclose(widen_to_double(actual), widen_to_double(expected), 0, tolerance, True)


def _get_max_magnitude(array: Array) -> float:
    """Return the largest finite magnitude in a float or complex ``array``, and otherwise 0."""
    if not is_inexact(array.dtype):
        return 0.0
    magnitudes = np.abs(widen_to_double(array))
    return float(np.max(magnitudes, initial=0, where=np.isfinite(magnitudes)))
