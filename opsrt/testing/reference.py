"""The ``reference`` contract: comparison with an independent computation of the results."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from ml_dtypes import finfo

from opsrt.core.conversion import as_array
from opsrt.core.dtypes import Array
from opsrt.testing.call_under_test import CallUnderTest, list_outputs
from opsrt.testing.comparisons import assert_close, assert_matching, match_within_tolerance
from opsrt.testing.values import is_inexact, limit_magnitudes, widen_to_double

_PERTURBATION_COUNT = 24
_MAX_ULP_DIFFERENCE = 4  # between a traced transcendental function and NumPy's


def check_reference(call: CallUnderTest) -> None:
    """Results match ``reference=`` and, with ``jit=True``, the kernel on plain NumPy arrays."""
    reference = call.options.reference
    if reference and (bounded := call.limit_magnitudes(keep_non_finite=True)):
        args, kwargs = call.example.map_arrays(
            lambda array: np.array(limit_magnitudes(as_array(array), keep_non_finite=True))
        )
        expected = reference(*args, **kwargs)
        has_one_output = isinstance(call.op(*args, **kwargs), np.ndarray)
        expected = list(map(as_array, [expected] if has_one_output else expected))
        assert_close("against the reference", bounded.results, expected, bounded.arrays)
    if call.op.jit and (bounded := call.limit_magnitudes()):
        _compare_with_kernel(bounded)


def _run_kernel(call: CallUnderTest, arrays: list[Array]) -> list[Array]:
    """Return the valid region of the outputs of the op's kernel, run on ``arrays`` untraced."""
    args, kwargs = call.substitute_arrays([np.array(array, order="C") for array in arrays])
    outputs = list_outputs(call.op.kernel(*args, **kwargs))
    return [np.asarray(output)[call.valid_region] for output in outputs]


def _compare_with_kernel(call: CallUnderTest) -> None:
    """Require the traced results to match the untraced kernel, where it is well conditioned."""
    actual = [result[call.valid_region] for result in call.results]
    expected = _run_kernel(call, call.arrays)

    def match_output(index: int) -> Any:
        matches = np.asarray(match_within_tolerance(actual[index], expected[index], call.arrays))
        if not matches.all() and any(map(_is_half_precision, call.arrays)):
            # NumPy accumulates in 16 bits, and bfloat16 has casts of its own; float32 is right too.
            arrays = [x.astype(np.float32) if _is_half_precision(x) else x for x in call.arrays]
            widened = _run_kernel(call, arrays)[index]
            matches = matches | match_within_tolerance(actual[index], widened, call.arrays)
        for arrays in _generate_perturbed_inputs(call):
            if matches.all():
                break
            perturbed = _run_kernel(call, arrays)[index]
            if perturbed.shape == expected[index].shape:
                matches = matches | _match_rounding_error(actual[index], expected[index], perturbed)
        return matches

    assert_matching("against the kernel on NumPy arrays", actual, expected, match_output)


def _is_half_precision(array: Array) -> bool:
    return is_inexact(array.dtype) and array.itemsize == 2


def _match_rounding_error(actual: Array, expected: Array, perturbed: Array) -> Any:
    """Return the mask of elements where rounding explains how ``actual`` differs from ``expected``.

    ``perturbed`` is ``expected`` recomputed with rounding errors in the inputs. Where the kernel
    is well conditioned, the difference that this allows is below the dtype's tolerance.
    """
    if not is_inexact(expected.dtype):
        return perturbed != expected
    factor = 2 if _is_half_precision(expected) else 2 * _MAX_ULP_DIFFERENCE
    actual, expected, perturbed = map(widen_to_double, (actual, expected, perturbed))
    is_at_domain_boundary = np.isfinite(perturbed) != np.isfinite(expected)
    is_explained = np.abs(actual - expected) <= factor * np.abs(perturbed - expected)
    return is_explained | is_at_domain_boundary


def _generate_perturbed_inputs(call: CallUnderTest) -> Iterator[list[Array]]:
    """Yield copies of ``call.arrays`` whose floats are moved by a few rounding errors."""
    rng = call.make_rng()

    def perturb_array(array: Array) -> Array:
        if not is_inexact(array.dtype):
            return array
        # 16-bit floats are computed in float32, so their results differ by one rounding at most.
        ulp_count = 1 if _is_half_precision(array) else _MAX_ULP_DIFFERENCE
        values = widen_to_double(array)
        limit = ulp_count * float(finfo(array.dtype).eps) * np.maximum(np.abs(values), 1)
        return np.asarray(values + limit * rng.uniform(-1, 1, array.shape)).astype(array.dtype)

    for _ in range(_PERTURBATION_COUNT):
        yield list(map(perturb_array, call.arrays))
