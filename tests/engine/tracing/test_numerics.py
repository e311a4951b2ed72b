"""Results depend on shapes alone, and sums are as accurate as pairwise summation."""

import itertools

import numpy as np
import pytest

import opsrt
from tests.engine.tracing.support import assert_matches, check_fused, check_traced

rng = np.random.default_rng(0)
# On both sides of the usual vector widths and block sizes.
LENGTHS = [1, 2, 3, 7, 8, 9, 16, 31, 33, 64, 65, 127, 129, 255, 257, 1023, 1025, 4097, 70_001]
AXIS_PATTERNS = [axes for count in (1, 2, 3) for axes in itertools.combinations(range(3), count)]


def draw_floats(shape, dtype=np.float32):
    """Return values of many magnitudes, whose sum changes with almost any change of order."""
    return (rng.normal(size=shape) * 10 ** rng.uniform(-2, 2, shape)).astype(dtype)


def check_reproducible(function, array, *, all_layouts=False):
    """Require one result on each engine, thread count and layout of `array`, and return it."""
    graph = opsrt.trace(function, array)
    with opsrt.config(engine="numpy", threads=1):
        expected = graph(array)
    layouts = [array, np.asfortranarray(array), np.flip(np.flip(array).repeat(2, -1)[..., ::2])]
    for engine, threads in ("numpy", 3), ("compiled", 1), ("compiled", 3):
        with opsrt.config(engine=engine, threads=threads):
            for layout in layouts if all_layouts or engine == "numpy" else [array]:
                assert_matches(graph(layout), expected)
    return expected


def assert_accurate_sum(actual, array, axis):
    error = np.abs(actual - array.sum(axis, np.float64))
    assert (error <= 4 * np.finfo(np.float32).eps * np.abs(array).sum(axis, np.float64)).all()


@pytest.mark.parametrize("axes", AXIS_PATTERNS, ids=str)
def test_sum_over_each_axis_pattern(axes):
    x = draw_floats((37, 45, 131))
    assert_accurate_sum(check_reproducible(lambda x: x.sum(axes), x, all_layouts=True), x, axes)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("length", LENGTHS)
def test_sum_of_each_length(length, axis):
    x = draw_floats((length, 5) if axis == 0 else (5, length))
    assert_accurate_sum(check_reproducible(lambda x: x.sum(axis), x), x, axis)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.var(1),
        lambda x: np.exp(x / 100) / np.exp(x / 100).sum(0),
        lambda x: (1 + x / 1e4).prod(1),
        lambda x: x.cumsum(1),
        lambda x: x.astype(np.float16).mean(1),
        lambda x: x[:, :3] @ x[:3, :3],
    ],
)
def test_other_reductions_are_reproducible(function):
    check_reproducible(function, draw_floats((203, 517)))


def test_fusing_a_sum_does_not_change_it(engine):
    x = draw_floats((70, 300))
    fused = opsrt.trace(lambda x: (x * x).sum(1) + 1, x)(x)
    assert_matches(fused, opsrt.trace(lambda x: x.sum(1), x)(x * x) + 1)


@pytest.mark.parametrize("shape", [(3_000_000,), (1_000_000, 3), (100_000, 32)])
def test_long_sum_is_accurate(shape, engine):
    x = np.full(shape, 0.7, np.float32)
    np.testing.assert_allclose(opsrt.trace(lambda x: x.mean(0), x)(x), 0.7, rtol=2e-6)


def test_variance_does_not_cancel(engine):
    x = np.float32([[1000.1, 1000.2, 1000.3, 1000.4]] * 3)
    np.testing.assert_allclose(opsrt.trace(lambda x: x.var(1), x)(x), x.var(1, np.float64), 1e-5)


@pytest.mark.parametrize("axis", [0, 1, None])
def test_extrema_with_ties_and_nans(axis, engine):
    x = rng.integers(1, 4, (301, 403)).astype(np.float32)
    with_nans = x.copy()
    with_nans[[7, 7, 290], [100, 402, 100]] = np.nan
    with opsrt.config(threads=3):
        for array in x, with_nans, x * -np.inf:
            check_traced(lambda x: (x.argmax(axis), x.argmin(axis), x.max(axis)), array)


def test_special_powers_are_exact(engine):
    check_fused(lambda x: (x**-1, x**2, abs(x) ** 0.5), draw_floats(1000))
    check_fused(lambda x: x**2.0, rng.integers(0, 2**32, 1000, np.uint32))


def test_arithmetic_is_not_contracted_or_reassociated(engine):
    def compute_results(a, b, c):
        return a * b + c, (a + b) + c, a / 3, a * 0.1 * 10, a - a, a * 0, a + 0, 0 - a

    a, b, c = draw_floats((3, 1000))
    a[:5] = np.nan, np.inf, -0.0, 0.0, 1e-42
    check_traced(compute_results, a, b, c)
