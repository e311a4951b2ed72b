"""Compares traced functions with plain NumPy, and builds them from one line of source."""

import re

import numpy as np
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

import opsrt

_rng = np.random.default_rng(0)
# Multiples of 1/8, whose sums are exact in any order.
_x, _y = _rng.integers(-24, 25, (2, 4, 6)) / 8
_nans = np.where(_rng.random((4, 6)) < 0.25, np.nan, _x)
# The parameters that a snippet may name.
INPUTS = {
    "x": np.float32(_x),
    "y": np.float32(_y),
    "doubles": _y.copy(),
    "halves": np.float16(_x),
    "nans": np.float32(_nans),
    "positive": np.float32(np.abs(_x) + 0.25),
    "z": np.complex64(_x + 1j * _y),
    "w": _y + 0.5j * (np.abs(_x) + 1),
    "row": np.float32([0.5, -1, 2, 0.25, -3, 1.5]),
    "cube": np.float32(_rng.integers(-8, 9, (2, 3, 4)) / 4),
    "scalar": np.array(1.5, np.float32),
    "empty": np.zeros((0, 6), np.float32),
    "ints": _rng.integers(-9, 10, (4, 6), np.int32),
    "octets": _rng.integers(0, 256, (4, 6), np.uint8),
    "mask": _rng.random((4, 6)) < 0.5,
    "indices": np.array([3, 0, -1, 0]),
    "index_grid": _rng.integers(-4, 4, (4, 6)),
}


def compile_snippet(source):
    """Return a function made from `source`, and copies of the `INPUTS` that it names.

    `source` is a list of statements separated by "; ", of which the last is the result.
    """
    *statements, result = source.split("; ")
    names = [name for name in INPUTS if re.search(rf"(?<![.\w\"']){name}\b(?![=\"'])", source)]
    body = "".join(f"    {line}\n" for line in [*statements, f"return {result}"])
    namespace = {"np": np, "special": scipy.special, "sliding_window_view": sliding_window_view}
    exec(f"def snippet({', '.join(names)}):\n{body}", namespace)
    return namespace["snippet"], [INPUTS[name].copy() for name in names]


def split_lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def copy_arrays(arrays):
    return [array.copy() for array in arrays]


def assert_matches(actual, expected, max_ulps=0):
    """Require the same nesting, shapes and dtypes, and values within `max_ulps`.

    With `max_ulps=0`, zeros must also have the same sign. Otherwise the unit is the spacing of
    floats at the largest finite magnitude in `expected`, which allows for cancellation.
    """
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        actual, expected = list(actual.values()), list(expected.values())
    if isinstance(expected, tuple | list):
        assert type(actual) is type(expected)
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_matches(actual_item, expected_item, max_ulps)
        return
    assert type(actual).__module__.partition(".")[0] != "opsrt", "a tracer was returned"
    actual, expected = np.asarray(actual), np.asarray(expected)
    if max_ulps and expected.dtype.kind in "fc":
        magnitude = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        tolerance = max_ulps * float(np.finfo(expected.dtype).eps) * float(magnitude)
        np.testing.assert_allclose(actual, expected, 0, tolerance, strict=True)
        return
    np.testing.assert_array_equal(actual, expected, strict=True)
    if expected.dtype.kind == "f":
        np.testing.assert_array_equal(
            np.signbit(actual[actual == 0]), np.signbit(expected[expected == 0])
        )


def check_fused(function, *inputs, max_ulps=0):
    """Require that `fuse(function)` returns what `function` does, and updates the same inputs."""
    plain_inputs, fused_inputs = copy_arrays(inputs), copy_arrays(inputs)
    with np.errstate(all="ignore"):
        expected, actual = function(*plain_inputs), opsrt.fuse(function)(*fused_inputs)
    assert_matches(actual, expected, max_ulps)
    assert_matches(fused_inputs, plain_inputs, max_ulps)


def check_traced(function, *inputs, max_ulps=0):
    """Like `check_fused`, but on a graph traced without values, which cannot fall back to NumPy."""
    graph = opsrt.trace(function, *(opsrt.Spec(array.shape, array.dtype) for array in inputs))
    with np.errstate(all="ignore"):
        assert_matches(graph(*inputs), function(*copy_arrays(inputs)), max_ulps)


def assert_compiled(function, *inputs):
    report = opsrt.explain(function, *copy_arrays(inputs))
    assert report.is_compiled, str(report)
