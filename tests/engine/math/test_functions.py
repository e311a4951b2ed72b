"""The accuracy, special values and exact results of the transcendental functions."""

import itertools

import numpy as np
import pytest

from opsrt.engine.math import IMPLEMENTATIONS
from opsrt.engine.math.c_library import call_c_library
from tests.engine.math.accuracy import (
    BINARY_FUNCTIONS,
    MPMATH_REFERENCES,
    call_implementation,
    call_ufunc,
    measure_ulp_errors,
    sample_operands,
)

ULP_BOUND = 4
each_function = pytest.mark.parametrize("name", IMPLEMENTATIONS)
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])
needs_long_double = pytest.mark.skipif(
    np.finfo(np.longdouble).nmant < 63, reason="the float64 reference needs extended precision"
)


def assert_within_bound(name, *operands):
    errors = measure_ulp_errors(name, *operands)
    index = errors.argmax()
    assert errors[index] <= ULP_BOUND, [operand[index] for operand in operands]


def add_neighbours(values, dtype):
    """Return `values`, the adjacent floats on both sides, and the negatives of all of them."""
    values = np.array(values, dtype)
    with np.errstate(over="ignore"):
        values = np.concatenate([values, np.nextafter(values, 0), np.nextafter(values, np.inf)])
    return np.concatenate([values, -values])


def make_operands(name, values):
    if name in BINARY_FUNCTIONS:
        return [grid.ravel() for grid in np.meshgrid(values, values)]
    return [values]


@needs_long_double
@each_function
@each_dtype
def test_error_is_bounded_over_the_domain(name, dtype):
    count = 60 if dtype is np.float64 and name in MPMATH_REFERENCES else 1000
    assert_within_bound(name, *sample_operands(name, dtype, count))


@needs_long_double
@each_function
@each_dtype
def test_error_is_bounded_at_thresholds(name, dtype):
    info = np.finfo(dtype)
    extremes = [float(info.smallest_subnormal), float(info.smallest_normal), float(info.max)]
    logarithms = np.log(extremes)
    thresholds = [0, 0.5, 0.5**0.5, 1, 2, 4, 6, 20, 40, 6430, 5.2e7, 2.0**-120, 2.0**-60, 2.0**60]
    limits = [*logarithms, *logarithms + np.log(2), *np.log2(extremes)]
    values = add_neighbours([*extremes, *limits, *thresholds], dtype)
    assert_within_bound(name, *make_operands(name, values))


@needs_long_double
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
@each_dtype
def test_error_is_bounded_near_multiples_of_half_pi(name, dtype):
    counts = np.concatenate([np.arange(5000), np.random.default_rng(0).integers(2**26, size=2000)])
    assert_within_bound(name, add_neighbours(counts * np.arccos(np.longdouble(0)), dtype))


@each_function
@each_dtype
def test_special_values_match_numpy(name, dtype):
    info = np.finfo(dtype)
    values = np.array([0, np.inf, np.nan, 1, 0.5, 2, 3, 2.5, info.max, 2.0**info.nmant + 1], dtype)
    operands = make_operands(name, np.concatenate([values, -values]))
    actual, expected = call_implementation(name, *operands), call_ufunc(name, *operands)
    np.testing.assert_allclose(actual, expected, rtol=8 * info.eps)
    is_special = np.isin(np.abs(expected), [0, 1, np.inf])
    np.testing.assert_array_equal(actual[is_special], expected[is_special])
    np.testing.assert_array_equal(np.signbit(actual[is_special]), np.signbit(expected[is_special]))


def list_exact_cases(name, dtype):
    """Return rows of (operands..., result), all exactly representable in `dtype`."""
    info = np.finfo(dtype)
    limit = 2 ** (info.nmant + 1)
    exponents = range(info.minexp - info.nmant, info.maxexp)
    match name:
        case "exp2":
            return [(k, 2.0**k) for k in exponents]
        case "log2":
            return [(2.0**k, k) for k in exponents]
        case "log10":
            return [(10**k, k) for k in range(23) if 5**k < limit]
        case "logaddexp2":
            return [(k, k, k + 1) for k in range(-20, 20)]
        case "cbrt":
            roots = [n * scale for n in range(-20000, 20000, 3) for scale in (1, 2**-30)]
            return [(r**3, r) for r in roots if abs(r.as_integer_ratio()[0]) ** 3 < limit]
        case "hypot":
            pairs = np.random.default_rng(0).integers(int((limit / 2) ** 0.5), size=(5000, 2))
            triples = [(m * m - n * n, 2 * m * n, m * m + n * n) for m, n in pairs.tolist()]
            return [*triples, (3, 4, 5)]
    pairs = itertools.product(range(2, 3000), range(1, 34))
    powers = [(base, k, base**k) for base, k in pairs if base**k < limit]
    return [
        *powers,
        *((-base, k, (-1) ** k * result) for base, k, result in powers),
        *((result, 1 / k, base) for base, k, result in powers if k in (2, 4)),
        *((2, k, 2.0**k) for k in exponents),
    ]


@pytest.mark.parametrize("name", ["exp2", "log2", "log10", "logaddexp2", "cbrt", "hypot", "power"])
@each_dtype
def test_representable_results_are_exact(name, dtype):
    *operands, expected = np.array(list_exact_cases(name, dtype), dtype).T
    np.testing.assert_array_equal(call_implementation(name, *operands), expected)


@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf", "expit", "ndtr"])
@each_dtype
def test_bounded_functions_never_exceed_one(name, dtype):
    offsets = np.linspace(-30, 30, 5000) * np.finfo(dtype).eps ** 0.5
    x = np.concatenate([offsets, offsets + np.pi / 2, np.linspace(-40, 40, 5000)]).astype(dtype)
    assert np.abs(call_implementation(name, x)).max() == 1


@each_dtype
def test_sine_and_cosine_reach_one_at_their_peaks(dtype):
    peaks = np.concatenate([np.arange(200) * np.pi, np.geomspace(1e-30, 1e-9, 2000)])
    assert (np.abs(call_implementation("cos", peaks.astype(dtype))) == 1).all()
    assert (np.abs(call_implementation("sin", (peaks + np.pi / 2).astype(dtype))) == 1).all()


def test_c_library_call_dispatches_to_a_tracer():
    class Tracer:
        def __array_function__(self, function, types, args, kwargs):
            return function, args

    x = Tracer()
    expected = (call_c_library, ("sin", "mask", "default", x))
    assert call_c_library("sin", "mask", "default", x) == expected
