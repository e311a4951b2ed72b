"""Compares the results of one kernel in two libraries."""

import numpy as np

from benchmarks.harness import list_outputs

# Relative to the largest expected magnitude.
_TOLERANCE_BY_DTYPE = {"float16": 2e-3, "float32": 1e-4, "float64": 1e-9}
# JAX and PyTorch fuse multiplications with additions and replace divisions by reciprocals. That
# moves a few elements across a discontinuity, such as a rounding or a comparison.
_MAX_MISMATCH_FRACTION = 1e-3


def check_agreement(result, peer_result, peer_name):
    """Raise `AssertionError` if opsrt's `result` differs from `peer_result`."""
    max_fraction = 0 if peer_name == "NumPy" else _MAX_MISMATCH_FRACTION
    for actual, expected in zip(list_outputs(result), list_outputs(peer_result), strict=True):
        assert actual.shape == expected.shape, f"{peer_name} gives the shape {expected.shape}"
        assert actual.dtype == expected.dtype, f"{peer_name} gives the dtype {expected.dtype}"
        tolerance = _TOLERANCE_BY_DTYPE.get(actual.dtype.name, 0) * float(np.abs(expected).max())
        fraction = 1 - np.isclose(actual, expected, 0, tolerance).mean()
        assert fraction <= max_fraction, f"{peer_name} differs in {fraction:.3%} of the elements"
